"""Trains a miniature English model on synthetic voices, which shows only that training works."""

import re
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import soundfile
import tomli_w

from tests.networks import small_network
from tpsv import TpsvError, Verifier
from tpsv.audio.channels import change_speed
from tpsv.cli.main import run
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import TrainingCorpus
from tpsv.files import CONFIGS
from tpsv.model.model import NEURAL_MODEL, load_model
from tpsv.training.data.other_languages import expanded
from tpsv.training.data.trials import calibration_list
from tpsv.training.embedding import needs_back_end
from tpsv.training.recipe import Source, read_recipe
from tpsv.training.request import Request
from tpsv.training.train import train_model

RECIPE = {
    "sphinx": True,
    "conditions": ["clean", "telephone"],
    "random_channels": 0,
    "sizes": {"hidden": [48], "steps": 500},
}
BACKGROUND = ["cori-100", "john-100", "ljspeech-92"]


@pytest.fixture(scope="module")
def data(tmp_path_factory, demo):
    """Each voice at several speeds, as so many speakers."""
    folder = tmp_path_factory.mktemp("data")
    rows = []
    for each in read_corpus(demo).utterances:
        for speed in 85, 92, 100, 112:
            speaker = f"{each.speaker}-{speed}"
            if speaker in BACKGROUND or each.path.stem[-2:] not in ("05", "06", "07", "08", "09"):
                name = f"{speed}-{each.path.stem}.wav"
                soundfile.write(folder / name, change_speed(each.load(), speed), 16000, "FLOAT")
                rows.append((speaker, name, each.text))
    write_table(folder / "corpus.tsv", ("speaker", "audio", "text"), rows)
    return folder


def recipe_for(folder, **changes):
    background = [{"path": "corpus.tsv", "only_speakers": BACKGROUND, "copies": 2}]
    calibration = [{"path": "corpus.tsv", "without_speakers": BACKGROUND}]
    settings = RECIPE | {"background": background, "calibration": calibration} | changes
    (folder / "recipe.toml").write_text(tomli_w.dumps(settings))
    return read_recipe(folder / "recipe.toml")


def enrol_in_one_take(verifier, voices):
    """So small a model may take two takes for two people's."""
    paths, texts = voices.takes("ljspeech")
    take = np.concatenate([soundfile.read(path)[0] for path in paths])
    verifier.enroll("ada", take, " ".join(texts), sample_rate=16000)


def write_other_language(folder, voices):
    """A corpus and a trial list, whose words only the folder's own lexicon has."""
    folder.mkdir()
    (folder / "language.toml").write_text("borrows = true")
    lexicon = load_model().language.lexicon()
    paths, texts = (each[:2] for each in voices.takes("cori"))
    said = [re.findall(r"[a-z']+", text.lower()) for text in texts]
    lines = [f"qq{w} {' '.join(lexicon.pronunciations(w)[0])}" for own in said for w in own]
    (folder / "words.dict").write_text("\n".join(lines))
    rows = [("zoe", p, " ".join(f"qq{w}" for w in own)) for p, own in zip(paths, said, strict=True)]
    for name in "corpus.tsv", "enroll.tsv":
        write_table(folder / name, ("speaker", "audio", "text"), rows)
    trials = [(*rows[0], Kind.TARGET_CORRECT), (*rows[0][:2], rows[1][2], Kind.TARGET_WRONG)]
    write_table(folder / "trials.tsv", ("speaker", "audio", "prompt", "kind"), trials)
    return [{"path": str(folder), "credit": "Other"}]


@pytest.mark.slow
def test_a_recipe_takes_sphinxs_hmms_and_names_its_calibration(data, tmp_path, voices):
    pytest.importorskip("pocketsphinx")
    out = tmp_path / "model"
    other = write_other_language(tmp_path / "other", voices)
    recipe = recipe_for(tmp_path, network=other, text_calibration=other)
    trained = train_model(Request((data,), out, recipe))

    assert not [each for each in trained.problems if "qq" in each.what]
    for corpora in (
        load_model(out).description.trained_on,
        load_model(out).text_calibration.fitted_on,
    ):
        assert corpora[-1] == TrainingCorpus("Other", ("zoe",))
    assert (trained.learnt.speakers, trained.calibrated.speakers) == (3, 9)
    assert "Alpha Cephei" in (out / "phonemes.LICENSE").read_text(encoding="ascii")
    with Verifier(model=out, far=0.1) as verifier:
        enrol_in_one_take(verifier, voices)
        prompt = voices.text("ljspeech-prompt-3")
        genuine, impostor, replay = (
            verifier.verify("ada", voices.path(name), prompt)
            for name in ("ljspeech-prompt-3", "john-prompt-3", "ljspeech-prompt-1")
        )
    assert genuine.speaker_score > impostor.speaker_score
    assert genuine.text_score > genuine.text_threshold > replay.text_score


@pytest.mark.slow
def test_an_embedding_joins_a_base_that_is_kept_whole(data, tmp_path, voices, model):
    network, out = tmp_path / "small.onnx", tmp_path / "model"
    network.write_bytes(small_network())
    recipe_for(tmp_path, sphinx=False, background=[], conditions=["clean", "telephone", "handset"])
    options = "--base", "english", "--embedding", network, "--recipe", tmp_path / "recipe.toml"
    assert run(["train", *map(str, (data, *options, "--out", out))]) == 0
    network.unlink()

    assert (out / "wide.npz").read_bytes() == (model.folder / "wide.npz").read_bytes()
    with Verifier(model=out, far=0.1) as verifier:
        calibration = verifier.model.calibration
        verifier.enroll("ada", *voices.takes("ljspeech"))
        genuine, impostor = (
            verifier.verify("ada", voices.path(name), voices.text(name))
            for name in ("ljspeech-prompt-3", "john-prompt-3")
        )
    assert genuine.accepted and impostor.reason == "wrong_speaker"
    assert calibration.text == model.text_calibration
    assert calibration.voice != model.voice_calibration
    assert calibration.voice.regressions["wide"].terms["embedding_lead"].weight > 0


@pytest.mark.slow
def test_a_recipe_with_voices_trains_a_voice_model_and_carries_on_after_a_stop(
    data, tmp_path, voices, model
):
    pytest.importorskip("torch")
    pytest.importorskip("pocketsphinx")
    sizes = {"speaker_gaussians": 16, "axes": 4, "stretches": 1, "embedding_steps": 6}
    sources = [{"path": "corpus.tsv", "only_speakers": BACKGROUND, "credit": "Demo"}]
    recipe = recipe_for(tmp_path, voices=sources, speeds=[100], sizes=RECIPE["sizes"] | sizes)
    request, before, after = Request((data,), tmp_path / "model", recipe), set(), set()

    def stop_at_the_narrow_band(stage, *_):
        if "narrow" in stage:
            raise KeyboardInterrupt
        before.add(stage)

    with pytest.raises(KeyboardInterrupt):
        train_model(request, stop_at_the_narrow_band)
    train_model(request, lambda stage, *_: after.add(stage))

    assert {"Embedding", "Preparing the model's cohort", "Supervectors, wide band"} < before - after
    with Verifier(model=request.out, far=0.1) as verifier:
        trained = verifier.model
        enrol_in_one_take(verifier, voices)
        genuine, impostor = (
            verifier.verify("ada", voices.path(name), voices.text(name))
            for name in ("ljspeech-prompt-3", "john-prompt-3")
        )
    assert genuine.speaker_score > impostor.speaker_score
    assert trained.voice_model is trained and trained.voice_calibration != model.voice_calibration
    assert not np.allclose(trained.cohort.channels, model.cohort.channels)
    assert trained.description.embedding_trained_on == (TrainingCorpus("Demo", (*BACKGROUND,)),)


def test_the_shipped_back_end_of_campplus_serves_only_the_shipped_supervectors(
    demo, tmp_path, model
):
    neural, own = load_model(NEURAL_MODEL), replace(model, folder=tmp_path)
    campplus = neural.onnx_embedding
    another = msgspec.structs.replace(campplus, demo_cosines=(0.0,) * len(campplus.demo_cosines))
    for base, embedding, is_needed in [
        (None, None, False),
        (None, campplus, False),
        (None, another, True),
        (model, campplus, False),
        (neural, campplus, False),
        (own, None, False),
        (own, campplus, True),
    ]:
        request = Request((demo,), tmp_path, read_recipe(), (tmp_path / "words.dict",), base)
        assert needs_back_end(request, embedding) == is_needed


@pytest.mark.slow
def test_a_calibration_speaker_among_the_voices_is_refused_before_any_work(
    data, tmp_path, model, monkeypatch
):
    monkeypatch.setattr("tpsv.training.request.find_spec", bool)
    recipe = recipe_for(tmp_path, sphinx=False, background=[], voices=[{"path": "corpus.tsv"}])
    with pytest.raises(TpsvError, match=r"cori-112.* are in both"):
        train_model(Request((data,), tmp_path / "model", recipe, base=model))
    assert not (tmp_path / "model").exists()


def test_voices_ask_for_their_extra(demo, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(TpsvError, match=r"pip install 'tpsv\[train\]'"):
        Request((demo,), tmp_path / "model", recipe_for(tmp_path, voices=[{"path": "corpus.tsv"}]))


def test_a_bad_embedding_is_refused_before_any_work(demo, tmp_path, model):
    pytest.importorskip("onnxruntime")
    (tmp_path / "notes.onnx").write_text("not a network")
    given = (demo,), tmp_path / "model", read_recipe()
    with pytest.raises(TpsvError, match="is not a speaker embedding"):
        train_model(Request(*given, base=model, embedding=tmp_path / "notes.onnx"))
    assert not (tmp_path / "model").exists()


def test_sphinxs_hmms_ask_for_their_extra(demo, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    (tmp_path / "recipe.toml").write_text("sphinx = true")
    with pytest.raises(TpsvError, match=r"pip install 'tpsv\[sphinx\]'"):
        train_model(Request((demo,), tmp_path / "model", read_recipe(tmp_path / "recipe.toml")))


def test_the_default_models_recipe_has_its_front_ends(model):
    bands, known = read_recipe(CONFIGS / "english.toml").bands, model.description
    assert {band: each.speaker for band, each in bands.items()} == known.front_ends
    assert bands["wide"].network == known.network_filters


def test_the_default_models_recipe_has_its_network_and_its_offsets(model):
    recipe = read_recipe(CONFIGS / "english.toml")
    assert recipe.constants == model.description.constants
    assert recipe.sizes.hidden == tuple(len(each.T) for each in model.aligner.network.layers[:-1])
    assert recipe.text_offsets == model.text_calibration.offsets


def test_a_star_stands_for_the_folders_that_no_other_source_names(tmp_path):
    for name in "abc":
        (tmp_path / name).mkdir()
    request = Request((tmp_path,), tmp_path / "out", recipe_for(tmp_path / "a"))
    found = expanded(request, [Source("b", copies=9), Source("*", copies=2)])
    assert [(each.path, each.copies) for each in found] == [("b", 9), ("a", 2), ("c", 2)]
    with pytest.raises(TpsvError, match=r"has no d/\*"):
        list(expanded(request, [Source("d/*")]))


@pytest.mark.slow
def test_no_speaker_may_be_in_both_background_and_calibration(data, tmp_path):
    pytest.importorskip("pocketsphinx")
    recipe = recipe_for(tmp_path, calibration=[{"path": "corpus.tsv"}])
    with pytest.raises(TpsvError, match=", ".join(BACKGROUND)):
        train_model(Request((data,), tmp_path / "model", recipe))


@pytest.mark.slow
def test_a_mistyped_speaker_in_a_recipe_is_named(data, tmp_path):
    pytest.importorskip("pocketsphinx")
    recipe = recipe_for(tmp_path, background=[{"path": "corpus.tsv", "without_speakers": ["jon"]}])
    with pytest.raises(TpsvError, match="has no jon"):
        train_model(Request((data,), tmp_path / "model", recipe))


@pytest.mark.slow
def test_trials_made_of_a_corpus_are_what_their_kinds_say(data, model):
    utterances = read_corpus(data).utterances
    truth = {each.path: each for each in utterances}
    made = calibration_list(data, utterances, model.language, seed=0)
    assert {row.path for row in made.enrolments}.isdisjoint(trial.path for trial in made.trials)
    assert {trial.kind for trial in made.trials} == set(Kind) - {Kind.IMPOSTOR_WRONG, Kind.SPOOF}
    for trial in made.trials:
        spoken = truth[trial.path]
        assert (trial.speaker == spoken.speaker) == trial.kind.startswith("target")
        assert (trial.prompt == spoken.text) == trial.kind.endswith("correct")
        if trial.kind == Kind.TARGET_NEAR:
            assert np.sum(np.not_equal(trial.prompt.split(), spoken.text.split())) == 1


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('conditions = ["clean"]', "one of telephone"),
        ('conditions = ["telefone"]', "no condition 'telefone'"),
        ("sizes.step = 9", "Did you mean 'steps'"),
        ("bands.wide.speaker.cepstra = 3", "deltas ≤ cepstra"),
        ("bands.narrow.network.high = 50", "up to a `high`"),
    ],
)
def test_a_fault_in_a_recipe_is_named_before_any_work(tmp_path, text, named):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(TpsvError, match=named):
        read_recipe(tmp_path / "recipe.toml")
