"""Every release must open the model that format 1 was first written as. See model-1/make.py."""

import json
import shutil
import sys
from pathlib import Path

import msgspec
import pytest

from tests.enrolments import enrol_once
from tests.french import fails_by_voice_alone
from tests.networks import small_network
from tpsv import TpsvError, Verifier
from tpsv.audio.channels import telephone
from tpsv.audio.decode import load_audio
from tpsv.model.embedding_file import EMBEDDING_FILE, demo_cosines, read_embedding
from tpsv.model.folder import (
    read_back_end,
    read_description,
    write_description,
    write_text_calibration,
)
from tpsv.model.migrations import FORMAT
from tpsv.model.model import DEFAULT_MODEL, NEURAL_MODEL, load_model

FOLDER = Path(__file__).parent / "model-1"
FORMAT_2 = FOLDER.with_name("model-2") / "model"
PROMPT = (FOLDER / "genuine.txt").read_text(encoding="utf-8")
VOCABULARY = (FOLDER / "model" / "language" / "words.txt").read_text(encoding="utf-8").split()


@pytest.fixture
def verifier():
    with Verifier(model=FOLDER / "model") as verifier:
        enrol_once(verifier, "Zoé", FOLDER / "take.opus")
        yield verifier


def change_description(folder, **changes):
    description = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(description | changes))


def answered(folder, *names):
    with Verifier(model=folder) as verifier:
        verifier.enroll("Zoé", FOLDER / "take.opus", replace=True)
        return [verifier.verify("Zoé", FOLDER / f"{name}.opus", PROMPT) for name in names]


def test_it_prompts_and_decides(verifier):
    assert set(verifier.prompt().lower().split()) < set(VOCABULARY)
    other = " ".join(word for word in VOCABULARY[:10] if word not in PROMPT)
    for name, prompt, reason in [
        ("genuine", PROMPT, "ok"),
        ("genuine", other, "wrong_text"),
    ]:
        assert verifier.verify("Zoé", FOLDER / f"{name}.opus", prompt).reason == reason
    assert fails_by_voice_alone(verifier.verify("Zoé", FOLDER / "impostor.opus", PROMPT))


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


@pytest.mark.slow
def test_a_model_that_leaves_its_hmms_and_dictionary_to_pocketsphinx_opens_without_it(
    model, voices, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    no_hmms = shutil.ignore_patterns("phonemes.*")
    folder = shutil.copytree(model.folder, tmp_path / "model", ignore=no_hmms)
    change_description(folder, phonemes=None)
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


def test_it_gives_the_text_score_and_equation_1_that_its_release_gave(verifier):
    """This fails if code that the arrays depend on changes. Then move it into the folder."""
    result = verifier.verify("Zoé", FOLDER / "genuine.opus", PROMPT)
    assert (result.text_score, result.posterior_score) == pytest.approx((2.81, 6.64), abs=0.05)


@pytest.mark.slow
def test_the_folders_own_constants_are_the_ones_used(verifier, tmp_path):
    folder = shutil.copytree(FOLDER / "model", tmp_path / "model")
    description = verifier.model.description
    write_text_calibration(folder, verifier.model.text_calibration)

    def score(**changes):
        constants = msgspec.structs.replace(description.constants, **changes)
        write_description(folder, msgspec.structs.replace(description, constants=constants))
        with Verifier(model=folder) as rewritten:
            return rewritten.verify("Zoé", FOLDER / "genuine.opus", PROMPT).posterior_score

    before = verifier.verify("Zoé", FOLDER / "genuine.opus", PROMPT).posterior_score
    assert score() == pytest.approx(before, abs=0.01)
    for name, value in ("softening", 0.3), ("hmm_relevance", 40), ("network_input_scale", 30):
        assert score(**{name: value}) != pytest.approx(before, abs=0.01), name


@pytest.mark.slow
def test_a_model_of_format_2_gives_the_text_score_and_equation_1_that_its_release_gave():
    genuine, impostor = answered(FORMAT_2, "genuine", "impostor")
    assert (genuine.text_score, genuine.posterior_score) == pytest.approx((2.81, 7.29), abs=0.05)
    assert genuine.accepted and fails_by_voice_alone(impostor)


@pytest.mark.parametrize("folder", [FOLDER / "model", FORMAT_2], ids=["1", "2"])
def test_an_older_model_gains_the_shipped_voice_score(folder, model):
    older = load_model(folder)
    assert older.voice_calibration == model.voice_calibration
    assert older.voice_model.folder == DEFAULT_MODEL
    assert (older.cohort.channels == model.cohort.channels).all()


def test_a_model_of_format_2_with_campplus_gains_the_neural_back_end(tmp_path):
    folder = shutil.copytree(FORMAT_2, tmp_path / "model")
    shipped = read_description(NEURAL_MODEL).embedding
    # Another export of the network differs a little, and format 2 need name no toolkit.
    cosines = [each + 0.002 for each in shipped.demo_cosines]
    change_description(folder, embedding={"demo_cosines": cosines})
    older = load_model(folder)
    assert older.onnx_embedding.demo_cosines == tuple(cosines)
    assert older.voice_calibration == read_back_end(NEURAL_MODEL)


@pytest.mark.slow
def test_a_model_of_format_2_with_another_embedding_gains_the_built_in_score(tmp_path):
    """No back end was fitted to that embedding."""
    folder = shutil.copytree(FORMAT_2, tmp_path / "model")
    (folder / EMBEDDING_FILE).write_bytes(small_network())
    cosines = demo_cosines(read_embedding(folder / EMBEDDING_FILE))
    change_description(folder, embedding={"demo_cosines": cosines})
    assert load_model(folder).onnx_embedding is None
    assert answered(folder, "genuine") == answered(FORMAT_2, "genuine")
