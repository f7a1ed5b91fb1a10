"""The figures of an evaluation. These records are the layout of metrics.json."""

from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from itertools import compress
from typing import Any

import numpy as np

from tpsv.baselines.covariance import Measure
from tpsv.corpus.trials import Kind
from tpsv.decision.evidence import Gate
from tpsv.evaluation.bootstrap import RESAMPLES, SpeakerScores, equal_error
from tpsv.evaluation.columns import TrialColumns, trial_columns
from tpsv.evaluation.comparison import Comparison, compare
from tpsv.evaluation.gates import deciding_score
from tpsv.evaluation.learning import LearningMetrics
from tpsv.evaluation.rates import DetectionCost, cllr, error_curve, min_cllr
from tpsv.evaluation.results import NOT_ENROLLED, POSTERIOR, Scores
from tpsv.evaluation.second_answer import LoginMetrics
from tpsv.evaluation.spoofing import SpoofingMetrics, measure_spoofing
from tpsv.units import Floats, Mask

DETECTION_COST = DetectionCost()


@dataclass(frozen=True)
class Separation:
    """How well one score tells a kind of trial from target-correct."""

    score: str
    eer_percent: float
    eer_ci95_percent: tuple[float, float] | None
    min_dcf: float


@dataclass(frozen=True)
class KindMetrics:
    trials: int
    accepted: int | None
    """None for a baseline, which has no threshold."""
    accepted_percent: float | None
    not_enrolled: int
    failed_to_acquire: int
    """Trials of enrolled speakers that got `retry`, or no score."""
    reasons: dict[str, int]
    deciding: Separation | None
    """None for target-correct itself, and where there is no such trial or score."""
    posterior: Separation | None


@dataclass(frozen=True)
class CalibrationLoss:
    """Of speaker_score, over target-correct against impostor-correct."""

    cllr_bits: float
    min_cllr_bits: float
    trials_left_out: int
    """Those with no score: as the lowest, one genuine trial would make Cllr infinite."""


@dataclass(frozen=True)
class GroupMetrics:
    speakers: int
    """Those whom a trial claims."""
    failed_to_enrol: int
    kinds: dict[Kind, KindMetrics]
    calibration: CalibrationLoss | None


@dataclass(frozen=True)
class Metrics:
    version: str
    trial_list: str
    model: str
    baseline: Measure | None
    degradation: str | None
    speaker_threshold: float | None
    text_threshold: float | None
    clone_threshold: float | None
    strict: bool
    detection_cost: DetectionCost
    bootstrap_resamples: int
    groups: dict[str, GroupMetrics]
    failed_enrolments: dict[str, str]
    compared: tuple[Comparison, ...]
    second_answer: LoginMetrics | None
    learning: LearningMetrics | None
    spoofing: SpoofingMetrics | None


def measure(scores: Scores) -> Metrics:
    columns = trial_columns(scores.trial_list)
    thresholds: dict[str, Any] = {
        f"{gate}_threshold": _finite(scores.thresholds.get(gate, np.nan)) for gate in Gate
    }
    return Metrics(
        version=version("tpsv"),
        trial_list=scores.trial_list.folder.resolve().name,
        model=scores.model,
        baseline=scores.baseline,
        degradation=scores.degradation,
        **thresholds,
        strict=scores.strict,
        detection_cost=DETECTION_COST,
        bootstrap_resamples=RESAMPLES,
        groups={group: _measure_group(scores, columns, group) for group in columns.groups},
        failed_enrolments=dict(scores.failed_enrolments),
        compared=compare(scores.compared, columns),
        second_answer=scores.logins,
        learning=scores.learning,
        spoofing=measure_spoofing(scores, columns),
    )


def _finite(threshold: float) -> float | None:
    """JSON has no infinity, which is the threshold of a gate left open."""
    return float(threshold) if np.isfinite(threshold) else None


def _measure_group(scores: Scores, columns: TrialColumns, group: str) -> GroupMetrics:
    kinds = columns.kinds_in(group)
    speakers = {
        trial.speaker for trial in compress(scores.trial_list.trials, columns.groups[group])
    }
    return GroupMetrics(
        speakers=len(speakers),
        failed_to_enrol=len(speakers.intersection(scores.failed_enrolments)),
        kinds={kind: _measure_kind(scores, columns, kinds, kind) for kind in kinds},
        calibration=None if scores.baseline else _calibration(scores.speaker_score, kinds),
    )


def _measure_kind(
    scores: Scores, columns: TrialColumns, kinds: dict[Kind, Mask], kind: Kind
) -> KindMetrics:
    def separation(score: str) -> Separation | None:
        if score not in scores.columns:
            return None
        column = columns.with_speakers(scores.columns[score])
        return _separation(score, column.where(kinds[Kind.TARGET_CORRECT]), column.where(chosen))

    chosen, is_false = kinds[kind], kind != Kind.TARGET_CORRECT and Kind.TARGET_CORRECT in kinds
    decisions = Counter(compress(scores.decision, chosen))
    reasons = Counter(map(str, compress(scores.reason, chosen)))
    return KindMetrics(
        trials=decisions.total(),
        accepted=None if scores.baseline else decisions["accept"],
        accepted_percent=None if scores.baseline else 100 * decisions["accept"] / decisions.total(),
        not_enrolled=reasons[NOT_ENROLLED],
        failed_to_acquire=_failures_to_acquire(scores, chosen),
        reasons=dict(reasons.most_common()),
        deciding=separation(deciding_score(kind)) if is_false else None,
        posterior=separation(POSTERIOR) if is_false else None,
    )


def _failures_to_acquire(scores: Scores, chosen: Mask) -> int:
    unscored = np.logical_and.reduce(np.isnan([*scores.columns.values()]))
    outcomes = compress(zip(scores.decision, scores.reason, unscored, strict=True), chosen)
    return sum(
        1
        for decision, reason, lacks_scores in outcomes
        if reason != NOT_ENROLLED and (decision == "retry" or lacks_scores)
    )


def _separation(score: str, genuine: SpeakerScores, false: SpeakerScores) -> Separation:
    error = equal_error(genuine, false)
    min_dcf = error_curve(genuine.scores, false.scores).min_dcf(DETECTION_COST)
    return Separation(score, error.eer_percent, error.ci95_percent, min_dcf)


def _calibration(speaker_score: Floats, kinds: dict[Kind, Mask]) -> CalibrationLoss | None:
    if not {Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT} <= kinds.keys():
        return None
    is_genuine, is_false = kinds[Kind.TARGET_CORRECT], kinds[Kind.IMPOSTOR_CORRECT]
    scored = np.isfinite(speaker_score)
    genuine, false = speaker_score[is_genuine & scored], speaker_score[is_false & scored]
    if not (genuine.size and false.size):
        return None
    left_out = int(np.count_nonzero((is_genuine | is_false) & ~scored))
    return CalibrationLoss(cllr(genuine, false), min_cllr(genuine, false), left_out)
