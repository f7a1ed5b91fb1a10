"""Kaldi data folders."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tpsv.audio.containers import Span
from tpsv.corpus.problems import Problem, Report, at_line, reporting
from tpsv.corpus.records import (
    CHANNELS,
    Utterance,
    audio_path,
    is_file,
    parse_sex,
    parse_times,
    plain_name,
)
from tpsv.files import read_lines


class Entry(NamedTuple):
    line: int
    value: str


_Segment: TypeAlias = tuple[str, Span]
"""A recording's id, and the part of it."""


def read_by_id(path: Path, report: Report) -> dict[str, Entry]:
    """Read lines of an id and a value, as Kaldi and LibriSpeech write them, if the file exists."""
    lines = []
    with reporting(path, report):
        lines = [*read_lines(path)] if path.exists() else []
    entries: dict[str, Entry] = {}
    for line, content in lines:
        if not (fields := content.split(maxsplit=1)):
            continue
        name = plain_name(fields[0])
        if name in entries:
            report(at_line(path, line, f"{name} is listed twice. Delete one line."))
        else:
            entries[name] = Entry(line, "".join(fields[1:]).strip())
    return entries


def read_kaldi(folder: Path, report: Report) -> Iterator[Utterance]:
    if not (folder / "utt2spk").is_file():
        report(Problem(str(folder), "there is a wav.scp but no utt2spk. Add one."))
        return
    paths = _read_recordings(folder / "wav.scp", report)
    segmented = (folder / "segments").is_file()
    segments: dict[str, _Segment | None] = (
        _read_segments(folder / "segments", paths, report)
        if segmented
        else {name: (name, Span(0.0)) for name in paths}
    )
    speakers = read_by_id(folder / "utt2spk", report)
    texts = read_by_id(folder / "text", report)
    sex_of = dict(_read_sexes(folder / "spk2gender", report))
    for file, entries in (("utt2spk", speakers), ("text", texts)):
        for name, entry in entries.items():
            if name not in segments:
                what = f"{name} has no audio. Add it to {'segments' if segmented else 'wav.scp'}."
                report(at_line(folder / file, entry.line, what))
    for name, segment in segments.items():
        speaker = plain_name(speakers[name].value) if name in speakers else ""
        if not speaker:
            report(Problem(str(folder / "utt2spk"), f"{name} has no speaker. Add one."))
        elif segment and (path := paths[segment[0]]):
            recording, span = segment
            text = (texts[name].value or None) if name in texts else None
            session = recording if segmented else None
            yield Utterance(name, speaker, path, text, sex_of.get(speaker), session, *astuple(span))


def _read_recordings(scp: Path, report: Report) -> dict[str, Path | None]:
    # Kaldi's paths are relative to where a recipe runs, usually one or two folders up.
    bases = [*scp.resolve().parents[:3], Path.cwd()]
    paths: dict[str, Path | None] = {}
    for name, (line, written) in read_by_id(scp, report).items():
        paths[name] = None
        if written.endswith("|"):
            what = f"{name} is a command, which tpsv never runs. Give the audio file's path."
            report(at_line(scp, line, what))
            continue
        paths[name] = next(filter(is_file, (audio_path(base, written) for base in bases)), None)
        if paths[name] is None:
            report(at_line(scp, line, f"there is no file {written!r}. Check the path."))
    return paths


def _read_segments(
    file: Path, paths: dict[str, Path | None], report: Report
) -> dict[str, _Segment | None]:
    segments: dict[str, _Segment | None] = {}
    for name, (line, value) in read_by_id(file, report).items():
        try:
            segments[name] = _parse_segment(plain_name(value).split(), paths)
        except ValueError as error:
            segments[name] = None
            report(at_line(file, line, str(error)))
    return segments


def _parse_segment(fields: list[str], paths: dict[str, Path | None]) -> _Segment:
    if len(fields) not in (3, 4):
        raise ValueError("not 4 or 5 fields. Give utterance, recording, start, end (and channel).")
    if fields[0] not in paths:
        raise ValueError(f"recording {fields[0]} is not in wav.scp. Add it.")
    if fields[3:] and fields[3] not in CHANNELS:
        raise ValueError(f"the channel is {fields[3]!r}. Write 0 for the first, 1 for the second.")
    channel = CHANNELS[fields[3]] if fields[3:] else None
    return fields[0], Span(*parse_times(fields[1], fields[2]), channel)


def _read_sexes(file: Path, report: Report) -> Iterator[tuple[str, str | None]]:
    for speaker, (line, written) in read_by_id(file, report).items():
        try:
            yield speaker, parse_sex(written)
        except ValueError as error:
            report(at_line(file, line, str(error)))
