"""The rule for a login of two answers, by itself."""

import math

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.decision.test_rule import POLICY, THRESHOLDS, attempt
from tpsv import TpsvError
from tpsv.decision.calibration import Calibration
from tpsv.decision.rule import decide, decide_in_login, first_margin, voice_margin
from tpsv.decision.unsure import Unsure

UNSURE = Unsure(below=3, above=1)
SCORES = st.integers(-8, 16).map(lambda half: half / 2)
RANGES = st.builds(Unsure, st.integers(0, 4), st.integers(0, 4))
ANSWERS = st.builds(
    attempt,
    text=st.sampled_from([5, 5, 5, -2]),
    speaker=SCORES,
    clone=st.sampled_from([1, 1, -3, -9]),
    snr=st.sampled_from([35, 15]),
    is_heard_before=st.sampled_from([False, False, False, True]),
)


def reason(evidence, first=None, unsure=UNSURE):
    return decide_in_login(evidence, POLICY, THRESHOLDS, unsure, first)[0]


@pytest.mark.parametrize(
    ("first", "score", "expected", "needed"),
    [
        (None, 3, "ok", 3),
        (None, 2.9, "second_answer", 3),
        (None, -1, "second_answer", 3),
        (None, -1.1, "wrong_speaker", 3),
        (1.5, 2.5, "ok", 2.5),
        (1.5, 2.4, "wrong_speaker", 2.5),
        (2.9, 2, "ok", 2),
        (2.9, 1.9, "wrong_speaker", 2),
        (-1, 3, "ok", 3),
    ],
)
def test_at_a_threshold_of_two(first, score, expected, needed):
    decided = decide_in_login(attempt(speaker=score), POLICY, THRESHOLDS, UNSURE, first)
    assert decided == (expected, needed)


def test_a_likely_clone_is_asked_once_more_and_then_rejected():
    clone = attempt(speaker=9, clone=-3)
    assert (reason(clone), reason(clone, first=9)) == ("second_answer", "likely_clone")
    assert reason(attempt(speaker=2), first=9) == "ok"
    assert reason(attempt(speaker=-2, clone=-3)) == "wrong_speaker"


@pytest.mark.parametrize(("first", "score"), [(None, 2.5), (2.5, 9)])
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"text": -2}, "wrong_text"),
        ({"has_swapped_words": True}, "wrong_order"),
        ({"stray_speech_seconds": 2}, "extra_speech"),
        ({"is_heard_before": True}, "heard_before"),
        ({"snr": 11}, "too_noisy"),
    ],
)
def test_each_answer_needs_its_words_and_meets_every_veto(first, score, fault, expected):
    assert reason(attempt(speaker=score, **fault), first) == expected


@settings(max_examples=150)
@given(ANSWERS, st.floats(), RANGES)
def test_no_first_answer_lets_in_a_voice_that_would_fail_alone(second, first, unsure):
    decided = reason(second, first, unsure)
    assert decided != "second_answer"
    assert decided != "ok" or decide(second, POLICY, THRESHOLDS) == "ok"


@given(ANSWERS, SCORES, RANGES)
def test_a_strangers_first_answer_keeps_out_no_voice_that_is_sure(second, first, unsure):
    assert reason(second, None, unsure) != "ok" or reason(second, first, unsure) == "ok"


@pytest.mark.parametrize(("first", "score"), [(math.nan, 9), (2.5, math.nan), (None, math.nan)])
def test_what_is_not_a_number_neither_accepts_nor_asks_again(first, score):
    assert reason(attempt(speaker=score), first) not in ("ok", "second_answer")


@given(ANSWERS)
def test_with_no_range_it_is_the_rule_for_one_answer(evidence):
    assert reason(evidence, None, Unsure()) == decide(evidence, POLICY, THRESHOLDS)


@settings(max_examples=150)
@given(ANSWERS, ANSWERS, RANGES)
def test_fitting_and_evaluating_count_the_logins_that_the_rule_accepts(first, second, unsure):
    given = POLICY, THRESHOLDS
    margins = np.array([first_margin(first, *given, unsure), voice_margin(second, *given)])
    decided = reason(first, None, unsure)
    assert unsure.asks(margins[0]) == (decided == "second_answer")
    if decided == "second_answer":
        decided = reason(second, first.scores["speaker"], unsure)
    assert unsure.accepts(*margins) == (decided == "ok")


def test_a_range_goes_only_with_the_threshold_that_it_was_fitted_to(model):
    def with_ranges(*rows):
        voice = msgspec.structs.replace(model.voice_calibration, unsure=rows)
        return Calibration(model.text_calibration, voice)

    calibration = with_ranges((0.001, 4, 2), (0.1, 2, 0))

    def unsure(far=None, **changes):
        found = msgspec.structs.replace(POLICY, **changes).unsure_range(calibration, far)
        return found.below, found.above

    assert unsure() == pytest.approx((3, 1))
    assert unsure(far=0.001) == (4, 2)
    assert unsure(ask_twice=False) == unsure(speaker_threshold=1) == (0, 0)
    assert unsure(speaker_threshold=1, unsure_below=5, unsure_above=0.5) == (5, 0.5)
    with pytest.raises(TpsvError, match="need its speaker_threshold"):
        unsure(unsure_below=5)
    assert not POLICY.unsure_range(with_ranges())
