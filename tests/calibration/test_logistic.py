import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from tpsv.calibration.logistic import Regression


@pytest.fixture
def trials():
    random = np.random.default_rng(0)
    values = random.normal(size=(20_000, 2))
    genuine = random.random(len(values)) < 1 / (1 + np.exp(1 - values @ [1.5, -0.7]))
    return {"match": values[:, 0], "noise": values[:, 1]}, genuine


def fitted(trials, scores, conditions):
    measures, genuine = trials
    regression = Regression(measures, genuine, scores, conditions, scarcity=1)
    regression.improve(np.ones(len(genuine)), 12)
    return regression.linear()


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
