"""Logins of two answers, with a config under which the demo's genuine answers are all unsure."""

import io
import json
import sys

import numpy as np
import pytest

from tests.enrolments import enrol_once
from tests.store.databases import lockout_state
from tpsv import Verifier
from tpsv.cli import terminal
from tpsv.cli.main import run
from tpsv.login import challenges
from tpsv.login.challenges import Challenges, verdict
from tpsv.login.stand_in import impostor_score
from tpsv.text.language import Language

FIRST, SECOND, IMPOSTOR = "ljspeech-prompt-3", "ljspeech-prompt-1", "john-prompt-2"


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text("speaker_threshold = 0\nunsure_below = 1\nunsure_above = 100")
    return path


@pytest.fixture
def verifier(config, voices):
    with Verifier(config=config) as verifier:
        enrol_once(verifier, "ada", *voices.takes("ljspeech", slice(4)))
        yield verifier


@pytest.fixture
def say(verifier, voices):
    def answer(name, to=verifier):
        to.store.attempts.challenge("ada", voices.text(name), to.answers.limits)
        return to.verify("ada", voices.path(name))

    return answer


def test_two_answers_let_the_speaker_in_and_both_are_remembered(verifier, say, voices):
    first = say(FIRST)
    assert (first.decision, first.reason, bool(first)) == ("retry", "second_answer", False)
    alone = verifier.verify("ada", voices.path(FIRST), voices.text(FIRST))
    assert (alone.reason, alone.is_second_answer) == ("ok", False)
    second = say(SECOND)
    assert (second.reason, second.is_second_answer, second.speaker_threshold) == ("ok", True, 0)
    assert lockout_state(verifier.store, "ada").failures == 0
    assert [say(FIRST).reason, say(SECOND).reason] == ["heard_before"] * 2


def test_neither_an_impostor_nor_the_first_answer_itself_can_finish_a_login(verifier, say):
    reasons = [say(name).reason for name in (FIRST, IMPOSTOR, FIRST, FIRST, SECOND)]
    assert reasons[1::2] == ["wrong_speaker", "heard_before"]
    assert reasons[::2] == ["second_answer"] * 3
    assert lockout_state(verifier.store, "ada").failures == 3


def test_other_thresholds_start_a_new_login(say, config):
    say(FIRST)
    config.write_text(config.read_text().replace("= 0", "= -0.5"))
    with Verifier(config=config) as other:
        assert say(SECOND, other).reason == "second_answer"


@pytest.mark.slow
def test_an_unknown_name_asks_twice_as_a_known_one_does_and_never_accepts(
    verifier, voices, monkeypatch
):
    def login(speaker, *names):
        for name in names:
            issued = verifier.store.attempts.issue(
                speaker, voices.text(name), verifier.answers.limits, "a"
            )
            result = service.answer(issued.ticket, voices.path(name).read_bytes())
            yield (
                verdict(result),
                result.is_second_answer,
                lockout_state(verifier.store, speaker).failures,
            )

    service = Challenges(verifier.answers)
    monkeypatch.setattr(challenges, "impostor_score", lambda *_: 50.0)
    seen = list(login("nobody", FIRST, SECOND))
    assert seen == list(login("ada", FIRST, IMPOSTOR))
    assert [(each.decision, *rest) for each, *rest in seen] == [
        ("retry", False, 1),
        ("reject", True, 1),
    ]


@pytest.mark.slow
def test_unknown_names_score_as_impostors_of_either_sex_do(model):
    calibration = model.voice_calibration
    scores = np.array([[impostor_score(calibration, f"{n:x}") for _ in "12"] for n in range(2000)])
    assert np.mean(scores >= calibration.threshold(0.1)) == pytest.approx(0.05, abs=0.02)
    assert np.corrcoef(scores.T)[0, 1] > 0.5


def test_the_microphone_asks_for_the_second_answer_at_once(
    verifier, voices, config, monkeypatch, capsys
):
    names = [FIRST, SECOND]
    monkeypatch.setattr(Language, "sentence", lambda _: voices.text(names[0]))
    monkeypatch.setattr(terminal, "record", lambda *_: voices.samples(names.pop(0)))
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n" * 9))
    assert run(["verify", "ada", "--json", "--config", str(config)]) == 0
    printed = capsys.readouterr()
    assert "One more answer" in printed.err
    assert json.loads(printed.out)["is_second_answer"]
