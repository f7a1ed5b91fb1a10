"""Fits the text gate to observed trials."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tpsv.calibration.logistic import Regression
from tpsv.calibration.observations import Groups
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Linear
from tpsv.errors import TpsvError

TEXT_THRESHOLD = -1.0
"""Just under even odds. The recipe's cautions then set how strict each comparison is."""

_SENTENCE_SCORES = ("network_mean", "network_median", "gaussian_mean", "unhurried")
_WORD_SCORES = (
    *("suspect_needed", "suspect_bearable", "suspect_accent", "suspect_voiced"),
    "suspect_unhurried",
)
# No worst word or window, since those are worse the longer the take.
_CONDITIONS = (
    *("usual_network_mean", "usual_network_poor_window", "usual_gaussian_poor_window"),
    *("usual_voiced_words", "snr", "narrow", "entropy"),
)
# A corpus may have no digits, and a model no contexts, so those two must be free to count for 0.
_WORD_CONDITIONS = (
    *("suspect_digit", "suspect_context", "suspect_fit", "suspect_frames"),
    *("suspect_log_frames", "median_needed", "phoneme_frames", "phonemes"),
)
_CLEAN_WEIGHT = 3.0
_NEWTON_STEPS = 16


class TextGate(NamedTuple):
    """As in `Calibration`."""

    other_sentence: Linear
    other_word: Linear
    take: Linear


def fit_text(groups: Groups, scarcity: float) -> TextGate:
    """scarcity: as in `Regression`"""
    against = partial(_fit_against, groups, scarcity)
    sentence = against(Kind.TARGET_WRONG, (*_SENTENCE_SCORES, "quiet_pauses"), _CONDITIONS)
    word = against(Kind.TARGET_NEAR, _WORD_SCORES, (*_CONDITIONS, *_WORD_CONDITIONS))
    take = against(Kind.TARGET_WRONG, _SENTENCE_SCORES, ("entropy",))
    return TextGate(sentence, word, take)


def _fit_against(
    groups: Groups, scarcity: float, false: Kind, scores: Sequence[str], conditions: Sequence[str]
) -> Linear:
    """Each kind of each group counts alike, however many trials it has."""
    kinds = Kind.TARGET_CORRECT, false
    usable = [g for g in groups if all(g.of_kind(kind).any() for kind in kinds)]
    if not usable:
        raise TpsvError(
            "bad_trial_list",
            f"Thresholds need target-correct and {false} trials, and there are none. "
            "Add speakers with transcribed speech.",
        )
    parts = [(group.where(group.of_kind(kind)), kind) for group in usable for kind in kinds]
    sizes = [len(part.trials) for part, _ in parts]
    measures = {n: np.concatenate([p.trials[n] for p, _ in parts]) for n in (*scores, *conditions)}
    genuine = np.repeat([kind != false for _, kind in parts], sizes)
    weights = [(_CLEAN_WEIGHT if part.is_clean else 1) / len(part.trials) for part, _ in parts]
    everywhere = np.ones((1, len(genuine)))
    regression = Regression(measures, genuine, scores, conditions, everywhere, scarcity)
    regression.improve(np.repeat(weights, sizes), _NEWTON_STEPS)
    return regression.linears(offset=0)[0]
