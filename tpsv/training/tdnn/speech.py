"""Each speaker's filter-bank energies: as recorded and through a channel, at each warp."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from tpsv.audio.channels.levels import with_peak
from tpsv.audio.degrade import FAMILIES, RealSounds
from tpsv.audio.features import BIN_HERTZ, HOP, power_spectra
from tpsv.audio.spectrogram import Band, analyse, running_speech
from tpsv.corpus.records import Utterance
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, map_batched
from tpsv.scoring.voice.tdnn import FILTERS
from tpsv.training.data.augment import random_channel
from tpsv.units import SAMPLE_RATE, Floats, Ints, Samples

WARPS = (1.0, 0.9, 1.1)
"""Each moves pitch and formants as another vocal tract would, and counts as another speaker."""
_SECONDS_A_SPEAKER = 100
_PIECE_SECONDS = 4
_LEAST_FRAMES = 100


@dataclass(frozen=True, eq=False)
class Piece:
    """A few seconds of one speaker on one channel. log_energies: (warps, frames, filters)"""

    log_energies: Floats
    band: Band


Voice: TypeAlias = list[Piece]


def read_voices(
    utterances: Sequence[Utterance], sounds: RealSounds, seed: int, progress: Progress
) -> list[Voice]:
    """Of the speakers who have a second of speech."""
    speakers = defaultdict(list)
    for each in utterances:
        speakers[each.speaker].append(each)
    work = partial(_voice, sounds, seed)
    read = map_batched(work, [*enumerate(speakers.values())], "Embedding's speech", progress)
    if len(voices := [voice for voice in read if voice]) < 2:
        raise TpsvError(
            "too_few_speakers",
            "An embedding needs two or more speakers with a second of speech. Add to [[voices]].",
        )
    return voices


def _voice(sounds: RealSounds, seed: int, speaker: tuple[int, list[Utterance]]) -> Voice:
    number, utterances = speaker
    random = np.random.default_rng([seed, number])
    pieces = []
    for samples in _joined([utterances[n] for n in random.permutation(len(utterances))]):
        clean = analyse(samples)
        if clean is None or clean.band is None or clean.active.sum() < _LEAST_FRAMES:
            continue
        frames = clean.first_frame + running_speech(clean.active)
        pieces.append(_piece(samples, frames, clean.band))
        degraded = random_channel(samples, random, sounds, FAMILIES)
        if (heard := analyse(degraded)) and heard.band:
            pieces.append(_piece(degraded, frames, heard.band))
    return pieces


def _joined(utterances: Sequence[Utterance]) -> Iterator[Samples]:
    """Pieces of 4 to 8 s of sound, and what is left over. Single words are joined."""
    waiting, seconds = np.zeros(0, np.float32), 0.0
    for utterance in utterances:
        try:
            samples = utterance.opening(_SECONDS_A_SPEAKER)
        except TpsvError:
            continue
        if sound := analyse(samples):
            kept = samples[sound.first_frame * HOP :][: len(sound.power) * HOP]
            waiting = np.concatenate([waiting, with_peak(kept, 0.5)])
        if count := len(waiting) // (_PIECE_SECONDS * SAMPLE_RATE):
            yield from np.array_split(waiting, count)
            waiting, seconds = waiting[:0], seconds + len(waiting) / SAMPLE_RATE
        if seconds >= _SECONDS_A_SPEAKER:
            break
    yield waiting


def _piece(samples: Samples, frames: Ints, band: Band) -> Piece:
    power = power_spectra(samples).take(frames, axis=0, mode="clip")
    energies = np.array([FILTERS.energies(power @ warping(warp)) for warp in WARPS])
    return Piece(np.log(energies / energies.mean() + 1e-9).astype(np.float16), band)


def warping(warp: float) -> Floats:
    """(bins, bins): moves each frequency up by that factor."""
    bins = np.arange(len(BIN_HERTZ))
    sources = np.minimum(bins / warp, bins[-1])
    return np.asarray((1 - np.abs(bins[:, None] - sources)).clip(min=0), np.float32)
