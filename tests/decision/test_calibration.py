import math

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from tpsv.calibration.logistic import Regression
from tpsv.decision.calibration import Linear, SpeakerRegressions, Term

ALONE, FEW, MANY = ((Linear(bias, {"cosine": Term(1.0)}),) for bias in (0.0, 1.0, 3.0))
REGRESSIONS = SpeakerRegressions(ALONE, FEW, MANY, Linear(0.0, {"odd": Term(1.0)}))


@pytest.mark.parametrize(
    ("references", "odd", "score"),
    [
        (0, 0, 0),
        (1, 0, 0),
        (8, 0, 0),
        (13, 0, 1.5),
        (20, 0, 3),
        (20, 0.5, 1.5),
        (20, 9, 0),
        (5, 1, 0),
    ],
)
def test_scores_relax_only_with_references_that_are_like_the_speaker(references, odd, score):
    measures = {"cosine": 0.0, "references": references, "odd": odd}
    assert REGRESSIONS(measures, [1.0]) == pytest.approx(score)
    columns = {name: np.array([value, 0]) for name, value in measures.items()}
    assert REGRESSIONS(columns, [np.ones(2)]) == pytest.approx([score, 0])


@pytest.mark.parametrize("many", [(), MANY])
@pytest.mark.parametrize(("few", "score"), [(2.0, 0), (-2.0, -2)])
def test_a_second_person_can_only_lower_the_score(many, few, score):
    with_few = (Linear(few, {"cosine": Term(1.0)}),)
    regressions = SpeakerRegressions(ALONE, with_few, many, REGRESSIONS.mismatch)
    assert regressions({"cosine": 0.0, "references": 1, "odd": 0}, [1.0]) == score


@pytest.mark.parametrize("name", ["cosine", "odd"])
def test_a_measure_that_is_not_a_number_gives_no_score(name):
    assert math.isnan(REGRESSIONS({"cosine": 0, "references": 20, "odd": 0, name: math.nan}, [1]))


@pytest.fixture
def trials():
    random = np.random.default_rng(0)
    values = random.normal(size=(20_000, 2))
    genuine = random.random(len(values)) < 1 / (1 + np.exp(1 - values @ [1.5, -0.7]))
    return {"match": values[:, 0], "noise": values[:, 1]}, genuine


def fitted(trials, scores, conditions):
    measures, genuine = trials
    regression = Regression(measures, genuine, scores, conditions, np.ones((1, len(genuine))), 1)
    regression.improve(np.ones(len(genuine)), 12)
    return regression.linears(0)[0]


def test_the_regression_is_scikit_learns(trials):
    oracle = LogisticRegression(C=1e4).fit(np.column_stack([*trials[0].values()]), trials[1])
    linear = fitted(trials, ["match"], ["noise"])
    ours = [term.weight for term in linear.terms.values()] + [linear.bias]
    assert ours == pytest.approx([*oracle.coef_[0], *oracle.intercept_], abs=0.01)


def test_a_score_never_counts_against_a_match(trials):
    assert fitted(trials, ["match", "noise"], []).terms["noise"].weight > 0


def test_a_value_beyond_those_seen_lowers_a_score_but_never_raises_it(trials):
    linear = fitted(trials, ["match"], ["noise"])
    far, further = (linear({"match": 0, "noise": noise}) for noise in (-10, -100))
    assert far == further and linear({"match": 0, "noise": 100}) < -50
