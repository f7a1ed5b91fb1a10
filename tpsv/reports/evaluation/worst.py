"""The trials of an evaluation that are worth a look, each with the command that explains it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Self

import numpy as np
import tomli_w

from tpsv.corpus.trials import Kind
from tpsv.decision.policy import policy_changes
from tpsv.decision.reasons import Decision
from tpsv.engine.judge import Judge
from tpsv.engine.loading import settings_name
from tpsv.evaluation.gates import DUTIES, deciding_score, score_name
from tpsv.evaluation.results import NOT_ENROLLED, Scores
from tpsv.reports.tables import NO_FIGURE, Row, Table, figure
from tpsv.units import Floats, Ints, Mask

POLICY_FILE = "used-policy.toml"

_FAILURES_SHOWN = 30
_NEAR_MISSES_A_KIND = 3


@dataclass(frozen=True)
class Reproduction:
    """The options of `tpsv explain` that make it score as an evaluation did, from any folder.

    policy: the text of `POLICY_FILE`. A copy still holds after a config or a store is calibrated.
    """

    arguments: tuple[str, ...]
    policy: str

    @classmethod
    def of(cls, judge: Judge, trial_list: Path, results: Path, **options: object) -> Self:
        """None and False leave an option out, True makes it a flag, and a list repeats it."""
        model, policy, arguments = judge.model, tomli_w.dumps(policy_changes(judge.policy)), []
        of_judge = {
            # Only a store's settings can name an embedding's file, and they yield to --model.
            "model": None if model.embedding_file else settings_name(model.folder),
            "config": results / POLICY_FILE if policy else None,
            "lexicon": [*model.lexicons],
            "language": model.language_code,
        }
        for name, given in {"list": trial_list, **of_judge, **options}.items():
            for value in given if isinstance(given, list) else [given]:
                if value is not None and value is not False:
                    arguments.append(f"--{name.replace('_', '-')}")
                    shown = value.absolute() if isinstance(value, Path) else value
                    arguments += [] if value is True else [str(shown)]
        return cls(tuple(arguments), policy)

    def command(self, trial: int) -> str:
        chosen, page = ("--trial", str(trial)), ("--out", f"why-{trial}.html")
        return shlex.join(["tpsv", "explain", *chosen, *self.arguments, *page])


def worst_trials(scores: Scores, again: Reproduction | None = None) -> Table:
    gates = [gate for gate in DUTIES if score_name(gate) in scores.columns]
    failed, rows = failures(scores), []
    for place in *failed, *_near_misses(scores):
        trial = scores.trial_list.trials[place]
        audio = "/".join(trial.audio.replace("\\", "/").split("/")[-3:])
        values = (float(scores.columns[score_name(gate)][place]) for gate in gates)
        cells = [str(place + 1), trial.kind.value, trial.speaker, audio, scores.decision[place]]
        cells += scores.reason[place], *(NO_FIGURE if np.isnan(v) else figure(v, 1) for v in values)
        rows.append(Row(cells, command=again.command(place + 1) if again else ""))
    count = int(_is_wrong(scores).sum())
    if count > len(failed):
        note = f"First come {len(failed)} of the {count:,} failures: the worst for each reason. "
    else:
        note = f"First come all the failures: {count}. " if count else "No trial failed. "
    note = "" if scores.baseline and not count else note
    note += "The other rows came closest to failing."
    note += " Each command scores its trial again, and shows why." if again else ""
    columns = ["trial", "kind", "claimed", "audio", "decision", "reason", *gates]
    return Table("The worst trials", columns, rows, note, text_columns=6)


def failures(scores: Scores) -> list[int]:
    """The places of some wrong decisions. Each kind and reason takes turns, so none is left out."""
    trials, groups = scores.trial_list.trials, defaultdict(list)
    unenrolled = set[str]()
    for place in _worst_first(scores, _is_wrong(scores)).tolist():
        trial, reason = trials[place], scores.reason[place]
        # One trial says all there is to say of a speaker who could not be enrolled.
        if trial.speaker not in unenrolled:
            groups[trial.kind, reason].append(place)
        if reason == NOT_ENROLLED:
            unenrolled.add(trial.speaker)
    ordered = sorted(
        groups.items(), key=lambda group: (list(Kind).index(group[0][0]), -len(group[1]))
    )
    turns = (n for turn in zip_longest(*(own for _, own in ordered)) for n in turn if n is not None)
    shown = set(islice(turns, _FAILURES_SHOWN))
    return [place for _, own in ordered for place in own if place in shown]


def _near_misses(scores: Scores) -> Iterator[int]:
    kinds = np.array([trial.kind for trial in scores.trial_list.trials])
    is_right = ~_is_wrong(scores) & np.isfinite(_margins(scores))
    for kind in Kind:
        if kind == Kind.TARGET_CORRECT or deciding_score(kind) in scores.columns:
            places = _worst_first(scores, is_right & (kinds == kind))
            yield from places[:_NEAR_MISSES_A_KIND].tolist()


def _is_genuine(scores: Scores) -> Mask:
    return np.array([trial.kind == Kind.TARGET_CORRECT for trial in scores.trial_list.trials])


def _is_wrong(scores: Scores) -> Mask:
    """A baseline decides nothing, so it fails only the genuine trials that it cannot score."""
    if scores.baseline:
        return np.asarray(_is_genuine(scores) & np.isnan(scores.speaker_score))
    return np.asarray((np.array(scores.decision) == Decision.ACCEPT) != _is_genuine(scores))


def _worst_first(scores: Scores, chosen: Mask) -> Ints:
    places, margins = np.flatnonzero(chosen), _margins(scores)
    return places[np.argsort(np.where(_is_genuine(scores), margins, -margins)[places], stable=True)]


def _margins(scores: Scores) -> Floats:
    """The least over the gates. Unlike the column `margin`, a retry or a veto has one too."""
    own = [scores.column(score_name(gate)) - scores.thresholds.get(gate, 0) for gate in DUTIES]
    return np.asarray(np.fmin.reduce(own))
