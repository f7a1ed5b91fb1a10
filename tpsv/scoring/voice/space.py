"""The space of GMM supervectors, in which voices are compared by their cosine."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tpsv.scoring.voice.mixtures import Statistics
from tpsv.units import Floats


class CohortStats(NamedTuple):
    """Of a voice's cosines with the members of the cohort who are most like it."""

    mean: float
    deviation: float


@dataclass(frozen=True, eq=False)
class Supervector:
    """Scaled to have unit length once it is shrunk. The shrinking is left to `cosine`.

    vector: (gaussians * dimensions,)
    along: (axes,), its coordinates on the axes
    occupancy: (gaussians,), the square root of the share of the frames that each one has
    familiarity: the share of the vector's energy that lies along the background's main axes
    """

    vector: Floats
    along: Floats
    occupancy: Floats
    familiarity: float
    cohort: CohortStats


@dataclass(frozen=True, eq=False)
class SupervectorSpace:
    """Whitened MAP offsets, shrunk along the axes on which one voice varies between sessions.

    whitening: (gaussians, features, dimensions)
    centre: (gaussians * dimensions,)
    axes: (axes, gaussians * dimensions), orthonormal, along which the background varies most
    shrinkage: (axes,)
    cohort: (members, axes), shrunk, and scaled as a `Supervector` is
    relevance: MAP's relevance factor
    cohort_size: how many of the nearest members a score is normalised by
    """

    whitening: Floats
    centre: Floats
    axes: Floats
    shrinkage: Floats
    cohort: Floats
    relevance: float
    cohort_size: int

    @cached_property
    def axis_weights(self) -> Floats:
        """(axes,): what shrinking adds to a dot product, for each product of two coordinates."""
        return self.shrinkage**2 - 1

    def cosine(self, one: Supervector, other: Supervector) -> float:
        return float(one.vector @ other.vector + (one.along * self.axis_weights) @ other.along)

    def members(self, centred: Floats) -> Floats:
        """(voices, gaussians * dimensions) supervectors less `centre`, as rows of a `cohort`."""
        along = centred @ self.axes.T
        shrunk = along * self.shrinkage
        squares = np.einsum("ij,ij->i", centred, centred) + (shrunk**2 - along**2).sum(axis=1)
        rows: Floats = shrunk / np.sqrt(squares)[:, None]
        return rows

    def project(self, statistics: Statistics) -> Supervector:
        vector = whitened_offsets(self.whitening, statistics, self.relevance) - self.centre
        along = self.axes @ vector
        shrunk = along * self.shrinkage
        whole, inside = vector @ vector, along @ along
        length = np.sqrt(whole - inside + shrunk @ shrunk)
        size = min(self.cohort_size, len(self.cohort) // 4)
        nearest = np.sort(self.cohort @ shrunk / length)[-size:]
        cohort = CohortStats(float(nearest.mean()), float(nearest.std()))
        occupancy = np.sqrt(statistics.counts / statistics.counts.sum())
        return Supervector(
            vector / length, along / length, occupancy, float(inside / whole), cohort
        )


def whitened_offsets(whitening: Floats, statistics: Statistics, relevance: float) -> Floats:
    """(gaussians * dimensions,), of unit length."""
    vector: Floats = (statistics.offsets(relevance)[:, None] @ whitening).ravel()
    return vector / np.linalg.norm(vector)
