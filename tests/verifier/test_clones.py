"""The clone gate, on the demo's synthetic voices. That shows how it works, and not how well."""

import pickle

import numpy as np
import pytest

from tests.enrolments import enrol_once
from tests.networks import small_countermeasure
from tpsv import TpsvError, Verifier
from tpsv.audio.channels import telephone
from tpsv.cli.main import run
from tpsv.decision.evidence import Gate
from tpsv.training.detector import smoothed

ANSWER = "ljspeech-prompt-1"


@pytest.fixture
def say(voices):
    def answer(verifier, change=lambda samples: samples, **options):
        samples = change(voices.samples(ANSWER))
        return verifier.verify("ada", samples, voices.text(ANSWER), sample_rate=16000, **options)

    return answer


@pytest.fixture
def configured(tmp_path, voices):
    def verifier(text, countermeasure=None):
        if countermeasure is not None:
            (tmp_path / "own.onnx").write_bytes(countermeasure)
            text += '\ncountermeasure = "own.onnx"'
        (tmp_path / "policy.toml").write_text(text)
        opened.append(Verifier(config=tmp_path / "policy.toml"))
        if not opened[-1].speakers():
            enrol_once(opened[-1], "ada", *voices.takes("ljspeech", slice(3)))
        return opened[-1]

    opened = []
    yield verifier
    for each in opened:
        each.close()


def test_a_resynthesis_has_the_words_and_the_voice_and_is_refused(enrolled, say):
    honest, clone = (
        say(enrolled),
        say(enrolled, lambda samples: smoothed(smoothed(smoothed(samples)))),
    )
    assert honest and honest.clone_score >= honest.clone_threshold
    assert (clone.decision, clone.reason) == ("reject", "likely_clone")
    assert clone.clone_score < clone.clone_threshold


@pytest.mark.slow
def test_a_synthetic_voice_is_flagged_and_still_logs_in(empty, voices, capsys):
    [flag] = empty.enroll("john", *voices.takes("john")).flags
    assert (flag.kind, flag.name) == ("synthetic_voice", "john") and flag.score < flag.threshold
    assert empty.verify("john", voices.path("john-prompt-1"), voices.text("john-prompt-1"))
    assert run(["audit"]) == 0 and "synthetic-voice" in capsys.readouterr().out


def test_strict_raises_two_gates_and_needs_the_enrolments_channel(enrolled, say):
    usual, strict = say(enrolled), say(enrolled, strict=True)
    assert strict and strict.clone_score == usual.clone_score
    assert strict.clone_threshold > usual.clone_threshold
    assert strict.speaker_threshold > usual.speaker_threshold
    assert say(enrolled, telephone)
    assert say(enrolled, telephone, strict=True).reason == "unlike_channel"


@pytest.mark.slow
def test_strict_is_never_laxer_than_the_config_or_the_challenge(configured):
    judge = configured("clone_threshold = 5").judge
    assert judge.stricter(strict=True).thresholds[Gate.CLONE] == 5
    rare = [judge.stricter(0.001, strict=each).thresholds[Gate.SPEAKER] for each in (False, True)]
    assert rare[0] == rare[1]


@pytest.mark.slow
def test_a_login_asks_a_likely_clone_twice_and_a_strict_one_starts_afresh(configured, voices):
    def answer(name, **options):
        verifier.store.attempts.challenge("ada", voices.text(name), verifier.answers.limits)
        return verifier.verify("ada", voices.path(name), **options).reason

    verifier = configured("clone_threshold = 50")
    assert [answer(ANSWER), answer("ljspeech-prompt-2")] == ["second_answer", "likely_clone"]
    assert [answer(ANSWER), answer("ljspeech-prompt-2", strict=True)] == ["second_answer"] * 2


@pytest.mark.slow
def test_the_command_shows_the_gate_and_takes_strict(configured, voices, capsys):
    configured("")
    command, shown = (
        ["verify", "ada", str(voices.path(ANSWER)), "--prompt", voices.text(ANSWER)],
        [],
    )
    for options in [], ["--strict"]:
        run(command + options)
        [line] = (each for each in capsys.readouterr().out.splitlines() if "clone score" in each)
        shown.append(float(line.split()[-1]))
    assert shown[0] < shown[1]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [{}, {"samples": 64_600, "outputs": 2}])
def test_a_countermeasure_takes_the_detectors_place(configured, say, voices, shape):
    """This one finds the opposite polarity synthetic, which the built-in one cannot hear."""
    slope = 1e5 * float(np.sign(np.mean(voices.samples(ANSWER) ** 3)))
    built_in = configured("")
    own = configured("countermeasure_spread = 0.5", small_countermeasure(slope=slope, **shape))
    assert say(built_in, np.negative) and say(own)
    assert say(own, np.negative).reason == "likely_clone"
    assert own.model.id == built_in.model.id
    in_worker = pickle.loads(pickle.dumps(own.model))
    assert built_in.model.voiceprint_id != own.model.voiceprint_id == in_worker.voiceprint_id


@pytest.mark.parametrize("options", [{"outputs": 3}, {"bias": float("nan")}, None])
def test_a_file_that_is_no_countermeasure_is_refused_at_once(configured, options):
    content = small_countermeasure(**options or {})
    with pytest.raises(TpsvError, match=r"own\.onnx is not a countermeasure"):
        configured("", content if options else content[:40])
