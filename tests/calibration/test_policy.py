"""Fitted and stricter thresholds keep the second answer. The scores are made up."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from tests.evaluation.made_up_scores import evidence_of
from tpsv import TpsvError
from tpsv.calibration import policy
from tpsv.cli.main import run
from tpsv.corpus.trials import Kind, Trial, TrialList
from tpsv.decision.evidence import Gate
from tpsv.decision.unsure import Unsure
from tpsv.engine.loading import load_judge
from tpsv.operations.check import StoreTrials
from tpsv.parallel import no_progress
from tpsv.store.store import Store

PEOPLE = [f"person-{number}" for number in range(20)]


@pytest.fixture(scope="module")
def judge():
    return load_judge()


@pytest.fixture
def calibrated(tmp_path, monkeypatch):
    """Runs `tpsv calibrate` on a store whose impostors score from 0 to 3.999."""
    trials = StoreTrials(PEOPLE * 200, PEOPLE[::-1] * 200, np.arange(4000) / 1000, (), ())
    monkeypatch.setattr(policy, "score_store", lambda *_: trials)
    monkeypatch.setattr(Store, "check", lambda _: None)

    def calibrate(*options):
        assert run(["calibrate", "--out", str(tmp_path / "fitted.toml"), *map(str, options)]) == 0
        return load_judge(config=tmp_path / "fitted.toml")

    return calibrate


def test_calibrating_on_a_store_keeps_the_models_range(calibrated, model):
    fitted = calibrated("--far", 0.02)
    assert fitted.thresholds[Gate.SPEAKER] == pytest.approx(3.959, abs=1e-4)
    usual = model.voice_calibration.unsure_range(0.02)
    assert fitted.unsure and vars(fitted.unsure) == pytest.approx(vars(usual), abs=1e-4)


def test_a_config_that_asks_once_still_does(calibrated, tmp_path):
    (tmp_path / "once.toml").write_text("ask_twice = false\n")
    fitted = calibrated("--config", tmp_path / "once.toml")
    assert not fitted.unsure and not fitted.stricter(0.002).unsure


def test_a_stricter_rate_is_as_if_it_were_the_usual_one(judge):
    stricter, usual = judge.stricter(0.002), load_judge(far=0.002)
    assert stricter.unsure and stricter.id == usual.id != judge.id
    assert stricter.thresholds == usual.thresholds
    with pytest.raises(TpsvError, match="only be below"):
        judge.stricter(0.02)


def test_a_stricter_rate_raises_a_fitted_threshold_and_keeps_asking_twice(calibrated, judge):
    def rise(own):
        return own.stricter(0.002).thresholds[Gate.SPEAKER] - own.thresholds[Gate.SPEAKER]

    fitted = calibrated()
    assert rise(fitted) == pytest.approx(rise(judge)) and rise(judge) > 0
    assert fitted.stricter(0.002).unsure == judge.stricter(0.002).unsure != Unsure()


def fitted_to_list(judge, monkeypatch, are_named, spoofs=0, doubted=()):
    """Everyone claims everyone with six recordings, any two of which are correlated."""
    random, rows = np.random.default_rng(0), list(product(PEOPLE, PEOPLE, range(6)))
    kinds = [Kind.TARGET_CORRECT if a == b else Kind.IMPOSTOR_CORRECT for a, b, _ in rows]
    paths = [Path(f"{who}-{number}.wav") for _, who, number in rows]
    trials = [
        Trial(row[0], path.name, path, "a prompt", kind)
        for row, path, kind in zip(rows, paths, kinds, strict=True)
    ]
    named = {path: row[1] for path, row in zip(paths, rows, strict=True) if are_named}
    scores = random.normal(size=len(rows) // 6).repeat(6) + random.normal(size=len(rows))
    scores += 4 * np.equal(kinds, Kind.TARGET_CORRECT)
    clones = [-9 if row[2] in doubted else 5 for row in rows]
    evidence = [*map(evidence_of, scores, clones), *[evidence_of(9)] * spoofs]
    trials += (replace(trials[0], path=Path(f"{n}.wav"), kind=Kind.SPOOF) for n in range(spoofs))
    outcomes = [(place, (each, 0.0)) for place, each in enumerate(evidence)]
    monkeypatch.setattr(policy, "gather_evidence", lambda *_: ({}, outcomes))
    trial_list = TrialList(Path("list"), (), tuple(trials), {}, named)
    return policy.fit_thresholds(judge, trial_list, 0.02, "clean", no_progress)


@pytest.mark.slow
def test_a_list_of_impostors_who_spoke_twice_gets_a_range_that_holds_the_rate(judge, monkeypatch):
    fitted = fitted_to_list(judge, monkeypatch, are_named=True)
    assert Unsure(fitted.policy.unsure_below, fitted.policy.unsure_above) != judge.usual_range(0.02)
    assert 0.018 < fitted.logins[Kind.IMPOSTOR_CORRECT].accepted <= 0.02
    assert fitted.logins[Kind.TARGET_CORRECT].accepted > fitted.accepted[Kind.TARGET_CORRECT]


@pytest.mark.slow
@pytest.mark.parametrize("are_named", [True, False])
def test_spoofs_are_reported_and_move_no_threshold(judge, monkeypatch, are_named):
    fitted = fitted_to_list(judge, monkeypatch, are_named, spoofs=50)
    assert fitted.policy == fitted_to_list(judge, monkeypatch, are_named).policy
    assert fitted.accepted[Kind.SPOOF] == 1
    assert fitted.logins[Kind.SPOOF] == pytest.approx((1, 1, 0))


@pytest.mark.slow
def test_a_login_gives_a_doubted_answer_a_second_chance(judge, monkeypatch):
    fitted = fitted_to_list(judge, monkeypatch, are_named=False, doubted=[0, 1, 2])
    assert fitted.accepted[Kind.TARGET_CORRECT] <= 0.5 < fitted.logins[Kind.TARGET_CORRECT].accepted


def test_any_other_list_keeps_the_models_range(judge, monkeypatch):
    fitted = fitted_to_list(judge, monkeypatch, are_named=False).policy
    assert Unsure(fitted.unsure_below, fitted.unsure_above) == judge.usual_range(0.02) != Unsure()
