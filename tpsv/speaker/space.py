"""Compares voices by the directions in which they move the codebook, against a cohort."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tpsv.speaker.mixtures import Statistics
from tpsv.units import Floats

_RELEVANCE = 2.0
_NEAREST = 200


class Standing(NamedTuple):
    """How a voice scores against the members of the cohort who are most like it."""

    mean: float
    spread: float
    familiarity: float
    """The share of the voice that lies along the background's main axes."""


@dataclass(frozen=True, eq=False)
class Voice:
    """An enrolled voice's vectors times a heard one's are cosines.

    vector: (gaussians * dimensions,)
    usage: (gaussians,), the root of each one's share of the frames
    """

    vector: Floats
    usage: Floats
    standing: Standing


@dataclass(frozen=True, eq=False)
class VoiceSpace:
    """Supervectors of MAP offsets, shrunk along the axes on which one voice varies by itself.

    whitening: (gaussians, features, dimensions)
    centre: (gaussians * dimensions,)
    axes: (axes, gaussians * dimensions), orthonormal, along which the background varies most
    shrinkage: (axes,)
    cohort: (members, axes), shrunk and scaled as a heard voice is
    """

    whitening: Floats
    centre: Floats
    axes: Floats
    shrinkage: Floats
    cohort: Floats

    def heard(self, statistics: Statistics) -> Voice:
        vector, _, standing = self._place(statistics)
        return Voice(vector, _usage(statistics), standing)

    def enrolled(self, statistics: Statistics) -> Voice:
        """Carries the shrinkage of both sides, to spare each verification a pass over `axes`."""
        vector, along, standing = self._place(statistics)
        vector += (along * (self.shrinkage**2 - 1)) @ self.axes
        return Voice(vector, _usage(statistics), standing)

    def members(self, centred: Floats) -> Floats:
        """(voices, gaussians * dimensions) supervectors less `centre`, as rows of a `cohort`."""
        along = centred @ self.axes.T
        shrunk = along * self.shrinkage
        squares = np.einsum("ij,ij->i", centred, centred) + (shrunk**2 - along**2).sum(axis=1)
        rows: Floats = shrunk / np.sqrt(squares)[:, None]
        return rows

    def _place(self, statistics: Statistics) -> tuple[Floats, Floats, Standing]:
        vector = supervector(self.whitening, statistics) - self.centre
        along = self.axes @ vector
        shrunk = along * self.shrinkage
        whole, inside = vector @ vector, along @ along
        length = np.sqrt(whole - inside + shrunk @ shrunk)
        nearest = np.sort(self.cohort @ shrunk / length)[-min(_NEAREST, len(self.cohort) // 4) :]
        standing = Standing(float(nearest.mean()), float(nearest.std()), float(inside / whole))
        return vector / length, along / length, standing


def supervector(whitening: Floats, statistics: Statistics) -> Floats:
    vector: Floats = (statistics.offsets(_RELEVANCE)[:, None] @ whitening).ravel()
    return vector / np.linalg.norm(vector)


def _usage(statistics: Statistics) -> Floats:
    usage: Floats = np.sqrt(statistics.counts / statistics.counts.sum())
    return usage


def compare(enrolled: Voice, heard: Voice) -> tuple[float, float]:
    """The cosine, and the same after adaptive symmetric normalisation."""
    cosine = float(enrolled.vector @ heard.vector)
    standings = enrolled.standing, heard.standing
    return cosine, sum((cosine - each.mean) / each.spread for each in standings) / 2
