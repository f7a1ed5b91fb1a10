"""Pairs one person's trials into logins of two answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tpsv.decision.evidence import Evidence
from tpsv.decision.policy import Policy, Thresholds
from tpsv.decision.rule import first_margin, voice_margin
from tpsv.decision.unsure import Unsure
from tpsv.units import Floats, Ints, Mask

MAX_PARTNERS = 20
"""A trial is followed by at most so many of the same person's others, to bound the pairs."""


class Margins(NamedTuple):
    """Each trial's `voice_margin`, and its `first_margin` under a range with no upper end."""

    alone: Floats
    first: Floats


def login_margins(evidence: Sequence[Evidence], policy: Policy, thresholds: Thresholds) -> Margins:
    endless = Unsure(above=math.inf)
    return Margins(
        np.array([voice_margin(each, policy, thresholds) for each in evidence]),
        np.array([first_margin(each, policy, thresholds, endless) for each in evidence]),
    )


@dataclass(frozen=True, eq=False)
class Pairs:
    """The places of two trials, each (pairs,). The weights of one first trial add up to 1."""

    first: Ints
    second: Ints
    weights: Floats

    def logins(self, alone: Floats, first: Floats | None = None) -> "Logins":
        """From the `Margins`, or from one array if only the voice is judged."""
        first, count = alone if first is None else first, round(self.weights.sum())
        return Logins(first[self.first], alone[self.first], alone[self.second], self.weights, count)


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
    """Each pair's margins over the speaker threshold, with minus infinity for a refused answer.

    `alone` is the first answer's by itself. One that is refused only there is asked again.
    """

    first: Floats
    alone: Floats
    second: Floats
    weights: Floats
    count: int

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        first, alone, second, weights = np.hstack([part._arrays() for part in parts])
        return cls(first, alone, second, weights, sum(part.count for part in parts))

    def above(self, threshold: float) -> Self:
        first, alone, second = self._arrays()[:3] - threshold
        return replace(self, first=first, alone=alone, second=second)

    def passes(self, unsure: Unsure) -> Mask:
        return unsure.accepts(self._first(unsure), self.second)

    def accepted(self, unsure: Unsure) -> float:
        return self.share(self.passes(unsure))

    def asked(self, unsure: Unsure) -> float:
        return self.share(unsure.asks(self._first(unsure)))

    def share(self, chosen: Mask) -> float:
        return float(self.weights[chosen].sum() / self.count)

    def with_a_chance(self) -> Self:
        """Without the pairs that no range could let in. It gives the same `accepted`, faster."""
        kept = (self.first >= 0) | (self.second >= 0)
        first, alone, second, weights = self._arrays()[:, kept]
        return type(self)(first, alone, second, weights, self.count)

    def _arrays(self) -> Floats:
        return np.stack([self.first, self.alone, self.second, self.weights])

    def _first(self, unsure: Unsure) -> Floats:
        """`first_margin` under this range, so that a fit can try many without deciding again."""
        never_sure = np.minimum(self.first, math.nextafter(unsure.above, -math.inf))
        return np.where(np.isneginf(self.alone), never_sure, self.first)
