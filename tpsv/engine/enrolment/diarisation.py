"""Finds which segments of some recordings share a voice."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from tpsv.engine.enrolment.clustering import Similarities
from tpsv.units import Floats, Ints, Mask

# One voice's best division seldom has this `separation`.
_SEPARATE = 2.4
_MOST_DIVISIONS = 12
# One person can be this much less alike on another day or microphone.
_ELSEWHERE = 0.15
# Some few of one voice's segments are always alike, and so seem less like the rest.
_CHOSEN_FEW = 1.5
_LEAST_TURNS, _LEAST_MINGLING = 4, 0.2
# A segment is sure if it is this far from the border with another voice. Its centre is at 1.
_CLEAR_OF_BORDER = 0.4
# A stray lies at least so many median deviations below its voice's median.
_STRAY_DEVIATIONS = 3.7


@dataclass(frozen=True, eq=False)
class Diarisation:
    """Of segments in their order. A voice is a mask of them.

    embeddings: (segments, size); recordings: (segments,), a number for each
    same: the `likeness` from which two groups are one voice
    """

    similarities: Similarities
    embeddings: Floats
    recordings: Ints
    same: float

    @cached_property
    def _by_embedding(self) -> Similarities:
        return Similarities(self.embeddings @ self.embeddings.T, self.similarities.seconds)

    @cached_property
    def voices(self) -> list[Mask]:
        """The longest first. Whatever differs is divided, and one person's parts are joined again.

        The embedding alone knows a person on another microphone. Nobody changes theirs within a
        conversation, so there any difference counts.
        """
        groups = self.similarities.regrouped(self._divided())
        groups = self._joined(groups, self.similarities, self.same, [])
        apart = self._conversations(groups)
        groups = self._joined(groups, self._by_embedding, self.same - _ELSEWHERE, apart)
        return sorted(groups, key=self.seconds, reverse=True)

    def _divided(self) -> list[Mask]:
        undivided, groups = [np.ones(len(self.recordings), bool)], list[Mask]()
        while undivided and len(groups) + len(undivided) <= _MOST_DIVISIONS:
            group = undivided.pop(0)
            own, side = self.similarities.within(group), np.zeros_like(group)
            if group.sum() >= 4 and own.separation(best := own.division()) > _SEPARATE:
                side[group] = best
                undivided += [side, group & ~side]
            else:
                groups.append(group)
        return groups + undivided

    def _joined(
        self, groups: list[Mask], by: Similarities, least: float, apart: list[Mask]
    ) -> list[Mask]:
        """The likest first. Two that are both heard in one of the recordings `apart` stay two."""

        def likeness(pair: tuple[Mask, Mask]) -> float:
            is_barred = any((pair[0] & own).any() and (pair[1] & own).any() for own in apart)
            fewest = int(min(each.sum() for each in pair))
            return 0.0 if is_barred else by.likeness(*pair) + _CHOSEN_FEW / fewest**2

        while groups[1:] and likeness(pair := max(combinations(groups, 2), key=likeness)) >= least:
            both = pair[0] | pair[1]
            groups = [both, *(each for each in groups if not (each & both).any())]
        return groups

    def _conversations(self, groups: list[Mask]) -> list[Mask]:
        pairs = (pair for pair in combinations(groups, 2) if self.take_turns(*pair))
        return [own for pair in pairs for own in self._shared(*pair)]

    def is_announcement(self, voice: Mask) -> bool:
        """It is heard only in recordings where others take turns, and takes none itself."""
        in_conversation = np.any([np.zeros_like(voice), *self._conversations(self.voices)], axis=0)
        return bool(in_conversation[voice].all()) and not any(
            self.take_turns(voice, other) for other in self.voices if other is not voice
        )

    def take_turns(self, one: Mask, other: Mask) -> bool:
        """A few segments in the wrong group make turns too, but do not mingle the two."""
        follows = (one[:-1] & other[1:]) | (other[:-1] & one[1:])
        turns = np.sum(follows & (np.diff(self.recordings) == 0))
        return bool(turns >= _LEAST_TURNS) and self._mingling(one, other) >= _LEAST_MINGLING

    def _mingling(self, one: Mask, other: Mask) -> float:
        """The share of their pairs that are in the rarer order within their recording."""
        orders = np.array(
            [self._orders(one & own, other & own) for own in self._shared(one, other)]
        )
        return float(orders.min(axis=1).sum() / orders.sum())

    def only_opens(self, voice: Mask, other: Mask) -> bool:
        """Whether in each of its recordings it has all but ended when the other begins."""
        owns = (self.recordings == number for number in np.unique(self.recordings[voice]))
        orders = (self._orders(voice & own, other & own) for own in owns)
        return all(after < _LEAST_MINGLING * (before + after) for before, after in orders)

    def _shared(self, one: Mask, other: Mask) -> list[Mask]:
        shared = np.intersect1d(self.recordings[one], self.recordings[other])
        return [self.recordings == number for number in shared]

    @staticmethod
    def _orders(one: Mask, other: Mask) -> tuple[int, int]:
        """Of their pairs, how many have `one` first, and how many the other."""
        return int(np.cumsum(one)[other].sum()), int(np.cumsum(other)[one].sum())

    def seconds(self, voice: Mask) -> float:
        return float(self.similarities.seconds[voice].sum())

    def surely(self, voice: Mask) -> Mask:
        """Its segments that are like the rest of it, and unlike every other voice."""
        own = self.similarities.nearness(voice)
        middle = np.median(own[voice])
        deviation = np.median(np.abs(own[voice] - middle))
        sure: Mask = voice & (
            own >= min(self.same * middle, middle - _STRAY_DEVIATIONS * deviation)
        )
        for other in self.voices:
            if other is not voice:
                lead = own - self.similarities.nearness(other)
                centre, far = np.median(lead[voice]), np.median(lead[other])
                sure &= 2 * lead - centre - far > _CLEAR_OF_BORDER * (centre - far)
        return sure

    def vector(self, voice: Mask) -> Floats:
        """(size,). The product of two is their `likeness` by the embedding."""
        weights = self.similarities.weights[voice]
        mean = np.sqrt(weights) @ self.embeddings[voice] / weights.sum()
        return np.asarray(mean / self._by_embedding.spread(voice), np.float32)
