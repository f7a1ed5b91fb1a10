"""Finds whether what a reading set aside holds words of a small vocabulary, such as more digits.

Otherwise fillers would let a string of digits be picked out of any longer run of them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tpsv.hmm.alignment import StateScores
from tpsv.hmm.mishaps import Reading, runs
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.hmm.sentence import PAUSE, SentenceHmm, sentence_hmm
from tpsv.hmm.viterbi import CyclicGraph, arcs_of, cyclic_viterbi, viterbi
from tpsv.text.transcript import Token, Transcript
from tpsv.units import Floats

# Two mean fits that are nearer than this are equally good.
_SAME_FIT = 0.4
# A repeat fits its own word within this of the best word.
_REPEAT_FIT = 1.0
_POOR_FRAME = -3.0
_SHORTEST_WORD_FRAMES = 15
_ANOTHER_WORD = -5.0


def has_other_words(
    models: PhonemeModels,
    scores: StateScores,
    sentences: Sequence[SentenceHmm],
    reading: Reading,
    vocabulary: Transcript,
    gaps: Sequence[slice],
) -> bool:
    """Whether one of them fits in a gap as well as the sentence's words fit, and is no repeat.

    The network alone decides, since it has already scored every phoneme on every frame.

    sentences: the ways in which the text may have been read out
    """
    readings = tuple(each for token in vocabulary for each in token.readings)
    any_word = sentence_hmm(models, (Token("", readings),))
    plain = any_word.graph
    again = [(end, start, _ANOTHER_WORD) for end in plain.ends for start in plain.starts]
    loop = CyclicGraph(arcs_of(plain) + again, dict.fromkeys(plain.starts, 0.0), plain.ends)
    usual = _typical(reading.network_fit[reading.words])
    repeat_fit = np.max([_repeat_fit(scores, each, reading) for each in sentences], axis=0)
    for gap in gaps:
        path = cyclic_viterbi(loop, scores.network_fit[:, gap], any_word.classes)
        if path is None:
            continue
        fit = scores.network_fit[any_word.classes[path], np.arange(gap.start, gap.stop)]
        for words in runs(any_word.tokens[path] != PAUSE):
            is_long = words.stop - words.start >= _SHORTEST_WORD_FRAMES
            is_repeat = (fit - repeat_fit[gap])[words].mean() < _REPEAT_FIT
            if is_long and not is_repeat and _typical(fit[words]) > usual - _SAME_FIT:
                return True
    return False


def _typical(fit: Floats) -> float:
    """A mean that the few bad frames at a word's edges do not rule."""
    return float(fit.clip(min=_POOR_FRAME).mean())


def _repeat_fit(scores: StateScores, sentence: SentenceHmm, reading: Reading) -> Floats:
    """(frames,), the fit as an abandoned start, or as the end of the prompt being read out."""
    fit = reading.network_fit.copy()
    before = np.flatnonzero(~reading.abandoned[: reading.words.argmax()])
    ending = replace(sentence.graph, starts=frozenset(range(len(sentence.classes))))
    if len(before) and (best := viterbi(ending, scores.network_fit[:, before], sentence.classes)):
        fit[before] = scores.network_fit[sentence.classes[best[0]], before]
    return fit
