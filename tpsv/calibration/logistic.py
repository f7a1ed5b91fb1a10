"""Logistic regression whose scores can only rise with the evidence for a match."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit

from tpsv.calibration.observations import Groups
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Linear, Term
from tpsv.units import Floats, Mask

_PENALTY = 2e-4
# No score is ever switched off. In logits for each standard deviation.
_LEAST_WEIGHT = 0.2
RANGE_PERCENTILES = (0.5, 99.5)
_CLEAN_WEIGHT = 3.0
NEWTON_STEPS = 16


def fit_against(
    false: Kind, groups: Groups, scores: Sequence[str], conditions: Sequence[str], scarcity: float
) -> Linear:
    """Genuine trials against a false kind. Each kind of each group counts alike, however large."""
    parts = [
        (g.where(g.of_kind(kind)), kind) for g in groups for kind in (Kind.TARGET_CORRECT, false)
    ]
    sizes = [len(part.trials) for part, _ in parts]
    measures = {n: np.concatenate([p.trials[n] for p, _ in parts]) for n in (*scores, *conditions)}
    genuine = np.repeat([kind != false for _, kind in parts], sizes)
    weights = [(_CLEAN_WEIGHT if part.is_clean else 1) / len(part.trials) for part, _ in parts]
    regression = Regression(measures, genuine, scores, conditions, scarcity)
    regression.improve(np.repeat(weights, sizes), NEWTON_STEPS)
    return regression.linear()


class Regression:
    """scarcity: how many times too few the speakers are

    A condition would then single them out, so its weight is held back much more than a score's.
    """

    def __init__(
        self,
        measures: Mapping[str, Floats],
        genuine: Mask,
        scores: Sequence[str],
        conditions: Sequence[str],
        scarcity: float,
    ) -> None:
        self._names, self._genuine = [*scores, *conditions], genuine
        values = np.column_stack([measures[name] for name in self._names])
        self._low, self._high = np.percentile(values, RANGE_PERCENTILES, axis=0)
        self._high[: len(scores)] = values.max(axis=0)[: len(scores)]
        self._centre, self._spread = values.mean(axis=0, dtype=float), values.std(axis=0) + 1e-6
        standard = np.column_stack([(values - self._centre) / self._spread, np.ones(len(values))])
        self._design = standard.astype(np.float32)
        caution = [scarcity] * len(scores) + [scarcity**3] * len(conditions) + [1]
        self._penalty = _PENALTY * np.diag(caution)
        self._least = np.array([_LEAST_WEIGHT] * len(scores) + [-np.inf] * (len(conditions) + 1))
        self._slopes = np.maximum(self._least, 0)

    def logits(self) -> Floats:
        return np.asarray(self._design @ self._slopes.astype(np.float32))

    def improve(self, weights: Floats, steps: int = 1) -> None:
        """Newton's method, within the bounds. weights: (trials,)"""
        weights = (weights / weights.sum()).astype(np.float32)
        for _ in range(steps):
            predicted = expit(self.logits())
            errors = weights * (predicted - self._genuine)
            gradient = errors @ self._design + self._penalty @ self._slopes
            # Most trials are far from the threshold, and add nothing to the curvature.
            variances = weights * predicted * (1 - predicted)
            near = variances > 0.05 * variances.mean()
            scaled = self._design[near] * np.sqrt(variances[near, None])
            curvature = scaled.T @ scaled + self._penalty + 1e-6 * np.eye(len(gradient))
            lower = np.linalg.cholesky(curvature)
            target = lower.T @ self._slopes - np.linalg.solve(lower, gradient)
            best = lsq_linear(lower.T, target, (self._least, np.inf), "bvls").x
            self._slopes = self._better_of(best, weights)

    def linear(self) -> Linear:
        """Beyond the range that was seen, a measure can lower a score but not raise it."""
        slopes = self._slopes[:-1] / self._spread
        columns = self._names, slopes.tolist(), self._low.tolist(), self._high.tolist()
        terms = {
            name: Term(slope, high=high) if slope > 0 else Term(slope, low=low)
            for name, slope, low, high in zip(*columns, strict=True)
        }
        return Linear(float(self._slopes[-1] - slopes @ self._centre), terms)

    def _better_of(self, proposed: Floats, weights: Floats) -> Floats:
        """Halves a step that overshoots, as one may where the classes are well apart."""

        def loss(slopes: Floats) -> float:
            logits = self._design @ slopes.astype(np.float32)
            losses = logits.clip(min=0) + np.log1p(np.exp(-np.abs(logits))) - logits * self._genuine
            return float(weights @ losses + slopes @ self._penalty @ slopes / 2)

        before = loss(self._slopes)
        for _ in range(8):
            if loss(proposed) <= before + 1e-6:
                break
            proposed = (proposed + self._slopes) / 2
        return proposed
