"""The speaker verification protocols of ASVspoof 2019 LA and of ASVspoof 5, as published."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tpsv.corpus.problems import Problem, Report, at_line, refuse_problems
from tpsv.corpus.records import is_file, parse_sex
from tpsv.corpus.tables import fields_of
from tpsv.corpus.trials import EnrolmentRow, Kind, Trial, TrialList, parse_kind
from tpsv.errors import TpsvError

_BONA_FIDE = "bonafide"


class _Layout(NamedTuple):
    """`enrolments` gives each file's sex, and `spoken_by` is the countermeasures' protocol."""

    form: str
    enrolments: dict[str, str | None]
    spoken_by: str
    audio: str


def is_protocol(path: Path) -> bool:
    return is_file(path) and path.name.startswith(("ASVspoof2019.", "ASVspoof5."))


def read_protocol(path: Path) -> TrialList:
    """`path` is a file of trials. It has no prompts, and only those whom it claims are enrolled."""
    layout, problems = _layout(path), list[Problem]()
    if not (audio := _near(path, layout.audio)):
        raise TpsvError(
            "bad_trial_list", f"Unpack {layout.audio} into {path.parent}, or the folder above it."
        )
    locate = cache(lambda name: audio / f"{name}.flac")
    sex_of: dict[str, str] = {}
    trials = dict(_trials(path, layout.form, locate, sex_of, problems.append))
    claims = {trial.speaker: line for line, trial in reversed(trials.items())}
    lines = {trial.path: (path, line) for line, trial in reversed(trials.items())}
    takes: dict[Path, EnrolmentRow] = {}
    for name, sex in layout.enrolments.items():
        table = path.with_name(name)
        for line, (speaker, *files) in fields_of(table) if is_file(table) else ():
            if not files or is_file(locate(speaker)):
                problems.append(at_line(table, line, "write `SPEAKER FILE,FILE` on one line."))
            for file in files if speaker in claims else ():
                takes[locate(file)] = EnrolmentRow(speaker, file, locate(file), "")
                lines[locate(file)] = table, line
                sex_of |= {speaker: sex} if sex else {}
    for speaker in sorted(claims.keys() - {row.speaker for row in takes.values()}):
        what = f"{speaker} is not enrolled in {' or '.join(layout.enrolments)}, beside this file."
        problems.append(at_line(path, claims[speaker], what))
    for wanted, where in reversed(lines.items()):
        if not is_file(wanted):
            problems.append(at_line(*where, f"there is no file {wanted}. Unpack all of the audio."))
    if not trials and not problems:
        problems.append(Problem(str(path), f"no trials. Write `{layout.form}`."))
    refuse_problems("bad_trial_list", problems)

    speaker_of = {t.path: t.speaker for t in trials.values() if t.kind == Kind.TARGET_CORRECT}
    if keys := _near(path, layout.spoken_by):
        speaker_of |= {
            locate(row[1]): row[0] for _, row in fields_of(keys) if _BONA_FIDE in row[2:]
        }
    return TrialList(path, tuple(takes.values()), tuple(trials.values()), sex_of, speaker_of)


def _layout(path: Path) -> _Layout:
    if found := re.match(r"ASVspoof2019\.LA\.asv\.(dev|eval)\..*trl\b", path.name):
        part = found[1]
        return _Layout(
            "SPEAKER FILE SYSTEM KEY",
            {f"ASVspoof2019.LA.asv.{part}.{sex}.trn.txt": sex[0] for sex in ("female", "male")},
            f"ASVspoof2019_LA_cm_protocols/ASVspoof2019.LA.cm.{part}.trl.txt",
            f"ASVspoof2019_LA_{part}/flac",
        )
    if found := re.match(r"ASVspoof5\.(dev|eval)\.track_2\.trial\b", path.name):
        part = found[1]
        return _Layout(
            "SPEAKER FILE SEX SYSTEM KEY",
            {f"ASVspoof5.{part}.track_2.enroll.tsv": None},
            f"ASVspoof5.{part}.track_1.tsv",
            {"dev": "flac_D", "eval": "flac_E_eval"}[part],
        )
    raise TpsvError(
        "bad_trial_list",
        f"{path} is not a list of speaker verification trials that tpsv reads. Give one such as "
        "ASVspoof2019.LA.asv.dev.gi.trl.txt or ASVspoof5.dev.track_2.trial.tsv.",
    )


def _near(path: Path, name: str) -> Path | None:
    return next((each / name for each in path.parents[:2] if (each / name).exists()), None)


def _trials(
    path: Path, form: str, locate: Callable[[str], Path], sex_of: dict[str, str], report: Report
) -> Iterator[tuple[int, Trial]]:
    """Each trial with its line. A claimed speaker's sex goes into `sex_of`."""
    names, kind_of = form.split(), cache(parse_kind)
    for line, fields in fields_of(path):
        kind = kind_of(fields[-1]) if len(fields) == len(names) else None
        if not kind or (kind == Kind.SPOOF) == (fields[-2].lower() == _BONA_FIDE):
            what = "`bonafide target`, `bonafide nontarget`, or a system and `spoof`"
            report(at_line(path, line, f"this is no trial. Write `{form}`, ending in {what}."))
            continue
        speaker, file, *sex, system, _ = fields
        if sex and sex[0].isalpha() and (known := parse_sex(sex[0])):
            sex_of[speaker] = known
        yield line, Trial(speaker, file, locate(file), "", kind, system * (kind == Kind.SPOOF))
