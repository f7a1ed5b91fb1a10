"""Every release must open the model that format 1 was first written as. See model-1/make.py."""

import json
import shutil
import sys
from pathlib import Path

import msgspec
import pytest

from tpsv import TpsvError, Verifier
from tpsv.audio.channels import telephone
from tpsv.audio.decode import load_audio
from tpsv.model.folder import write_calibration, write_description
from tpsv.model.migrations import FORMAT

FOLDER = Path(__file__).parent / "model-1"
PROMPT = (FOLDER / "genuine.txt").read_text(encoding="utf-8")
VOCABULARY = (FOLDER / "model" / "language" / "words.txt").read_text(encoding="utf-8").split()


@pytest.fixture
def verifier():
    with Verifier(model=FOLDER / "model") as verifier:
        verifier.enroll("Zoé", FOLDER / "take.opus")
        yield verifier


def test_it_prompts_and_decides(verifier):
    assert set(verifier.prompt().lower().split()) < set(VOCABULARY)
    other = " ".join(word for word in VOCABULARY[:10] if word not in PROMPT)
    for name, prompt, reason in [
        ("genuine", PROMPT, "ok"),
        ("impostor", PROMPT, "wrong_speaker"),
        ("genuine", other, "wrong_text"),
    ]:
        assert verifier.verify("Zoé", FOLDER / f"{name}.opus", prompt).reason == reason


def test_its_narrow_band_tells_the_voices_apart(verifier):
    heard = (load_audio(FOLDER / f"{n}.opus", max_seconds=60) for n in ("genuine", "impostor"))
    genuine, impostor = (
        verifier.verify("Zoé", telephone(each), PROMPT, sample_rate=16000) for each in heard
    )
    assert genuine.speaker_score > impostor.speaker_score and not impostor.accepted


@pytest.mark.parametrize("name", ["phonemes.npz", "network.npz", "wide.npz", "calibration.json"])
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    folder = shutil.copytree(FOLDER / "model", tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:2000])
    with pytest.raises(TpsvError, match=f"{name} is damaged"), Verifier(model=folder) as verifier:
        verifier.enroll("Zoé", FOLDER / "take.opus")


def test_a_model_that_leaves_its_hmms_and_dictionary_to_pocketsphinx_opens_without_it(
    model, voices, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    no_hmms = shutil.ignore_patterns("phonemes.*")
    folder = shutil.copytree(model.folder, tmp_path / "model", ignore=no_hmms)
    description = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(description | {"phonemes": None}))
    (folder / "language").mkdir()
    (folder / "language" / "language.toml").write_text(
        '[base]\npackage = "pocketsphinx"\npath = "model/en-us/cmudict-en-us.dict"\n'
    )
    with Verifier(model=folder) as verifier:
        verifier.enroll("ada", *voices.takes("ljspeech"))
        answer = "ljspeech-prompt-1"
        assert verifier.verify("ada", voices.path(answer), voices.text(answer)).accepted


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": FORMAT + 1, "other": "keys"}))
    with pytest.raises(TpsvError, match="Upgrade tpsv"):
        Verifier(model=tmp_path)


def test_it_gives_the_scores_that_its_release_gave(verifier):
    """This fails if code that the arrays depend on changes. Then move it into the folder."""
    result = verifier.verify("Zoé", FOLDER / "genuine.opus", PROMPT)
    scores = result.speaker_score, result.text_score, result.posterior_score
    assert scores == pytest.approx((15.37, 2.81, 6.64), abs=0.05)


def test_the_folders_own_constants_are_the_ones_used(verifier, tmp_path):
    folder = shutil.copytree(FOLDER / "model", tmp_path / "model")
    description = verifier.model.description
    write_calibration(folder, verifier.model.calibration)

    def score(**changes):
        constants = msgspec.structs.replace(description.constants, **changes)
        write_description(folder, msgspec.structs.replace(description, constants=constants))
        with Verifier(model=folder) as rewritten:
            return rewritten.verify("Zoé", FOLDER / "genuine.opus", PROMPT).speaker_score

    before = verifier.verify("Zoé", FOLDER / "genuine.opus", PROMPT).speaker_score
    assert score() == pytest.approx(before, abs=0.01)
    for name, value in ("softening", 0.3), ("hmm_relevance", 40), ("network_input_scale", 30):
        assert score(**{name: value}) != pytest.approx(before, abs=0.01), name


def test_a_model_of_format_2_gives_the_scores_that_its_release_gave():
    with Verifier(model=FOLDER.with_name("model-2") / "model") as verifier:
        verifier.enroll("Zoé", FOLDER / "take.opus")
        genuine, impostor = (
            verifier.verify("Zoé", FOLDER / f"{name}.opus", PROMPT)
            for name in ("genuine", "impostor")
        )
    assert (genuine.reason, impostor.reason) == ("ok", "wrong_speaker")
    scores = genuine.speaker_score, genuine.text_score, genuine.posterior_score
    assert scores == pytest.approx((13.16, 2.81, 7.29), abs=0.05)
