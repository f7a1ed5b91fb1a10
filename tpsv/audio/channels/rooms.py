"""Reverberation, from measured or simulated impulse responses."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import scipy
from numpy.random import Generator

from tpsv.audio.channels.drawing import ChannelKind, Drawn, RealSounds, choose, sound_files
from tpsv.audio.channels.filters import equalise
from tpsv.audio.channels.levels import amplitude
from tpsv.audio.decode import load_audio
from tpsv.units import SAMPLE_RATE, Decibels, Floats, Samples, Seconds

# From the driest kind of room to the most echoing: the ranges of `decay` and of `direct`.
_SIMULATED = (
    ((0.1, 0.2), (0, 6)),
    ((0.25, 0.4), (4, 10)),
    ((0.4, 0.6), (2, 8)),
    ((0.6, 0.9), (2, 6)),
)
_LONGEST_FILE: Seconds = 60
_LEAD = SAMPLE_RATE // 1000
_EARLY = SAMPLE_RATE // 20


def reverberate(samples: Samples, random: Generator, decay: Seconds, direct: Decibels) -> Samples:
    """A room whose echo falls 60 dB in `decay` and lies `direct` below the direct sound."""
    return _convolve(samples, _diffuse_response(random, decay, direct))


def _convolve(samples: Samples, response: Samples) -> Samples:
    echoed: Floats = scipy.signal.fftconvolve(samples, response)
    return echoed[: len(samples)].astype(np.float32)


def _diffuse_response(random: Generator, decay: Seconds, direct: Decibels) -> Samples:
    time = np.arange(int(decay * SAMPLE_RATE)) / SAMPLE_RATE
    response = random.standard_normal(len(time)) * 10 ** (-3 * time / decay)
    response *= amplitude(-direct) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def _simulated_room(grade: int, random: Generator) -> tuple[str, Samples]:
    decay, direct = (random.uniform(*limits) for limits in _SIMULATED[grade])
    response = _diffuse_response(random, decay, direct)
    # A desk and the nearest walls colour the sound more than the diffuse echo does.
    response[random.integers(_LEAD, 15 * _LEAD, 4)] += random.uniform(-0.5, 0.5, 4)
    description = f"simulated room with a {decay:.2f} s decay and its echo {direct:.0f} dB down"
    return description, equalise(np.pad(response, (_LEAD, 0)), random, spread=2)


def _measured_room(grade: int, random: Generator, folder: Path) -> tuple[str, Samples]:
    files = _driest_first(folder)
    first, last = (len(files) * each // len(_SIMULATED) for each in (grade, grade + 1))
    path = choose(random, files[first : max(last, first + 1)])
    response = _read_response(path)
    return f"real room {path.stem}, with a C50 of {_clarity(response):.0f} dB", response


@lru_cache(maxsize=2)
def _driest_first(folder: Path) -> list[Path]:
    return sorted(sound_files(folder), key=lambda path: -_clarity(_read_response(path)))


def _read_response(path: Path) -> Samples:
    """One second, from just before the direct sound."""
    response = load_audio(path, max_seconds=_LONGEST_FILE)
    onset = int(np.argmax(np.abs(response) >= np.abs(response).max() / 2))
    return response[max(onset - _LEAD, 0) :][:SAMPLE_RATE]


def _clarity(response: Samples) -> Decibels:
    """C50: the energy of the first 50 ms against that of the rest."""
    early, late = (float(part @ part) + 1e-12 for part in np.split(response, [_EARLY]))
    return float(10 * np.log10(early / late))


def _room(grade: int, random: Generator, sounds: RealSounds) -> Drawn:
    description, response = (
        _measured_room(grade, random, sounds.rooms)
        if sounds.rooms
        else _simulated_room(grade, random)
    )
    return Drawn(description, lambda samples, _: _convolve(samples, response))


KINDS: tuple[ChannelKind, ...] = tuple(partial(_room, grade) for grade in range(len(_SIMULATED)))
