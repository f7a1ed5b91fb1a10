from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

from tests.evaluation.made_up_scores import scores_of
from tpsv.baselines.covariance import Measure
from tpsv.corpus.trials import Kind
from tpsv.decision.evidence import Gate
from tpsv.evaluation.gates import DUTIES, GATE_OF, score_name
from tpsv.evaluation.metrics import measure
from tpsv.evaluation.rates import SpoofingCost, min_a_dcf
from tpsv.evaluation.results import ScoredTrial
from tpsv.evaluation.spoofing import SASV_KINDS

SCORES = st.lists(st.sampled_from([-np.inf, np.nan, *range(-3, 4)]), min_size=1, max_size=9)


def listed(*sets, **fields):
    """Of genuine trials, impostors and spoofs, in which the voice's margin is the smallest."""
    rows = [("a", k, s, 9) for k, own in zip(SASV_KINDS, sets, strict=True) for s in own]
    return scores_of(rows, **fields)


def roc_eer(genuine, false):
    labels = [1] * len(genuine) + [0] * len(false)
    accepts, hits, _ = roc_curve(labels, [*genuine, *false])
    along = np.arange(len(hits))
    place = brentq(lambda x: np.interp(x, along, accepts + hits - 1), 0, along[-1])
    return 100 * np.interp(place, along, accepts)


@pytest.mark.slow
@settings(deadline=None, max_examples=60)
@given(SCORES, SCORES, SCORES)
def test_the_figures_are_those_of_a_roc_and_of_trying_every_threshold(genuine, impostors, spoofs):
    found = measure(listed(genuine, impostors, spoofs)).spoofing
    g, i, s = (np.nan_to_num(own, nan=-9, neginf=-9) for own in (genuine, impostors, spoofs))
    eers = [each.eer_percent for each in (found.sasv, found.sv, found.spf)]
    assert eers == pytest.approx([roc_eer(g, [*i, *s]), roc_eer(g, i), roc_eer(g, s)], abs=1e-6)
    costs = (
        0.9 * np.mean(g < t) + 0.05 * 10 * np.mean(i >= t) + 0.05 * 20 * np.mean(s >= t)
        for t in range(-9, 5)
    )
    assert found.min_a_dcf == pytest.approx(min(costs) / 0.9)


def test_figures_that_can_be_worked_out_by_hand():
    systems = [""] * 6 + ["good", "poor", "poor", ""]
    found = measure(listed([2, 4, 6, 8], [-2, -1], [5, -3, 1, -4], systems=systems)).spoofing
    # Only the 5 overlaps: it is one of six false trials, and one of four spoofs.
    eers = [each.eer_percent for each in (found.sasv, found.sv, found.spf)]
    assert eers == pytest.approx([100 / 6, 0, 25])
    # Letting it in costs 0.05 * 20 / 4, and keeping it out 0.9 * 2 / 4.
    assert found.min_a_dcf == pytest.approx(0.25 / 0.9)
    assert found.min_a_dcf_asvspoof5 == pytest.approx(0.05 * 10 / 4 / (0.095 + 0.5))
    by_system = {n: (s.trials, s.accepted, s.spf.eer_percent) for n, s in found.systems.items()}
    assert by_system == {"good": (1, 1, 50), "poor": (2, 1, 0), "unnamed": (1, 0, 0)}


def test_a_dcf_is_over_accepting_all_where_that_is_cheaper():
    cost = SpoofingCost(impostor_cost=2, spoof_cost=6)
    assert min_a_dcf(np.array([[1.0], [0.0], [2.0]]), cost) == pytest.approx(0.3 / 0.4)


def test_the_whole_decision_is_measured_and_not_only_the_voice():
    scores = listed([3, 4], [-1], [5, 5], clones=[1, 1, 1, -1, -2])
    assert measure(scores).spoofing.sasv.eer_percent == 0
    assert measure(scores).groups["all"].kinds["spoof"].deciding.score == "clone_score"
    by_voice = measure(replace(scores, baseline=Measure.G)).spoofing
    assert (by_voice.spf.eer_percent, by_voice.systems["unnamed"].accepted) == (100, None)


def test_a_figure_is_missing_where_a_kind_is():
    assert measure(listed([1], [0], [])).spoofing is None
    found = measure(listed([1], [], [0])).spoofing
    assert (found.sasv, found.sv, found.min_a_dcf, found.spf.eer_percent) == (None, None, None, 0)


def test_spoofs_move_no_other_figure():
    random = np.random.default_rng(0)
    rows = [(name, kind, *random.normal(size=2)) for kind in Kind for name in "abcd" * 3]
    compared = {("tied", "none"): random.normal(size=len(rows))}
    both = measure(scores_of(rows, compared=compared))
    honest = [row for row in rows if row[1] != Kind.SPOOF]
    compared = {method: own[: len(honest)] for method, own in compared.items()}
    del both.groups["all"].kinds[Kind.SPOOF]
    assert replace(both, spoofing=None) == measure(scores_of(honest, compared=compared))


def test_every_gate_has_a_duty_and_a_column_and_every_false_kind_a_gate():
    assert set(DUTIES) == set(Gate)
    assert {*map(score_name, Gate)} <= {field.name for field in fields(ScoredTrial)}
    assert set(GATE_OF) == set(Kind) - {Kind.TARGET_CORRECT}
