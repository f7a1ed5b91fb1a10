"""The studies with a language folder that holds only a dictionary, and with awkward names."""

import csv
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from joblib import parallel_config

from tpsv.corpus.reader import read_corpus
from tpsv.errors import TpsvError
from tpsv.model.model import load_model
from tpsv.reports.listening.answers import listening_report
from tpsv.reports.listening.stimuli import stimuli_report
from tpsv.reports.ranking.report import ranking_report
from tpsv.reports.second_order.content import content_report
from tpsv.studies.listening.analysis import analyse_answers
from tpsv.studies.listening.answers import read_answers
from tpsv.studies.listening.stimuli import ListeningOptions, design_experiment
from tpsv.studies.ranking.method_names import Method
from tpsv.studies.ranking.study import rank_phonemes
from tpsv.studies.second_order.content import study_content
from tpsv.studies.segments import Segmenter
from tpsv.studies.split import Design, Sessions

FORMULA, MARKUP = "=1+1", "<b>$x$"


@pytest.fixture(autouse=True)
def _no_workers():
    with parallel_config(backend="sequential"):
        yield


@pytest.fixture
def bare(tmp_path):
    model = load_model()
    vars(model)["language"] = replace(model.language, folder=tmp_path)
    return model


@pytest.fixture(scope="module")
def corpus(demo):
    whole, names = read_corpus(demo), {"john": FORMULA, "ljspeech": MARKUP}
    kept = (each for each in whole.utterances if each.speaker in names)
    return replace(whole, utterances=tuple(replace(u, speaker=names[u.speaker]) for u in kept))


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t"))


def assert_names_stay_text(folder):
    cells = {cell for path in folder.glob("*.tsv") for row in table(path) for cell in row.values()}
    assert {f"'{FORMULA}", MARKUP} <= cells
    assert not any(cell.startswith("=") for cell in cells)
    assert not any("<b>" in path.read_text("utf-8") for path in folder.glob("*.html"))


@pytest.mark.slow
def test_the_ranking_leaves_out_groups_and_the_paper(bare, corpus, tmp_path):
    ranking = rank_phonemes(corpus, Segmenter(bare), Method.MU_G)
    ranking_report(ranking).write(tmp_path)
    assert len(table(tmp_path / "phonemes.tsv") + table(tmp_path / "thin.tsv")) > 15
    assert not ranking.paper and not ranking.groups
    assert [row["check"] for row in table(tmp_path / "checks.tsv")] == ["sex"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "phonemes.toml" in page
    assert not any(word in page for word in (">paper<", ">the paper<", "Groups", "best vowel"))
    assert_names_stay_text(tmp_path)


@pytest.mark.slow
def test_the_content_study_has_one_class_and_every_phoneme(bare, corpus, tmp_path):
    content_report(study_content(corpus, Design(Sessions.SAME, "clean", 0), bare)).write(tmp_path)
    assert {row["class"] for row in table(tmp_path / "classes.tsv")} == {"all"}
    assert {"S", "AH"} <= {row["phoneme"] for row in table(tmp_path / "phonemes.tsv")}
    assert "phonemes.toml" in (tmp_path / "report.html").read_text("utf-8")
    assert_names_stay_text(tmp_path)


@pytest.mark.slow
def test_listening_names_the_file_that_it_needs_and_then_works(bare, corpus, tmp_path):
    choices = ListeningOptions(speakers=[FORMULA, MARKUP], vowels=["i"])
    with pytest.raises(TpsvError, match=r"group in .*phonemes\.toml"):
        design_experiment(corpus, Segmenter(bare), choices)
    stops = "".join(f'{symbol}.group = "others"\n' for symbol in "TSZRLN")
    inventory = f'[phonemes]\nIY = {{ ipa = "i", group = "vowels" }}\n{stops}'
    (tmp_path / "phonemes.toml").write_text(inventory)
    stimuli_report(design_experiment(corpus, Segmenter(bare), choices)).write(tmp_path)
    key = table(tmp_path / "stimuli.tsv")
    assert {(row["vowel"], row["paper_vowel"]) for row in key} == {("IY", "i")}

    rows = "".join(f"NA,{row['stimulus']},{FORMULA}\n" for row in key)
    (tmp_path / "answers.csv").write_text(f"listener,stimulus,answer\n{rows}")
    answers = read_answers(tmp_path / "answers.csv", tmp_path / "stimuli.tsv")
    report = listening_report(analyse_answers(answers, tmp_path))
    report.write(tmp_path)
    plot = ElementTree.fromstring(report.sections[0].plots[0].svg)
    assert {FORMULA, MARKUP} <= set(plot.itertext())
    assert_names_stay_text(tmp_path)
