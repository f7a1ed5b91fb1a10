"""Trains a model with no Sphinx in it, on synthetic French. It shows that this works, not how
well."""

import json
import random
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from functools import partialmethod

import numpy as np
import psutil
import pytest
import soundfile

from tests.french import VOICES, WORDS, fails_by_voice_alone, speak
from tests.networks import small_network
from tpsv import Decision, Reason, TpsvError, Verifier
from tpsv.audio.channels import telephone
from tpsv.audio.spectrogram import Band
from tpsv.cli.main import run
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.tables import read_table
from tpsv.model.model import load_model
from tpsv.reports.training.report import closing_lines
from tpsv.text.language import Language
from tpsv.training.recipe import read_recipe
from tpsv.training.request import Request
from tpsv.training.train import train_model

pytestmark = pytest.mark.slow

QUICK = """
conditions = ["clean", "telephone"]
random_channels = 2
[sizes]
steps = 700
hidden = [128, 128]
copies = 2
"""
FAULTS = {
    "broken.wav": ("café", "not a recording"),
    "silent.wav": ("café", "no speech"),
    "missing.wav": ("café", "no file"),
    "unknown.wav": ("café croissant", "lexicon: croissant"),
    "gapped.wav": ("jardin cheval croissant nuage papier", "croissant. The rest was used"),
    "swapped.wav": ("hôpital guitare fromage dimanche violon château", "not match its transcript"),
}


@pytest.fixture(scope="module")
def home(tmp_path_factory, french):
    """The corpus with some bad recordings, and a recipe for a smaller model than the default."""
    folder = shutil.copytree(french, tmp_path_factory.mktemp("home") / "à moi")
    corpus = folder / "corpus"
    (corpus / "broken.wav").write_text("not audio")
    soundfile.write(corpus / "silent.wav", np.zeros(16000), 16000)
    speak(corpus / "unknown.wav", "m1", "café croissant")
    speak(corpus / "gapped.wav", "m1", FAULTS["gapped.wav"][0])
    speak(corpus / "swapped.wav", "m1", "musique lapin soleil voiture cuisine orange")
    with (corpus / "corpus.tsv").open("a", encoding="utf-8") as table:
        table.writelines(f"m1\tm\t{name}\t{text}\n" for name, (text, _) in FAULTS.items())
    (folder / "quick.toml").write_text(QUICK)
    return folder


@pytest.fixture(scope="module")
def runs(home):
    """What `tpsv train` printed before it was killed, and when it was run again."""
    words = "-m tpsv train corpus --lexicon french.dict --recipe quick.toml --out modèle"
    words += " --from-scratch"
    command, killed = [sys.executable, *words.split()], []
    with subprocess.Popen(command, cwd=home, stderr=subprocess.PIPE, encoding="utf-8") as first:
        for line in first.stderr:
            killed.append(line)
            if line.startswith("Pass 5"):
                break
        family = psutil.Process(first.pid).children(recursive=True)
        for process in first, *family:
            process.kill()
    with pytest.raises(TpsvError, match="is not a model"):
        load_model(home / "modèle")
    second = subprocess.run(command, cwd=home, capture_output=True, encoding="utf-8")
    assert second.returncode == 0, second.stderr
    return "".join(killed), second


@pytest.fixture(scope="module")
def trained(home, runs):
    """Moved away from its corpus, as a model that is deployed is."""
    return shutil.copytree(home / "modèle", home.parent / "deployed")


def likelihoods(printed):
    return [float(number) for number in re.findall(r"log-likelihood (\S+) a frame", printed)]


def enrol(verifier, folder, name, voice):
    texts = [" ".join(WORDS[start::9]) for start in range(6)]
    paths = [speak(folder / f"{name}{n}.wav", voice, text) for n, text in enumerate(texts)]
    return verifier.enroll(name, paths, texts)


def check_decisions(model, folder):
    """In voices that are not in the corpus."""
    with Verifier(model=model) as verifier:
        assert enrol(verifier, folder, "Zoé", "steph").takes == 6
        for text in (" ".join(WORDS[start::12]) for start in (2, 7, 11)):
            other = " ".join(WORDS[WORDS.index(text.split()[0]) - 1 :: 12][:7])
            genuine = speak(folder / "genuine.wav", "steph", text)
            impostor = speak(folder / "impostor.wav", "Annie", text)
            assert verifier.verify("Zoé", genuine, text).decision == Decision.ACCEPT
            assert verifier.verify("Zoé", genuine, other).reason == Reason.WRONG_TEXT
            assert fails_by_voice_alone(verifier.verify("Zoé", impostor, text))


def test_it_accepts_the_right_words_and_rejects_the_wrong_ones(trained, tmp_path):
    check_decisions(trained, tmp_path)


def test_the_corpuss_own_speakers_can_enrol_and_are_told_apart(trained, french):
    takes = defaultdict(list)
    for each in read_corpus(french / "corpus").utterances:
        takes[each.speaker].append(each)
    with Verifier(model=trained) as verifier:
        for voice, (test, *own) in takes.items():
            enrolment = verifier.enroll(voice, [e.path for e in own[:6]], [e.text for e in own[:6]])
            assert enrolment.takes == 6
            other = takes["m1" if voice != "m1" else "m2"][0]
            genuine, impostor = (verifier.verify(voice, e.path, e.text) for e in (test, other))
            assert genuine.speaker_score > max(impostor.speaker_score, genuine.speaker_threshold)
    with Verifier() as verifier, pytest.raises(TpsvError, match="the model that enrolled them"):
        verifier.show("m1")


def test_a_killed_training_carries_on_from_its_last_pass(runs):
    killed, second = runs
    before, after = likelihoods(killed), likelihoods(second.stderr)
    assert len(before) == 5 and after[:5] == before
    assert "Reading the recordings" in killed and "Reading the recordings" not in second.stderr
    assert second.stderr.index("Pass 5") < second.stderr.index("Training phoneme HMMs")
    assert np.diff(after[:9]).min() > 0 and after[-1] > after[8] + 1


def test_bad_recordings_are_skipped_and_listed(trained, runs):
    rows = [row for _, row in read_table(trained / "problems.tsv", ("recording", "problem"))]
    assert len(rows) == len(FAULTS) and f"Problems: {len(FAULTS)}" in runs[1].stdout
    for name, (_, cause) in FAULTS.items():
        [own] = [row["problem"] for row in rows if name in row["recording"] + row["problem"]]
        assert re.search(cause, own)


def test_it_states_the_entropy_and_takes_the_shipped_voice_gate(trained, runs, model):
    language = load_model(trained).language
    assert f"{language.prompt_bits:.1f} bits" in runs[1].stdout and language.prompt_bits >= 36
    assert set(language.sentence().lower().split()) <= set(WORDS)
    assert load_model(trained).voice_calibration == model.voice_calibration
    assert "come with its embedding" in runs[1].stdout and "too small" not in runs[1].stdout


def test_the_folder_holds_plain_files_and_nothing_english(trained, home):
    names = {path.relative_to(trained).as_posix() for path in trained.rglob("*.*")}
    assert names == {
        *("model.json", "calibration.json", "problems.tsv"),
        *("phonemes.npz", "network.npz", "wide.npz", "narrow.npz", "handset.npz"),
        *("language/dictionary.sorted", "language/language.toml", "language/words.txt"),
    }
    described = (trained / "model.json").read_text(encoding="utf-8")
    assert {"ʁ", "ɔ̃", "œ"} < set(json.loads(described)["phonemes"]["symbols"])
    assert home.parent.name not in described
    model = load_model(trained)
    [background], [calibration] = model.description.trained_on, model.text_calibration.fitted_on
    assert (len(background.speakers), len(calibration.speakers)) == (8, 4)
    assert {*background.speakers, *calibration.speakers} == {*VOICES["m"], *VOICES["f"]}
    with pytest.raises(TpsvError, match="lexicon: hello"):
        load_model(trained).language.transcribe("hello château")


def test_a_finished_model_is_never_overwritten(trained, home):
    with pytest.raises(TpsvError, match="holds a finished model"):
        train_model(Request((home / "corpus",), trained, read_recipe(), (home / "french.dict",)))


def test_every_command_takes_the_model(trained, french, tmp_path, capsys, monkeypatch):
    # So small a model turns a random prompt away now and then.
    seeded = partialmethod(Language.sentence, random.Random(12).randrange)
    monkeypatch.setattr(Language, "sentence", seeded)

    def tpsv(*words):
        status = run([*map(str, words), "--model", str(trained)])
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    with Verifier(model=trained) as verifier:
        enrol(verifier, tmp_path, "Zoé", "steph")
    prompt = tpsv("prompt", "Zoé").strip()
    answer = speak(tmp_path / "answer.wav", "steph", prompt, afresh=True)
    assert "accept" in tpsv("verify", "Zoé", answer).lower()
    assert "Zoé" in tpsv("identify", answer) and "Zoé" in tpsv("show", "Zoé")
    assert "No problems" in tpsv("corpus", "check", french / "corpus")


def test_textgrids_stand_in_for_transcripts_and_a_flat_start(trained, french, home, tmp_path):
    """On a telephone line, which makes a model with no wide band."""
    corpus = tmp_path / "corpus"
    assert (
        run(["align", str(french / "corpus"), "--out", str(corpus), "--model", str(trained)]) == 0
    )
    for each in read_corpus(french / "corpus").utterances:
        soundfile.write(corpus / each.speaker / each.path.name, telephone(each.load()), 16000)
    (tmp_path / "words.txt").write_text("\n".join(WORDS[:40]), encoding="utf-8")
    given = (corpus,), tmp_path / "model", read_recipe(home / "quick.toml"), (home / "french.dict",)
    request, passes = Request(*given, prompts=tmp_path / "words.txt", from_scratch=True), []

    result = train_model(request, show_pass=passes.append)

    assert result.bands == (Band.NARROW, Band.HANDSET) and not result.problems
    gains = np.diff([each.log_likelihood for each in passes])
    assert gains[0] > 5 * gains[1] > 0, "the labels leave little for the alignments to mend"
    assert set(load_model(tmp_path / "model").language.sentence().lower().split()) < {*WORDS[:40]}
    check_decisions(tmp_path / "model", tmp_path)


def test_a_base_keeps_its_arrays_and_takes_new_audio_and_an_embedding(trained, home, tmp_path):
    """Twice over, to show that the seed decides everything."""
    for voice in "m5", "m8", "belinda", "aunty":
        for start in range(6):
            path = speak(
                tmp_path / "calls" / voice / f"{start}.wav", voice, " ".join(WORDS[start::10])
            )
            if voice in ("m5", "m8"):
                path.with_suffix(".txt").write_text(" ".join(WORDS[start::10]), encoding="utf-8")
    (tmp_path / "more.dict").write_text("croissant k ʁ w a s ɑ̃", encoding="utf-8")
    (tmp_path / "small.onnx").write_bytes(small_network())
    base, recipe = load_model(trained), read_recipe(home / "quick.toml")
    for out in tmp_path / "one" / "line", tmp_path / "two" / "line":
        given = (tmp_path / "calls",), out, recipe, (tmp_path / "more.dict",), base
        result = train_model(Request(*given, embedding=tmp_path / "small.onnx"))

    def same(name, one=trained):
        return (one / name).read_bytes() == (out / name).read_bytes()

    assert result.learnt is None and result.calibrated.speakers == 2
    assert all(map(same, ("phonemes.npz", "network.npz", "wide.npz", "language/words.txt")))
    assert not same("calibration.json") and load_model(out).id != base.id
    for name in "model.json", "calibration.json", "back-end.json":
        assert same(name, tmp_path / "one" / "line")
    assert load_model(out).language.transcribe("croissant") and load_model(out).embedder.size == 24
    assert "too small to set safe thresholds" in " ".join(closing_lines(result, out))


def test_a_lexicon_of_another_language_is_named_as_the_cause(french, tmp_path):
    (tmp_path / "other.dict").write_text("hund h ʊ n t\nkatze k a ts ə\n", encoding="utf-8")
    request = Request(
        (french / "corpus",), tmp_path / "m", read_recipe(), (tmp_path / "other.dict",)
    )
    with pytest.raises(TpsvError, match=r"Only 0 of 168 transcripts.*Not in the lexicon"):
        train_model(request)


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("lexicon", "\n".join(f"{word}\tˈ{word}" for word in WORDS), "is one phoneme"),
        ("prompts", 'patterns = ["{a} {a}"]\nslots.a = "café cœur"', "gives 2 prompts"),
        ("prompts", 'patterns = ["{a} {a}"]\nslots.a = "café thé"', "mine.toml: .*lexicon: thé"),
    ],
    ids=["no spaces", "few prompts", "unknown prompt"],
)
def test_a_faulty_lexicon_or_grammar_is_refused_before_any_work(
    french, tmp_path, name, text, named
):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    files = {"lexicon": french / "french.dict", "prompts": None, name: tmp_path / "mine.toml"}
    given = (french / "corpus",), tmp_path / "model", read_recipe(), (files["lexicon"],)
    request = Request(*given, prompts=files["prompts"], from_scratch=name == "lexicon")
    with pytest.raises(TpsvError, match=named):
        train_model(request, lambda *_: pytest.fail("it began"))
    assert not (tmp_path / "model").exists()


def test_a_mended_recording_is_read_again_and_the_models_folder_is_no_speaker(french, tmp_path):
    takes = [speak(tmp_path / voice / "take.wav", voice, "café") for voice in ("m1", "f1")]
    takes[0].write_text("not audio")
    speak(tmp_path / "model" / "unfinished" / "attempt.wav", "m2", "café").write_text("cut short")
    request = Request((tmp_path,), tmp_path / "model", read_recipe(), (french / "french.dict",))
    with pytest.raises(TpsvError, match=r"Add speakers\. Problems: 1\. .*take\.wav"):
        train_model(request)
    speak(takes[0], "m1", "café")
    with pytest.raises(TpsvError, match=r"Add speakers\.$"):
        train_model(request)
