"""Tells a voice from a whisper, by the harmonics of its loudest frames."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.features import HOP
from tpsv.audio.spectrogram import Spectrogram
from tpsv.units import Samples

VOICED = 0.088
"""A whisper's harmonicity is about 0.07 on any channel, and a voice's seldom below 0.1."""

_WINDOW = np.hanning(640).astype(np.float32)
_FFT_SIZE = 1024
# From 340 to 2,030 Hz, which every line passes. A filter's edge would pass for a harmonic.
_LOWEST_BIN, _BINS = 22, 130
_ENVELOPE_BINS = 21
_PITCH_PERIODS = slice(32, 230)  # In samples: 500 down to 70 Hz.
# Harmonics last from one frame to this much later one, and the ripple of noise does not.
_LATER = 2
_MOST_FRAMES = 60


def harmonicity(samples: Samples, spectrogram: Spectrogram) -> float:
    """How strongly the spectrum ripples at one pitch, in the clearer of the loud frames."""
    levels = spectrogram.levels
    loud = np.flatnonzero(levels >= np.median(levels[spectrogram.active]))
    frames = spectrogram.first_frame + loud[:: len(loud) // _MOST_FRAMES + 1]
    windows = sliding_window_view(np.pad(samples, (0, 2 * len(_WINDOW))), len(_WINDOW))[::HOP]
    spectra = np.fft.rfft(windows[np.add.outer((0, _LATER), frames)] * _WINDOW, _FFT_SIZE)
    sizes = np.abs(spectra[..., :_BINS])
    roots = np.sqrt(sizes / sizes.max() + 1e-5)
    padded = np.pad(roots, ((0, 0), (0, 0), (_ENVELOPE_BINS // 2,) * 2), "symmetric")
    ripple = roots / sliding_window_view(padded, _ENVELOPE_BINS, axis=2).mean(axis=3) - 1
    ripple[..., :_LOWEST_BIN] = 0
    peaks = np.fft.irfft(ripple.mean(axis=0), _FFT_SIZE)[:, _PITCH_PERIODS].max(axis=1)
    return float(np.quantile(peaks, 0.85)) * _FFT_SIZE / (2 * (_BINS - _LOWEST_BIN))
