"""Holds accuracy on real speech to its targets. docs/accuracy.md has the measured figures."""

from dataclasses import replace
from functools import cache

import pytest

from tpsv.corpus.trials import Kind, read_trial_list
from tpsv.engine.loading import load_judge
from tpsv.evaluation.evaluate import evaluate
from tpsv.evaluation.metrics import measure

pytestmark = pytest.mark.slow

FALSE_KINDS = (Kind.IMPOSTOR_CORRECT, Kind.TARGET_WRONG, Kind.TARGET_NEAR)
RIGHT_WORDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)
MOST_TRIALS = 6000
"""Of a longer list, only every few impostor trials are scored."""


def missed(*row, gives):
    """A target that the built-in model misses. Once it is reached, the test fails until told so."""
    reason = f"the built-in model gives {gives}"
    mark = pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)
    return pytest.param(*row, marks=mark)


@cache
def measured(folder, condition="clean", references=None, kinds=tuple(Kind)):
    """Each enrolment takes a second, so a channel is tried on half the speakers."""
    listed = read_trial_list(folder) if condition == "clean" else first_speakers(folder, 21, kinds)
    step = 1 + len(listed.trials) // MOST_TRIALS
    kept = (t for n, t in enumerate(listed.trials) if t.kind != FALSE_KINDS[0] or n % step == 0)
    trials = replace(listed, trials=tuple(kept))
    scores = evaluate(load_judge(), trials, degrade=condition, references=references)
    assert scores.failed_enrolments == {}
    return measure(scores).groups["all"]


def first_speakers(folder, count, kinds=tuple(Kind)):
    whole = read_trial_list(folder)
    kept = sorted({row.speaker for row in whole.enrolments})[:count]
    enrolments = tuple(row for row in whole.enrolments if row.speaker in kept)
    trials = tuple(row for row in whole.trials if row.speaker in kept and row.kind in kinds)
    return replace(whole, enrolments=enrolments, trials=trials)


@pytest.mark.parametrize(
    ("name", "text_eers", "false_accepts"),
    [
        ("libri-dev", (0.1, 2.7), (1.2, 0.2, 4.3)),
        ("accent-dev", (2.5, 12), (2, 1, 11.5)),
        ("digits-dev", (0.4, 2.5), (2, 0.2, 0.8)),
    ],
)
def test_clean_speech_lets_few_false_attempts_in(speech, name, text_eers, false_accepts):
    kinds = measured(speech / name).kinds
    for kind, accepted in zip(FALSE_KINDS, false_accepts, strict=True):
        assert kinds[kind].accepted_percent <= accepted, kind
    for kind, eer in zip(FALSE_KINDS[1:], text_eers, strict=True):
        assert kinds[kind].deciding.eer_percent <= eer, kind


@pytest.mark.parametrize(
    "name", [missed("digits-dev", gives="1 of 130, with a digit set aside as a mishap")]
)
def test_no_wrong_digit_passes(speech, name):
    """None passes the text gate alone."""
    assert measured(speech / name).kinds[Kind.TARGET_NEAR].accepted == 0


@pytest.mark.parametrize(
    ("name", "eer"),
    [missed("libri-dev", 3.8, gives="4.22 %"), ("accent-dev", 1.5), ("digits-dev", 2.5)],
)
def test_clean_voices_are_told_apart(speech, name, eer):
    assert measured(speech / name).kinds[Kind.IMPOSTOR_CORRECT].deciding.eer_percent <= eer


@pytest.mark.parametrize(
    "name", [missed("libri-dev", gives="0.25 bits"), "accent-dev", "digits-dev"]
)
def test_clean_voices_scores_are_calibrated(speech, name):
    assert measured(speech / name).calibration.cllr_bits < 0.2


@pytest.mark.parametrize(
    ("name", "genuine"),
    [
        missed("libri-dev", 87, gives="62 %"),
        missed("accent-dev", 80, gives="75 %"),
        missed("digits-dev", 85, gives="76 %"),
    ],
)
def test_clean_speech_lets_honest_people_in(speech, name, genuine):
    assert measured(speech / name).kinds[Kind.TARGET_CORRECT].accepted_percent >= genuine


def on_a_bad_channel(speech, condition):
    return measured(speech / "digits-dev", condition, None, (*RIGHT_WORDS, Kind.TARGET_WRONG)).kinds


@pytest.mark.parametrize("condition", ["telephone", "noise-15"])
def test_a_bad_channel_lets_nobody_else_in(speech, condition):
    kinds = on_a_bad_channel(speech, condition)
    assert kinds[Kind.IMPOSTOR_CORRECT].accepted_percent <= 2
    assert kinds[Kind.TARGET_WRONG].accepted_percent <= 0.5


@pytest.mark.parametrize("condition", ["telephone", missed("noise-15", gives="32 %")])
def test_a_bad_channel_lets_honest_people_in(speech, condition):
    assert on_a_bad_channel(speech, condition)[Kind.TARGET_CORRECT].accepted_percent >= 70


@pytest.mark.parametrize(
    ("condition", "references", "impostors"),
    [
        ("steep-telephone", None, 2),
        ("steep-telephone", 0, 5),
        ("beep", 0, 5),
        ("unfiltered-upsampling", 0, 5),
    ],
)
def test_a_shared_channel_is_not_taken_for_a_shared_voice(speech, condition, references, impostors):
    kinds = measured(speech / "digits-dev", condition, references, RIGHT_WORDS).kinds
    assert kinds[Kind.IMPOSTOR_CORRECT].accepted_percent <= impostors
    assert kinds[Kind.TARGET_CORRECT].accepted_percent >= 55


def test_heavy_clipping_lets_few_into_an_empty_store(speech):
    trials = first_speakers(speech / "digits-dev", 16, RIGHT_WORDS)
    scores = evaluate(load_judge(), trials, degrade="clipping", references=0)
    assert any("distorted" in why for why in scores.failed_enrolments.values())
    pairs = zip(trials.trials, scores.decision, strict=True)
    accepted = [own == "accept" for trial, own in pairs if trial.kind == Kind.IMPOSTOR_CORRECT]
    assert sum(accepted) <= 0.01 * len(accepted)


def test_answers_in_loud_noise_are_asked_for_again(speech):
    scores = evaluate(
        load_judge(), first_speakers(speech / "digits-dev", 8), degrade="test-noise-5"
    )
    assert "accept" not in scores.decision
    assert scores.reason.count("too_noisy") > 0.8 * len(scores.reason)
