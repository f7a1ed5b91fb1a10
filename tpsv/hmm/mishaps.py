"""Aligns a sentence that may have been restarted, or have other sounds around it.

The sentence HMM gains a filler before, between and after its words, and arcs that lead back to the
start of any word so far. No arc leads forward, so the last reading still holds every word in order.
A pause must part a filler from the words, or it could take the part of a word that is wrong.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from tpsv.hmm.alignment import FILLER_FIT, Alignment, StateScores
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.hmm.sentence import PAUSE, SentenceHmm
from tpsv.hmm.viterbi import Arc, CyclicGraph, arcs_of, cyclic_viterbi
from tpsv.units import Floats, Ints, Mask

# A shorter gap may be only the closure of a stop.
_PAUSE_FRAMES = 10

# Log probabilities: of a sound before or after the sentence, of one inside it, and of a restart.
_OUTER_FILLER = -40.0
_INNER_FILLER = -80.0
_RESTART = -80.0
# People run "um" or "okay" on into the first word, so that one pause may be missing.
_RUN_ON = -150.0
_POOR_FIT = -1.0
# For each frame. Without it, the last words could be "repeated" by a television.
_IN_BACKGROUND = -2.0
# Few clean answers fit so badly anywhere, so they are spared the search.
_LEAST_GAIN = 100.0


class _Added(IntEnum):
    """The nodes that are added at each gap between tokens, and at both ends."""

    PAUSE_BEGINS = 0
    FILLER = 1
    PAUSE_ENDS = 2
    RESTART = 3
    """For one frame, after any phoneme of the token that follows the gap."""


@dataclass(frozen=True, eq=False)
class Reading:
    """Each array is (frames,). A frame that is neither words, abandoned nor other is a pause.

    tokens: as in `Alignment`, for the last reading of each word alone
    abandoned: words that were then said again
    other: sounds that a filler took
    restarts: the frames at which the path goes back
    fit, network_fit: as in `Alignment`, and that of a pause for a filler
    """

    tokens: Ints
    abandoned: Mask
    other: Mask
    fit: Floats
    network_fit: Floats
    restarts: Mask

    @cached_property
    def words(self) -> Mask:
        words: Mask = self.tokens != PAUSE
        return words

    @cached_property
    def unwanted(self) -> Mask:
        return self.other | self.abandoned

    @cached_property
    def mishaps(self) -> list[slice]:
        """The gaps before, between and after the words that hold more than a pause."""
        return [gap for gap in runs(~self.words) if self.unwanted[gap].any()]

    def tokens_beside(self, gap: slice) -> list[int]:
        frames = (frame for frame in (gap.start - 1, gap.stop) if 0 <= frame < len(self.tokens))
        return [int(self.tokens[frame]) for frame in frames]


def runs(mask: Mask) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))


def may_have_mishap(alignment: Alignment, frames: Mask) -> bool:
    """Whether in some stretch these frames fit so badly that a filler could gain much there."""
    return filler_gain(alignment, frames, FILLER_FIT) > _LEAST_GAIN


def filler_gain(alignment: Alignment, frames: Mask, filler_fit: float) -> float:
    """The most that a filler could gain on these frames in any one stretch."""
    gain = np.cumsum(np.pad((filler_fit - alignment.fit) * frames, (1, 0)).astype(float))
    return float((gain - np.minimum.accumulate(gain)).max())


def find_reading(
    scores: StateScores, sentence: SentenceHmm, quiet: Mask, background: Mask
) -> Reading | None:
    """None if the best path takes no filler and no restart.

    quiet: (frames,), those that may be part of a pause
    background: (frames,), those with no loud sound near them, where words are unlikely
    """
    reading = _best_reading(scores, sentence, quiet, background, FILLER_FIT)
    if reading is None:
        return None
    # With a strong accent the right words fit little better than a filler, which would take them.
    usual_fit = float(reading.fit[reading.words].mean())
    if usual_fit > _POOR_FIT:
        return reading
    return _best_reading(scores, sentence, quiet, background, usual_fit + FILLER_FIT)


def _best_reading(
    scores: StateScores, sentence: SentenceHmm, quiet: Mask, background: Mask, filler_fit: float
) -> Reading | None:
    fit, rows = scores.fit_of(sentence)
    pause_fit = fit[np.unique(rows[sentence.tokens == PAUSE])].max(axis=0)
    added_fit = _added_fit(np.maximum(pause_fit, filler_fit), quiet)
    likelihoods = np.vstack([fit, added_fit])
    likelihoods[np.unique(rows[sentence.tokens != PAUSE])] += _IN_BACKGROUND * background
    added_rows = len(fit) + np.tile(list(_Added), len(sentence.openings) + 1)
    path = cyclic_viterbi(_with_mishaps(sentence), likelihoods, np.append(rows, added_rows))
    if path is None or not (is_added := path >= len(rows)).any():
        return None

    # The sentence's first node is a pause.
    nodes = np.where(is_added, 0, path)
    tokens = sentence.tokens[nodes]
    abandoned = np.zeros(len(path), bool)
    restarts = is_added & ((path - len(rows)) % len(_Added) == _Added.RESTART)
    for frame in np.flatnonzero(restarts):
        again = tokens[frame:][tokens[frame:] != PAUSE][0]
        abandoned[:frame] |= tokens[:frame] >= again
    return Reading(
        np.where(abandoned, PAUSE, tokens),
        abandoned,
        is_added & (pause_fit < FILLER_FIT),
        fit[rows[nodes], np.arange(len(path))],
        scores.network_fit[sentence.classes[nodes], np.arange(len(path))],
        restarts,
    )


def _added_fit(filler_fit: Floats, quiet: Mask) -> Floats:
    """(kinds of added node, frames)"""
    padded = np.pad(quiet, _PAUSE_FRAMES - 1)
    is_pause = np.convolve(~padded, np.ones(_PAUSE_FRAMES), "valid") == 0
    fit = np.tile(filler_fit, (len(_Added), 1))
    fit[_Added.PAUSE_BEGINS, ~is_pause[_PAUSE_FRAMES - 1 :]] = -np.inf
    fit[_Added.PAUSE_ENDS, ~is_pause[: len(quiet)]] = -np.inf
    return fit


def _with_mishaps(sentence: SentenceHmm) -> CyclicGraph:
    plain, own, count = sentence.graph, len(sentence.tokens), len(sentence.openings)
    nodes = own + np.arange((count + 1) * len(_Added)).reshape(count + 1, -1)
    begins, fillers, ends, restarts = nodes.T.tolist()
    # A filler pays what other states do for staying, so that it gains by its fit alone.
    stay = float(plain.stay.mean())
    arcs: list[Arc] = arcs_of(plain)
    for gap, filler in enumerate(fillers):
        arcs += [(begins[gap], filler, 0), (filler, filler, stay), (filler, ends[gap], 0)]
    for token in range(count):
        weight = _OUTER_FILLER if token == count - 1 else _INNER_FILLER
        arcs += [(node, begins[token + 1], weight) for node in sentence.closings[token]]
        ways_in = ends[token], *restarts[token:count]
        arcs += [(way, node, 0) for way in ways_in for node in sentence.openings[token]]
        arcs += [(restart, fillers[token], 0) for restart in restarts[token:count]]
    arcs += [(fillers[0], node, _RUN_ON) for node in sentence.openings[0]]
    for node in range(STATES_PER_PHONEME - 1, own, STATES_PER_PHONEME):
        if (token := sentence.tokens[node]) != PAUSE:
            arcs.append((node, restarts[token], _RESTART))
    starts = dict.fromkeys(plain.starts, 0.0) | {fillers[0]: _OUTER_FILLER}
    return CyclicGraph(arcs, starts, (*plain.ends, fillers[-1]))
