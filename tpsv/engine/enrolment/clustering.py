"""Compares and divides stretches of speech, by the cosines among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tpsv.units import Floats, Mask, Seconds

# A supervector's cosines are far smaller than an embedding's.
_SUPERVECTOR_WEIGHT = 3.0
# The length of speech whose vector is half its voice and half chance.
_NOISE_SECONDS: Seconds = 2.5
_STARTS, _PASSES = 40, 7
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Similarities:
    """cosines: (stretches, stretches); seconds: (stretches,)

    A group is a mask of the stretches. No stretch is compared with itself, so that a mean does not
    depend on a group's size.
    """

    cosines: Floats
    seconds: Floats

    @classmethod
    def of(cls, embeddings: Floats, supervectors: Floats, seconds: Floats) -> Self:
        cosines = embeddings @ embeddings.T + _SUPERVECTOR_WEIGHT * (supervectors @ supervectors.T)
        return cls(cosines, seconds)

    @cached_property
    def weights(self) -> Floats:
        return self.seconds / (self.seconds + _NOISE_SECONDS)

    @cached_property
    def _corrected(self) -> Floats:
        """As if all were long."""
        corrected: Floats = self.cosines / np.sqrt(np.outer(self.weights, self.weights))
        np.fill_diagonal(corrected, 0)
        return corrected

    def within(self, group: Mask) -> Self:
        return type(self)(self.cosines[np.ix_(group, group)], self.seconds[group])

    def with_group(self, group: Mask) -> Floats:
        """(stretches,): each one's mean with the group's others, or 0 if it has none."""
        weights = self.weights * group
        return np.asarray(self._corrected @ weights / np.maximum(weights.sum() - weights, _TINY))

    def between(self, one: Mask, other: Mask) -> float:
        weights = self.weights * one
        return float(self.with_group(other) @ weights / max(weights.sum(), _TINY))

    def spread(self, group: Mask) -> float:
        """The length of the vector that the group's stretches share."""
        return float(np.sqrt(max(self.between(group, group), _TINY)))

    def nearness(self, group: Mask) -> Floats:
        """(stretches,): how far each reaches along that vector."""
        return self.with_group(group) / self.spread(group)

    def likeness(self, one: Mask, other: Mask) -> float:
        """About 1 for one voice, however little speech there is. Each needs two stretches."""
        return self.between(one, other) / (self.spread(one) * self.spread(other))

    def separation(self, side: Mask) -> float:
        """How far a side lies from the rest. One voice's best division has about 2, by chance."""
        if min(side.sum(), (~side).sum()) < 2:
            return 0.0
        apart = (
            self.between(side, side) + self.between(~side, ~side) - 2 * self.between(side, ~side)
        )
        size = self.weights[side].sum() * self.weights[~side].sum() / self.weights.sum()
        return float(apart * size / self._chance)

    @cached_property
    def _chance(self) -> float:
        means = self.with_group(np.ones(len(self.seconds), bool))
        residuals = self._corrected - means[:, None] - means + np.average(means, 0, self.weights)
        residuals *= np.sqrt(np.outer(self.weights, self.weights))
        deviation = residuals[~np.eye(len(means), dtype=bool)].std()
        return float(max(deviation, _TINY) * np.sqrt(len(means)))

    def regrouped(self, groups: list[Mask]) -> list[Mask]:
        """By spherical k-means. It stops before any group falls below two stretches."""
        for _ in range(_PASSES):
            nearest = np.argmax([*map(self.nearness, groups)], axis=0)
            moved = [nearest == number for number in range(len(groups))]
            if min(each.sum() for each in moved) < 2 or np.array_equal(moved, groups):
                break
            groups = moved
        return groups

    def division(self) -> Mask:
        """One side of the best division in two. Each try starts from a stretch and its nearest."""
        places = np.arange(len(self.seconds))
        nearest = np.where(places[:, None] == places, -np.inf, self.cosines).argmax(axis=1)
        starts = places[:: len(places) // _STARTS + 1]
        seeds = ((places == start) | (places == nearest[start]) for start in starts)
        return max((self.regrouped([seed, ~seed])[0] for seed in seeds), key=self.separation)

    def loner(self) -> Mask:
        """The stretch that is least like the others."""
        means = self.with_group(np.ones(len(self.seconds), bool))
        return np.asarray(np.arange(len(means)) == means.argmin())
