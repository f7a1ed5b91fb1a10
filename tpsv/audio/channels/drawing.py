"""What the families of random channels have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.random import Generator

from tpsv.errors import TpsvError
from tpsv.units import Samples

_T = TypeVar("_T")
_SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")

Channel: TypeAlias = Callable[[Samples, Generator], Samples]
"""The generator is the recording's own, and supplies only what differs between recordings."""


@dataclass(frozen=True)
class RealSounds:
    """Folders of audio files. Rooms and noises are simulated where there is no folder."""

    rooms: Path | None = None
    """Impulse responses."""
    noises: Path | None = None


class Drawn(NamedTuple):
    description: str
    channel: Channel


ChannelKind: TypeAlias = Callable[[Generator, RealSounds], Drawn]
"""Draws a channel's parameters, which all the recordings that pass through it then share."""


def choose(random: Generator, options: Sequence[_T]) -> _T:
    return options[int(random.integers(len(options)))]


def whole_number(random: Generator, low: int, high: int) -> int:
    return int(random.integers(low, high, endpoint=True))


def sound_files(folder: Path) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("[!.]*")
        if path.suffix.lower() in _SOUND_SUFFIXES and path.is_file()
    )
    if not files:
        raise TpsvError(
            "unreadable_file", f"There are no WAV, FLAC, Ogg or MP3 files in {folder}. Check it."
        )
    return files


def with_length(samples: Samples, length: int) -> Samples:
    return np.pad(samples[:length], (0, max(length - len(samples), 0)))
