"""The figures of spoofing-aware verification, on one score for the whole decision."""

from dataclasses import dataclass

import numpy as np

from tpsv.corpus.trials import Kind
from tpsv.evaluation.bootstrap import EqualError, equal_error
from tpsv.evaluation.columns import TrialColumns
from tpsv.evaluation.rates import SpoofingCost, min_a_dcf
from tpsv.evaluation.results import MARGIN, Scores
from tpsv.units import Mask

SASV_KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT, Kind.SPOOF)
_ASVSPOOF_5 = SpoofingCost(target_prior=0.9405, impostor_prior=0.0095, spoof_cost=10.0)


@dataclass(frozen=True)
class SystemMetrics:
    """A baseline accepts nothing, and a list with no genuine trials gives no EER."""

    trials: int
    accepted: int | None
    accepted_percent: float | None
    spf: EqualError | None


@dataclass(frozen=True)
class SpoofingMetrics:
    """Jung et al.'s (2022) three EERs. A figure is None if the list lacks a kind that it needs."""

    score: str
    sasv: EqualError | None
    """Against impostors and spoofs pooled, so that the more numerous weigh more."""
    sv: EqualError | None
    spf: EqualError | None
    min_a_dcf: float | None
    cost: SpoofingCost
    min_a_dcf_asvspoof5: float | None
    """With that challenge's own priors and costs."""
    systems: dict[str, SystemMetrics]


def measure_spoofing(scores: Scores, columns: TrialColumns) -> SpoofingMetrics | None:
    if Kind.SPOOF not in columns.kinds:
        return None
    name = "speaker_score" if scores.baseline else MARGIN
    column = columns.with_speakers(scores.column(name))
    is_accepted = np.equal(scores.decision, "accept")
    sets = [columns.kinds.get(kind, np.zeros_like(is_accepted)) for kind in SASV_KINDS]
    genuine, impostors, spoofs = sets
    has_all = all(each.any() for each in sets)

    def error(false: Mask) -> EqualError | None:
        has_both = genuine.any() and false.any()
        return equal_error(column.where(genuine), column.where(false)) if has_both else None

    def least(cost: SpoofingCost) -> float | None:
        return min_a_dcf([column.scores[each] for each in sets], cost) if has_all else None

    def system(own: Mask) -> SystemMetrics:
        trials, accepted = int(own.sum()), int(is_accepted[own].sum())
        if scores.baseline:
            return SystemMetrics(trials, None, None, error(own))
        return SystemMetrics(trials, accepted, 100 * accepted / trials, error(own))

    return SpoofingMetrics(
        name,
        error(impostors | spoofs) if has_all else None,
        error(impostors),
        error(spoofs),
        least(SpoofingCost()),
        SpoofingCost(),
        least(_ASVSPOOF_5),
        {label: system(own) for label, own in columns.systems().items()},
    )
