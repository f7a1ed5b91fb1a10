"""Corpora whose folders and file names say who spoke: speaker folders, LibriSpeech and TIMIT."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tpsv.corpus.kaldi import Entry, read_by_id
from tpsv.corpus.problems import Problem, Report, reporting
from tpsv.corpus.records import Utterance, files_beside, is_file, plain_name
from tpsv.corpus.tables import parse_number
from tpsv.errors import TpsvError
from tpsv.files import PathName, read_text, split_row

MAX_TRANSCRIPT_BYTES = 2**20

AUDIO_SUFFIX = re.compile(r"\.(aac|aiff?|au|caf|flac|m4a|mka|mp[34]|og[ag]|opus|sph|w64|wav|webm)")
_TIME = re.compile(r"\d+([.,]\d+)?([eE][-+]?\d+)?")
# Nobody writes a spoken number like this: seconds to many decimals, or with an exponent.
_SECONDS = re.compile(r"\d+\.\d{3,}|\d+,\d{6}|.*[eE].*")
_TIMIT_SPEAKER = re.compile(r"DR[1-8]/([FM])[A-Z]{3}\d", re.IGNORECASE)
_LIBRISPEECH_NAME = re.compile(r"(\d+)-(\d+)-\d{4}")
_LIBRISPEECH_READER = re.compile(r"^\s*(\d+)\s*\|\s*([FM])\s*\|", re.MULTILINE)


def sidecar_text(audio_path: PathName) -> str | None:
    """The words in the .txt or .lab file of the same name, on one line; None if there are none."""
    sidecars = files_beside(audio_path, ".txt", ".lab", ".TXT", ".LAB")
    return next(filter(None, map(_words, sidecars)), None)


def _words(path: Path) -> str:
    """Drop the times of HTK, TIMIT or Audacity labels, which would be read as spoken numbers."""
    text = read_text(path, MAX_TRANSCRIPT_BYTES)
    lines = [line.strip() for line in text.splitlines() if line.strip(' \t,;"')]
    labels = [_label(line) for line in lines]
    if not any(label and label.is_certain for label in labels):
        return " ".join(" ".join(lines).split())
    if None in labels:
        raise TpsvError(
            "bad_text_file",
            f"{path} has a start and an end on some lines, but not on "
            f"{lines[labels.index(None)][:40]!r}. Give times on every line or on none.",
        )
    return " ".join(word for label in labels if label for word in label.words)


class _Label(NamedTuple):
    words: list[str]
    is_certain: bool
    """Whether the two numbers before the words can only be times, unlike those of "4 8 one"."""


def _label(line: str) -> _Label | None:
    """Read a line as a start, an end and words. None if it does not begin with two such numbers."""
    for separator in "\t;, ":
        start, end, *rest = *filter(None, split_row(line, separator)), "", ""
        is_timed = _TIME.fullmatch(start) and _TIME.fullmatch(end)
        if is_timed and parse_number(start) <= parse_number(end):
            words = " ".join(rest).split()
            # HTK counts in 100 ns and TIMIT in samples, so their ends are large whole numbers.
            is_count = end.isdecimal() and len(end) >= (5 if start == "0" else 6)
            return _Label(
                words,
                any(map(_SECONDS.fullmatch, (start, end)))
                or (separator != " " and not end.isdecimal())
                or (is_count and any(not word[0].isdecimal() for word in words[:1])),
            )
    return None


def read_folders(root: Path, report: Report, loose_files: bool) -> Iterator[Utterance]:
    paths = list(_audio_files(root, report))
    if any(_librispeech_name(path, root) for path in paths):
        return _read_librispeech(root, paths, report)
    return _read_speaker_folders(root, paths, report, loose_files)


def _audio_files(root: Path, report: Report) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        report(Problem(error.filename, f"{error.strerror}. Check the folder's permissions."))

    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=unreadable, followlinks=True):
        target = os.path.realpath(folder)
        if target in visited:  # A link back into the corpus.
            subfolders.clear()
            continue
        visited.add(target)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if not AUDIO_SUFFIX.fullmatch(path.suffix.lower()):
                continue
            if is_file(path):
                yield path
            else:
                report(Problem(str(path), "this leads to no file. Mend or delete the link."))


def _read_speaker_folders(
    root: Path, paths: list[Path], report: Report, loose_files: bool
) -> Iterator[Utterance]:
    for path in paths:
        relative = path.relative_to(root)
        folders = [*map(plain_name, relative.parts[:-1] or [path.stem] * loose_files)]
        timit = _TIMIT_SPEAKER.fullmatch("/".join(path.parts[-3:-1]))
        if timit:  # The folders above TIMIT's speakers are dialects, and TRAIN or TEST.
            folders = folders[-1:]
        if not folders:
            report(Problem(str(path), "no speaker. Move it into a folder named for its speaker."))
            continue
        yield Utterance(
            id=relative.with_suffix("").as_posix(),
            speaker=folders[0],
            path=path,
            text=_sidecar(path, report),
            sex=timit[1].lower() if timit else None,
            session="/".join(folders[1:]) or None,
        )


def _sidecar(path: Path, report: Report) -> str | None:
    with reporting(path, report):
        return sidecar_text(path)
    return None


def _librispeech_name(path: Path, root: Path) -> re.Match[str] | None:
    """Match only in a flat folder or in SPEAKER/CHAPTER, as alice/01-05-2024.wav is Alice's."""
    name = _LIBRISPEECH_NAME.fullmatch(path.stem)
    return name if name and (path.parts[-3:-1] == name.groups() or path.parent == root) else None


def _read_librispeech(root: Path, paths: list[Path], report: Report) -> Iterator[Utterance]:
    sex_of = _librispeech_sexes(root)
    chapters: dict[Path, dict[str, Entry]] = {}
    for path in paths:
        if not (name := _librispeech_name(path, root)):
            what = "not named SPEAKER-CHAPTER-NNNN like the other files. Rename or move it."
            report(Problem(str(path), what))
            continue
        speaker, chapter = name.groups()
        transcript = path.with_name(f"{speaker}-{chapter}.trans.txt")
        if transcript not in chapters:
            chapters[transcript] = read_by_id(transcript, report)
        entry = chapters[transcript].get(path.stem)
        text = entry.value if entry else _sidecar(path, report)
        yield Utterance(path.stem, speaker, path, text or None, sex_of.get(speaker), chapter)


def _librispeech_sexes(root: Path) -> dict[str, str]:
    for path in (root / "SPEAKERS.TXT", root / ".." / "SPEAKERS.TXT"):
        if path.is_file():
            readers = _LIBRISPEECH_READER.findall(read_text(path))
            return {speaker: sex.lower() for speaker, sex in readers}
    return {}
