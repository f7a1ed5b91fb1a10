import json
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config

from tests.enrolments import enrol_once
from tpsv import Verifier
from tpsv.baselines.covariance import Measure
from tpsv.cli.main import run
from tpsv.corpus.tables import read_table
from tpsv.corpus.trials import read_trial_list
from tpsv.evaluation.baseline import evaluate_baseline


@pytest.fixture(autouse=True)
def _no_workers():
    with parallel_config(backend="sequential"):
        yield


@pytest.mark.slow
def test_it_claims_no_decision_no_cllr_and_no_words(demo, tmp_path, capsys):
    assert run(["evaluate", str(demo), "--out", str(tmp_path), "--method", "mu-gc"]) == 0
    figures = json.loads((tmp_path / "metrics.json").read_bytes())
    everyone = figures["groups"]["all"]
    assert (figures["baseline"], figures["speaker_threshold"]) == ("mu-gc", None)
    assert everyone["calibration"] is None
    assert everyone["kinds"]["impostor-correct"]["deciding"]["eer_percent"] < 15
    assert everyone["kinds"]["target-wrong"]["deciding"] is None
    assert {kind["accepted"] for kind in everyone["kinds"].values()} == {None}
    rows = read_table(tmp_path / "scores.tsv", ["decision"], ["text_score"])
    assert {tuple(row.cells.values()) for row in rows} == {("none", "")}
    for shown in capsys.readouterr().out, (tmp_path / "report.html").read_text("utf-8"):
        assert "Not checked: a replay" in shown


@pytest.mark.slow
def test_it_gives_the_scores_that_identify_gives(demo, voices):
    trial_list = read_trial_list(demo)
    scores = evaluate_baseline(Measure.G, trial_list).speaker_score
    place, trial = next(p for p in enumerate(trial_list.trials) if p[1].speaker == "john")
    with Verifier() as verifier:
        enrol_once(verifier, "john", *voices.takes("john"))
        [only] = verifier.identify(trial.path, method="mu-g").ranking
    assert scores[place] == pytest.approx(only.score, rel=0.02)


def test_failures_are_counted_not_raised(demo):
    trial_list, text = read_trial_list(demo), demo / "README.md"
    enrolments = [
        replace(r, path=text) if r.speaker == "john" else r for r in trial_list.enrolments
    ]
    john = next(trial for trial in trial_list.trials if trial.speaker == "john")
    trials = john, replace(trial_list.trials[0], path=text)
    scores = evaluate_baseline(Measure.G, replace(trial_list, enrolments=enrolments, trials=trials))
    assert (list(scores.failed_enrolments), scores.reason) == (
        ["john"],
        ["not_enrolled", "no_audio"],
    )
    assert np.isnan(scores.speaker_score).all()


@pytest.mark.parametrize("option", ["--compare", "--model=mine", "--strict"])
def test_options_that_it_would_ignore_are_refused(demo, tmp_path, capsys, option):
    assert run(["evaluate", str(demo), "--out", str(tmp_path), "--method=mu-g", option]) == 2
    assert "Leave out --compare" in capsys.readouterr().err


@pytest.mark.slow
def test_a_model_in_the_environment_is_no_such_option(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("TPSV_MODEL", "mine")
    assert run(["evaluate", str(demo), "--out", str(tmp_path), "--method=mu-g"]) == 0
