from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config

from tpsv import TpsvError
from tpsv.baselines.covariance import Measure
from tpsv.cli.main import run
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance
from tpsv.corpus.tables import read_table
from tpsv.studies.second_order.content import frames_of, phonetic_classes, study_content
from tpsv.studies.second_order.duration import study_duration
from tpsv.studies.second_order.identification import Accuracy
from tpsv.studies.segments import Phone
from tpsv.studies.split import Design, Sessions
from tpsv.text.phonemes import read_phonemes

SAME = Design(Sessions.SAME, "clean", 0)


@pytest.fixture(autouse=True)
def _no_workers():
    with parallel_config(backend="sequential"):
        yield


@pytest.fixture
def opened(monkeypatch):
    loads, load = [], Utterance.load
    monkeypatch.setattr(Utterance, "load", lambda own: loads.append(own) or load(own))
    return loads


def table(path, *columns):
    return [row.cells for row in read_table(path, columns)]


def only(corpus, keep):
    return replace(corpus, utterances=tuple(filter(keep, corpus.utterances)))


def test_i_and_m_by_hand():
    accuracy = Accuracy(right=np.array([9, 0, 1]), tests=np.array([9, 0, 3]))
    assert accuracy.overall_percent == pytest.approx(100 * 10 / 12)
    assert accuracy.speaker_mean_percent == pytest.approx(100 * (1 + 1 / 3) / 2)
    assert accuracy.ci95_percent == pytest.approx((100 / 3, 100))


def test_segments_are_widened_once_and_unsure_ones_dropped():
    phones = [
        Phone("M", 0.02, 0.06),
        Phone("N", 0.10, 0.14),
        Phone("AA", 0.14, 0.30),
        Phone("M", 0.30, 0.40, confidence=0.1),
        Phone("N", 0.50, 0.58),
    ]
    chosen = frames_of(phones, frozenset("MN"), frames=60, widening=5)
    assert np.flatnonzero(chosen).tolist() == [*range(19), *range(45, 60)]


def test_the_papers_classes_in_english(model):
    classes = phonetic_classes(read_phonemes(model.language.folder))
    assert classes["liquids and glides"] == {"L", "R", "W", "Y"}
    assert classes["consonants"] - classes["non-nasal consonants"] == {"M", "N", "NG"}
    assert (len(classes["vowels"]), len(classes["consonants"])) == (15, 24)


@pytest.mark.slow
def test_duration_command_uses_no_recording_twice(demo, tmp_path, opened):
    assert run(["study", "duration", str(demo), "--out", str(tmp_path)]) == 0
    assert len(opened) == len(set(opened)) > 10
    columns = "training_seconds", "test_seconds", "measure", "i_percent", "paper_i_percent"
    rows = table(tmp_path / "duration.tsv", *columns)
    [cell] = [row for row in rows if [*row.values()][:3] == ["10", "2", "mu-g"]]
    assert (len(rows), cell["i_percent"], cell["paper_i_percent"]) == (75, "100.0", "95.3")
    assert "cori" in (tmp_path / "skipped.tsv").read_text()
    assert "The corpora differ" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_content_command_uses_no_recording_twice(demo, tmp_path, opened):
    assert run(["study", "content", str(demo), "--out", str(tmp_path), "--degrade=telephone"]) == 0
    assert len(opened) == len(set(opened)) > 10
    rows = table(tmp_path / "classes.tsv", "class", "measure", "tests", "i_percent", "purity")
    found = {row["class"]: row for row in rows if row["measure"] == "mu-g"}
    assert "nasal vowels" not in found
    assert int(found["all"]["tests"]) > int(found["vowels"]["tests"]) > 15
    assert float(found["vowels"]["i_percent"]) > 90
    assert 0.3 < float(found["vowels"]["purity"]) < float(found["all"]["purity"]) < 1


@pytest.mark.slow
def test_other_sessions_tests_are_really_the_other_sessions(demo):
    """Each speaker's second session is in the other's voice, so every test must be wrong."""
    corpus, other = read_corpus(demo), {"cori": "john", "john": "cori"}
    swapped = [
        replace(each, speaker=other[each.speaker], session="2") if "prompt" in each.id else each
        for each in corpus.utterances
        if each.speaker in other
    ]
    corpus = replace(corpus, utterances=tuple(sorted(swapped, key=lambda each: each.speaker)))
    study = study_duration(corpus, replace(SAME, sessions=Sessions.DIFFERENT))
    assert study.cells[10, 3][Measure.G].overall_percent == 0


def test_a_small_corpus_gets_the_durations_that_it_can_fill(demo):
    study = study_duration(only(read_corpus(demo), lambda each: "prompt" in each.id), SAME)
    assert max(training for training, _ in study.cells) == 6
    assert len(study.speakers) == 3
    assert study.cells[6, 10] == {}


def test_content_without_transcripts_says_why(demo, model):
    corpus = read_corpus(demo)
    bare = replace(corpus, utterances=tuple(replace(u, text=None) for u in corpus.utterances))
    with pytest.raises(TpsvError, match="no transcript"):
        study_content(bare, SAME, model)


@pytest.mark.slow
def test_real_speakers_are_identified_and_longer_speech_helps(speech):
    corpus = read_corpus(speech / "libri-dev" / "corpus.tsv")
    some = sorted({each.speaker for each in corpus.utterances})[:20]
    study = study_duration(only(corpus, lambda each: each.speaker in some), SAME)
    long, short = (study.cells[cell][Measure.G].overall_percent for cell in [(15, 3), (2, 1)])
    assert long > 85 and long > short + 10
