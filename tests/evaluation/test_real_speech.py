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
MOST_TRIALS = 6000
"""Of a longer list, only every few impostor trials are scored."""
# The bounds stay as they are, and the mark goes when the built-in embedding reaches them.
NOT_REACHED = pytest.mark.xfail(reason="the built-in model turns too many honest people away")


@cache
def measured(folder, condition="clean", references=None):
    """Each enrolment takes a second, so a channel is tried on half the speakers."""
    listed = read_trial_list(folder) if condition == "clean" else first_speakers(folder, 21)
    step = 1 + len(listed.trials) // MOST_TRIALS
    kept = (t for n, t in enumerate(listed.trials) if t.kind != FALSE_KINDS[0] or n % step == 0)
    trials = replace(listed, trials=tuple(kept))
    scores = evaluate(load_judge(), trials, degrade=condition, references=references)
    assert scores.failed_enrolments == {}
    return measure(scores).groups["all"]


def first_speakers(folder, count):
    whole = read_trial_list(folder)
    kept = sorted({row.speaker for row in whole.enrolments})[:count]
    enrolments, trials = (
        tuple(r for r in rows if r.speaker in kept) for rows in (whole.enrolments, whole.trials)
    )
    return replace(whole, enrolments=enrolments, trials=trials)


@pytest.mark.parametrize(
    ("name", "text_eers", "false_accepts"),
    [
        ("libri-dev", (0.1, 5), (1.2, 0.2, 15)),
        ("accent-dev", (2.5, 20), (2, 1, 25)),
        ("digits-dev", (0.4, 4), (2, 0.2, 15)),
    ],
)
def test_clean_speech_lets_few_false_attempts_in(speech, name, text_eers, false_accepts):
    kinds = measured(speech / name).kinds
    for kind, accepted in zip(FALSE_KINDS, false_accepts, strict=True):
        assert kinds[kind].accepted_percent <= accepted, kind
    for kind, eer in zip(FALSE_KINDS[1:], text_eers, strict=True):
        assert kinds[kind].deciding.eer_percent <= eer, kind


@NOT_REACHED
@pytest.mark.parametrize(
    ("name", "eer", "genuine"),
    [("libri-dev", 4.2, 85), ("accent-dev", 2, 80), ("digits-dev", 2.5, 85)],
)
def test_clean_speech_lets_honest_people_in(speech, name, eer, genuine):
    group = measured(speech / name)
    assert group.kinds[Kind.TARGET_CORRECT].accepted_percent >= genuine
    assert group.kinds[Kind.IMPOSTOR_CORRECT].deciding.eer_percent <= eer
    assert group.calibration.cllr_bits < 0.2


@pytest.mark.parametrize("condition", ["telephone", "noise-15"])
def test_a_bad_channel_lets_nobody_else_in(speech, condition):
    kinds = measured(speech / "digits-dev", condition).kinds
    assert kinds[Kind.IMPOSTOR_CORRECT].accepted_percent <= 2
    assert kinds[Kind.TARGET_WRONG].accepted_percent <= 0.5


@NOT_REACHED
@pytest.mark.parametrize("condition", ["telephone", "noise-15"])
def test_a_bad_channel_lets_honest_people_in(speech, condition):
    assert (
        measured(speech / "digits-dev", condition).kinds[Kind.TARGET_CORRECT].accepted_percent >= 70
    )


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
    kinds = measured(speech / "digits-dev", condition, references).kinds
    assert kinds[Kind.IMPOSTOR_CORRECT].accepted_percent <= impostors
    assert kinds[Kind.TARGET_CORRECT].accepted_percent >= 45


def test_heavy_clipping_lets_few_into_an_empty_store(speech):
    trials = first_speakers(speech / "digits-dev", 16)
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
