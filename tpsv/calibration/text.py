"""Fits the text gate to observed trials."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tpsv.calibration.logistic import RANGE_PERCENTILES, fit_against
from tpsv.calibration.observations import Groups, count_speakers
from tpsv.calibration.voice import SAFE_SPEAKERS
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Linear, Term, TextCalibration, TextOffsets, TrainingCorpus
from tpsv.errors import TpsvError

TEXT_THRESHOLD = -1.0
"""Just under even odds. The recipe's cautions then set how strict each comparison is."""

# No median, which would miss that nearly half of a take's text was never said.
_TAKE_SCORES = ("network_mean", "gaussian_mean", "unhurried")
_SENTENCE_SCORES = (
    *_TAKE_SCORES,
    *("network_median", "quiet_pauses", "insertion_gain", "sentence_accent"),
)
_WORD_SCORES = (
    *("replacement_gain", "costly_replacement_gain", "suspect_accent", "suspect_voiced"),
    *("suspect_unhurried", "insertion_gain", "odd_word_accent", "network_window"),
)
# No worst word or window, since those are worse the longer the take.
_CONDITIONS = (
    *("usual_network_mean", "usual_network_poor_window", "usual_gaussian_poor_window"),
    *("usual_voiced_words", "snr", "narrow", "entropy"),
)
# A corpus may have no digits, and a model no contexts, so those two must be free to count for 0.
_WORD_CONDITIONS = (
    *("other_digit_gain", "suspect_context", "suspect_fit", "suspect_frames"),
    *("suspect_log_frames", "median_replacement_gain", "phoneme_frames", "phonemes"),
)


def fit_text(
    groups: Groups, offsets: TextOffsets, fitted_on: tuple[TrainingCorpus, ...] = ()
) -> TextCalibration:
    against = partial(_fit_against, groups)
    sentence = against(Kind.TARGET_WRONG, _SENTENCE_SCORES, _CONDITIONS)
    word = against(Kind.TARGET_NEAR, _WORD_SCORES, (*_CONDITIONS, *_WORD_CONDITIONS))
    if offsets.accent_allowance:
        word = _allowing_for_accent(word, groups, offsets.accent_allowance)
    take = against(Kind.TARGET_WRONG, _TAKE_SCORES, ("entropy",))
    return TextCalibration(sentence, word, take, TEXT_THRESHOLD, offsets, fitted_on)


def _allowing_for_accent(word: Linear, groups: Groups, allowance: float) -> Linear:
    """At equal odds, those whose own takes fit badly would be turned away far more often."""
    name = "usual_network_mean"
    seen = np.concatenate([group.trials[name] for group in groups])
    low, high = np.percentile(seen, RANGE_PERCENTILES).tolist()
    term = Term(word.terms[name].weight - allowance, high, low)
    return Linear(word.bias, word.terms | {name: term})


def _fit_against(
    groups: Groups, false: Kind, scores: Sequence[str], conditions: Sequence[str]
) -> Linear:
    usable = [group for group in groups if group.has(Kind.TARGET_CORRECT, false)]
    if not usable:
        raise TpsvError(
            "bad_trial_list",
            f"Thresholds need target-correct and {false} trials, and there are none. "
            "Add speakers with transcribed speech.",
        )
    scarcity = max(SAFE_SPEAKERS / count_speakers(groups), 1)
    return fit_against(false, usable, scores, conditions, scarcity)
