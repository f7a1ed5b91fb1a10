"""Fits the speaker and text thresholds, and when to ask again, to a user's list or store."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from tpsv.audio.degrade import degradation
from tpsv.calibration.second_answer import fit_unsure, safe_ranges
from tpsv.calibration.thresholds import MIN_FALSE_ACCEPTS, threshold_for
from tpsv.corpus.trials import Kind, TrialList
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.policy import Policy, Thresholds
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.decision.unsure import Unsure
from tpsv.engine.judge import Judge
from tpsv.errors import TpsvError
from tpsv.evaluation.evaluate import gather_evidence
from tpsv.evaluation.logins import Margins, login_margins
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.second_answer import LOGIN_KINDS, login_pairs
from tpsv.operations.check import USUAL_TRIALS, score_store
from tpsv.parallel import Progress
from tpsv.units import Ints, Mask
from tpsv.verifier import Verifier

MIN_SPEAKERS = 10
_REPLAY_RATE = 0.002
_FOLDS = 5


class LoginShares(NamedTuple):
    accepted: float
    held_out: float
    asked_twice: float


@dataclass(frozen=True)
class Fitted:
    """The share of each kind that is accepted.

    accepted: under `policy`, as `tpsv evaluate` would find it
    held_out: when each speaker is judged by thresholds fitted to other speakers
    logins: the same for whole logins; empty if none asks twice, or the list has no pairs of trials
    """

    policy: Policy
    accepted: dict[Kind, float]
    held_out: dict[Kind, float]
    logins: dict[Kind, LoginShares]


def fit_thresholds(
    judge: Judge, trial_list: TrialList, far: float | None, degrade: str, progress: Progress
) -> Fitted:
    """The text threshold is only ever raised: a list without replays must not lower the guard."""
    far = _checked_rate(judge, far)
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
            **judge.thresholds,
            Gate.TEXT: max(text, judge.thresholds[Gate.TEXT]),
            Gate.SPEAKER: threshold_for(scores[Gate.SPEAKER][among & scored & impostors], far),
        }

    def acceptance(thresholds: Iterable[Thresholds]) -> dict[Kind, float]:
        pairs = zip(evidence, thresholds, strict=True)
        passed = np.array([decide(each, judge.policy, own) is Reason.OK for each, own in pairs])
        return {kind: float(passed[kinds == kind].mean()) for kind in Kind if kind in kinds}

    fitted = fit(scored)
    by_fold = [fit(claimed % _FOLDS != fold) for fold in range(_FOLDS)]
    fitter = _LoginFitter(trial_list, evidence, judge.policy, far, judge.usual_range(far))
    unsure = fitter.fit(fitted, np.ones(len(kinds), bool))
    policy = msgspec.structs.replace(
        judge.policy,
        far=far,
        speaker_threshold=fitted[Gate.SPEAKER],
        text_threshold=fitted[Gate.TEXT],
        unsure_below=unsure.below,
        unsure_above=unsure.above,
        model=judge.model.id,
    )
    held_out = acceptance(by_fold[fold] for fold in claimed % _FOLDS)
    logins = fitter.shares(fitted, unsure, by_fold, claimed % _FOLDS) if unsure else {}
    return Fitted(policy, acceptance([fitted] * len(kinds)), held_out, logins)


def fit_to_store(verifier: Verifier, far: float | None, progress: Progress) -> Fitted:
    """Only the speaker threshold, since a store has no replays. The model says when to ask again.

    It does not know its speakers' sexes. Those of the other sex hardly ever get in, so half of
    `far` is allowed.
    """
    far = _checked_rate(verifier.judge, far)
    trials = score_store(
        verifier, max(USUAL_TRIALS, math.ceil(4 * MIN_FALSE_ACCEPTS / far)), progress
    )
    scores, claimed = trials.scores, np.unique(trials.claimed, return_inverse=True)[1]
    _check_support(claimed, far, "store", 2)
    threshold, folds = threshold_for(scores, far / 2), claimed % _FOLDS
    by_fold = np.array([threshold_for(scores[folds != fold], far / 2) for fold in range(_FOLDS)])
    fitted = {"far": far, "speaker_threshold": threshold, "model": verifier.model.id}
    unsure = verifier.judge.usual_range(far)
    fitted |= {"unsure_below": unsure.below, "unsure_above": unsure.above}
    policy = msgspec.structs.replace(verifier.policy, **fitted)
    accepted, held_out = (float(np.mean(scores >= own)) for own in (threshold, by_fold[folds]))
    return Fitted(policy, {Kind.IMPOSTOR_CORRECT: accepted}, {Kind.IMPOSTOR_CORRECT: held_out}, {})


def _checked_rate(judge: Judge, far: float | None) -> float:
    far = judge.policy.far if far is None else far
    if not 0 < far < 0.5:
        raise TpsvError("bad_far", f"Give a rate between 0 and 0.5 (0.01 is 1 %), not {far:g}.")
    return far


@dataclass(frozen=True)
class _LoginFitter:
    trial_list: TrialList
    evidence: Sequence[Evidence]
    policy: Policy
    far: float
    usual: Unsure

    def fit(self, thresholds: Thresholds, among: Mask) -> Unsure:
        """The usual range, unless enough impostors spoke twice to fit one."""
        pairs = login_pairs(self.trial_list, among)
        if not self.policy.ask_twice or not pairs.keys() >= {*LOGIN_KINDS}:
            return self.usual
        genuine, impostors = (pairs[kind] for kind in LOGIN_KINDS)
        # As for the threshold, an impostor is taken to get the words right.
        voices = np.array([each.scores.get(Gate.SPEAKER, -np.inf) for each in self.evidence])
        false = impostors.logins(voices - thresholds[Gate.SPEAKER])
        # A fold has only part of the list, and needs only that part of the trials.
        if false.count < among.mean() * MIN_FALSE_ACCEPTS / self.far:
            return self.usual
        fitted = fit_unsure(genuine.logins(*self._margins(thresholds)), false)
        # A list whose speakers all pass at once shows no gain, but other people will need it.
        return fitted or next(safe_ranges([self.usual.below], false), Unsure())

    def shares(
        self, thresholds: Thresholds, unsure: Unsure, by_fold: Sequence[Thresholds], folds: Ints
    ) -> dict[Kind, LoginShares]:
        held_out = dict.fromkeys(Kind, 0.0)
        for fold, own in enumerate(by_fold):
            own_unsure, margins = self.fit(own, folds != fold), self._margins(own)
            for kind, pairs in login_pairs(self.trial_list, folds == fold).items():
                tested = pairs.logins(*margins)
                held_out[kind] += tested.accepted(own_unsure) * tested.count
        margins = self._margins(thresholds)
        logins = {kind: p.logins(*margins) for kind, p in login_pairs(self.trial_list).items()}
        return {
            kind: LoginShares(own.accepted(unsure), held_out[kind] / own.count, own.asked(unsure))
            for kind, own in logins.items()
        }

    def _margins(self, thresholds: Thresholds) -> Margins:
        return login_margins(self.evidence, self.policy, thresholds)


def _check_support(claimed: Ints, far: float, source: str = "list", times: int = 1) -> None:
    needed, speakers = math.ceil(times * MIN_FALSE_ACCEPTS / far), len(np.unique(claimed))
    if len(claimed) < needed or speakers < MIN_SPEAKERS:
        raise TpsvError(
            "bad_far",
            f"A false-accept rate of {far:g} needs {needed:,} impostor-correct trials against "
            f"{MIN_SPEAKERS} or more speakers, and the {source} gives {len(claimed):,} against "
            f"{speakers}. Add more, or raise --far.",
        )
