"""ASVspoof's protocols, and spoofs in lists that must not use them."""

import pytest
from joblib import parallel_config

from tpsv import TpsvError
from tpsv.corpus.pairs import read_any_trials
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.spoofs import without_spoofs
from tpsv.corpus.trials import Kind
from tpsv.engine.loading import load_judge
from tpsv.evaluation.list_folder import write_trial_list
from tpsv.training.data.trials import read_trials, speakers_of
from tpsv.training.recipe import Source

ASV = "ASVspoof2019_LA_asv_protocols/ASVspoof2019.LA.asv.dev"
FLAC = "ASVspoof2019_LA_dev/flac"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def protocol(tmp_path):
    write(tmp_path, {f"{FLAC}/LA_D_{n}.flac": "" for n in ("A1", "A2", "A3", 1, 2, 3)})
    files = {
        f"{ASV}.female.trn.txt": "LA_0001 LA_D_A1,LA_D_A2\nLA_0009 LA_D_A9\n",
        f"{ASV}.male.trn.txt": "LA_0002 LA_D_A3\n",
        f"{ASV}.gi.trl.txt": "LA_0001 LA_D_1 bonafide target\n"
        "LA_0002 LA_D_2 bonafide nontarget\nLA_0001 LA_D_3 A04 spoof\n",
    }
    write(tmp_path, files)
    return tmp_path / f"{ASV}.gi.trl.txt"


def test_asvspoof_2019(protocol, tmp_path):
    listed, flac = read_any_trials(protocol), tmp_path / FLAC
    assert [(row.speaker, row.path) for row in listed.enrolments] == [
        ("LA_0001", flac / "LA_D_A1.flac"),
        ("LA_0001", flac / "LA_D_A2.flac"),
        ("LA_0002", flac / "LA_D_A3.flac"),
    ]
    assert [(t.speaker, t.audio, t.kind, t.system) for t in listed.trials] == [
        ("LA_0001", "LA_D_1", Kind.TARGET_CORRECT, ""),
        ("LA_0002", "LA_D_2", Kind.IMPOSTOR_CORRECT, ""),
        ("LA_0001", "LA_D_3", Kind.SPOOF, "A04"),
    ]
    assert listed.sex_of == {"LA_0001": "f", "LA_0002": "m"} and not listed.has_prompts
    keys = "LA_0007 LA_D_2 - - bonafide\nLA_0001 LA_D_3 - A04 spoof\n"
    write(tmp_path, {"ASVspoof2019_LA_cm_protocols/ASVspoof2019.LA.cm.dev.trl.txt": keys})
    named = {path.stem: name for path, name in read_any_trials(protocol).speaker_of.items()}
    assert named == {"LA_D_1": "LA_0001", "LA_D_2": "LA_0007"}


def test_asvspoof_5(tmp_path):
    write(tmp_path, {f"flac_E_eval/E_{n}.flac": "" for n in ("A1", "A2", 1, 2)})
    files = {
        "ASVspoof5.eval.track_2.enroll.tsv": "E_07 E_A1,E_A2\n",
        "ASVspoof5.eval.track_2.trial.tsv": "E_07 E_1 M bonafide nontarget\nE_07 E_2 M A17 spoof\n",
        "ASVspoof5.eval.track_1.tsv": "E_08 E_1 M - - - - bonafide bonafide -\n",
    }
    write(tmp_path, files)
    listed = read_any_trials(tmp_path / "ASVspoof5.eval.track_2.trial.tsv")
    assert [row.audio for row in listed.enrolments] == ["E_A1", "E_A2"]
    assert [(t.kind, t.system) for t in listed.trials] == [
        ("impostor-correct", ""),
        ("spoof", "A17"),
    ]
    assert (listed.sex_of, listed.speaker_of) == ({"E_07": "m"}, {listed.trials[0].path: "E_08"})


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ("LA_0001 LA_D_3 A04 target", "line 1: this is no trial"),
        ("LA_0001 LA_D_3 bonafide spoof", "line 1: this is no trial"),
        ("spoof", "line 1: this is no trial"),
        ("LA_0001 LA_D_8 A04 spoof", r"line 1: there is no file \S+LA_D_8\.flac"),
        ("LA_0009 LA_D_3 A04 spoof", r"female\.trn\.txt, line 2: there is no file \S+A9\.flac"),
        ("LA_0005 LA_D_3 A04 spoof", r"line 1: LA_0005 is not enrolled in \S+trn\.txt"),
        ("", "no trials"),
    ],
)
def test_a_fault_is_named(protocol, lines, fault):
    protocol.write_text(lines)
    with pytest.raises(TpsvError, match=fault):
        read_any_trials(protocol)


@pytest.mark.parametrize("rest", ["LA_D_A2", "LA_D_A2,LA_D_A3"])
def test_a_wrapped_enrolment_does_not_silently_lose_takes(protocol, tmp_path, rest):
    write(tmp_path, {f"{ASV}.female.trn.txt": f"LA_0001 LA_D_A1,\n{rest}"})
    with pytest.raises(TpsvError, match=r"female\.trn\.txt, line 2: .* on one line"):
        read_any_trials(protocol)


def test_the_wrong_protocol_and_missing_audio_get_one_message(protocol, tmp_path):
    with pytest.raises(TpsvError, match=r"Give one such as \S+gi\.trl\.txt"):
        read_any_trials(tmp_path / f"{ASV}.male.trn.txt")
    (tmp_path / FLAC).rename(tmp_path / "elsewhere")
    with pytest.raises(TpsvError, match=f"Unpack {FLAC} into"):
        read_any_trials(protocol)


@pytest.fixture
def mixed(tmp_path):
    """A corpus that files each speaker's clone, the last recording, under their name."""
    rows = [f"{name},{name}{n}.wav,hello there" for name in "ab" for n in range(4)]
    write(tmp_path / "in", {row.split(",")[1]: "" for row in rows})
    write(tmp_path / "in", {"corpus.csv": "\n".join(["speaker,audio,text", *rows])})
    return tmp_path / "in"


def used(listed):
    return {each.path.stem for each in (*listed.enrolments, *listed.trials)}


@pytest.mark.parametrize("table", ["corpus.csv", "trials.csv"])
def test_no_list_is_made_of_spoofs(mixed, model, tmp_path, table):
    header, *rows = (mixed / "corpus.csv").read_text().splitlines()
    rows = [f"{row},{'spoof' if '3' in row else 'bona-fide'}" for row in rows]
    write(mixed, {table: "\n".join([f"{header},label", *rows])})
    with parallel_config("sequential"):
        made = write_trial_list(read_corpus(mixed), load_judge(), tmp_path / "out", 0)
    assert (made.spoofs, made.unused_texts) == (2, 0)
    for_training = read_trials(mixed, Source("corpus.csv"), model.language, 0)
    for listed in read_any_trials(tmp_path / "out"), for_training:
        assert used(listed) == {"a0", "a1", "a2", "b0", "b1", "b2"}


def test_kaldis_spoofs_are_known_by_its_trials(mixed):
    write(mixed, {"trials": "a0 a1 target\na0 a3 spoof\nb3 b spoof\n", "trials.csv": "day,room"})
    kept = without_spoofs(mixed, read_corpus(mixed).utterances)
    assert [each.id for each in kept] == ["a0", "a1", "a2", "b0", "b1", "b2"]


def test_training_leaves_out_a_lists_spoofs(mixed, model):
    files = {
        "enroll.csv": "speaker,audio\na,a0.wav",
        "trials.csv": "speaker,audio,kind,attack\na,a1.wav,target,-\na,a3.wav,spoof,vits",
        "corpus.csv": "speaker,audio\na,a1.wav\nvits,a3.wav",
    }
    write(mixed, files)
    assert [trial.system for trial in read_any_trials(mixed).trials] == ["", "vits"]
    listed = read_trials(mixed.parent, Source("in"), model.language, 0)
    assert (used(listed), speakers_of(listed)) == ({"a0", "a1"}, {"a"})
