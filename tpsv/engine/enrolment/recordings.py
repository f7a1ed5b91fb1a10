"""Reads one person's recordings whose words are not known, such as old calls."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tpsv.audio.containers import Span
from tpsv.audio.decode import AudioSource, load_one_voice
from tpsv.corpus.records import Utterance
from tpsv.engine.enrolment.takes import as_list
from tpsv.engine.results import LeftOut
from tpsv.errors import TpsvError
from tpsv.units import SAMPLE_RATE, Samples, Seconds

Source = TypeVar("Source")

MAX_CALL_MINUTES = 30
"""Of one person's recordings together. The rest is not read."""


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    samples: Samples


def read_calls(
    audio: AudioSource | Sequence[AudioSource], sample_rate: int | None
) -> list[Recording]:
    def read(numbered: tuple[int, AudioSource], seconds: Seconds) -> Recording:
        number, source = numbered
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else f"take {number}"
        return Recording(name, load_one_voice(source, sample_rate, Span(0, seconds)))

    return [*_within_limit(enumerate(as_list(audio), start=1), read)]


def read_utterances(utterances: Iterable[Utterance], unread: list[LeftOut]) -> list[Recording]:
    """One that cannot be read is added to `unread`."""

    def read(utterance: Utterance, seconds: Seconds) -> Recording:
        return Recording(utterance.id, read_opening(utterance, seconds, unread))

    return [*_within_limit(utterances, read)]


def read_opening(utterance: Utterance, seconds: Seconds, unread: list[LeftOut]) -> Samples:
    """One that cannot be read is added to `unread`, and gives no samples."""
    try:
        return load_one_voice(utterance.path, None, utterance.opening_span(seconds))
    except TpsvError as error:
        unread.append(LeftOut(utterance.id, error.message))
        return np.zeros(0, np.float32)


def _within_limit(
    sources: Iterable[Source], read: Callable[[Source, Seconds], Recording]
) -> Iterator[Recording]:
    room = 60.0 * MAX_CALL_MINUTES
    for source in sources:
        if room < 1:
            return
        recording = read(source, room)
        room -= len(recording.samples) / SAMPLE_RATE
        if len(recording.samples):
            yield recording
