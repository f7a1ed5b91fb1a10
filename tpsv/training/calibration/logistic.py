"""Logistic regression whose scores can only rise with the evidence for a match."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tpsv.decision.calibration import Linear, Term
from tpsv.training.calibration.observations import Observations
from tpsv.units import Floats, Mask

_PENALTY = 2e-4
# No score is ever switched off. In logits for each standard deviation.
_LEAST_WEIGHT = 0.2
_RANGE_PERCENTILES = (0.5, 99.5)


def fit_linear(
    trials: Observations,
    genuine: Mask,
    weights: Floats,
    scores: Sequence[str],
    conditions: Sequence[str],
    prior: float = 0.5,
    scarcity: float = 1.0,
) -> Linear:
    """A log-likelihood ratio, fitted where it matters most if `prior` of trials were genuine.

    False trials that weigh more in all than the genuine ones lower the ratio, to the safe side.

    scarcity: how many times too few the speakers are. A condition would then single them out,
        so its weight is held back much more than a score's.
    """
    names = [*scores, *conditions]
    measures = np.column_stack([trials[name] for name in names]).astype(float)
    low, high = np.percentile(measures, _RANGE_PERCENTILES, axis=0)
    low[: len(scores)], high[: len(scores)] = -np.inf, measures.max(axis=0)[: len(scores)]
    measures = measures.clip(low, high)
    centre, spread = measures.mean(axis=0), measures.std(axis=0) + 1e-6
    signed = np.column_stack([(measures - centre) / spread, np.ones(len(measures))])
    signed[~genuine] *= -1
    trial_weights = weights * np.where(genuine, prior, 1 - prior) / weights[genuine].sum()
    caution = [scarcity] * len(scores) + [scarcity**3] * len(conditions) + [1]
    penalties = _PENALTY * np.array(caution)

    def loss(slopes: Floats) -> tuple[float, Floats]:
        margins = signed @ slopes
        value = trial_weights @ np.logaddexp(0, -margins) + penalties @ slopes**2 / 2
        return float(value), penalties * slopes - (trial_weights * expit(-margins)) @ signed

    bounds = [(_LEAST_WEIGHT, None)] * len(scores) + [(None, None)] * (len(conditions) + 1)
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = fitted[:-1] / spread
    terms = {
        name: Term(float(slope), float(top), float(bottom) if name in conditions else None)
        for name, slope, top, bottom in zip(names, slopes, high, low, strict=True)
    }
    return Linear(float(fitted[-1] - slopes @ centre - np.log(prior / (1 - prior))), terms)
