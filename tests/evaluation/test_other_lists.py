"""Lists that tpsv makes of a corpus, and lists in other toolkits' forms."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

from tpsv import TpsvError, research
from tpsv.cli.main import run
from tpsv.corpus.pairs import read_any_trials
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance
from tpsv.corpus.tables import write_table
from tpsv.corpus.trials import Kind
from tpsv.engine.loading import load_judge
from tpsv.evaluation.list_folder import write_trial_list
from tpsv.evaluation.making import make_trial_list

VOICES = ("ljspeech", "cori", "john")


@pytest.fixture(autouse=True)
def _in_one_process():
    with parallel_config("sequential"):
        yield


@pytest.fixture
def voxceleb(tmp_path, voices):
    for voice in VOICES:
        (tmp_path / "wav" / voice).mkdir(parents=True)
        for part in "enrol-01", "enrol-02", "prompt-1":
            shutil.copy(voices.path(f"{voice}-{part}"), tmp_path / "wav" / voice / f"{part}.ogg")
    lines = [
        f"{int(one == other)} {one}/enrol-0{take}.ogg {other}/prompt-1.ogg"
        for one in VOICES
        for take in (1, 2)
        for other in VOICES
    ]
    (tmp_path / "pairs.txt").write_text("\r\n".join(["My trials", "", *lines]))
    return tmp_path / "pairs.txt"


@given(
    st.lists(st.lists(st.integers(4, 9), min_size=1, max_size=4), min_size=2, max_size=5),
    st.integers(0, 9),
)
def test_a_made_list_keeps_takes_and_sessions_from_its_tests(sessions, seed):
    utterances = [
        Utterance(
            name, str(speaker), Path(name), f"{n}x{name} " * 10, "fm"[speaker % 2], str(session)
        )
        for speaker, own in enumerate(sessions)
        for session, count in enumerate(own)
        for n in range(count)
        for name in [f"{speaker}-{session}-{n}"]
    ]
    made, known = make_trial_list(Path(), utterances, seed), {u.path: u for u in utterances}
    assert made == make_trial_list(Path(), utterances, seed)
    takes = {row.path for row in made.enrolments}
    enrolled_in = {(known[path].speaker, known[path].session) for path in takes}
    for trial in made.trials:
        test = known[trial.path]
        assert trial.path not in takes
        assert ((test.speaker, test.session) in enrolled_in) == (
            len(sessions[int(test.speaker)]) == 1
        )
        assert (trial.speaker == test.speaker) == trial.kind.startswith("target")
        assert (trial.prompt == test.text.strip()) == trial.kind.endswith("correct")
        assert len(sessions) < 4 or made.sex_of[trial.speaker] == test.sex
    assert {trial.kind for trial in made.trials} == set(Kind) - {Kind.SPOOF}


@pytest.mark.slow
def test_segments_are_cut_into_a_list_that_can_be_moved(tmp_path, demo):
    corpus = read_corpus(demo)
    cut = replace(
        corpus, utterances=tuple(replace(u, start=0.25, end=2.0) for u in corpus.utterances)
    )
    made = write_trial_list(cut, load_judge(), tmp_path / "list", 0, no_text=True)
    assert (made.speakers, made.has_text, len(made.trials)) == (3, False, 2)
    with pytest.raises(TpsvError, match="holds a list"):
        write_trial_list(cut, load_judge(), tmp_path / "list", 0)
    moved = read_any_trials((tmp_path / "list").rename(tmp_path / "moved"))
    assert not moved.has_prompts
    assert {len(u.load()) for u in read_corpus(moved.folder).utterances} == {28_000}


@pytest.mark.slow
def test_an_unusable_test_gives_its_place_to_another():
    utterances = [
        Utterance(f"{who}-{n}", str(who), Path(f"{who}-{n}"), "word " * 30)
        for who in range(60)
        for n in range(30)
    ]
    asked = []

    def even(tests):
        asked.extend(tests)
        return [each for each in tests if int(each.id[-1]) % 2 == 0]

    made = make_trial_list(Path(), utterances, 0, even)
    assert {int(trial.audio[-1]) % 2 for trial in made.trials} == {0}
    assert len(made.speaker_of) == 60 * 6 and len(asked) < 60 * 15


@pytest.mark.slow
def test_what_could_never_pass_is_no_test_and_is_counted(tmp_path, voices, capsys):
    rows, text = [], voices.text("cori-prompt-3")
    for voice in "cori", "john":
        said = voices.samples(f"{voice}-prompt-3")
        noisy = said + np.random.default_rng(0).normal(0, 3 * said.std(), len(said))
        tests = {
            "whole": (said, text),
            "noisy": (noisy / 20, text),
            "brief": (np.pad(said[4000:12_000], 16_000), "The captain gave"),
            "word": (said, "captain"),
            "long": (np.resize(said, 61 * 16_000), text),
        }
        rows += ((voice, *take, "1") for take in zip(*voices.takes(voice), strict=True))
        for name, (samples, words) in tests.items():
            soundfile.write(tmp_path / f"{voice}-{name}.wav", samples, 16_000)
            rows.append((voice, f"{voice}-{name}.wav", words, "2"))
    write_table(tmp_path / "corpus.tsv", ("speaker", "audio", "text", "session"), rows)
    assert run(["trials", str(tmp_path), "--out", str(tmp_path / "list")]) == 0
    tested = {trial.path.stem for trial in read_any_trials(tmp_path / "list").trials}
    assert tested == {"cori-whole", "cori-noisy", "john-whole", "john-noisy"}
    printed = capsys.readouterr().out
    for why in "with under 0.8 s of speech", "of under 8 phonemes", "of over 60 s":
        assert f"no answer {why} can pass: 2." in printed


@pytest.mark.slow
def test_pairs_are_scored_by_voice_alone(voxceleb, tmp_path):
    failed = research.evaluate(voxceleb).metrics.failed_enrolments
    assert len(failed) == 6 and all("min_enrolment_seconds" in why for why in failed.values())
    (tmp_path / "short.toml").write_text("min_enrolment_seconds = 1.0")
    found = research.evaluate(voxceleb, config=tmp_path / "short.toml")
    impostors = found.metrics.groups["all"].kinds[Kind.IMPOSTOR_CORRECT]
    assert (impostors.deciding.eer_percent, impostors.posterior) == (0, None)
    assert {each.reason for each in found.trials} <= {"ok", "wrong_speaker", "likely_clone"}
    assert found.metrics.text_threshold is None
    # Words that nobody checked must not cap the margin.
    assert all((each.margin > 0) == (each.decision == "accept") for each in found.trials)


def test_a_pair_names_its_people_and_a_fault_its_line(voxceleb):
    listed = read_any_trials(voxceleb)
    assert listed.person("cori/enrol-02.ogg") == listed.speaker_of[listed.trials[1].path] == "cori"
    voxceleb.write_text("1 cori/enrol-01.ogg cori/gone.ogg\ncori/enrol-01.ogg maybe")
    with pytest.raises(TpsvError, match=r"line 2: this is no trial.*line 1: cori/gone\.ogg is not"):
        read_any_trials(voxceleb)


def test_kaldis_trials_name_a_speaker_or_an_utterance(tmp_path, demo):
    spoken = read_corpus(demo).utterances
    for name, value in ("wav.scp", "path"), ("utt2spk", "speaker"), ("text", "text"):
        (tmp_path / name).write_text(
            "".join(f"{u.path.stem} {getattr(u, value)}\n" for u in spoken)
        )
    (tmp_path / "trials").write_text(
        "cori cori-prompt-1 target\njohn-enrol-01 cori-prompt-1 nontarget\n"
    )
    listed = read_any_trials(tmp_path)
    assert [row.speaker for row in listed.enrolments] == ["cori"] * 6 + ["john-enrol-01"]
    assert [trial.kind for trial in listed.trials] == [Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT]
    assert listed.has_prompts and listed.person("john-enrol-01") == "john"


def test_initials_name_the_kinds_and_one_missing_prompt_is_a_fault(tmp_path, voices):
    path = voices.path("cori-prompt-1")
    write_table(tmp_path / "enroll.tsv", ("speaker", "audio"), [("cori", path)])
    rows = [["cori", path, label, ""] for label in ("TC", "tw", "IC", "IW", "Spoof")]
    write_table(tmp_path / "trials.tsv", ("speaker", "audio", "label", "prompt"), rows)
    assert [t.kind for t in read_any_trials(tmp_path).trials] == [
        k for k in Kind if "near" not in k
    ]
    rows[0][3] = "hello"
    write_table(tmp_path / "trials.tsv", ("speaker", "audio", "label", "prompt"), rows)
    with pytest.raises(TpsvError, match="line 3: no prompt"):
        read_any_trials(tmp_path)


def data_folder(folder, *ids):
    """An id is its speaker's name and a digit."""
    folder.mkdir(exist_ok=True)
    for name in ids:
        (folder / f"{name}.wav").touch()
    (folder / "wav.scp").write_text("".join(f"{name} {folder / name}.wav\n" for name in ids))
    (folder / "utt2spk").write_text("".join(f"{name} {name[:-1]}\n" for name in ids))
    return folder


@pytest.mark.parametrize("form", ["{0} {1} {2}", "{1} {0} {2}", '"{1}","{0}","{2}"'])
def test_kaldis_trials_in_either_order(tmp_path, form):
    data_folder(tmp_path, "ada1", "ada2", "ada3", "bo1", "bo2")
    lines = ("ada", "ada3", "target"), ("bo", "ada3", "imposter"), ("ada", "bo2", "Impostor")
    (tmp_path / "trials").write_text("\n".join(form.format(*line) for line in lines))
    listed = read_any_trials(tmp_path)
    takes = [(row.speaker, row.audio) for row in listed.enrolments]
    assert takes == [("ada", "ada1"), ("ada", "ada2"), ("bo", "bo1")]
    assert [(t.speaker, t.path.stem) for t in listed.trials] == [line[:2] for line in lines]
    assert [t.kind for t in listed.trials] == [Kind.TARGET_CORRECT, *[Kind.IMPOSTOR_CORRECT] * 2]


@pytest.mark.parametrize(
    ("trials", "fault"),
    [
        ("ada ada2 target\nada bo nontarget", "line 2: the test bo is no utterance"),
        ("ada ada2 target\nbo ada2 0\nada2 bo 0", "line 3: the test bo is no utterance"),
        ("ada ada2 traget\nbo ada2 nontarget", "line 1: this is no trial"),
        ("bo bo1 target", "line 1: .* no untested speech of bo.*--enroll-from"),
    ],
)
def test_a_faulty_kaldi_trial_is_named(tmp_path, trials, fault):
    (data_folder(tmp_path, "ada1", "ada2", "bo1") / "trials").write_text(trials)
    with pytest.raises(TpsvError, match=fault):
        read_any_trials(tmp_path)


def test_a_speaker_does_not_silently_lose_a_take(tmp_path):
    (data_folder(tmp_path, "ada1", "ada2", "ada3") / "trials").write_text("ada ada3 target")
    (tmp_path / "ada2.wav").unlink()
    with pytest.raises(TpsvError, match=r"wav\.scp, line 2: there is no file"):
        read_any_trials(tmp_path)


@pytest.mark.parametrize("trial", ["ada ada1 target", "ada1 ada target"])
def test_enrolments_come_from_a_second_data_folder(tmp_path, demo, trial):
    takes = data_folder(tmp_path / "enrol", "ada1", "ada2")
    tests = data_folder(tmp_path / "test", "ada1", "ada3")
    (tests / "trials").write_text(trial)
    listed = read_any_trials(tests, takes)
    assert [row.path for row in listed.enrolments] == [takes / "ada1.wav", takes / "ada2.wav"]
    assert [(t.speaker, t.path) for t in listed.trials] == [("ada", tests / "ada1.wav")]
    with pytest.raises(TpsvError, match="--enroll-from is for Kaldi"):
        research.evaluate(demo, enroll_from=takes)


@pytest.mark.parametrize(
    "first",
    [
        "2 cori/enrol-01.ogg cori/prompt-1.ogg",
        "cori/enrol-01.ogg cori/prompt-1.ogg",
        "1 cori/enrol-01.ogg",
        "l gone/1.WAV gone/2.WAV",
        "1",
    ],
)
def test_a_faulty_first_line_is_no_title(voxceleb, first):
    voxceleb.write_text(voxceleb.read_text().replace("\n\n", f"\nlabel enrol test\n{first}\n"))
    with pytest.raises(TpsvError, match=r"^\S+pairs\.txt, line 3: this is no trial"):
        read_any_trials(voxceleb)
