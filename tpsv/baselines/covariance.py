"""Magrin-Chagnolleau, Bonastre and Bimbot's second-order measures, on their front end."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from tpsv.audio.features import FilterBank, power_spectra
from tpsv.units import SAMPLE_RATE, Floats, Samples

BANDS = 24
_WINDOW = 504
_FILTERS = FilterBank(bands=BANDS, low=0.0, high=SAMPLE_RATE / 2)
# Below the rounding noise of 16-bit audio, so that only digital silence meets it.
_ENERGY_FLOOR = 1e-14
# An eigenvalue under this share of the largest is rounding error.
_NULL = 1e-10
_LEAST_VARIANCE = 1e-8


class Measure(StrEnum):
    G = "mu-g"
    GC = "mu-gc"
    SC = "mu-sc"

    @property
    def symbol(self) -> str:
        return "μ" + self.name.capitalize()


def spectral_vectors(samples: Samples) -> Floats:
    """(frames, BANDS): log mel energies of 31.5 ms frames, one every 10 ms.

    Neither the level nor the mean is removed, because μG compares them.
    """
    energies = _FILTERS.energies(power_spectra(samples, _WINDOW))
    logs: Floats = np.log(energies + np.float32(_ENERGY_FLOOR))
    return logs


@dataclass(frozen=True, eq=False)
class FullGaussians:
    """One Gaussian for each of n stretches of speech, in p dimensions.

    frames, log_determinants: (n,); means: (n, p); covariances, inverses: (n, p, p)
    """

    frames: Floats
    means: Floats
    covariances: Floats
    inverses: Floats
    log_determinants: Floats

    @classmethod
    def fit(cls, stretches: Iterable[Floats]) -> Self:
        """There is at least one stretch, and each is (frames, p) with at least one frame."""
        frames, means, covariances = zip(*map(_moments, stretches), strict=True)
        return cls.from_moments(np.array(frames, float), np.array(means), np.array(covariances))

    @classmethod
    def from_moments(cls, frames: Floats, means: Floats, covariances: Floats) -> Self:
        variances, axes = np.linalg.eigh(covariances)
        variances = _filled(variances)
        transposed = axes.swapaxes(1, 2)
        return cls(
            frames,
            means,
            (axes * variances[:, None]) @ transposed,
            (axes / variances[:, None]) @ transposed,
            np.log(variances).sum(axis=1),
        )


def distances(measure: Measure, references: FullGaussians, tests: FullGaussians) -> Floats:
    """(references, tests): 0 for a perfect match, and never less."""
    x, y = references, tests
    dimensions = x.means.shape[1]
    share = x.frames[:, None] / (x.frames[:, None] + y.frames)
    forward = _traces(x.inverses, y.covariances) / dimensions
    backward = _traces(x.covariances, y.inverses) / dimensions
    # All three take det Y / det X: with its inverse, μSc would not be zero for Y = cX.
    volume = (2 * share - 1) * (y.log_determinants - x.log_determinants[:, None]) / dimensions
    if measure == Measure.SC:
        distance = share * np.log(forward) + (1 - share) * np.log(backward) - volume
    else:
        distance = share * forward + (1 - share) * backward - volume - 1
    if measure == Measure.G:
        distance += (share * _mahalanobis(x, y) + (1 - share) * _mahalanobis(y, x).T) / dimensions
    return np.asarray(distance.clip(min=0))


def _moments(vectors: Floats) -> tuple[int, Floats, Floats]:
    mean = vectors.mean(axis=0, dtype=np.float64)
    centred = vectors - mean
    return len(vectors), mean, centred.T @ centred / len(vectors)


def _filled(variances: Floats) -> Floats:
    """(n, p), rising. Directions that too few frames left empty get the least variance seen.

    A tiny constant there would swamp the measures. A full-rank covariance is left as it is.
    """
    seen = variances > _NULL * variances[:, -1:]
    least = np.where(seen, variances, variances[:, -1:]).min(axis=1, keepdims=True)
    return np.asarray(np.maximum(variances, np.maximum(least, _LEAST_VARIANCE)))


def _traces(left: Floats, right: Floats) -> Floats:
    """(left, right): tr(AB), which for symmetric matrices is the dot product of their entries."""
    return left.reshape(len(left), -1) @ right.reshape(len(right), -1).T


def _mahalanobis(own: FullGaussians, other: FullGaussians) -> Floats:
    """(own, other): the squared distance between two means, under `own`'s covariance."""
    # About a common centre, so that the three terms do not cancel each other's digits.
    centre = own.means.mean(axis=0)
    x, y = own.means - centre, other.means - centre
    pulled = np.einsum("nij,nj->ni", own.inverses, x)
    squares = _traces(own.inverses, y[:, :, None] * y[:, None, :])
    return np.asarray(squares - 2 * pulled @ y.T + (pulled * x).sum(axis=1, keepdims=True))
