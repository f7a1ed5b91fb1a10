"""A fault of the device is undone or named, and helps no impostor."""

import numpy as np
import pytest

from tests.audio.faults import RATE, in_a_room, with_lines, with_middle

GENUINE, IMPOSTOR = "ljspeech-prompt-3", "cori-prompt-3"
LINES = [1000, 2300, 6800]


@pytest.fixture
def attempt(enrolled, voices):
    def verify(name, change, verifier=enrolled):
        heard = change(voices.samples(name))
        return verifier.verify("ada", heard, voices.text(name), sample_rate=RATE)

    return verify


def whining(samples):
    return with_lines(samples, LINES, 10)


def test_an_answer_with_a_whine_scores_as_without(attempt):
    clean, spoilt = attempt(GENUINE, np.copy), attempt(GENUINE, whining)
    assert spoilt.accepted
    assert spoilt.speaker_score == pytest.approx(clean.speaker_score, abs=0.5)


@pytest.mark.slow
def test_a_whine_in_the_enrolment_too_helps_no_impostor(empty, attempt, voices):
    paths, texts = voices.takes("ljspeech")
    takes = [whining(voices.samples(path.stem)) for path in paths]
    assert not empty.enroll("ada", takes, texts, sample_rate=RATE).left_out
    assert attempt(GENUINE, whining, empty).accepted
    shared, clean = attempt(IMPOSTOR, whining, empty), attempt(IMPOSTOR, np.copy)
    assert shared.speaker_score < clean.speaker_score + 1


@pytest.mark.slow
def test_only_noise_that_the_enrolment_lacks_is_subtracted(attempt, monkeypatch):
    def scores():
        trials = (GENUINE, np.copy), (GENUINE, lambda samples: in_a_room(samples, 20))
        return [attempt(*trial).speaker_score for trial in trials]

    clean, noisy = scores()
    assert not attempt(IMPOSTOR, lambda samples: in_a_room(samples, 20))
    monkeypatch.setattr("tpsv.engine.voice._NOISY", -np.inf)
    plain_clean, plain_noisy = scores()
    assert clean == plain_clean
    assert noisy > plain_noisy + 0.3


def test_a_lost_second_is_named(attempt):
    result = attempt(GENUINE, lambda samples: with_middle(samples, lambda _, lost: lost / 1000))
    assert (result.decision, result.reason) == ("retry", "dropout")
