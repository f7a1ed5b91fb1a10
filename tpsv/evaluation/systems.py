"""Compares systems by their scores on the same trials, with a paired bootstrap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tpsv.corpus.problems import Problem, Report, at_line, refuse_problems
from tpsv.corpus.records import plain_name
from tpsv.corpus.tables import column_name, fields_of, parse_number, read_header, read_table
from tpsv.corpus.trials import Kind, parse_kind
from tpsv.errors import TpsvError
from tpsv.evaluation.bootstrap import SpeakerScores, interval_of, resampled_eers
from tpsv.evaluation.gates import deciding_score
from tpsv.evaluation.metrics import DETECTION_COST
from tpsv.evaluation.rates import ErrorCurve, error_curve
from tpsv.units import Floats

MAX_SYSTEMS = 6

_KEYS = "speaker", "audio"


@dataclass(frozen=True, eq=False)
class System:
    name: str
    curve: ErrorCurve
    eer_percent: float
    ci95_percent: tuple[float, float] | None
    min_dcf: float
    unscored: int


@dataclass(frozen=True)
class Difference:
    """The first system's EER less the second's, in points. `p_value` is two-sided."""

    first: str
    second: str
    points: float
    ci95_points: tuple[float, float] | None
    p_value: float | None


@dataclass(frozen=True)
class Compared:
    kind: Kind
    genuine: int
    false: int
    systems: tuple[System, ...]
    differences: tuple[Difference, ...]


class _Row(NamedTuple):
    speaker: str
    audio: str
    prompt: str
    kind: Kind | None
    score: float


def compare_systems(paths: Sequence[Path], kind: Kind, column: str | None = None) -> Compared:
    """`kind` against target-correct. One file at least must say what each trial is."""
    if not 2 <= len(paths) <= MAX_SYSTEMS or kind == Kind.TARGET_CORRECT:
        raise TpsvError(
            "bad_request",
            f"Give 2 to {MAX_SYSTEMS} files of scores, and a --kind that should be refused.",
        )
    wanted = [] if column is None else [column_name(column)]
    headers = [_header(path) for path in paths]
    if wanted and not any(wanted[0] in header for header in headers):
        known = ", ".join(dict.fromkeys(name for header in headers for name in header)) or "none"
        raise TpsvError(
            "bad_request", f"No file has the column {column!r}. Give --column one of: {known}."
        )
    usual = ["score", deciding_score(kind)]
    tables = [
        _read(path, [name for name in wanted if name in header] or usual, has_header=bool(header))
        for path, header in zip(paths, headers, strict=True)
    ]
    labelled = next((rows for rows in tables if all(row.kind for row in rows)), [])
    trials = [row for row in labelled if row.kind in (Kind.TARGET_CORRECT, kind)]
    is_genuine = np.array([row.kind == Kind.TARGET_CORRECT for row in trials], bool)
    if is_genuine.all() or not is_genuine.any():
        raise TpsvError(
            "bad_table",
            f"No file has trials of both {Kind.TARGET_CORRECT} and {kind}. "
            "Give one of them a column `kind`, or choose another --kind.",
        )
    # A recording's speaker is known from its genuine trial.
    speaker_of = {row.audio: row.speaker for row in labelled if row.kind == Kind.TARGET_CORRECT}
    names = [(row.speaker, speaker_of.get(row.audio, row.speaker)) for row in trials]
    claimed, spoken_by = np.unique(names, return_inverse=True)[1].reshape(-1, 2).T
    systems, draws = [], []
    for name, path, rows in zip(_names(paths), paths, tables, strict=True):
        scores = SpeakerScores(_matched(path, rows, trials), claimed, spoken_by)
        genuine, false = scores.where(is_genuine), scores.where(~is_genuine)
        curve = error_curve(genuine.scores, false.scores)
        # The same seed draws the same speakers for every system.
        draws.append(100 * resampled_eers(genuine, false))
        eer, cost = 100 * float(curve.equal_error_rate()), curve.min_dcf(DETECTION_COST)
        unscored = int(np.isnan(scores.scores).sum())
        systems.append(System(name, curve, eer, interval_of(draws[-1]), cost, unscored))
    pairs = combinations(zip(systems, draws, strict=True), 2)
    differences = tuple(_difference(a, b, own - other) for (a, own), (b, other) in pairs)
    counts = int(is_genuine.sum()), int((~is_genuine).sum())
    return Compared(kind, *counts, tuple(systems), differences)


def _difference(first: System, second: System, draws: Floats) -> Difference:
    limits = interval_of(draws)
    rarer_side = min((draws <= 0).sum(), (draws >= 0).sum())
    p_value = min(2 * float(rarer_side + 1) / (len(draws) + 1), 1.0) if limits else None
    points = first.eer_percent - second.eer_percent
    return Difference(first.name, second.name, points, limits, p_value)


def _header(path: Path) -> list[str]:
    """Kaldi's scores have none."""
    first = next(fields_of(path), (0, []))[1]
    is_bare = len(first) == 3 and not math.isnan(parse_number(first[2]))
    return [] if is_bare else read_header(path, _KEYS)


def _read(path: Path, columns: list[str], *, has_header: bool) -> list[_Row]:
    problems: list[Problem] = []
    report = problems.append
    rows = [*(_table_rows(path, columns, report) if has_header else _bare_rows(path, report))]
    refuse_problems("bad_table", problems)
    if all(math.isnan(row.score) for row in rows):
        raise TpsvError(
            "bad_table",
            f"{path} has no scores under {' or '.join(columns)}. Give --column their column.",
        )
    return rows


def _bare_rows(path: Path, report: Report) -> Iterator[_Row]:
    for line, fields in fields_of(path):
        if len(fields) == 3 and not math.isnan(score := parse_number(fields[2])):
            yield _Row(fields[0], _plain_path(fields[1]), "", None, score)
        else:
            report(at_line(path, line, "this is not `ENROLMENT TEST SCORE`. Mend it."))


def _table_rows(path: Path, columns: list[str], report: Report) -> Iterator[_Row]:
    """The scores are those of the first of `columns` that has any."""
    optional = "prompt", "kind", *dict.fromkeys(columns)
    rows = [*read_table(path, _KEYS, optional, report)]
    column = next((name for name in columns if any(row.cells[name] for row in rows)), columns[0])
    for line, cells in rows:
        score, kind = parse_number(cells[column]), parse_kind(cells["kind"])
        if math.isnan(score) and cells[column].lower() not in ("", "nan", "na"):
            report(at_line(path, line, f"the score is {cells[column]!r}. Give a number."))
        elif cells["kind"] and not kind:
            report(
                at_line(
                    path, line, f"the kind is {cells['kind']!r}. Write one of {', '.join(Kind)}."
                )
            )
        else:
            speaker, audio = plain_name(cells["speaker"]), _plain_path(cells["audio"])
            yield _Row(speaker, audio, cells["prompt"], kind, score)


def _matched(path: Path, rows: Sequence[_Row], trials: Sequence[_Row]) -> Floats:
    """The file's score for each trial, known by as much as the file says of it."""
    has_kinds = all(row.kind for row in rows)
    has_prompts = any(row.prompt for row in rows) and any(trial.prompt for trial in trials)

    def key(row: _Row) -> tuple[object, ...]:
        return row.speaker, row.audio, has_prompts and row.prompt.casefold(), has_kinds and row.kind

    scores: dict[tuple[object, ...], set[str]] = {}
    for row in rows:
        scores.setdefault(key(row), set()).add(repr(row.score))
    if unclear := [trial for trial in trials if len(scores.get(key(trial), ())) != 1]:
        raise TpsvError(
            "bad_table",
            f"{path} has no score, or several, for {len(unclear):,} of the trials, such as "
            f"{unclear[0].speaker} and {unclear[0].audio}. Give both systems the same trials, "
            "with the same names.",
        )
    return np.array([float(*scores[key(trial)]) for trial in trials])


def _plain_path(written: str) -> str:
    return plain_name(written).replace("\\", "/").removeprefix("./")


def _names(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of their paths that tell them apart."""
    parts = [path.absolute().with_suffix("").parts for path in paths]
    for length in range(1, max(map(len, parts)) + 1):
        names = ["/".join(own[-length:]) for own in parts]
        if len(set(names)) == len(names):
            return [name.removesuffix("/scores") for name in names]
    return [f"{number}: {path.name}" for number, path in enumerate(paths, 1)]
