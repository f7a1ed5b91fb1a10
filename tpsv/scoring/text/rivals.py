"""Scores the sentences that differ from an aligned one by a word, or by two words' order.

A wrong word pushes its neighbours aside, so each rival is aligned afresh over the whole recording.
One forward and one backward pass over the aligned states serve them all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tpsv.hmm.alignment import GAUSSIAN_WEIGHT
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Ints


@dataclass(frozen=True, eq=False)
class Rivals:
    """Gains are in log-likelihood. Totals and scores run over the boundaries between frames.

    plain_fit: (classes, frames), that of each state out of context
    free_fit: (frames,), the best of those
    words: for each, its states' running totals of fit
    pause: the pause's running total
    before: (words + 1, boundaries), the best fit of the first n words to all that is earlier
    after: the same for word n and those that follow it, and all that is later
    """

    plain_fit: Floats
    free_fit: Floats
    words: list[Floats]
    pause: Floats
    before: Floats
    after: Floats

    @classmethod
    def of(cls, utterance: AlignedUtterance) -> Self:
        return utterance.cached((Rivals.of, utterance.alignment), lambda: cls._aligned(utterance))

    @classmethod
    def _aligned(cls, utterance: AlignedUtterance) -> Self:
        scores, alignment = utterance.state_scores, utterance.alignment
        models = utterance.aligner.phonemes
        plain = scores.gaussian_fit[np.searchsorted(scores.states, models.plain_states.ravel())]
        plain = GAUSSIAN_WEIGHT * plain + scores.network_fit
        silence = STATES_PER_PHONEME * models.silence
        pause = _totals(plain[silence : silence + STATES_PER_PHONEME].max(axis=0))
        entered = (np.diff(alignment.nodes, prepend=-1) != 0) & utterance.in_words
        rows = np.searchsorted(scores.states, utterance.hmm.states[alignment.nodes[entered]])
        fit = scores.network_fit[alignment.classes[entered]]
        fit += GAUSSIAN_WEIGHT * scores.gaussian_fit[rows]
        words = np.split(_totals(fit), np.flatnonzero(np.diff(alignment.tokens[entered])) + 1)
        before = _forward(words, pause)
        after = _forward([-word[::-1, ::-1] for word in words[::-1]], pause[-1] - pause[::-1])
        return cls(plain, plain.max(axis=0), words, pause, before, after[::-1, ::-1])

    def spotting_gain(self, filler_fit: float) -> float:
        """What the words gain over a filler, for each state, if it may take all between them."""
        filler = filler_fit * np.arange(len(self.pause))
        gain = _forward(self.words, filler)[-1, -1] - filler[-1]
        return float(gain) / sum(map(len, self.words))

    def replacement_gains(self, cost: float, count: int = 1) -> Floats:
        """For any sounds or none in place of each run of `count` words, at this `cost` a frame."""
        replaced = _self_loop(self.before[:-count], _totals(self.free_fit - cost))
        return np.asarray((replaced + self.after[count:]).max(axis=1) - self.before[-1, -1])

    def insertion_gain(self, place: int, cost: float) -> float:
        """For any sounds on either side of this word, at this `cost` a frame."""
        free = _totals(self.free_fit - cost)
        said = _advance_through_word(_self_loop(self.before[place], free), self.words[place])
        return self._gain(_self_loop(said, free), place + 1)

    def substitution_gain(self, place: int, classes: Ints) -> float:
        """For a word of these states in this place."""
        word = _totals(self.plain_fit[classes])
        return self._gain(_advance_through_word(self.before[place], word), place + 1)

    def swap_gain(self, first: int) -> float:
        """For this word and the next the other way round."""
        second = _advance_through_word(self.before[first], self.words[first + 1])
        between = _self_loop(second, self.pause)
        return self._gain(_advance_through_word(between, self.words[first]), first + 2)

    def _gain(self, scores: Floats, next_word: int) -> float:
        return float((scores + self.after[next_word]).max() - self.before[-1, -1])


def _totals(fit: Floats) -> Floats:
    totals = np.zeros((*fit.shape[:-1], fit.shape[-1] + 1))
    np.cumsum(fit, axis=-1, dtype=float, out=totals[..., 1:])
    return totals


def _forward(words: list[Floats], pause: Floats) -> Floats:
    scores = [pause]
    for word in words:
        scores.append(_self_loop(_advance_through_word(scores[-1], word), pause))
    return np.array(scores)


def _self_loop(arrival: Floats, totals: Floats) -> Floats:
    """The best scores after any number of frames in one state, as in `viterbi`."""
    return np.asarray(np.maximum.accumulate(arrival - totals, axis=-1) + totals)


def _advance_through_word(arrival: Floats, word: Floats) -> Floats:
    """The best scores after at least one frame in each of a word's states."""
    best = (arrival - word[0])[: -len(word)]
    for state, change in enumerate(word[:-1] - word[1:], 1):
        np.maximum.accumulate(best, out=best)
        best += change[state : state + len(best)]
    left = np.full(len(arrival), -np.inf)
    left[len(word) :] = np.maximum.accumulate(best) + word[-1, len(word) :]
    return left
