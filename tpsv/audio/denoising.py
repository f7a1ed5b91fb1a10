"""Spectral subtraction, for an answer that has steady noise which its enrolment lacks."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.spectrogram import Spectrogram
from tpsv.units import Floats

_OVERSUBTRACTION = 1.3
# A low floor or a rough gain would mark every voice alike, and so help an impostor.
_LEAST_GAIN = 0.2
_FRAMES, _BINS = 5, 9


def denoised(spectrogram: Spectrogram) -> Spectrogram:
    """Only its power changes. The noise is the sound of its quietest frames."""
    smooth = _running_mean(spectrogram.power.T, _BINS).T
    noise = smooth[spectrogram.quietest].mean(axis=0)
    share = noise / (_running_mean(smooth, _FRAMES) + np.finfo(np.float32).tiny)
    gains = np.maximum(1 - _OVERSUBTRACTION * share, _LEAST_GAIN)
    return replace(spectrogram, power=spectrogram.power * gains**2)


def _running_mean(rows: Floats, count: int) -> Floats:
    padded = np.pad(rows, ((count // 2, count // 2), (0, 0)), "symmetric")
    return np.asarray(sliding_window_view(padded, len(rows), axis=0).mean(axis=0).T)
