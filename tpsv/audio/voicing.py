"""Tells a usual voice from a whisper and from a shout, by the spectra of its loudest frames."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.features import HOP
from tpsv.audio.spectrogram import Spectrogram
from tpsv.units import SAMPLE_RATE, Decibels, Floats, Hertz, Samples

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
_LOW_BINS, _HIGH_BINS = slice(4, 64), slice(64, 218)
# A semitone above this pitch counts as a decibel of effort.
_SHOUT_PITCH: Hertz = 250.0
_SHOUT_EFFORT: Decibels = -6.0
_MORE_EFFORT: Decibels = 8.0


@dataclass(frozen=True)
class Voicing:
    """Of the clearer of the loud frames.

    harmonicity: how strongly the spectrum ripples at one pitch
    alpha_ratio: the level from 1 to 3.4 kHz, less that below it
    """

    harmonicity: float
    pitch: Hertz
    alpha_ratio: Decibels

    @property
    def is_whispered(self) -> bool:
        return self.harmonicity < VOICED

    @property
    def effort(self) -> Decibels:
        """It raises both the pitch and the upper harmonics. A high voice has only the pitch."""
        return float(12 * np.log2(self.pitch / _SHOUT_PITCH) + self.alpha_ratio)

    def is_shouted(self, usual_effort: Decibels) -> bool:
        """One woman in six reads aloud with a shout's effort, so it must be above her usual too."""
        return self.effort > max(_SHOUT_EFFORT, usual_effort + _MORE_EFFORT)


def voicing(samples: Samples, spectrogram: Spectrogram) -> Voicing:
    levels, active = spectrogram.levels, spectrogram.active
    loud = np.flatnonzero(active & (levels >= np.median(levels[active])))
    frames = spectrogram.first_frame + loud[:: len(loud) // _MOST_FRAMES + 1]
    windows = sliding_window_view(np.pad(samples, (0, 2 * len(_WINDOW))), len(_WINDOW))[::HOP]
    spectra = np.fft.rfft(windows[np.add.outer((0, _LATER), frames)] * _WINDOW, _FFT_SIZE)
    sizes = np.abs(spectra[..., :_BINS])
    roots = np.sqrt(sizes / sizes.max() + 1e-5)
    ripple = roots / (roots @ _envelope()) - 1
    periods = ripple.mean(axis=0)[:, _LOWEST_BIN:] @ _periods()
    peaks = periods.max(axis=1)
    is_clear = ~(peaks < np.median(peaks))
    power = np.abs(spectra[0, is_clear]).astype(float) ** 2 + 1e-60
    ratios = power[:, _HIGH_BINS].sum(axis=1) / power[:, _LOW_BINS].sum(axis=1)
    return Voicing(
        float(np.quantile(peaks, 0.85)) * _FFT_SIZE / (2 * (_BINS - _LOWEST_BIN)),
        SAMPLE_RATE / float(_PITCH_PERIODS.start + np.median(periods[is_clear].argmax(axis=1))),
        float(10 * np.log10(np.median(ratios))),
    )


@cache
def _envelope() -> Floats:
    """(bins, bins), which takes a spectrum to its running mean."""
    padded = np.pad(
        np.eye(_BINS, dtype=np.float32), ((0, 0), (_ENVELOPE_BINS // 2,) * 2), "symmetric"
    )
    return np.asarray(sliding_window_view(padded, _ENVELOPE_BINS, axis=1).mean(axis=2))


@cache
def _periods() -> Floats:
    """(bins from the lowest, pitch periods): the part of the inverse transform that is needed."""
    whole = np.fft.irfft(np.eye(_BINS, dtype=np.float32)[_LOWEST_BIN:], _FFT_SIZE)
    return np.ascontiguousarray(whole[:, _PITCH_PERIODS])
