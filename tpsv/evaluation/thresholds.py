"""Fits the two thresholds to a user's own trial list."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import numpy as np

from tpsv.audio.degrade import degradation
from tpsv.corpus.trials import Kind, TrialList
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.policy import Policy, Thresholds
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.errors import TpsvError
from tpsv.evaluation.evaluate import gather_evidence
from tpsv.evaluation.runner import Runner
from tpsv.parallel import Progress
from tpsv.units import Floats, Ints, Mask
from tpsv.verifier.judge import Judge

MIN_FALSE_ACCEPTS = 10
"""With fewer impostors above a threshold, its rate is not known to within a factor of two."""
MIN_SPEAKERS = 10
_REPLAY_RATE = 0.002
_FOLDS = 5


@dataclass(frozen=True)
class Fitted:
    """The share of each kind that is accepted.

    accepted: under `policy`, as `tpsv evaluate` would find it
    held_out: when each speaker is judged by thresholds fitted to other speakers
    """

    policy: Policy
    accepted: dict[Kind, float]
    held_out: dict[Kind, float]


def threshold_for(false_scores: Floats, rate: float) -> float:
    """The lowest that at most `rate` of the scores reach."""
    allowed = math.floor(rate * len(false_scores) + 1e-9)
    return float(np.nextafter(np.sort(false_scores)[-allowed - 1], np.inf))


def fit_thresholds(
    judge: Judge, trial_list: TrialList, far: float | None, degrade: str, progress: Progress
) -> Fitted:
    """The text threshold is only ever raised: a list without replays must not lower the guard."""
    far = judge.policy.far if far is None else far
    if not 0 < far < 0.5:
        raise TpsvError("bad_far", f"Give a rate between 0 and 0.5 (0.01 is 1 %), not {far:g}.")
    kinds = np.array([trial.kind for trial in trial_list.trials])
    claimed = np.unique([trial.speaker for trial in trial_list.trials], return_inverse=True)[1]
    impostors = kinds == Kind.IMPOSTOR_CORRECT
    _check_support(claimed[impostors], far)
    evidence = [Evidence()] * len(kinds)
    runner = Runner(judge.model, trial_list, degradation(degrade), progress)
    for place, outcome in gather_evidence(judge, runner)[1]:
        if not isinstance(outcome, TpsvError):
            evidence[place] = outcome[0]
    scores = {gate: np.array([each.scores.get(gate, np.nan) for each in evidence]) for gate in Gate}
    scored = ~np.isnan(sum(scores.values()))
    _check_support(claimed[impostors & scored], far)

    def fit(among: Mask) -> Thresholds:
        replays = scores[Gate.TEXT][among & scored & (kinds == Kind.TARGET_WRONG)]
        text = threshold_for(replays, _REPLAY_RATE) if len(replays) else -math.inf
        return {
            Gate.TEXT: max(text, judge.thresholds[Gate.TEXT]),
            Gate.SPEAKER: threshold_for(scores[Gate.SPEAKER][among & scored & impostors], far),
        }

    def acceptance(thresholds: Iterable[Thresholds]) -> dict[Kind, float]:
        pairs = zip(evidence, thresholds, strict=True)
        passed = np.array([decide(each, judge.policy, own) is Reason.OK for each, own in pairs])
        return {kind: float(passed[kinds == kind].mean()) for kind in Kind if kind in kinds}

    fitted = fit(scored)
    by_fold = [fit(claimed % _FOLDS != fold) for fold in range(_FOLDS)]
    policy = msgspec.structs.replace(
        judge.policy,
        far=far,
        speaker_threshold=fitted[Gate.SPEAKER],
        text_threshold=fitted[Gate.TEXT],
        model=judge.model.id,
    )
    held_out = acceptance(by_fold[fold] for fold in claimed % _FOLDS)
    return Fitted(policy, acceptance([fitted] * len(kinds)), held_out)


def _check_support(claimed: Ints, far: float) -> None:
    needed, speakers = math.ceil(MIN_FALSE_ACCEPTS / far), len(np.unique(claimed))
    if len(claimed) < needed or speakers < MIN_SPEAKERS:
        raise TpsvError(
            "bad_far",
            f"A false-accept rate of {far:g} needs {needed:,} impostor-correct trials against "
            f"{MIN_SPEAKERS} or more speakers, and the list gives {len(claimed):,} against "
            f"{speakers}. Add trials, or raise --far.",
        )
