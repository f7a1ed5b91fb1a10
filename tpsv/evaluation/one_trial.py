"""Explains one trial of a list, by the steps that gave it its row in an evaluation."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from tpsv.audio.degrade import CLEAN, degradation
from tpsv.cohort.references import MAX_REFERENCES
from tpsv.corpus.trials import Trial, TrialList
from tpsv.decision.reasons import Decision
from tpsv.engine.judge import Judge
from tpsv.errors import TpsvError
from tpsv.evaluation.evaluate import enrol_list, weigh_trial
from tpsv.evaluation.learning import learn_all, split_for_learning
from tpsv.evaluation.results import NOT_ENROLLED
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim, SimulatedStore, in_sample_order
from tpsv.operations.explanation import Explanation, explanation_of
from tpsv.parallel import Progress, no_progress
from tpsv.scoring.utterance import AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint


@dataclass(frozen=True)
class Refusal:
    decision: Decision
    reason: str
    prompt: str


@dataclass(frozen=True)
class Unscored:
    """A trial whose speaker could not be enrolled, or whose recording could not be read."""

    speaker: str
    model: str
    result: Refusal
    cause: str


def explain_trial(
    judge: Judge,
    trial_list: TrialList,
    number: int,
    *,
    degrade: str = CLEAN,
    references: int | None = None,
    learn: int = 0,
    strict: bool = False,
    progress: Progress = no_progress,
) -> Explanation | Unscored:
    """`number` is the `trial` of scores.tsv, and the options are those of `evaluate`."""
    usual, judge, confirmed = judge, judge.stricter(strict=strict), None
    if learn:
        confirmed, trial_list = split_for_learning(trial_list, learn)
    if not 1 <= number <= len(trial_list.trials):
        raise TpsvError(
            "bad_request",
            f"There is no trial {number}. Give one from 1 to {len(trial_list.trials):,}, as in the "
            "column `trial` of scores.tsv.",
        )
    trial = trial_list.trials[number - 1]
    runner = Runner(
        judge.model, replace(trial_list, trials=(trial,)), degradation(degrade), progress
    )

    def unscored(decision: Decision, reason: str, cause: str) -> Unscored:
        refusal = Refusal(decision, reason, trial.prompt)
        return Unscored(trial.speaker, judge.model.id, refusal, cause)

    voiceprints, failed, store = _enrol_enough(judge, runner, trial.speaker, references)
    if why := failed.get(trial.speaker):
        why = f"{trial.speaker} could not be enrolled: {why[0].lower()}{why[1:]}"
        return unscored(Decision.REJECT, NOT_ENROLLED, why)
    claimed = {trial.speaker: voiceprints[trial.speaker]}
    if confirmed:
        claimed = learn_all(usual, replace(runner, trial_list=confirmed), claimed, store)
    [(_, found)] = runner.score(claimed, partial(_explain, judge, store, trial))
    if isinstance(found, TpsvError):
        why = f"The recording could not be used: {found.message}"
        return unscored(Decision.RETRY, found.code, why)
    return found


def _enrol_enough(
    judge: Judge, runner: Runner, speaker: str, references: int | None
) -> tuple[dict[str, Voiceprint], dict[str, str], SimulatedStore]:
    """The speaker, and as few of a long list as fill the same pools of references."""
    listed = runner.trial_list
    people = in_sample_order({listed.person(row.speaker) for row in listed.enrolments})

    def enrolled(
        some: Collection[str],
    ) -> tuple[dict[str, Voiceprint], dict[str, str], SimulatedStore]:
        rows = (
            r for r in listed.enrolments if r.speaker == speaker or listed.person(r.speaker) in some
        )
        fewer = replace(listed, enrolments=tuple(rows))
        return enrol_list(judge, replace(runner, trial_list=fewer), references)

    # Some of them may fail to enrol.
    first = set(people[: 0 if references == 0 else MAX_REFERENCES * 5 // 4])
    voiceprints, failed, store = found = enrolled(first)
    if speaker in failed or references == 0 or len(first) == len(people):
        return found
    owners = (store.packed[band] for band in voiceprints[speaker].bands)
    is_full = all(len(first.intersection(own)) == MAX_REFERENCES for own in owners)
    return found if is_full else enrolled(set(people))


def _explain(
    judge: Judge,
    store: SimulatedStore,
    trial: Trial,
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> Explanation:
    """Whoever has the list has its names, so the nearest reference is named."""
    measured = weigh_trial(judge, store, bool(trial.prompt), test, voiceprint, claim)
    source = partial(store.references, claim)
    return explanation_of(
        judge, trial.speaker, trial.prompt, test, voiceprint, measured, source, str
    )
