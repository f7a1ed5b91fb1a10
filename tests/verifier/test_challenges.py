import pytest

from tests.enrolments import enrol_once
from tpsv import TpsvError
from tpsv.text.language import Language

GENUINE = "ljspeech-prompt-3"


@pytest.fixture
def verifier(empty, voices):
    enrol_once(empty, "ada", *voices.takes("ljspeech", slice(4)))
    return empty


def test_without_a_speaker_every_prompt_is_new_and_nothing_is_stored(empty):
    assert len({empty.prompt() for _ in range(20)}) == 20
    assert len(empty.prompt(digits=4).split()) == 4
    assert not empty.store.location.exists()


def test_a_challenge_cannot_be_redrawn(verifier):
    first = verifier.prompt("ada")
    assert verifier.prompt("ada") == verifier.prompt("ada", digits=8) == first
    with pytest.raises(TpsvError, match="at least 8"):
        verifier.prompt("ada", digits=7)


def test_a_challenge_is_good_for_one_attempt(verifier, voices, monkeypatch):
    monkeypatch.setattr(Language, "sentence", lambda _: voices.text(GENUINE))
    verifier.prompt("ada")
    assert verifier.verify("ada", voices.path(GENUINE)).accepted
    with pytest.raises(TpsvError, match="no challenge"):
        verifier.verify("ada", voices.path(GENUINE))


def test_an_old_recording_fails_a_fresh_challenge_and_spends_it(verifier, voices):
    first = verifier.prompt("ada")
    result = verifier.verify("ada", voices.path(GENUINE))
    assert (result.decision, result.prompt) == ("reject", first)
    assert verifier.prompt("ada") != first


def test_neither_a_missing_file_nor_the_callers_prompt_spends_the_challenge(verifier, voices):
    first = verifier.prompt("ada")
    with pytest.raises(TpsvError, match="Cannot read"):
        verifier.verify("ada", "missing.wav")
    assert verifier.verify("ada", voices.path(GENUINE), voices.text(GENUINE)).accepted
    assert verifier.prompt("ada") == first
