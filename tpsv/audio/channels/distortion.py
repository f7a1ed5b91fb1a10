"""Nonlinear amplifiers and converters."""

import numpy as np
import scipy
from numpy.random import Generator

from tpsv.audio.channels.drawing import ChannelKind, Drawn, RealSounds, whole_number
from tpsv.audio.channels.levels import (
    amplitude,
    apply_frame_gains,
    frame_powers,
    speech_rms,
    with_peak,
)
from tpsv.units import FRAME_RATE, Decibels, Samples


def clip(samples: Samples, overload: Decibels) -> Samples:
    """The peak is raised to `overload` above full scale, and cut off there."""
    return np.clip(with_peak(samples, amplitude(overload)), -1, 1)


def _hard_clipping(random: Generator, _: RealSounds) -> Drawn:
    overload = whole_number(random, 8, 22)
    return Drawn(f"hard clipping by {overload} dB", lambda samples, _: clip(samples, overload))


def _soft_clipping(random: Generator, _: RealSounds) -> Drawn:
    overload = whole_number(random, 10, 22)
    return Drawn(
        f"soft clipping by {overload} dB",
        lambda samples, _: np.tanh(with_peak(samples, amplitude(overload))),
    )


def _lopsided_clipping(random: Generator, _: RealSounds) -> Drawn:
    overload = whole_number(random, 10, 22)

    def channel(samples: Samples, _: Generator) -> Samples:
        driven = with_peak(samples, amplitude(overload))
        bent = np.where(driven > 0, np.tanh(driven), driven)
        # The next stage's coupling capacitor takes out the offset that this leaves.
        return np.asarray(scipy.signal.lfilter([1, -1], [1, -0.99], bent), np.float32)

    return Drawn(f"soft clipping of one polarity by {overload} dB", channel)


def _quantisation(random: Generator, _: RealSounds) -> Drawn:
    bits = whole_number(random, 6, 8)
    return Drawn(
        f"quantisation to {bits} bits",
        lambda samples, _: np.round(with_peak(samples, 2 ** (bits - 1))),
    )


def _crossover(random: Generator, _: RealSounds) -> Drawn:
    depth = whole_number(random, 18, 30)

    def channel(samples: Samples, _: Generator) -> Samples:
        gap = speech_rms(samples) * amplitude(-depth)
        return np.asarray(samples - 0.9 * np.clip(samples, -gap, gap), np.float32)

    return Drawn(f"crossover distortion {depth} dB below the speech", channel)


def _compressor(random: Generator, _: RealSounds) -> Drawn:
    ratio, depth = whole_number(random, 3, 10), whole_number(random, 10, 25)
    release = whole_number(random, 40, 300)

    def channel(samples: Samples, _: Generator) -> Samples:
        levels = 10 * np.log10(frame_powers(samples) / speech_rms(samples) ** 2 + 1e-12)
        # The envelope rises at once, and falls by `release` decibels a second.
        fall = np.arange(len(levels)) * release / FRAME_RATE
        excess = np.maximum(np.maximum.accumulate(levels + fall) - fall + depth, 0)
        return apply_frame_gains(samples, 10 ** (excess * (1 / ratio - 1) / 20))

    return Drawn(f"{ratio}:1 compression from {depth} dB below the speech", channel)


KINDS: tuple[ChannelKind, ...] = (
    _hard_clipping,
    _compressor,
    _quantisation,
    _lopsided_clipping,
    _soft_clipping,
    _crossover,
)
