"""The space of GMM supervectors, in which voices are compared by their cosine."""

from dataclasses import dataclass

import numpy as np

from tpsv.scoring.voice.mixtures import Statistics
from tpsv.units import Floats


@dataclass(frozen=True, eq=False)
class SupervectorSpace:
    """Whitened MAP offsets, shrunk along the axes on which one voice varies between sessions.

    whitening: (gaussians, features, dimensions)
    centre: (gaussians * dimensions,)
    axes: (axes, gaussians * dimensions), orthonormal, along which the background varies most
    shrinkage: (axes,)
    relevance: MAP's relevance factor
    """

    whitening: Floats
    centre: Floats
    axes: Floats
    shrinkage: Floats
    relevance: float

    def project(self, statistics: Statistics) -> Floats:
        """(gaussians * dimensions,), of unit length."""
        vector = whitened_offsets(self.whitening, statistics, self.relevance) - self.centre
        vector += ((self.shrinkage - 1) * (self.axes @ vector)) @ self.axes
        return vector / np.linalg.norm(vector)


def whitened_offsets(whitening: Floats, statistics: Statistics, relevance: float) -> Floats:
    """(gaussians * dimensions,), of unit length."""
    vector: Floats = (statistics.offsets(relevance)[:, None] @ whitening).ravel()
    return vector / np.linalg.norm(vector)
