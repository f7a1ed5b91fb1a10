"""Noise suppressors, each given some noise to suppress."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from tpsv.audio.channels.drawing import ChannelKind, Drawn, RealSounds, whole_number
from tpsv.audio.channels.levels import amplitude, apply_frame_gains, frame_powers
from tpsv.audio.channels.noises import add_noise
from tpsv.units import Floats, Samples

_HOP = 256
# Its squares add up to one at this hop, so it serves for both analysis and synthesis.
_WINDOW = np.sqrt(np.hanning(2 * _HOP + 1)[:-1]).astype(np.float32)
_QUIET_PERCENT = 15


def _masked(samples: Samples, gain: Callable[[Floats], Floats], floor: float) -> Samples:
    """`gain` takes (frames, bins) of power over the noise's power to amplitude gains."""
    padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP), "reflect")
    spectra = scipy.fft.rfft(sliding_window_view(padded, 2 * _HOP)[::_HOP] * _WINDOW)
    power = spectra.real**2 + spectra.imag**2
    totals = power.sum(axis=1)
    noise = power[totals <= np.percentile(totals, _QUIET_PERCENT)].mean(axis=0)
    gains = np.maximum(gain(power / (noise + 1e-20) + 1e-9), floor).astype(np.float32)
    frames = scipy.fft.irfft(spectra * gains) * _WINDOW
    return np.asarray(frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()[: len(samples)]


def _suppressor(
    name: str, random: Generator, suppress: Callable[[Samples, float], Samples]
) -> Drawn:
    snr, slope = whole_number(random, 12, 25), whole_number(random, 0, 5)
    depth = whole_number(random, 15, 35)
    return Drawn(
        f"{name} that takes up to {depth} dB off noise at {snr} dB",
        lambda samples, own: suppress(add_noise(samples, own, snr, slope), amplitude(-depth)),
    )


def _spectral(name: str, random: Generator, gain: Callable[[Floats], Floats]) -> Drawn:
    return _suppressor(name, random, lambda samples, floor: _masked(samples, gain, floor))


def _spectral_subtraction(random: Generator, _: RealSounds) -> Drawn:
    excess = float(random.uniform(1.5, 4))
    return _spectral(
        "spectral subtraction", random, lambda snr: np.sqrt(np.maximum(1 - excess / snr, 0))
    )


def _wiener(random: Generator, _: RealSounds) -> Drawn:
    memory = random.uniform(0.4, 0.8)

    def gain(snr: Floats) -> Floats:
        prior = np.maximum(scipy.signal.lfilter([1 - memory], [1, -memory], snr, axis=0) - 1, 0)
        return np.asarray(prior / (prior + 2))

    return _spectral("Wiener filter", random, gain)


def _spectral_gate(random: Generator, _: RealSounds) -> Drawn:
    threshold, bins = random.uniform(2, 4), whole_number(random, 3, 15)

    def gain(snr: Floats) -> Floats:
        is_open = scipy.ndimage.uniform_filter(snr, (1, bins)) > threshold
        return np.asarray(scipy.ndimage.uniform_filter(is_open.astype(np.float32), 3))

    return _spectral("spectral gate", random, gain)


def _noise_gate(random: Generator, _: RealSounds) -> Drawn:
    threshold, hold = random.uniform(2, 4), whole_number(random, 3, 12)

    def gate(samples: Samples, floor: float) -> Samples:
        powers = frame_powers(samples)
        is_loud = powers > threshold * np.percentile(powers, _QUIET_PERCENT)
        is_open = np.convolve(is_loud, np.ones(hold))[: len(powers)] > 0
        return apply_frame_gains(samples, np.where(is_open, 1, floor))

    return _suppressor("noise gate", random, gate)


KINDS: tuple[ChannelKind, ...] = (_spectral_subtraction, _wiener, _noise_gate, _spectral_gate)
