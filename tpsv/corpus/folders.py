"""Corpora whose folders and file names say who spoke: a folder a speaker, or LibriSpeech's."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tpsv.corpus.kaldi import Entry, read_by_id
from tpsv.corpus.problems import Problem, Report
from tpsv.corpus.records import Utterance, files_beside, is_file, plain_name
from tpsv.corpus.tables import parse_number
from tpsv.errors import TpsvError
from tpsv.files import PathName, read_text

MAX_TRANSCRIPT_BYTES = 2**20

AUDIO_SUFFIX = re.compile(r"\.(aac|aiff?|au|caf|flac|m4a|mka|mp[34]|og[ag]|opus|sph|w64|wav|webm)")
# An end in seconds with decimals, in HTK's 100 ns or in TIMIT's samples: "4 8 one" is a transcript.
_TIMED_LABEL = re.compile(
    r"(?P<start>\d+(?:[.,]\d+)?)\s+(?P<end>\d+\.\d{3,}|\d+,\d{6}|\d{6,}|(?<=^0 )\d{5})"
    r"(?:\s+(?P<words>.*))?"
)
_LIBRISPEECH_NAME = re.compile(r"(\d+)-(\d+)-\d{4}")
_LIBRISPEECH_READER = re.compile(r"^\s*(\d+)\s*\|\s*([FM])\s*\|", re.MULTILINE)


def sidecar_text(audio_path: PathName) -> str | None:
    """The words in the .txt or .lab file of the same name, on one line; None if there are none."""
    sidecars = files_beside(audio_path, ".txt", ".lab", ".TXT", ".LAB")
    return next(filter(None, map(_words, sidecars)), None)


def _words(path: Path) -> str:
    """Without the times of HTK, TIMIT or Audacity labels, which would be read as numbers."""
    lines = [*filter(None, map(str.strip, read_text(path, MAX_TRANSCRIPT_BYTES).splitlines()))]
    labels = [_label(line) for line in lines]
    if any(labels) and None in labels:
        raise TpsvError(
            "bad_text_file",
            f"{path} has a start and an end on some lines, but not on "
            f"{lines[labels.index(None)][:40]!r}. Give times on every line or on none.",
        )
    return " ".join(" ".join(filter(None, labels) if any(labels) else lines).split())


def _label(line: str) -> str | None:
    """The words after a line's times. None if it has no times."""
    timed = _TIMED_LABEL.fullmatch(line)
    if not timed or parse_number(timed["start"]) > parse_number(timed["end"]):
        return None
    words = timed["words"] or ""
    is_only_numbers = timed["end"].isdecimal() and (not words or words[0].isdecimal())
    return None if is_only_numbers else words


def read_folders(root: Path, report: Report) -> Iterator[Utterance]:
    paths = list(_audio_files(root, report))
    if any(_librispeech_name(path, root) for path in paths):
        return _read_librispeech(root, paths, report)
    return _read_speaker_folders(root, paths, report)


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


def _read_speaker_folders(root: Path, paths: list[Path], report: Report) -> Iterator[Utterance]:
    for path in paths:
        relative = path.relative_to(root)
        folders = [*map(plain_name, relative.parts[:-1])]
        if not folders:
            report(Problem(str(path), "no speaker. Move it into a folder named for its speaker."))
            continue
        yield Utterance(
            id=relative.with_suffix("").as_posix(),
            speaker=folders[0],
            path=path,
            text=_sidecar(path, report),
            session="/".join(folders[1:]) or None,
        )


def _sidecar(path: Path, report: Report) -> str | None:
    try:
        return sidecar_text(path)
    except TpsvError as error:
        report(Problem(str(path), error.message))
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
