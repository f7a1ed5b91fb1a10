"""Finds two neighbouring words that were said the other way round.

Two short words that change places spoil so little of a sentence that its text score may still
pass, but beside the right order the wrong one stands out.
"""

from itertools import pairwise

import numpy as np

from tpsv.hmm.alignment import Alignment
from tpsv.hmm.sentence import PAUSE, sentence_hmm
from tpsv.hmm.viterbi import viterbi
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.text.transcript import Transcript

# Words that fit badly, as with an accent, often fit a little better in any other order.
_LEAST_GAIN = 20.0
_SHARE_OF_MISFIT = 0.2
_REACH_FRAMES = 50


def has_swapped_words(utterance: AlignedUtterance) -> bool:
    swaps = (
        _fits_better(utterance, (other, one), _frames_of_pair(utterance.alignment, first))
        for first, (one, other) in enumerate(pairwise(utterance.transcript))
    )
    return utterance.cached((has_swapped_words, utterance.alignment), lambda: any(swaps))


def _fits_better(utterance: AlignedUtterance, rival: Transcript, frames: slice) -> bool:
    """By the network alone, which has already scored every phoneme on every frame."""
    misfit = -utterance.alignment.network_fit[frames].sum()
    allowed = (1 - _SHARE_OF_MISFIT) * misfit - _LEAST_GAIN
    if allowed <= 0:
        return False
    swapped = sentence_hmm(utterance.aligner.phonemes, rival)
    fit = utterance.state_scores.network_fit[:, frames]
    best = viterbi(swapped.graph, fit, swapped.classes)
    if best is None:
        return False
    return bool(-fit[swapped.classes[best[0]], np.arange(fit.shape[1])].sum() < allowed)


def _frames_of_pair(alignment: Alignment, first: int) -> slice:
    """With a little of the pause on either side, where a misplaced word may have been put."""
    start, stop = alignment.frames_of(first).start, alignment.frames_of(first + 1).stop
    is_pause = alignment.tokens == PAUSE
    before, after = is_pause[:start][::-1][:_REACH_FRAMES], is_pause[stop:][:_REACH_FRAMES]
    return slice(start - int(before.cumprod().sum()), stop + int(after.cumprod().sum()))
