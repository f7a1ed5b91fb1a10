import json
import shutil

import pytest

from tpsv import Verifier
from tpsv.audio import channels
from tpsv.login.challenges import Challenges
from tpsv.model.model import DEFAULT_MODEL
from tpsv.text.language import Language

GENUINE = "ljspeech-prompt-2"


@pytest.mark.slow
def test_a_model_with_the_narrow_band_alone(tmp_path, voices):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "telephone")
    (folder / "wide.npz").unlink()
    description = json.loads((folder / "model.json").read_text())
    del description["front_ends"]["wide"]
    description |= {"has_voice_model": False, "has_back_end": False}  # As a trained one has.
    (folder / "model.json").write_text(json.dumps(description))

    with Verifier(model=folder) as verifier:
        verifier.enroll("ada", *voices.takes("ljspeech"))
        for name, reason in (GENUINE, "ok"), ("john-prompt-2", "wrong_speaker"):
            for samples in voices.samples(name), channels.telephone(voices.samples(name)):
                result = verifier.verify("ada", samples, voices.text(GENUINE), sample_rate=16000)
                assert result.reason == reason
        assert verifier.identify(voices.path(GENUINE)).speaker == "ada"


@pytest.mark.slow
@pytest.mark.parametrize("drawn", [-99.0, 99.0])
def test_an_unknown_name_is_refused_whatever_the_enrolment_sentences(
    empty, voices, monkeypatch, drawn
):
    """The stand-in voice says English ones, which another language does not have."""
    unusable = property(lambda _: pytest.fail("The stand-in depends on the language."))
    monkeypatch.setattr(Language, "enrolment_sentences", unusable)
    monkeypatch.setattr(Language, "sentence", lambda _: voices.text("cori-prompt-3"))
    # A random draw near the threshold would ask for a second answer.
    monkeypatch.setattr("tpsv.login.challenges.impostor_score", lambda *_: drawn)
    challenges = Challenges(empty.answers)
    ticket = challenges.issue("nobody", None, "test").ticket
    result = challenges.answer(ticket, voices.path("cori-prompt-3").read_bytes())
    assert (result.reason, result.speaker_score) == ("wrong_speaker", None)
