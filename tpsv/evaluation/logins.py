"""Pairs one person's trials into logins of two answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tpsv.decision.unsure import Unsure
from tpsv.units import Floats, Ints, Mask

MAX_PARTNERS = 20
"""A trial is followed by at most so many of the same person's others, to bound the pairs."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """The places of two trials, each (pairs,). The weights of one first trial add up to 1."""

    first: Ints
    second: Ints
    weights: Floats

    def logins(self, margins: Floats) -> "Logins":
        trials = round(self.weights.sum())
        return Logins(margins[self.first], margins[self.second], self.weights, trials)


def pair_trials(chosen: Mask, claimed: Ints, spoken_by: Ints) -> Pairs:
    """Each chosen trial, followed by each other in which that person claims that speaker."""
    places = np.flatnonzero(chosen)
    places = places[np.lexsort((spoken_by[places], claimed[places]))]
    people = np.column_stack([claimed[places], spoken_by[places]])
    _, starts, sizes = np.unique(people, axis=0, return_index=True, return_counts=True)
    start, size = np.repeat(starts, sizes), np.repeat(sizes, sizes)
    partners = np.minimum(size - 1, MAX_PARTNERS)
    first, step = np.nonzero(np.arange(MAX_PARTNERS) < partners[:, None])
    # The partners are spread evenly, since neighbours in a list are often of one session.
    ahead = 1 + step * (size[first] - 1) // partners[first]
    second = start[first] + (first - start[first] + ahead) % size[first]
    return Pairs(places[first], places[second], 1 / partners[first])


@dataclass(frozen=True, eq=False)
class Logins:
    """Each pair's margins over the speaker threshold, with minus infinity for a refused answer."""

    first: Floats
    second: Floats
    weights: Floats
    count: int

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        first, second, weights = np.hstack([(p.first, p.second, p.weights) for p in parts])
        return cls(first, second, weights, sum(part.count for part in parts))

    def above(self, threshold: float) -> Self:
        return replace(self, first=self.first - threshold, second=self.second - threshold)

    def accepted(self, unsure: Unsure) -> float:
        return self.share(unsure.accepts(self.first, self.second))

    def asked(self, unsure: Unsure) -> float:
        return self.share(unsure.asks(self.first))

    def share(self, chosen: Mask) -> float:
        return float(self.weights[chosen].sum() / self.count)

    def with_a_chance(self) -> Self:
        """Without the pairs that no range could let in. It gives the same `accepted`, faster."""
        kept = (self.first >= 0) | (self.second >= 0)
        return type(self)(self.first[kept], self.second[kept], self.weights[kept], self.count)
