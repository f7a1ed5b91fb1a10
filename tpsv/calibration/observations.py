"""Gathers the measures of trials on many channels and in many stores, for calibration to weigh."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import partial
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tpsv.audio.degrade import CLEAN, FAMILIES, Degradation, degradation
from tpsv.audio.spectrogram import Band
from tpsv.corpus.trials import Kind, TrialList
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.policy import read_policy
from tpsv.decision.rule import why_unfit
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.evidence import Measurement, measure
from tpsv.enrolled.reference_index import list_references, no_references
from tpsv.errors import TpsvError
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim, SimulatedStore
from tpsv.model.model import Model
from tpsv.parallel import named, no_progress
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voice.references import MAX_REFERENCES
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.training.run import TrainingRun
from tpsv.units import Floats, Mask


class Store(StrEnum):
    """Who else is enrolled. Strangers are the first list's speakers, on their own channels."""

    ALONE = "alone"
    TWO = "two"
    FIVE = "five"
    TWENTY = "twenty"
    WHOLE_LIST = "whole list"
    MIXED = "five among strangers"
    STRANGERS = "strangers"


_STRANGERS = 50
# For each store, how many of the list's other speakers it holds, and how many strangers.
_STORES = {
    Store.TWO: (2, 0),
    Store.FIVE: (5, 0),
    Store.TWENTY: (MAX_REFERENCES, 0),
    Store.WHOLE_LIST: (None, 0),
    Store.MIXED: (5, _STRANGERS),
    Store.STRANGERS: (0, _STRANGERS),
}
# More would cost time and memory, and tell no more about one channel.
_TESTS_A_CHANNEL = 260
_IMPOSTORS_A_CHANNEL = 2500

UNNAMED = 2**32 - 1
"""The `spoken_by` of a trial whose list does not say who spoke."""
_LABELS = [("kind", "S16"), ("band", "S8"), ("claimed", "u4"), ("spoken_by", "u4")]
_EVIDENCE = {f"evidence.{f.name}": f.name for f in fields(Evidence) if f.name != "scores"}


@dataclass(frozen=True, eq=False)
class Group:
    """The trials of one list on one channel that are fit to judge.

    trials: a record for each, with `_LABELS`, its `Evidence`, its measures, and those that it has
        against the references of each store
    """

    trial_list: str
    channel: Degradation
    trials: NDArray[np.void]

    @property
    def is_clean(self) -> bool:
        return self.channel.name == CLEAN

    def where(self, chosen: Mask) -> "Group":
        return replace(self, trials=self.trials[chosen])

    def of_kind(self, *kinds: Kind) -> Mask:
        return np.isin(self.trials["kind"], [kind.encode() for kind in kinds])

    def in_band(self, band: Band) -> Mask:
        matches: Mask = self.trials["band"] == band.encode()
        return matches

    def measures(self, store: Store = Store.ALONE) -> dict[str, Floats]:
        names = self.trials.dtype.names or ()
        columns = {name: self.trials[name] for name in names if "." not in name}
        own = (name for name in names if name.startswith(f"{store}."))
        return columns | {name.partition(".")[2]: self.trials[name] for name in own}

    def evidence(self, scores: Mapping[Gate, Floats]) -> Iterator[Evidence]:
        own_scores = zip(*(column.tolist() for column in scores.values()), strict=True)
        for row, own in zip(self.trials[list(_EVIDENCE)].tolist(), own_scores, strict=True):
            known = dict(zip(_EVIDENCE.values(), row, strict=True))
            yield Evidence(**known, scores=dict(zip(scores, own, strict=True)))


Groups: TypeAlias = Sequence[Group]


def observe_lists(run: TrainingRun, model: Model, lists: Mapping[str, TrialList]) -> Groups:
    """Every list under each of the recipe's conditions, and one under each random channel."""
    recipe, names = run.request.recipe, list(lists)
    plan = [(name, condition) for condition in recipe.conditions for name in names]
    for number in range(recipe.random_channels):
        seed, family = divmod(number, len(FAMILIES))
        plan.append((names[(seed + family) % len(names)], f"{FAMILIES[family]}:{seed}"))
    first = Runner(model, lists[names[0]], degradation(CLEAN), no_progress)
    strangers, _ = first.enrol(partial(_voiceprint, model))
    groups = []
    for number, (name, condition) in enumerate(plan):
        channel = degradation(condition, run.request.real_sounds)
        trials = lists[name] if condition == CLEAN else _thinned(lists[name], channel)
        progress = named(run.progress, f"{name}, {condition}")
        runner = Runner(model, trials, channel, progress, searches=False)
        others = {} if (name, condition) == (names[0], CLEAN) else strangers
        observed = run.workspace.kept_array(f"trials-{number}", partial(_observe, runner, others))
        if len(observed):
            groups.append(Group(name, channel, observed))
    return groups


def _thinned(trial_list: TrialList, channel: Degradation) -> TrialList:
    """Fewer tests and impostors. A random channel, unlike a named one, needs no wrong texts."""
    paths = list(dict.fromkeys(trial.path for trial in trial_list.trials))
    random = np.random.default_rng(list(channel.name.encode()))
    kept = {paths[place] for place in random.permutation(len(paths))[:_TESTS_A_CHANNEL]}
    trials = [trial for trial in trial_list.trials if trial.path in kept]
    impostors = [n for n, trial in enumerate(trials) if trial.kind == Kind.IMPOSTOR_CORRECT]
    dropped = set(random.permutation(impostors)[_IMPOSTORS_A_CHANNEL:].tolist())
    kinds = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT) if ":" in channel.name else tuple(Kind)
    chosen = (t for n, t in enumerate(trials) if n not in dropped and t.kind in kinds)
    return replace(trial_list, trials=tuple(chosen))


def _observe(runner: Runner, strangers: Mapping[str, Voiceprint]) -> NDArray[np.void]:
    """Speakers are numbered alike on every channel."""
    model, trial_list = runner.model, runner.trial_list
    voiceprints, _ = runner.enrol(partial(_voiceprint, model))
    listed = list_references(model, chain(voiceprints.items(), strangers.items()))
    own = {band: sum(band in each.bands for each in voiceprints.values()) for band in listed}
    stores = {
        store: SimulatedStore(model, listed, mates, own, count)
        for store, (mates, count) in _STORES.items()
        if strangers or not count
    }
    speakers = chain((row.speaker for row in trial_list.enrolments), trial_list.speaker_of.values())
    numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(speakers))}
    policy, rows = read_policy(), []
    names: list[str] = []
    for place, each in runner.score(voiceprints, partial(_measure, model, stores)):
        if isinstance(each, Measurement) and each.band and not why_unfit(each.evidence, policy):
            trial = trial_list.trials[place]
            spoken_by = numbers.get(trial_list.speaker_of.get(trial.path, ""), UNNAMED)
            evidence = (getattr(each.evidence, name) for name in _EVIDENCE.values())
            labels = trial.kind, each.band, numbers[trial.speaker], spoken_by
            rows.append((*labels, *evidence, *each.measures.values()))
            names = list(each.measures)
    return np.array(rows, _LABELS + [(name, "f4") for name in (*_EVIDENCE, *names)])


def _voiceprint(model: Model, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    aligned = align_takes(model, takes)
    if not aligned:
        raise TpsvError("too_little_speech", f"No take of {speaker} can be used.")
    return build_voiceprint(model, aligned)


def _measure(
    model: Model,
    stores: Mapping[Store, SimulatedStore],
    test: AnalysedUtterance | None,
    voiceprint: Voiceprint,
    claim: Claim,
) -> Measurement:
    measured = measure(model, test, voiceprint, no_references)
    if not (isinstance(test, AlignedUtterance) and measured.band):
        return measured
    given = claim, voiceprint, measured.band, test, measured.measures["cosine"]
    by_store = {
        f"{name}.{key}": value
        for name, store in stores.items()
        for key, value in store.normalise(*given).items()
    }
    return Measurement(measured.evidence, measured.band, measured.measures | by_store)
