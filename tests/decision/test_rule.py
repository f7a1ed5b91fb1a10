"""The decision rule by itself: no audio, no model and no store."""

import math
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.policy import read_policy
from tpsv.decision.rule import decide, margin

POLICY = read_policy()
THRESHOLDS = {Gate.TEXT: -1.0, Gate.SPEAKER: 2.0, Gate.CLONE: -2.0}
GOOD = Evidence(speech_seconds=3, snr=35, phonemes=30, word_seconds=3, voice_seconds=2.5)


def attempt(text=5.0, speaker=5.0, clone=1.0, **changes):
    scores = {Gate.TEXT: text, Gate.SPEAKER: speaker, Gate.CLONE: clone}
    return replace(GOOD, scores=scores, **changes)


def searched(**changes):
    return attempt(was_searched_for=True, **changes)


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        (attempt(), "ok"),
        (attempt(text=-1, speaker=2), "ok"),
        (Evidence(), "no_speech"),
        (attempt(snr=4), "no_speech"),
        (attempt(snr=11), "too_noisy"),
        (attempt(clipped=0.7), "clipped"),
        (attempt(clipped=0.3), "clipped"),
        (attempt(clipped=0.05), "ok"),
        (attempt(clipped=0.05, speaker=1), "clipped"),
        (attempt(is_muffled=True), "narrowband"),
        (attempt(is_whispered=True), "whispered"),
        (attempt(is_whispered=True, speaker=-9), "whispered"),
        (attempt(is_whispered=True, snr=11), "too_noisy"),
        (attempt(has_more_noise_than_enrolment=True), "ok"),
        (attempt(has_more_noise_than_enrolment=True, speaker=1), "too_noisy"),
        (attempt(has_more_noise_than_enrolment=True, speaker=-9), "wrong_speaker"),
        (attempt(is_shouted=True), "ok"),
        (attempt(is_shouted=True, text=-9), "shouted"),
        (attempt(is_shouted=True, speaker=-9), "shouted"),
        (attempt(is_shouted=True, speaker=1, snr=15), "shouted"),
        (attempt(is_shouted=True, clone=-9), "shouted"),
        (attempt(is_shouted=True, stray_speech_seconds=2), "extra_speech"),
        (attempt(has_dropout=True), "ok"),
        (attempt(has_dropout=True, text=-9), "dropout"),
        (attempt(has_dropout=True, speaker=-9), "dropout"),
        (attempt(has_dropout=True, speech_seconds=0.5), "dropout"),
        (attempt(has_dropout=True, is_heard_before=True), "heard_before"),
        (attempt(speech_seconds=0.5), "too_short"),
        (attempt(phonemes=7), "prompt_too_short"),
        (replace(GOOD, phonemes=None), "wrong_text"),
        (replace(GOOD, scores={Gate.TEXT: 5}), "narrowband"),
        (attempt(text=-2), "wrong_text"),
        (attempt(speaker=1), "wrong_speaker"),
        (attempt(text=-2, speaker=1), "wrong_text"),
        (attempt(stray_speech_seconds=1.1), "ok"),
        (attempt(stray_speech_seconds=1.3), "extra_speech"),
        (attempt(stray_speech_seconds=0.5, voice_seconds=0.5), "extra_speech"),
        (searched(surrounding_speech_seconds=2.4, interruptions=3), "ok"),
        (searched(surrounding_speech_seconds=2.6), "extra_speech"),
        (searched(has_other_digits=True), "extra_speech"),
        (searched(interruptions=4), "interrupted"),
        (attempt(text=-0.5), "ok"),
        (searched(text=-0.5), "extra_speech"),
        (attempt(is_grouped=True, text=0), "ok"),
        (attempt(is_grouped=True, text=-0.5), "wrong_text"),
        (attempt(is_grouped=True, is_other_number=True, speaker=1), "wrong_text"),
        (searched(text=-0.5, interruptions=1), "interrupted"),
        (searched(speaker=1, interruptions=1), "wrong_speaker"),
        (attempt(has_background_talk=True), "ok"),
        (attempt(has_background_talk=True, text=-9), "background_speech"),
        (attempt(has_background_talk=True, speaker=1), "background_speech"),
        (attempt(has_background_talk=True, speaker=-3), "wrong_speaker"),
        (attempt(has_swapped_words=True), "wrong_order"),
        (attempt(has_swapped_words=True, text=-2), "wrong_text"),
        (attempt(is_heard_before=True), "heard_before"),
        (attempt(is_heard_before=True, snr=15), "heard_before"),
        (attempt(is_heard_before=True, speaker=1), "heard_before"),
        (attempt(is_heard_before=True, text=-2), "wrong_text"),
        (attempt(speaker=1, snr=15), "too_noisy"),
        (attempt(speaker=-3, snr=15), "wrong_speaker"),
        (attempt(speaker=1, is_narrower_than_enrolment=True), "narrowband"),
        (attempt(speaker=1, has_more_echo_than_enrolment=True), "echo"),
        (attempt(clone=-2), "ok"),
        (attempt(clone=-3), "likely_clone"),
        (replace(GOOD, scores={Gate.TEXT: 5, Gate.SPEAKER: 5}), "likely_clone"),
        (attempt(clone=-3, text=-2), "wrong_text"),
        (attempt(clone=-3, speaker=1), "wrong_speaker"),
        (attempt(clone=-3, is_heard_before=True), "heard_before"),
        (attempt(clone=-3, snr=15), "too_noisy"),
        (attempt(clone=-9, snr=15), "likely_clone"),
        (attempt(clone=-9, snr=15, speaker=1), "too_noisy"),
        (attempt(is_on_unlike_channel=True), "ok"),
    ],
)
def test_reasons(evidence, reason):
    assert decide(evidence, POLICY, THRESHOLDS) == reason


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, "unlike_channel"),
        ({"speaker": 1}, "unlike_channel"),
        ({"speaker": -3}, "wrong_speaker"),
    ],
)
def test_a_policy_may_need_the_enrolments_kind_of_channel(changes, reason):
    policy = msgspec.structs.replace(POLICY, needs_like_channel=True)
    assert decide(attempt(), policy, THRESHOLDS) == "ok"
    assert decide(attempt(is_on_unlike_channel=True, **changes), policy, THRESHOLDS) == reason


@pytest.mark.parametrize(
    "field",
    [
        "text",
        "clone",
        "speaker",
        "snr",
        "clipped",
        "speech_seconds",
        "stray_speech_seconds",
        "surrounding_speech_seconds",
    ],
)
def test_what_is_not_a_number_never_accepts(field):
    assert decide(attempt(**{field: math.nan}), POLICY, THRESHOLDS) != "ok"


@pytest.mark.parametrize("gate", Gate)
def test_an_infinite_score_never_accepts(gate):
    assert decide(attempt(**{gate: math.inf}), POLICY, THRESHOLDS) != "ok"


ATTEMPTS = st.builds(
    attempt,
    text=st.integers(-4, 6),
    speaker=st.integers(-2, 8),
    clone=st.integers(-4, 2),
    snr=st.integers(10, 40),
    stray_speech_seconds=st.sampled_from([0, 0, 0, 2]),
    has_swapped_words=st.sampled_from([False, False, True]),
)


@given(ATTEMPTS, st.integers(-8, 8))
def test_the_margin_says_how_far_the_thresholds_may_rise(evidence, rise):
    raised = {gate: threshold + rise for gate, threshold in THRESHOLDS.items()}
    is_accepted = decide(evidence, POLICY, raised) == "ok"
    assert is_accepted == (margin(evidence, POLICY, THRESHOLDS) >= rise)


@given(st.floats(-9, 9), st.floats(-9, 9), st.floats(0, 40))
def test_reused_sound_changes_no_decision_but_an_acceptance(text, speaker, snr):
    fresh = attempt(text, speaker, snr=snr)
    reused = replace(fresh, is_heard_before=True)
    usual = decide(fresh, POLICY, THRESHOLDS).decision
    assert decide(reused, POLICY, THRESHOLDS).decision == usual.replace("accept", "reject")
    assert margin(reused, POLICY, THRESHOLDS) == -math.inf
