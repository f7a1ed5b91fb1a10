"""The space of GMM supervectors, in which voices are compared by their cosine."""

from dataclasses import dataclass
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
    """Scaled so that the dot product of an enrolled and a test vector is their cosine similarity.

    vector: (gaussians * dimensions,)
    occupancy: (gaussians,), the square root of the share of the frames that each one has
    familiarity: the share of the vector's energy that lies along the background's main axes
    """

    vector: Floats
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
    cohort: (members, axes), shrunk and scaled as a test vector is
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

    def test(self, statistics: Statistics) -> Supervector:
        return self._project(statistics)[0]

    def enrolled(self, statistics: Statistics) -> Supervector:
        """Carries the shrinkage of both sides, to spare each verification a pass over `axes`."""
        enrolled, along = self._project(statistics)
        enrolled.vector[:] += (along * (self.shrinkage**2 - 1)) @ self.axes
        return enrolled

    def members(self, centred: Floats) -> Floats:
        """(voices, gaussians * dimensions) supervectors less `centre`, as rows of a `cohort`."""
        along = centred @ self.axes.T
        shrunk = along * self.shrinkage
        squares = np.einsum("ij,ij->i", centred, centred) + (shrunk**2 - along**2).sum(axis=1)
        rows: Floats = shrunk / np.sqrt(squares)[:, None]
        return rows

    def _project(self, statistics: Statistics) -> tuple[Supervector, Floats]:
        """Also gives the vector's coordinates along `axes`."""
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
            vector / length, occupancy, float(inside / whole), cohort
        ), along / length


def whitened_offsets(whitening: Floats, statistics: Statistics, relevance: float) -> Floats:
    """(gaussians * dimensions,), of unit length."""
    vector: Floats = (statistics.offsets(relevance)[:, None] @ whitening).ravel()
    return vector / np.linalg.norm(vector)


def compare(enrolled: Supervector, test: Supervector) -> tuple[float, float]:
    """The cosine, and the same after adaptive symmetric normalisation (AS-norm)."""
    cosine = float(enrolled.vector @ test.vector)
    cohorts = enrolled.cohort, test.cohort
    return cosine, sum((cosine - each.mean) / each.deviation for each in cohorts) / 2
