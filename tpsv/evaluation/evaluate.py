"""Scores a trial list with the code that `verify` runs, and no store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tpsv.audio.degrade import CLEAN, degradation
from tpsv.corpus.trials import TrialList
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.reasons import Decision
from tpsv.decision.rule import decide, margin, voice_margin
from tpsv.engine.enrolment.enrol import MORE_TAKES, enrol
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.evidence import describe_sound, weigh
from tpsv.engine.judge import Judge
from tpsv.errors import TpsvError
from tpsv.evaluation.methods import score_methods
from tpsv.evaluation.results import NOT_ENROLLED, Scores
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.second_answer import check_logins, measure_logins
from tpsv.evaluation.simulated_store import Claim, SimulatedStore
from tpsv.parallel import Progress, no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint

DEFAULT_METHOD = ("tied-mixture", "tpsv's two gates")
_SHORT_ENROLMENT = "Give more takes, or lower min_enrolment_seconds in a file for --config."


def evaluate(
    judge: Judge,
    trial_list: TrialList,
    *,
    degrade: str = CLEAN,
    compare: bool = False,
    references: int | None = None,
    second_answer: bool = False,
    progress: Progress = no_progress,
) -> Scores:
    """Each trial is decided by itself, as with a caller's own prompt.

    references: the most of the list's other speakers that each claimed speaker may have
    second_answer: also pair the trials into logins, as challenges are decided
    """
    if second_answer:
        check_logins(trial_list, judge.unsure)
    if compare and not trial_list.has_prompts:
        raise TpsvError(
            "bad_trial_list", "--compare scores voice and words together, and needs prompts."
        )
    runner = Runner(judge.model, trial_list, degradation(degrade), progress)
    failed, outcomes = gather_evidence(judge, runner, references)
    count = len(trial_list.trials)
    columns = np.full((count, 4), np.nan)
    voice_margins = np.full(count, -np.inf)
    decisions, reasons = [Decision.REJECT.value] * count, [NOT_ENROLLED] * count
    for place, outcome in outcomes:
        if isinstance(outcome, TpsvError):
            decisions[place], reasons[place] = Decision.RETRY.value, outcome.code
            continue
        evidence, equation_1 = outcome
        reason = decide(evidence, judge.policy, judge.thresholds)
        decisions[place], reasons[place] = reason.decision.value, reason.value
        scores = (evidence.scores.get(gate, np.nan) for gate in (Gate.SPEAKER, Gate.TEXT))
        columns[place] = *scores, equation_1, margin(evidence, judge.policy, judge.thresholds)
        if second_answer:
            voice_margins[place] = voice_margin(evidence, judge.policy, judge.thresholds)

    threshold, logins = judge.thresholds[Gate.SPEAKER], None
    if second_answer:
        logins = measure_logins(trial_list, voice_margins, threshold, judge.unsure)
    speaker, text, posterior, margins = columns.T
    if not trial_list.has_prompts:
        text[:] = posterior[:] = np.nan
    compared = score_methods(runner) | {DEFAULT_METHOD: margins} if compare else {}
    return Scores(
        trial_list=trial_list,
        speaker_score=speaker,
        text_score=text,
        posterior_score=posterior,
        decision=decisions,
        reason=reasons,
        speaker_threshold=threshold,
        text_threshold=judge.thresholds[Gate.TEXT] if trial_list.has_prompts else np.nan,
        failed_enrolments=failed,
        model=judge.model.id,
        degradation=None if degrade == CLEAN else degrade,
        compared=compared,
        logins=logins,
    )


def gather_evidence(
    judge: Judge, runner: Runner, references: int | None = None
) -> tuple[dict[str, str], Iterator[tuple[int, tuple[Evidence, float] | TpsvError]]]:
    """Who could not be enrolled and why; and each other trial's place, evidence and equation 1."""
    voiceprints, failed = runner.enrol(partial(_voiceprint, judge))
    people = {runner.trial_list.person(name): each for name, each in voiceprints.items()}
    store = SimulatedStore.of(people, references)
    outcome = partial(_outcome if runner.trial_list.has_prompts else _voice_outcome, judge, store)
    return failed, runner.score(voiceprints, outcome)


def _voiceprint(judge: Judge, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    try:
        return enrol(judge, speaker, takes).voiceprint
    except TpsvError as error:
        message = error.message.replace(MORE_TAKES, _SHORT_ENROLMENT)
        raise TpsvError(error.code, message) from None


def _voice_outcome(
    judge: Judge,
    store: SimulatedStore,
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> tuple[Evidence, float]:
    """With no prompt, the words are taken to be right."""
    evidence = describe_sound(test)
    scores = {Gate.TEXT: judge.thresholds[Gate.TEXT]}
    if isinstance(test, AlignedUtterance):
        measured = weigh(judge.model, test, voiceprint, partial(store.references, claim))
        evidence, scores = measured.evidence, {**measured.evidence.scores, **scores}
    return replace(evidence, scores=scores, has_swapped_words=False), np.nan


def _outcome(
    judge: Judge,
    store: SimulatedStore,
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> tuple[Evidence, float]:
    measured = weigh(judge.model, test, voiceprint, partial(store.references, claim))
    return measured.evidence, measured.posterior_score
