"""Whole recordings as the text-independent baseline compares and stores them."""

from collections.abc import Iterable

import numpy as np

from tpsv.audio.spectrogram import analyse
from tpsv.baselines.covariance import BANDS, FullGaussians, spectral_vectors
from tpsv.errors import TpsvError
from tpsv.units import Floats, Samples

BASELINE_ID = "covariance-1"
"""The model id of the three measures' shared voiceprint. Raise it when that would change."""

# The paper's sentences have about this much silence at each end.
_EDGE_FRAMES = 10


def spoken_vectors(samples: Samples) -> Floats:
    """(frames, BANDS), from just before the first speech to just after the last."""
    spectrogram = analyse(samples)
    if spectrogram is None or not spectrogram.active.any():
        raise TpsvError("no_speech", "There is no speech in the audio. Check the recording.")
    first, last = spectrogram.first_frame + np.flatnonzero(spectrogram.active)[[0, -1]]
    return spectral_vectors(samples)[max(first - _EDGE_FRAMES, 0) : last + 1 + _EDGE_FRAMES]


def baseline_print(recordings: Iterable[Samples]) -> FullGaussians:
    """One Gaussian for all the recordings.

    Each is brought to one level, which the paper had no need of: a store keeps no take's level.
    """
    levelled = []
    for samples in recordings:
        vectors = spoken_vectors(samples / (np.abs(samples).max(initial=0) or 1))
        levelled.append(vectors - np.log(np.exp(vectors).mean()))
    return FullGaussians.fit([np.concatenate(levelled)])


def print_to_bytes(gaussian: FullGaussians) -> bytes:
    parts = gaussian.frames, gaussian.means, gaussian.covariances
    return np.concatenate(parts, axis=None).astype("<f8").tobytes()


def prints_from_bytes(prints: Iterable[bytes]) -> FullGaussians:
    rows = np.array([np.frombuffer(data, "<f8") for data in prints])
    frames, means, covariances = np.split(rows, [1, 1 + BANDS], axis=1)
    return FullGaussians.from_moments(frames[:, 0], means, covariances.reshape(-1, BANDS, BANDS))
