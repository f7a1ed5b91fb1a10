"""Every release must open the model that format 3 was first written as. See model-3/make.py."""

import json
from pathlib import Path

import pytest

from tests.french import fails_by_voice_alone
from tpsv import Verifier

MODEL = Path(__file__).parent / "model-3" / "model"
SPEECH = Path(__file__).parent / "model-1"
PROMPT = (SPEECH / "genuine.txt").read_text(encoding="utf-8")
VOCABULARY = (MODEL / "language" / "words.txt").read_text(encoding="utf-8").split()


@pytest.fixture
def verifier():
    with Verifier(model=MODEL) as verifier:
        verifier.enroll("Zoé", SPEECH / "take.opus")
        yield verifier


@pytest.mark.slow
def test_one_that_borrows_decides_with_the_installed_arrays():
    with Verifier(model=MODEL.with_name("borrower")) as verifier:
        verifier.enroll("Zoé", SPEECH / "take.opus")
        assert set(verifier.prompt().lower().split()) < set(VOCABULARY)
        genuine, impostor = (
            verifier.verify("Zoé", SPEECH / f"{name}.opus", PROMPT)
            for name in ("genuine", "impostor")
        )
    assert genuine.accepted and not impostor.accepted


def test_it_prompts_and_decides_with_the_shipped_voice_model(verifier, model):
    assert json.loads((MODEL / "model.json").read_bytes())["format"] == 3
    assert verifier.model.voice_calibration == model.voice_calibration
    assert set(verifier.prompt().lower().split()) < set(VOCABULARY)
    other = " ".join(word for word in VOCABULARY[:10] if word not in PROMPT)
    genuine, impostor, replay = (
        verifier.verify("Zoé", SPEECH / f"{name}.opus", prompt)
        for name, prompt in (("genuine", PROMPT), ("impostor", PROMPT), ("genuine", other))
    )
    # These two depend on the folder alone. If they change, move what changed into the folder.
    assert (genuine.text_score, genuine.posterior_score) == pytest.approx((2.74, 9.80), abs=0.05)
    assert (genuine.reason, replay.reason) == ("ok", "wrong_text")
    assert fails_by_voice_alone(impostor)
