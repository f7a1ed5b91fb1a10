"""Chooses voices of similar pitch, so that listeners cannot tell them apart by pitch alone."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.units import SAMPLE_RATE, Hertz, Samples

_WINDOW, _HOP = 800, 320
_SHORTEST, _LONGEST = SAMPLE_RATE // 500, SAMPLE_RATE // 60
_VOICED = 0.5


def median_pitch(samples: Samples) -> Hertz | None:
    """By autocorrelation, over the louder half of the frames. None if none of them is voiced."""
    if len(samples) < _WINDOW:
        return None
    frames = sliding_window_view(samples, _WINDOW)[::_HOP]
    # The autocorrelation is not normalised by lag, so it prefers one period to two.
    correlation = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * _WINDOW)) ** 2)[:, :_LONGEST]
    correlation = correlation[correlation[:, 0] >= np.median(correlation[:, 0])]
    past_dip = np.logical_or.accumulate(correlation < 0, axis=1)
    peaks = np.where(past_dip, correlation, 0)[:, _SHORTEST:]
    voiced = peaks.max(axis=1) > _VOICED * correlation[:, 0]
    periods = _SHORTEST + peaks[voiced].argmax(axis=1)
    return SAMPLE_RATE / float(np.median(periods)) if voiced.any() else None


def closest_in_pitch(
    pitch_of: Mapping[str, Hertz], sex_of: Mapping[str, str | None], count: int
) -> list[str]:
    """Choose up to `count` speakers in the narrowest range of pitch, of one sex if possible."""
    rising = sorted(pitch_of, key=pitch_of.__getitem__)
    by_sex = defaultdict(list)
    for name in rising:
        by_sex[sex_of[name]].append(name)
    groups = [group for group in by_sex.values() if len(group) > 1] or [rising]
    size = min(count, max(map(len, groups)))
    runs = (group[at : at + size] for group in groups for at in range(len(group) - size + 1))
    return sorted(min(runs, key=lambda run: pitch_of[run[-1]] / pitch_of[run[0]])) if size else []
