"""What a corpus holds, whatever its layout, and the fields that its layouts share."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tpsv.audio.containers import Span
from tpsv.audio.decode import load_audio
from tpsv.corpus.problems import Problem
from tpsv.corpus.tables import parse_number
from tpsv.files import PathName
from tpsv.units import Samples, Seconds

MAX_UTTERANCE_SECONDS = 3600
MAX_RECORDING_SECONDS = 100 * 3600

_NAMES_SHOWN = 4
_SEXES = {
    word: word[0] for word in ("f", "female", "female_feminine", "m", "male", "male_masculine")
}
_UNKNOWN = {
    "",
    "-",
    "?",
    "na",
    "n/a",
    "u",
    "unknown",
    "x",
    "other",
    "non-binary",
    "do_not_wish_to_say",
}


@dataclass(frozen=True, slots=True)
class Utterance:
    """A recording, or the part of one from `start` to `end`. `sex` is "f" or "m" if known."""

    id: str
    speaker: str
    path: Path
    text: str | None = None
    sex: str | None = None
    session: str | None = None
    start: Seconds = 0.0
    end: Seconds | None = None

    def load(self) -> Samples:
        whole = self.start == 0 and self.end is None
        span = None if whole else Span(self.start, self.end)
        return load_audio(self.path, max_seconds=MAX_UTTERANCE_SECONDS, span=span)


@dataclass(frozen=True, slots=True)
class Corpus:
    """The usable utterances, ordered by speaker and id, and what is wrong with the rest."""

    path: Path
    utterances: tuple[Utterance, ...]
    problems: tuple[Problem, ...]

    @property
    def speakers(self) -> list[str]:
        return [*dict.fromkeys(utterance.speaker for utterance in self.utterances)]


def roll_call(speakers: Sequence[str]) -> str:
    """Their number and the first few, which show at a glance if the wrong folder was named."""
    names = ", ".join(speakers[:_NAMES_SHOWN]) + ", …" * (len(speakers) > _NAMES_SHOWN)
    return f"{len(speakers):,} ({names})" if speakers else "0"


def plain_name(written: str) -> str:
    """One spelling of a speaker's or session's name, however its accents and spaces were typed."""
    return " ".join(unicodedata.normalize("NFC", written).split())


def audio_path(folder: Path, written: str) -> Path:
    """Where a path written in a list points, also if it was written on Windows.

    macOS keeps the accents of a file's name apart from their letters, and a keyboard does not.
    """
    written = written.replace("\\", "/")
    if written.isascii():
        return folder / written
    spellings = (written, *(unicodedata.normalize(form, written) for form in ("NFC", "NFD")))
    return next(filter(is_file, (folder / each for each in spellings)), folder / written)


def files_beside(audio: PathName, *suffixes: str) -> Iterator[Path]:
    """Those of the same name as the audio."""
    stem = os.path.splitext(audio)[0]  # noqa: PTH122 (with_suffix raises on a nameless path)
    return filter(is_file, (Path(stem + suffix) for suffix in suffixes))


def is_file(path: Path) -> bool:
    # Path.is_file raises on a name that is too long, such as a transcript in the wrong column.
    return os.path.isfile(path)  # noqa: PTH113


def parse_sex(written: str) -> str | None:
    """Raises ValueError, with a message for the user."""
    word = written.lower()
    if word not in _SEXES and word not in _UNKNOWN:
        raise ValueError(f"the sex is {written!r}. Write f or m, or leave it empty.")
    return _SEXES.get(word)


def parse_times(start: str, end: str) -> tuple[Seconds, Seconds | None]:
    """Raises ValueError, with a message for the user. Kaldi's -1 is the recording's end."""
    first, last = parse_number(start or "0"), parse_number(end or "-1")
    if last == -1 and 0 <= first <= MAX_RECORDING_SECONDS:
        return first, None
    if 0 <= first < last <= MAX_RECORDING_SECONDS:
        return first, last
    raise ValueError(f"the times are {start!r} and {end!r}. Give seconds, the start first.")
