"""Tracks how much of a prompt has been said, by a Viterbi search that takes a frame at a time.

The search has a chain of states for each way to say each arc of the prompt's lattice, and a gap at
each of its nodes. A gap holds silence for nothing and other speech at a cost. From any gap but the
last, the speaker may go back and say some tokens again.
"""

from itertools import chain, islice, product

import numpy as np

from tpsv.hmm.phonemes import STATES_PER_PHONEME, PhonemeModels
from tpsv.scoring.live.frames import FrameScores
from tpsv.text.groups import Lattice
from tpsv.text.transcript import Token
from tpsv.units import FRAME_RATE, Floats, Seconds

# For each frame: the right words cost less than this, and wrong ones more.
_OTHER_SPEECH_COST = 3.0
_GOING_BACK_COST = 40.0
# So that silence alone never moves the search on through the words.
_SILENT_WORD_COST = 1.0
# A mumbled last word falls this far short of a pause. One that is not said falls further.
_MUMBLING = 8.0
_PRONUNCIATIONS = 8


class Follower:
    def __init__(self, models: PhonemeModels, lattice: Lattice) -> None:
        ways = [_pronunciations(models, arc.token) for arc in lattice.arcs]
        counts = [len(own) for own in ways]
        lengths = np.array([len(way) for own in ways for way in own])
        self._classes = np.array([state for own in ways for way in own for state in way])
        self._last_nodes = lengths.cumsum() - 1
        self._first_nodes = lengths.cumsum() - lengths
        self._gap_before = np.repeat([arc.source for arc in lattice.arcs], counts)
        gap_after = np.repeat([arc.target for arc in lattice.arcs], counts)
        self._first_way = np.flatnonzero(np.diff(gap_after, prepend=0))
        self._going_back = np.where(lattice.is_inner[:-1], np.inf, _GOING_BACK_COST)
        self._pause = models.pause_classes
        self._nodes = np.full(len(self._classes), -np.inf)
        self._gaps = np.r_[0.0, np.full(len(self._first_way), -np.inf)]
        self._frames_finished = 0
        singly = (own for arc, own in zip(lattice.arcs, ways, strict=True) if arc.is_as_written)
        self.phonemes = sum(min(map(len, own)) for own in singly) // STATES_PER_PHONEME

    @property
    def seconds_finished(self) -> Seconds:
        """For how long the best path has been past the last token."""
        return self._frames_finished / FRAME_RATE

    @property
    def gain(self) -> float:
        """The log-likelihood of the best path, less that of one that holds none of the words."""
        return float(self._gaps.max() - self._gaps[0])

    def add(self, scores: FrameScores) -> None:
        pause = scores.fit[:, self._pause].max(axis=1)
        in_gap = np.where(scores.active, np.maximum(pause, -_OTHER_SPEECH_COST), 0)
        in_word = scores.fit[:, self._classes] - _SILENT_WORD_COST * ~scores.active[:, None]
        for word_fit, gap_fit in zip(in_word, in_gap, strict=True):
            self._step(word_fit, gap_fit)

    def _step(self, word_fit: Floats, gap_fit: float) -> None:
        nodes, gaps = self._nodes, self._gaps
        ended = np.maximum.reduceat(nodes[self._last_nodes], self._first_way)
        np.maximum(gaps[1:], ended, out=gaps[1:])
        further_on = np.maximum.accumulate(gaps[-2::-1])[::-1]
        entries = np.maximum(gaps[:-1], further_on - self._going_back)
        arrivals = np.empty_like(nodes)
        arrivals[1:] = nodes[:-1]
        arrivals[self._first_nodes] = entries[self._gap_before]
        np.maximum(nodes, arrivals, out=nodes)
        nodes += word_fit
        gaps += gap_fit
        is_finished = gaps[-1] + _MUMBLING > max(nodes.max(), gaps[:-1].max())
        self._frames_finished = self._frames_finished + 1 if is_finished else 0


def _pronunciations(models: PhonemeModels, token: Token) -> list[list[int]]:
    """The states, out of context, of each way to say the token."""
    return [
        [
            STATES_PER_PHONEME * models.index[symbol] + place
            for symbol in chain.from_iterable(words)
            for place in range(STATES_PER_PHONEME)
        ]
        for reading in token.readings
        for words in islice(product(*(word.pronunciations for word in reading)), _PRONUNCIATIONS)
    ]
