"""Error rates of genuine scores against false ones. Higher is better, and NaN is lowest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from tpsv.units import Floats, Ints


@dataclass(frozen=True)
class DetectionCost:
    target_prior: float = 0.01
    miss_cost: float = 1.0
    false_accept_cost: float = 1.0


@dataclass(frozen=True)
class SpoofingCost:
    """The a-DCF's, as in Shim et al.'s (2024) own code."""

    target_prior: float = 0.9
    impostor_prior: float = 0.05
    spoof_prior: float = 0.05
    miss_cost: float = 1.0
    impostor_cost: float = 10.0
    spoof_cost: float = 20.0


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """Both error rates, (..., points), as the threshold rises from accepting all to none."""

    miss: Floats
    false_accept: Floats

    def equal_error_rate(self) -> Floats:
        """Where the straight line between two neighbouring points has equal rates: (...)."""
        gap = self.miss - self.false_accept
        after = np.argmax(gap >= 0, axis=-1, keepdims=True)
        around = np.concatenate([after - 1, after], axis=-1)
        gap_before, gap_after = np.take_along_axis(gap, around, axis=-1).T
        miss_before, miss_after = np.take_along_axis(self.miss, around, axis=-1).T
        share = gap_before / (gap_before - gap_after)
        return np.asarray(miss_before + share * (miss_after - miss_before))

    def min_dcf(self, cost: DetectionCost) -> float:
        """The least cost at any threshold, over that of always giving the cheaper answer."""
        per_miss = cost.target_prior * cost.miss_cost
        per_false_accept = (1 - cost.target_prior) * cost.false_accept_cost
        costs = per_miss * self.miss + per_false_accept * self.false_accept
        return float(costs.min() / min(per_miss, per_false_accept))


def rank(genuine: Floats, *false: Floats) -> tuple[list[Ints], int]:
    """Give each set's scores their steps on the error curve, and count the steps.

    Tied scores share a step. So does a run of only genuine or only false scores: along it the
    curve is straight however its trials are weighted.
    """
    scores = np.concatenate([genuine, *false])
    levels, level_of = np.unique(np.where(np.isnan(scores), -np.inf, scores), return_inverse=True)
    has_genuine = np.bincount(level_of[: len(genuine)], minlength=len(levels)) > 0
    has_false = np.bincount(level_of[len(genuine) :], minlength=len(levels)) > 0
    run_goes_on = ~(has_genuine[1:] | has_genuine[:-1]) | ~(has_false[1:] | has_false[:-1])
    step_of_level = np.concatenate([[0], np.cumsum(~run_goes_on)])
    ends = np.cumsum([len(part) for part in (genuine, *false)])
    return np.split(step_of_level[level_of], ends[:-1]), int(step_of_level[-1]) + 1


def curve_from_weights(weights: Sequence[Floats]) -> ErrorCurve:
    """From each set's weight on each step, (..., steps), with the genuine set first."""
    genuine, *false = (_share_below(on_steps) for on_steps in weights)
    return ErrorCurve(miss=genuine, false_accept=1 - np.mean(false, axis=0))


def error_curve(genuine: Floats, *false: Floats) -> ErrorCurve:
    """No set may be empty. Several false sets count equally, whatever their sizes."""
    steps, size = rank(genuine, *false)
    return curve_from_weights([np.bincount(s, minlength=size).astype(float) for s in steps])


def equal_error_rate(genuine: Floats, *false: Floats) -> float:
    """A fraction, not a percentage."""
    return float(error_curve(genuine, *false).equal_error_rate())


def min_a_dcf(sets: Sequence[Floats], cost: SpoofingCost) -> float:
    """The least cost at any threshold, over that of the cheaper of accepting all and none.

    sets: the scores of genuine trials, impostors and spoofs
    """
    steps, size = rank(*sets)
    genuine, impostors, spoofs = (_share_below(np.bincount(s, minlength=size) * 1.0) for s in steps)
    costs = cost.target_prior * cost.miss_cost * genuine
    costs += cost.impostor_prior * cost.impostor_cost * (1 - impostors)
    costs += cost.spoof_prior * cost.spoof_cost * (1 - spoofs)
    return float(costs.min() / min(costs[0], costs[-1]))


def cllr(genuine: Floats, false: Floats) -> float:
    """The cost in bits of natural-log likelihood ratios, which must not be NaN."""
    nats = np.logaddexp(0, -genuine).mean() + np.logaddexp(0, false).mean()
    return float(nats / (2 * np.log(2)))


def min_cllr(genuine: Floats, false: Floats) -> float:
    """Cllr after the best calibration that keeps the scores' order."""
    (genuine_steps, false_steps), size = rank(genuine, false)
    genuine_share = np.bincount(genuine_steps, minlength=size) / len(genuine)
    both = genuine_share + np.bincount(false_steps, minlength=size) / len(false)
    posterior = scipy.optimize.isotonic_regression(genuine_share / both, weights=both).x
    bits = np.log2(1 / posterior[genuine_steps]).mean()
    return float(bits + np.log2(1 / (1 - posterior[false_steps])).mean()) / 2


def _share_below(weights: Floats) -> Floats:
    below = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1))
    np.cumsum(weights, axis=-1, out=below[..., 1:])
    return below / below[..., -1:]
