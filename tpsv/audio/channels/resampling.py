"""Changes of sample rate, with and without the filters that they need."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import scipy
from numpy.random import Generator

from tpsv.audio.channels.drawing import ChannelKind, Drawn, RealSounds, choose, with_length
from tpsv.units import SAMPLE_RATE, Floats, Samples

_RATES = (8000, 11_025, 12_000)

Resampler: TypeAlias = Callable[[Floats, int, int], Floats]
"""Takes samples, their rate and the new rate."""


def change_speed(samples: Samples, percent: int) -> Samples:
    """Played faster or slower, which moves pitch and formants as another vocal tract would."""
    return filtered(samples, percent, 100).astype(np.float32)


def filtered(samples: Floats, rate: int, new_rate: int) -> Floats:
    return np.asarray(scipy.signal.resample_poly(samples, new_rate, rate))


def interpolated(samples: Floats, rate: int, new_rate: int) -> Floats:
    places = np.arange(len(samples) * new_rate // rate) * rate / new_rate
    return np.asarray(np.interp(places, np.arange(len(samples)), samples))


def repeated(samples: Floats, rate: int, new_rate: int) -> Floats:
    return samples[np.arange(len(samples) * new_rate // rate) * rate // new_rate]


def through_rate(samples: Samples, rate: int, down: Resampler, up: Resampler) -> Samples:
    """With no filter, going down folds the top of the spectrum in, and going up mirrors it."""
    heard = up(down(samples, SAMPLE_RATE, rate), rate, SAMPLE_RATE)
    return with_length(heard.astype(np.float32), len(samples))


def _resampling(
    how: str, down: Resampler, up: Resampler, random: Generator, _: RealSounds
) -> Drawn:
    rate = choose(random, _RATES)
    return Drawn(f"{rate} Hz, {how}", lambda samples, _: through_rate(samples, rate, down, up))


KINDS: tuple[ChannelKind, ...] = (
    partial(_resampling, "upsampled by linear interpolation", filtered, interpolated),
    partial(_resampling, "upsampled by repeating samples", filtered, repeated),
    partial(_resampling, "downsampled with no filter", interpolated, filtered),
    partial(_resampling, "by linear interpolation both ways", interpolated, interpolated),
)
