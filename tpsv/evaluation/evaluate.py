"""Scores a trial list with the code that `verify` runs, and no store."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from tpsv.audio.degrade import CLEAN, degradation
from tpsv.corpus.trials import TrialList
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.reasons import Decision, Reason
from tpsv.decision.rule import decide, margin
from tpsv.engine.enrolment.enrol import MORE_TAKES, enrol
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.evidence import Measurement, weigh
from tpsv.engine.judge import Judge
from tpsv.errors import TpsvError
from tpsv.evaluation.gates import DUTIES, score_name
from tpsv.evaluation.learning import learn_all, measure_learning, split_for_learning
from tpsv.evaluation.logins import login_margins
from tpsv.evaluation.methods import score_methods
from tpsv.evaluation.results import MARGIN, NOT_ENROLLED, POSTERIOR, Scores
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.second_answer import check_logins, measure_logins
from tpsv.evaluation.simulated_store import Claim, SimulatedStore
from tpsv.parallel import Progress, no_progress
from tpsv.scoring.utterance import AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Floats

DEFAULT_METHOD = ("tied-mixture", "tpsv's two gates")
_SHORT_ENROLMENT = "Give more takes, or lower min_enrolment_seconds in a file for --config."

_Outcomes: TypeAlias = Iterator[tuple[int, tuple[Evidence, float] | TpsvError]]
"""Each trial's place, with its evidence and its score by equation 1."""


def evaluate(
    judge: Judge,
    trial_list: TrialList,
    *,
    degrade: str = CLEAN,
    compare: bool = False,
    references: int | None = None,
    second_answer: bool = False,
    learn: int = 0,
    strict: bool = False,
    progress: Progress = no_progress,
) -> Scores:
    """Each trial is decided by itself, as with a caller's own prompt.

    references: the most of the list's other speakers that each claimed speaker may have
    second_answer: also pair the trials into logins, as challenges are decided
    learn: so many of each speaker's genuine trials are confirmed first, and then left out
    """
    usual, judge, confirmed = judge, judge.stricter(strict=strict), None
    if learn:
        confirmed, trial_list = split_for_learning(trial_list, learn)
    if second_answer:
        check_logins(trial_list, judge.unsure)
    if compare and not trial_list.has_prompts:
        raise TpsvError(
            "bad_trial_list", "--compare scores voice and words together, and needs prompts."
        )
    runner = Runner(judge.model, trial_list, degradation(degrade), progress)
    voiceprints, failed, store = enrol_list(judge, runner, references)
    count = len(trial_list.trials)
    before = [False] * count
    if confirmed:
        for place, outcome in _score(judge, runner, voiceprints, store):
            if not isinstance(outcome, TpsvError):
                before[place] = decide(outcome[0], judge.policy, judge.thresholds) is Reason.OK
        voiceprints = learn_all(usual, replace(runner, trial_list=confirmed), voiceprints, store)
    evidence, posterior = [Evidence()] * count, np.full(count, np.nan)
    decisions, reasons = [Decision.REJECT.value] * count, [NOT_ENROLLED] * count
    for place, outcome in _score(judge, runner, voiceprints, store):
        if isinstance(outcome, TpsvError):
            decisions[place], reasons[place] = Decision.RETRY.value, outcome.code
            continue
        evidence[place], posterior[place] = outcome
        reason = decide(evidence[place], judge.policy, judge.thresholds)
        decisions[place], reasons[place] = reason.decision.value, reason.value

    has_prompts = trial_list.has_prompts
    gates = [gate for gate, duty in DUTIES.items() if has_prompts or not duty.needs_prompt]
    columns = {score_name(g): np.array([e.scores.get(g, np.nan) for e in evidence]) for g in gates}
    columns[MARGIN] = _margins(judge, evidence, gates)
    if has_prompts:
        columns[POSTERIOR] = posterior
    compared, logins, learning = {}, None, None
    if confirmed:
        after = [decision == Decision.ACCEPT for decision in decisions]
        learning = measure_learning(confirmed, voiceprints.values(), trial_list, before, after)
    if compare:
        two_gates = _margins(judge, evidence, [Gate.SPEAKER, Gate.TEXT])
        compared = score_methods(runner) | {DEFAULT_METHOD: two_gates}
    if second_answer:
        margins = login_margins(evidence, judge.policy, judge.thresholds)
        logins = measure_logins(trial_list, margins, judge.thresholds[Gate.SPEAKER], judge.unsure)
    return Scores(
        trial_list=trial_list,
        columns=columns,
        decision=decisions,
        reason=reasons,
        thresholds={gate: judge.thresholds[gate] for gate in gates},
        failed_enrolments=failed,
        model=judge.model.id,
        degradation=None if degrade == CLEAN else degrade,
        compared=compared,
        logins=logins,
        learning=learning,
        strict=strict,
    )


def gather_evidence(
    judge: Judge, runner: Runner, references: int | None = None
) -> tuple[dict[str, str], _Outcomes]:
    """Who could not be enrolled and why, and the other trials' outcomes."""
    voiceprints, failed, store = enrol_list(judge, runner, references)
    return failed, _score(judge, runner, voiceprints, store)


def enrol_list(
    judge: Judge, runner: Runner, references: int | None
) -> tuple[dict[str, Voiceprint], dict[str, str], SimulatedStore]:
    voiceprints, failed = runner.enrol(partial(_voiceprint, judge))
    people = {runner.trial_list.person(name): each for name, each in voiceprints.items()}
    return voiceprints, failed, SimulatedStore.of(people, references)


def _score(
    judge: Judge, runner: Runner, voiceprints: Mapping[str, Voiceprint], store: SimulatedStore
) -> _Outcomes:
    weighing = partial(weigh_trial, judge, store, runner.trial_list.has_prompts)
    return runner.score(voiceprints, partial(_outcome, weighing))


def _margins(judge: Judge, evidence: Sequence[Evidence], gates: Sequence[Gate]) -> Floats:
    """With the other gates left open. NaN, the lowest, for a trial that no thresholds let in."""
    thresholds = {gate: judge.thresholds[gate] if gate in gates else -np.inf for gate in Gate}
    margins = np.array([margin(each, judge.policy, thresholds) for each in evidence])
    return np.where(np.isneginf(margins), np.nan, margins)


def _voiceprint(judge: Judge, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    try:
        return enrol(judge, speaker, takes).voiceprint
    except TpsvError as error:
        message = error.message.replace(MORE_TAKES, _SHORT_ENROLMENT)
        raise TpsvError(error.code, message) from None


def weigh_trial(
    judge: Judge,
    store: SimulatedStore,
    has_prompts: bool,
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> Measurement:
    """With no prompts, the words are taken to be right."""
    measured = weigh(judge.model, test, voiceprint, partial(store.references, claim))
    if has_prompts:
        return measured
    scores = {**measured.evidence.scores, Gate.TEXT: judge.thresholds[Gate.TEXT]}
    evidence = replace(measured.evidence, scores=scores, has_swapped_words=False)
    return replace(measured, evidence=evidence)


def _outcome(
    weighing: Callable[[AnalysedUtterance | None, Voiceprint, Claim], Measurement],
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> tuple[Evidence, float]:
    measured = weighing(test, voiceprint, claim)
    return measured.evidence, measured.posterior_score
