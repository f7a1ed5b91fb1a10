"""Lets each speaker of a trial list learn a few of their answers, and counts what that changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np

from tpsv.corpus.trials import Kind, Trial, TrialList
from tpsv.engine.judge import Judge
from tpsv.engine.learning import Learnable, check_confirmed, with_learned
from tpsv.errors import TpsvError
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim, SimulatedStore
from tpsv.scoring.utterance import AnalysedUtterance
from tpsv.scoring.voiceprint import LearnedVoice, Voiceprint


@dataclass(frozen=True)
class LearningEffect:
    trials: int
    accepted_before_percent: float
    accepted_percent: float


@dataclass(frozen=True)
class LearningMetrics:
    """Of so many `confirmed` answers, `learned` were not refused.

    `effects` has genuine trials from the `learned session` and from `other sessions`, and then
    each other kind of trial.
    """

    confirmed: int
    learned: int
    effects: dict[str, LearningEffect]


def split_for_learning(trial_list: TrialList, count: int) -> tuple[TrialList, TrialList]:
    """The genuine trials to confirm, and the trials of all other recordings.

    A speaker's come from one session: the smallest that has enough, so that most are left to test.
    """
    if not trial_list.has_prompts:
        raise TpsvError("bad_trial_list", "--learn checks the words, and needs prompts.")
    sessions = defaultdict[str, defaultdict[str, list[Trial]]](lambda: defaultdict(list))
    for trial in trial_list.trials:
        if trial.kind == Kind.TARGET_CORRECT:
            sessions[trial.speaker][trial_list.session_of.get(trial.path, "")].append(trial)
    confirmed = [
        trial
        for own in sessions.values()
        for trial in min(own.values(), key=lambda t: (-min(len(t), count), len(t)))[:count]
    ]
    used = {trial.path for trial in confirmed}
    rest = [trial for trial in trial_list.trials if trial.path not in used]
    if not any(trial.kind == Kind.TARGET_CORRECT for trial in rest):
        raise TpsvError(
            "bad_trial_list", f"No speaker has over {count} genuine trials. Lower --learn."
        )
    return replace(trial_list, trials=tuple(confirmed)), replace(trial_list, trials=tuple(rest))


def learn_all(
    judge: Judge, runner: Runner, voiceprints: Mapping[str, Voiceprint], store: SimulatedStore
) -> dict[str, Voiceprint]:
    """Each of the runner's trials is confirmed as its claimed speaker's, whatever its kind."""
    learned = {name: {**each.learned} for name, each in voiceprints.items()}
    for place, voices in runner.score(voiceprints, partial(_learned_voices, judge, store)):
        trial = runner.trial_list.trials[place]
        if voices and not isinstance(voices, TpsvError):
            learned[trial.speaker][str(trial.path)] = voices
    return {n: msgspec.structs.replace(each, learned=learned[n]) for n, each in voiceprints.items()}


def _learned_voices(
    judge: Judge,
    store: SimulatedStore,
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> tuple[LearnedVoice, ...]:
    checked = check_confirmed(judge, test, voiceprint, partial(store.references, claim))
    if not isinstance(checked, Learnable):
        return ()
    return with_learned(judge.model, voiceprint, {"": checked.take}).learned[""]


def measure_learning(
    confirmed: TrialList,
    voiceprints: Iterable[Voiceprint],
    rest: TrialList,
    before: Sequence[bool],
    after: Sequence[bool],
) -> LearningMetrics:
    """before, after: whether each trial of `rest` is accepted"""
    sessions = {(t.speaker, confirmed.session_of.get(t.path)) for t in confirmed.trials}
    groups = {name: list[int]() for name in ("learned session", "other sessions", *Kind)}
    for place, trial in enumerate(rest.trials):
        is_known = (trial.speaker, rest.session_of.get(trial.path)) in sessions
        genuine = "learned session" if is_known else "other sessions"
        groups[genuine if trial.kind == Kind.TARGET_CORRECT else trial.kind].append(place)
    accepted = 100 * np.array([before, after], float)
    effects = {
        str(name): LearningEffect(len(places), *accepted[:, places].mean(axis=1).tolist())
        for name, places in groups.items()
        if places
    }
    learned = sum(len(each.learned) for each in voiceprints)
    return LearningMetrics(len(confirmed.trials), learned, effects)
