"""Gathers the measures of trials on many channels, for calibration to weigh."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tpsv.audio.degrade import CLEAN, Degradation
from tpsv.audio.spectrogram import Band
from tpsv.cohort.references import no_references
from tpsv.corpus.trials import Kind, TrialList
from tpsv.decision.calibration import Linear
from tpsv.decision.evidence import Evidence
from tpsv.decision.policy import read_policy
from tpsv.decision.rule import why_unfit
from tpsv.engine.enrolment.enrol import align_takes
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.evidence import measure
from tpsv.errors import TpsvError
from tpsv.evaluation.runner import Runner
from tpsv.evaluation.simulated_store import Claim
from tpsv.model.model import Model
from tpsv.parallel import Progress
from tpsv.scoring.text.measures import usual_speech
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint, pack
from tpsv.units import Floats, Mask

# More would cost time and memory, and tell no more about one channel.
_SPEAKERS_A_CHANNEL = 30
_TESTS_A_CHANNEL = 160
_IMPOSTORS_A_CHANNEL = 2500

UNNAMED = 2**32 - 1
"""The `spoken_by` of a trial whose list does not say who spoke."""
_LABELS = [("kind", "S16"), ("band", "S8"), ("claimed", "u4"), ("spoken_by", "u4")]
_EVIDENCE = {f"evidence.{f.name}": f.name for f in fields(Evidence) if f.name != "scores"}


@dataclass(frozen=True, eq=False)
class Group:
    """The trials of one list on one channel that are fit to judge.

    trials: a record for each, with `_LABELS`, its `Evidence`, and its measures in an empty store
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

    def has(self, *kinds: Kind) -> bool:
        return all(self.of_kind(kind).any() for kind in kinds)

    def measures(self) -> dict[str, Floats]:
        return {name: self.trials[name] for name in self.trials.dtype.names or ()}

    def speaker_scores(self, regressions: Mapping[Band, Linear]) -> Floats:
        scores = np.empty(len(self.trials))
        for band, regression in regressions.items():
            own = self.in_band(band)
            scores[own] = regression(self.where(own).measures())
        return scores

    def rows(self) -> Iterator[tuple[Kind, Band, Evidence, dict[str, float]]]:
        """Each trial, with its evidence before scoring and its measures."""
        for values in self.trials.tolist():
            row = dict(zip(self.trials.dtype.names or (), values, strict=True))
            evidence = Evidence(**{name: row[column] for column, name in _EVIDENCE.items()})
            yield Kind(row["kind"].decode()), Band(row["band"].decode()), evidence, row


Groups: TypeAlias = Sequence[Group]


def count_speakers(groups: Groups) -> int:
    return len({(each.trial_list, n) for each in groups for n in np.unique(each.trials["claimed"])})


def observe(
    model: Model,
    trial_list: TrialList,
    channel: Degradation,
    progress: Progress,
    measures_voice: bool = True,
) -> NDArray[np.void]:
    """The records of a `Group`. Speakers are numbered alike on every channel."""
    speakers = chain((row.speaker for row in trial_list.enrolments), trial_list.speaker_of.values())
    numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(speakers))}
    chosen = trial_list if channel.name == CLEAN else _thinned(trial_list, channel)
    runner = Runner(model, chosen, channel, progress, searches=False)
    # On a shared channel, few answers need any band but the enrolment's widest.
    most_bands = 1 if channel.enrolment_too or channel.name == CLEAN else None
    enrol = (
        partial(_voiceprint, model, most_bands) if measures_voice else partial(enrol_words, model)
    )
    voiceprints, _ = runner.enrol(enrol)
    policy, rows = read_policy(), []
    names: list[str] = []
    for place, each in runner.score(voiceprints, partial(_measure, model)):
        if isinstance(each, TpsvError) or why_unfit(each[0], policy):
            continue
        if each[1] if measures_voice else each[2]:
            trial, (evidence, band, measures) = chosen.trials[place], each
            spoken_by = numbers.get(trial_list.speaker_of.get(trial.path, ""), UNNAMED)
            facts = (getattr(evidence, name) for name in _EVIDENCE.values())
            labels = trial.kind, band or "", numbers[trial.speaker], spoken_by
            rows.append((*labels, *facts, *measures.values()))
            names = list(measures)
    return np.array(rows, _LABELS + [(name, "f4") for name in (*_EVIDENCE, *names)])


def _thinned(trial_list: TrialList, channel: Degradation) -> TrialList:
    """Fewer speakers, tests and impostors. A random channel needs no wrong texts."""
    random = np.random.default_rng(list(channel.name.encode()))
    everyone = sorted({row.speaker for row in trial_list.enrolments})
    speakers = set(random.permutation(everyone)[:_SPEAKERS_A_CHANNEL].tolist())
    trials = [trial for trial in trial_list.trials if trial.speaker in speakers]
    paths = list(dict.fromkeys(trial.path for trial in trials))
    kept = {paths[place] for place in random.permutation(len(paths))[:_TESTS_A_CHANNEL]}
    trials = [trial for trial in trials if trial.path in kept]
    impostors = [n for n, trial in enumerate(trials) if trial.kind == Kind.IMPOSTOR_CORRECT]
    dropped = set(random.permutation(impostors)[_IMPOSTORS_A_CHANNEL:].tolist())
    kinds = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT) if ":" in channel.name else tuple(Kind)
    chosen = (t for n, t in enumerate(trials) if n not in dropped and t.kind in kinds)
    enrolments = tuple(row for row in trial_list.enrolments if row.speaker in speakers)
    return replace(trial_list, enrolments=enrolments, trials=tuple(chosen))


def _voiceprint(
    model: Model, most_bands: int | None, speaker: str, takes: Sequence[Take]
) -> Voiceprint:
    return build_voiceprint(model, _aligned(model, speaker, takes), most_bands)


def enrol_words(model: Model, speaker: str, takes: Sequence[Take]) -> Voiceprint:
    """With no band, so that no time goes on the voice."""
    return Voiceprint((), 0.0, pack(usual_speech(_aligned(model, speaker, takes))), {}, {})


def _aligned(model: Model, speaker: str, takes: Sequence[Take]) -> list[AlignedUtterance]:
    if not (aligned := align_takes(model, takes)):
        raise TpsvError("too_little_speech", f"No take of {speaker} can be used.")
    return aligned


def _measure(
    model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint, _: Claim
) -> tuple[Evidence, Band | None, dict[str, float]]:
    found = measure(model, test, voiceprint, no_references)
    return found.evidence, found.voice.band if found.voice else None, found.columns()
