"""A trial list as arrays, from which to pick trials by kind and by sex."""

from dataclasses import dataclass

import numpy as np

from tpsv.corpus.trials import Kind, Trial, TrialList
from tpsv.evaluation.bootstrap import SpeakerScores
from tpsv.evaluation.gates import GATE_OF
from tpsv.units import Floats, Ints, Mask

EVERYONE = "all"
_GROUP_OF_SEX = {"f": "female", "m": "male"}
_IMPOSTORS = (Kind.IMPOSTOR_CORRECT, Kind.IMPOSTOR_WRONG)
_ORDER = (Kind.TARGET_CORRECT, *GATE_OF)
_UNNAMED_SYSTEM = "unnamed"


@dataclass(frozen=True, eq=False)
class TrialColumns:
    """Arrays are (trials,). A kind or a group with no trials has no entry."""

    claimed: Ints
    spoken_by: Ints
    kinds: dict[Kind, Mask]
    groups: dict[str, Mask]
    """`EVERYONE`, then "female" and "male" by the claimed speaker."""
    system: Ints
    """A spoof's place in `system_names`."""
    system_names: list[str]

    def kinds_in(self, group: str) -> dict[Kind, Mask]:
        within = {kind: chosen & self.groups[group] for kind, chosen in self.kinds.items()}
        return {kind: chosen for kind, chosen in within.items() if chosen.any()}

    def systems(self) -> dict[str, Mask]:
        """Each system's spoofs, in a list that has spoofs."""
        spoofs = self.kinds[Kind.SPOOF]
        return {
            self.system_names[n]: spoofs & (self.system == n)
            for n in np.unique(self.system[spoofs])
        }

    def with_speakers(self, scores: Floats) -> SpeakerScores:
        return SpeakerScores(scores, self.claimed, self.spoken_by)


def trial_columns(trial_list: TrialList) -> TrialColumns:
    trials = trial_list.trials
    # Numbered by name, so that the order of the rows cannot move an interval.
    people = [trial_list.person(trial.speaker) for trial in trials]
    names = sorted({*people, *trial_list.speaker_of.values()})
    number = {name: place for place, name in enumerate(names)}
    claimed = np.array([number[person] for person in people])
    spoken_by = np.array([number[_true_speaker(trial, trial_list)] for trial in trials])
    kinds = {kind: np.array([trial.kind == kind for trial in trials]) for kind in _ORDER}
    groups = {EVERYONE: np.ones(len(trials), dtype=bool)}
    for sex, group in _GROUP_OF_SEX.items():
        groups[group] = np.array([trial_list.sex_of.get(name) == sex for name in names])[claimed]
    systems, system = np.unique([t.system or _UNNAMED_SYSTEM for t in trials], return_inverse=True)
    return TrialColumns(
        claimed,
        spoken_by,
        {kind: chosen for kind, chosen in kinds.items() if chosen.any()},
        {group: chosen for group, chosen in groups.items() if chosen.any()},
        system,
        systems.tolist(),
    )


def _true_speaker(trial: Trial, trial_list: TrialList) -> str:
    person = trial_list.person(trial.speaker)
    return trial_list.speaker_of.get(trial.path, person) if trial.kind in _IMPOSTORS else person
