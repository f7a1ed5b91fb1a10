"""Tells a voice from a whisper, by the harmonics of its loudest frames."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.features import HOP
from tpsv.audio.spectrogram import Spectrogram
from tpsv.units import Samples

VOICED = 0.155
"""Noise of any colour has a cepstral peak of 0.11 to 0.14, and voiced speech of 0.17 to 1."""

_WINDOW = np.hanning(640).astype(np.float32)
_FFT_SIZE = 1024
_BINS = 160  # Up to 2.5 kHz, where harmonics are clearest.
_ENVELOPE_BINS = 31
_PITCH_PERIODS = slice(32, 230)  # In samples: 500 down to 70 Hz.
_MOST_FRAMES = 60


def cepstral_peak(samples: Samples, spectrogram: Spectrogram) -> float:
    """The upper quartile, among the louder half of the frames of speech."""
    levels = spectrogram.levels
    loud = np.flatnonzero(levels >= np.median(levels[spectrogram.active]))
    frames = spectrogram.first_frame + loud[:: len(loud) // _MOST_FRAMES + 1]
    windows = sliding_window_view(np.pad(samples, (0, len(_WINDOW))), len(_WINDOW))[::HOP]
    sizes = np.abs(np.fft.rfft(windows[frames] * _WINDOW, _FFT_SIZE)[:, :_BINS])
    logs = np.log(sizes / sizes.max() + 1e-6)
    padded = np.pad(logs, ((0, 0), (_ENVELOPE_BINS // 2,) * 2), "symmetric")
    ripple = logs - sliding_window_view(padded, _ENVELOPE_BINS, axis=1).mean(axis=2)
    peaks = np.fft.irfft(ripple, _FFT_SIZE)[:, _PITCH_PERIODS].max(axis=1)
    return float(np.quantile(peaks, 0.75)) * _FFT_SIZE / (2 * _BINS)
