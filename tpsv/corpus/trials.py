"""Trial lists: who is enrolled from what, and which claims are then tested."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from tpsv.corpus.manifest import find_table, read_manifest
from tpsv.corpus.problems import Problem, Report, at_line, refuse_problems
from tpsv.corpus.records import audio_path, is_file, plain_name
from tpsv.corpus.tables import Row, read_table
from tpsv.errors import TpsvError
from tpsv.files import PathName


class Kind(StrEnum):
    TARGET_CORRECT = "target-correct"
    TARGET_WRONG = "target-wrong"
    TARGET_NEAR = "target-near"
    IMPOSTOR_CORRECT = "impostor-correct"
    IMPOSTOR_WRONG = "impostor-wrong"
    SPOOF = "spoof"


# RSR2015's initials, and the labels of Kaldi and VoxCeleb.
_KINDS = {kind.value: kind for kind in Kind} | {
    **dict.fromkeys(("tc", "target", "tgt", "1"), Kind.TARGET_CORRECT),
    **dict.fromkeys(
        ("ic", "nontarget", "non-target", "impostor", "imp", "0"), Kind.IMPOSTOR_CORRECT
    ),
    "tw": Kind.TARGET_WRONG,
    "iw": Kind.IMPOSTOR_WRONG,
}


def parse_kind(written: str) -> Kind | None:
    return _KINDS.get(re.sub(r"[\W_]+", "-", written.lower()).replace("imposter", "impostor"))


@dataclass(frozen=True, slots=True)
class EnrolmentRow:
    speaker: str
    audio: str
    """As written in the list."""
    path: Path
    text: str


@dataclass(frozen=True, slots=True)
class Trial:
    speaker: str
    """The claimed speaker."""
    audio: str
    """As written in the list."""
    path: Path
    prompt: str
    kind: Kind
    system: str = ""
    """What made a spoof, where the list says."""


@dataclass(frozen=True, slots=True)
class TrialList:
    """Either every take has a text or none has, and so for the trials' prompts."""

    folder: Path
    enrolments: tuple[EnrolmentRow, ...]
    trials: tuple[Trial, ...]
    sex_of: Mapping[str, str]
    """Each speaker's "f" or "m", where corpus.tsv gives it."""
    speaker_of: Mapping[Path, str]
    """Who really spoke, where corpus.tsv gives it."""
    person_of: Mapping[str, str] = field(default_factory=dict)
    """Whose voice each enrolment is, in a list that enrols one person under several names."""
    session_of: Mapping[Path, str] = field(default_factory=dict)
    """Each recording's, where corpus.tsv gives it."""

    @property
    def has_prompts(self) -> bool:
        return any(trial.prompt for trial in self.trials)

    def person(self, speaker: str) -> str:
        return self.person_of.get(speaker, speaker)


def read_trial_list(folder: PathName) -> TrialList:
    """Read enroll.tsv, trials.tsv and any corpus.tsv, and refuse with all their faults at once."""
    root = Path(folder).absolute()
    enroll_table, trial_table = _table(root, "enroll"), _table(root, "trials")
    problems: list[Problem] = []
    paths: dict[str, Path] = {}
    enrolments = tuple(_read_enrolments(enroll_table, paths, problems.append))
    enrolled = {row.speaker for row in enrolments}
    trials = tuple(_read_trials(trial_table, enrolled, paths, problems.append))
    corpus_table = find_table(root, "corpus")
    spoken = [u for _, u in read_manifest(corpus_table, problems.append)] if corpus_table else []
    if not trials and not problems:
        problems.append(Problem(str(trial_table), "no trials. Add a row below the header."))
    refuse_problems("bad_trial_list", problems)
    sex_of = {utterance.speaker: utterance.sex for utterance in spoken if utterance.sex}
    speaker_of = {utterance.path: utterance.speaker for utterance in spoken}
    session_of = {utterance.path: utterance.session for utterance in spoken if utterance.session}
    return TrialList(root, enrolments, trials, sex_of, speaker_of, session_of=session_of)


def _find_audio(audio: str, table: Path, line: int, paths: dict[str, Path], report: Report) -> Path:
    """`paths` holds those found so far, since many trials share one recording."""
    if audio not in paths:
        paths[audio] = audio_path(table.parent, audio)
        if not is_file(paths[audio]):
            report(at_line(table, line, f"there is no file {audio}. Check the path."))
    return paths[audio]


def _table(folder: Path, stem: str) -> Path:
    path = find_table(folder, stem)
    if path is None:
        raise TpsvError(
            "bad_trial_list",
            f"There is no {stem}.tsv in {folder}. Name a folder with enroll.tsv and trials.tsv.",
        )
    return path


def _with_text(
    table: Path, required: Sequence[str], text: str, report: Report, optional: Sequence[str] = ()
) -> Iterator[Row]:
    """The column `text` may be missing or empty. If any row has one, every row must."""
    has_text = any(row.cells[text] for row in read_table(table, required, [text], lambda _: None))
    if has_text:
        return read_table(table, [*required, text], optional, report)
    return read_table(table, required, [text, *optional], report)


def _read_enrolments(table: Path, paths: dict[str, Path], report: Report) -> Iterator[EnrolmentRow]:
    for line, cells in _with_text(table, ("speaker", "audio"), "text", report):
        path = _find_audio(cells["audio"], table, line, paths, report)
        yield EnrolmentRow(plain_name(cells["speaker"]), cells["audio"], path, cells["text"])


def _read_trials(
    table: Path, enrolled: set[str], paths: dict[str, Path], report: Report
) -> Iterator[Trial]:
    seen_speakers = set(enrolled)
    kinds: dict[str, Kind | None] = {}
    for line, cells in _with_text(
        table, ("speaker", "audio", "kind"), "prompt", report, ["system"]
    ):
        cells["speaker"] = plain_name(cells["speaker"])
        speaker, audio, written_kind, prompt, system = map(sys.intern, cells.values())
        if speaker not in seen_speakers:
            seen_speakers.add(speaker)
            report(at_line(table, line, f"speaker {speaker} is not in enroll.tsv. Add them."))
        if written_kind not in kinds:
            kinds[written_kind] = parse_kind(written_kind)
            if kinds[written_kind] is None:
                what = f"the kind is {written_kind!r}. Write one of {', '.join(Kind)}."
                report(at_line(table, line, what))
        path = _find_audio(audio, table, line, paths, report)
        if kind := kinds[written_kind]:
            yield Trial(
                speaker, audio, path, prompt, kind, plain_name(system) * (kind == Kind.SPOOF)
            )
