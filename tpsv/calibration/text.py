"""Fits the text gate to observed trials."""

from collections.abc import Sequence
from functools import partial

from tpsv.calibration.logistic import fit_against
from tpsv.calibration.observations import Groups, count_speakers
from tpsv.calibration.voice import SAFE_SPEAKERS
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Linear, TextCalibration, TextOffsets, TrainingCorpus
from tpsv.errors import TpsvError

TEXT_THRESHOLD = -1.0
"""Just under even odds. The recipe's cautions then set how strict each comparison is."""

_SENTENCE_SCORES = ("network_mean", "network_median", "gaussian_mean", "unhurried")
_WORD_SCORES = (
    *("replacement_gain", "costly_replacement_gain", "suspect_accent", "suspect_voiced"),
    "suspect_unhurried",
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
    sentence = against(Kind.TARGET_WRONG, (*_SENTENCE_SCORES, "quiet_pauses"), _CONDITIONS)
    word = against(Kind.TARGET_NEAR, _WORD_SCORES, (*_CONDITIONS, *_WORD_CONDITIONS))
    take = against(Kind.TARGET_WRONG, _SENTENCE_SCORES, ("entropy",))
    return TextCalibration(sentence, word, take, TEXT_THRESHOLD, offsets, fitted_on)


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
