"""`tpsv init`, and the settings that every later command takes from the store."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.networks import small_network
from tpsv import TpsvError, Verifier
from tpsv.calibration import policy as thresholds
from tpsv.engine.loading import judge_like_store
from tpsv.enrolled import rebuilding, voiceprints
from tpsv.model import embedding_file
from tpsv.model.model import DEFAULT_MODEL
from tpsv.operations import self_check, setting_up
from tpsv.operations.setting_up import Changes
from tpsv.store.settings import StoreSettings
from tpsv.store.store import Store


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def unchecked(monkeypatch):
    """For speed, where the check is not what is tested."""
    monkeypatch.setattr(setting_up, "check_decisions", lambda _: None)


@pytest.fixture
def other(tmp_path):
    """The default model under another name, for which every voice has to be rebuilt."""
    (folder := tmp_path / "other").mkdir()
    for path in DEFAULT_MODEL.iterdir():
        if path.name != "model.json":
            (folder / path.name).symlink_to(path)
    described = json.loads((DEFAULT_MODEL / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(described | {"name": "other"}))
    return folder


@pytest.fixture(scope="module")
def template(tmp_path_factory, voices):
    folder = tmp_path_factory.mktemp("voices")
    (guest := folder / "others" / "guest").mkdir(parents=True)
    for path in voices.takes("cori", slice(3))[0]:
        shutil.copy(path, guest)
    with Verifier(folder / "voices.db", key_file=folder / "voices.key") as verifier:
        verifier.enroll("ada", *voices.takes("ljspeech", slice(3)))
        verifier.enroll("john", *voices.takes("john", slice(3)))
        verifier.references.add(folder / "others")
        verifier.watchlist.add("fraud", voices.takes("john", slice(3, 5))[0])
    return folder


@pytest.fixture
def filled(template, tmp_path):
    """The usual store has two speakers, a reference, a watched voice and no settings."""
    shutil.copytree(template, tmp_path / "store")


@pytest.fixture
def built(monkeypatch):
    """Counts the voiceprints that are made from stored audio."""
    calls = []

    def count(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: (real(*given), calls.append(name))[0])

    count(voiceprints, "build_voiceprint")
    count(rebuilding, "voiceprint_of")
    return calls


def settings(tpsv):
    return json.loads(tpsv("settings", "show", "--json").out)


def john_as_ada(verifier, voices):
    result = verifier.verify("ada", voices.path("john-prompt-3"), voices.text("john-prompt-3"))
    return result.model.split("-")[0], result.references, [flag.name for flag in result.flags]


@pytest.mark.slow
def test_init_makes_a_store_and_a_narrow_key_and_loses_nothing_when_run_again(tpsv):
    first = tpsv("init", "--model", "english")
    assert first.status == 0 and "Checked" in first.err and "tpsv serve" in first.out
    [key] = re.findall(r"tpsv_\S+", first.out.split("API key")[1])
    before = Path(os.environ["TPSV_KEY_FILE"]).read_bytes()
    again = tpsv("init")
    assert again.status == 0 and "Model: english\n" in again.out and key not in again.out
    assert Path(os.environ["TPSV_KEY_FILE"]).read_bytes() == before
    with Store() as store:
        assert store.api_keys.name_of(key) == "first"
        assert [each.scopes for each in store.api_keys.all()] == [("verify", "enrol")]
    assert "tpsv settings change" in tpsv("init", "--language", "es").err


@pytest.mark.slow
def test_init_takes_the_neural_model_and_remembers_its_file(tpsv, campplus, monkeypatch, filled):
    assert "Voices rebuilt: 4." in tpsv("init").out
    monkeypatch.delenv("TPSV_EMBEDDING")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert json.loads(tpsv("show", "ada", "--json").out)["model"].startswith("english-neural-")
    assert settings(tpsv)["embedding"] == str(campplus)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--embedding wrong.onnx", "does not behave"),
        ("--embedding absent.onnx", "absent.onnx"),
        ("--model english --embedding wrong.onnx", "downloads nothing"),
        ("--model absent", "is not a model"),
        ("--model english --language xx", "no language"),
        ("--model english --lexicon absent.dict", "absent.dict"),
        ("--model english --config wrong.toml", "Did you mean 'far'"),
        ("--model english --config fitted.toml", "are for the model another"),
    ],
)
def test_a_mistake_sets_nothing_up(tpsv, options, words, monkeypatch):
    monkeypatch.delenv("TPSV_EMBEDDING", raising=False)
    Path("wrong.onnx").write_bytes(small_network())
    Path("wrong.toml").write_text("fr = 0.1")
    Path("fitted.toml").write_text('model = "another"')
    result = tpsv("init", *options.split())
    assert result.status == 2 and words in result.err
    assert not Path("store").exists()


def test_a_change_of_model_remembers_the_embeddings_variable(monkeypatch):
    monkeypatch.setenv("TPSV_EMBEDDING", "own.onnx")
    neural = Changes("english-neural").applied_to(StoreSettings("english"))
    assert neural.embedding == str(Path("own.onnx").absolute())
    assert Changes("english").applied_to(neural) == StoreSettings("english")
    monkeypatch.setenv("TPSV_EMBEDDING", "this-machines.onnx")
    assert Changes("english-neural").applied_to(neural) == neural
    with pytest.raises(TpsvError, match="names another file"):
        Changes(embedding=Path("third.onnx")).applied_to(neural)


def test_missing_extras_are_named_before_anything_is_made(tpsv, monkeypatch):
    monkeypatch.setattr(embedding_file, "find_spec", lambda _: None)
    monkeypatch.setattr("tpsv.cli.settings.find_spec", lambda _: None)
    assert "pip install 'tpsv[neural,service]'" in tpsv("init").err
    assert not Path("store").exists()


@pytest.mark.slow
def test_a_model_that_fails_its_check_is_not_set_up(tpsv, monkeypatch):
    genuine, (_, *impostor), _ = self_check._ATTEMPTS
    monkeypatch.setattr(self_check, "_ATTEMPTS", (genuine, (genuine[0], *impostor)))
    assert "It gives ok, not wrong_speaker" in tpsv("init", "--model", "english").err
    assert not Path("store").exists()


def test_the_library_takes_the_settings_from_any_folder(tpsv, other, monkeypatch):
    Path("own.toml").write_text("far = 0.002\nmax_failures = 2")
    Path("own.dict").write_text("murciélago m u ɾ s j e l a ɣ o", encoding="utf-8")
    given = "--model other --config own.toml --language ES --lexicon own.dict"
    assert tpsv("init", *given.split()).status == 0
    Path("own.toml").unlink()
    monkeypatch.chdir(other)
    with Verifier() as verifier:
        for judge in verifier.judge, judge_like_store():
            assert (judge.model.folder, judge.model.language.code) == (other, "es")
            assert (judge.policy.far, judge.policy.max_failures) == (0.002, 2)
            assert judge.model.language.transcribe("murciélago")
    with Verifier(language="en") as verifier:
        assert verifier.model.language.transcribe("bat")
    named = judge_like_store("english")
    assert (named.model.folder, named.policy.far) == (DEFAULT_MODEL, 0.01)


def test_work_without_a_store_makes_and_upgrades_none(tmp_path):
    assert judge_like_store().model.folder == DEFAULT_MODEL and list(tmp_path.iterdir()) == []
    older = shutil.copytree(Path(__file__).parents[1] / "formats" / "store-2", "store")
    before = Path(older, "voices.db").read_bytes()
    assert judge_like_store().model.folder == DEFAULT_MODEL
    assert Path(older, "voices.db").read_bytes() == before


def test_work_without_a_store_does_not_guess_at_settings_that_it_cannot_read(tpsv, demo, other):
    tpsv("init", "--model", other)
    assert f"the store's settings, with {other}" in tpsv("evaluate", "absent", "--out", "out").err
    Path(os.environ["TPSV_KEY_FILE"]).unlink()
    refused = tpsv("evaluate", demo, "--out", "out")
    assert refused.status == 2 and "Or name a model" in refused.err


def test_another_model_or_policy_is_refused_and_the_same_is_not(tpsv, other, monkeypatch):
    Path("own.toml").write_text("far = 0.002")
    Path("looser.toml").write_text("max_failures = 5")
    tpsv("init", "--model", other, "--config", "own.toml")
    assert tpsv("prompt", "--model", "other", "--config", "own.toml").status == 0
    for option, value in ("--model", "english"), ("--config", "looser.toml"):
        refused = tpsv("prompt", option, value)
        assert refused.status == 2 and f"tpsv settings change {option} {value}" in refused.err
    monkeypatch.setenv("TPSV_MODEL", "english")
    assert "Unset TPSV_MODEL" in tpsv("prompt").err


def test_a_folder_cannot_pass_for_the_stores_built_in_model(tpsv, other, unchecked):
    tpsv("init", "--model", "english")
    other.rename("english")
    with Verifier() as verifier:
        assert verifier.model.folder == DEFAULT_MODEL


def test_calibrated_thresholds_are_saved_and_go_with_their_model(
    tpsv, demo, other, monkeypatch, unchecked
):
    def fit(judge, *_):
        policy = replace(judge.policy, speaker_threshold=7.5, model=judge.model.id)
        return thresholds.Fitted(policy, {}, {}, {})

    monkeypatch.setattr(thresholds, "fit_thresholds", fit)
    assert "tpsv init" in tpsv("calibrate", demo, "--save").err
    Path("own.toml").write_text("max_failures = 2")
    tpsv("init", "--model", other, "--config", "own.toml")
    assert tpsv("calibrate", demo, "--save").status == 0
    with Verifier() as verifier:
        assert (verifier.policy.speaker_threshold, verifier.policy.max_failures) == (7.5, 2)
    monkeypatch.setattr("tpsv.model.model.SCORING_VERSION", "next")
    assert f"tpsv settings change --model {other}" in tpsv("prompt").err
    assert "thresholds are dropped" in tpsv("settings", "change", "--model", other).err
    policy = settings(tpsv)["policy"]
    assert (policy["speaker_threshold"], policy["max_failures"]) == (None, 2)


@pytest.mark.slow
def test_a_change_of_model_can_be_interrupted_and_leaves_no_work_for_a_login(
    tpsv, filled, other, voices, built, monkeypatch, unchecked
):
    tpsv("init", "--model", "english")
    with Verifier() as running, monkeypatch.context() as patch:

        def interrupt(*_):
            raise KeyboardInterrupt

        patch.setattr(rebuilding, "voiceprint_of", interrupt)
        stopped = tpsv("settings", "change", "--model", other)
        assert stopped.status == 2 and "nothing is lost" in stopped.err
        assert len(built) == 2 and john_as_ada(running, voices) == ("english", 2, ["fraud"])
        patch.undo()
        changed = tpsv("settings", "change", "--model", other)
        assert "Voices rebuilt: 2." in changed.out and "Rebuilding the watchlist" in changed.err
        with pytest.raises(TpsvError) as caught:
            john_as_ada(running, voices)
        assert caught.value.code == "settings_changed"
    with Verifier() as verifier:
        assert john_as_ada(verifier, voices) == ("other", 2, ["fraud"])
    assert len(built) == 4


@pytest.mark.slow
def test_someone_who_enrols_during_a_change_is_rebuilt_too(
    tpsv, filled, other, voices, monkeypatch, unchecked
):
    tpsv("init", "--model", "english")
    real = rebuilding.voiceprint_of
    with Verifier() as running:

        def enrol_meanwhile(*given):
            if not running.store.find("cori"):
                running.enroll("cori", *voices.takes("cori", slice(3)))
            return real(*given)

        monkeypatch.setattr(rebuilding, "voiceprint_of", enrol_meanwhile)
        assert "Voices rebuilt: 5." in tpsv("settings", "change", "--model", other).out


@pytest.mark.slow
def test_without_settings_a_new_model_rebuilds_on_opening_and_never_in_a_login(
    filled, other, voices, built, caplog
):
    with Verifier(model=other) as verifier:
        assert len(built) == 4 and "is new to this store" in caplog.text
        assert john_as_ada(verifier, voices) == ("other", 2, ["fraud"])
        with Verifier() as on_the_first_model:
            on_the_first_model.watchlist.add("later", voices.takes("cori", slice(3))[0])
        john_as_ada(verifier, voices)
        assert len(built) == 4 and "does not hear: 1" in caplog.text


@pytest.mark.slow
def test_speakers_beyond_the_sample_are_warned_of_until_they_are_rebuilt(
    tpsv, filled, other, caplog, monkeypatch
):
    def is_warned():
        caplog.clear()
        Verifier(model=other).close()
        return "tpsv references update" in caplog.text

    monkeypatch.setattr(rebuilding, "MAX_REFERENCES", 1)
    assert is_warned() and is_warned()
    assert tpsv("references", "update", "--model", other).out == "Voices rebuilt: 1.\n"
    assert not is_warned()


@pytest.mark.slow
def test_a_model_that_can_use_nobody_is_refused(tpsv, filled, other, monkeypatch):
    monkeypatch.setattr("tpsv.engine.enrolment.enrol.align_takes", lambda *_: [])
    assert "can use no speaker" in tpsv("init", "--model", other).err
    assert "has not been set up" in tpsv("settings", "show").err


@pytest.mark.slow
def test_the_demo_follows_a_named_model_and_not_the_store(tpsv, other):
    tpsv("init", "--model", other)
    assert "The model is english." in tpsv("demo").out
    assert "The model is other." in tpsv("demo", "--model", other).out
