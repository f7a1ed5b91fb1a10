"""The built-in detector of synthesis, which reads the modulation spectrum of the cepstra.

A synthesiser predicts a likely spectral envelope, which moves more smoothly than a person's. Z. Wu
and others, "Synthetic speech detection using temporal modulation feature", ICASSP 2013.
"""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.features import FilterBank, dct_basis
from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import FRAME_RATE, Floats

_FILTERS = FilterBank(bands=80, low=60, high=7600, knee=1000)
_REGIONS = ((300, 3400), (3400, 7000))
_FIRST_CEPSTRA = (0, 1, 3, 6, 11, 19)  # Of each group.
_MODULATION_HERTZ = (22, 35, 50)
_SPAN = 3
_LOUDNESS_CLASSES = 3


class Detector(Protocol):
    """Naturalness is in standard deviations of one person's recordings, and 0 is usual."""

    SYNTHETIC: ClassVar[float]
    """An enrolment that is less natural than this is flagged."""

    def naturalness(self, utterance: AlignedUtterance, band: Band) -> float: ...


@dataclass(frozen=True, eq=False)
class ModulationDetector:
    """wide, telephone: weights for `modulation` in those bands, and then a bias"""

    SYNTHETIC: ClassVar[float] = -2.0

    wide: Floats
    telephone: Floats

    def naturalness(self, utterance: AlignedUtterance, band: Band) -> float:
        features = utterance.cached(modulation, lambda: modulation(utterance.voice_spectrogram))
        weights = self.wide if band == Band.WIDE else self.telephone
        return float(features.ravel()[: len(weights) - 1] @ weights[:-1] + weights[-1])


def modulation(heard: Spectrogram) -> Floats:
    """(regions, features), with the telephone's region first. A filter hardly changes them.

    Each is the mean log power of some cepstra at one rate, in the loud, middling or quiet speech.
    """
    energies, centres = _FILTERS.energies(heard.power), _FILTERS.corners[1:-1]
    regions = [energies[:, (low < centres) & (centres < high)] for low, high in _REGIONS]
    loudness = np.convolve(np.log(regions[0].sum(axis=1) + 1e-20), (1, 2, 1), "same")
    classes = np.array_split(np.argsort(-loudness[heard.active]), _LOUDNESS_CLASSES)
    features = []
    for own in regions:
        logs = np.log(own + 1e-4 * own[heard.active].mean(axis=0) + 1e-20)
        cepstra = np.pad(logs @ _cosines(own.shape[1]), ((_SPAN, _SPAN), (0, 0)), "edge")
        changes = sliding_window_view(cepstra, 2 * _SPAN + 1, axis=0)[heard.active] @ _band_passes()
        powers = np.log(np.add.reduceat(changes**2, _FIRST_CEPSTRA, axis=1) + 1e-3)
        features.append(np.ravel([powers[frames].mean(axis=0) for frames in classes]))
    return np.array(features)


@cache
def _cosines(size: int) -> Floats:
    return dct_basis(size, size).astype(np.float32)


@cache
def _band_passes() -> Floats:
    """(taps, rates), each of which passes nothing steady."""
    lags, window = np.arange(-_SPAN, _SPAN + 1), np.hanning(2 * _SPAN + 3)[1:-1, None]
    taps = window * np.cos(2 * np.pi * np.outer(lags, _MODULATION_HERTZ) / FRAME_RATE)
    return np.asarray(taps - window * taps.sum(axis=0) / window.sum(), np.float32)
