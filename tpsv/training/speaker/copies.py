"""Each stretch of the background as several voices, in several rooms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from tpsv.audio.channels import change_speed
from tpsv.audio.spectrogram import Band, Spectrogram, analyse
from tpsv.parallel import batches, map_work
from tpsv.scoring.voice.mixtures import TiedMixtures
from tpsv.scoring.voice.space import whitened_offsets
from tpsv.training.data.augment import random_line, random_room
from tpsv.training.run import TrainingRun
from tpsv.training.speaker.stretches import MAX_STRETCHES, Stretch
from tpsv.units import Floats

CLEAN, ROOM, NOISY = range(3)
_CHANNEL_SHARES = (0.5, 0.35, 0.15)
"""Of the copies that a codebook is fitted to."""
OWN_SPEED = 100
_CHILDS_SPEED = 122


@dataclass(frozen=True)
class Copy:
    stretch: Stretch
    speed: int
    channel: int
    band: Band
    seed: tuple[int, int]

    @property
    def voice(self) -> str:
        return f"{self.speed} {self.stretch.speaker}"

    def record(self) -> Spectrogram | None:
        random = np.random.default_rng([*self.seed, self.speed, self.channel])
        samples = change_speed(self.stretch.load(), self.speed)
        if self.channel != CLEAN:
            samples = random_room(samples, random, noisy=self.channel == NOISY)
        if self.band == Band.NARROW and random.random() < 0.6:
            samples = random_line(samples, random)
        return analyse(samples)


def copies_of(
    stretches: Sequence[Stretch], speeds: Sequence[int], band: Band, seed: int
) -> list[Copy]:
    """The cohort treats each speed as another speaker."""
    kinds = [*product(speeds, (CLEAN, ROOM, NOISY)), (_CHILDS_SPEED, ROOM)]
    return [
        Copy(stretch, speed, channel, band, (seed, number))
        for number, stretch in enumerate(stretches)
        for speed, channel in kinds
    ]


def for_codebook(copies: Sequence[Copy], random: np.random.Generator) -> list[Copy]:
    """Some of them, at their own speed if any are."""
    able = [each for each in copies if each.speed == OWN_SPEED] or copies
    shares = np.array([_CHANNEL_SHARES[each.channel] for each in able])
    count = min(math.ceil(len(able) / len(_CHANNEL_SHARES)), MAX_STRETCHES)
    return [able[n] for n in random.choice(len(able), count, False, shares / shares.sum())]


def supervectors(
    run: TrainingRun, mixtures: TiedMixtures, whitening: Floats, copies: Sequence[Copy]
) -> tuple[Floats, list[str]]:
    """(copies, gaussians * dimensions) and each one's voice, of the copies that hold sound."""
    vectors = np.empty((len(copies), whitening[:, 0].size), np.float32)
    voices: list[str] = []
    work = partial(_supervectors, mixtures, whitening, run.constants.supervector_relevance)
    for part in map_work(work, batches(copies, 30), f"Cohort, {copies[0].band} band", run.progress):
        for voice, vector in part:
            vectors[len(voices)] = vector
            voices.append(voice)
    return vectors[: len(voices)], voices


def _supervectors(
    mixtures: TiedMixtures, whitening: Floats, relevance: float, batch: Sequence[Copy]
) -> list[tuple[str, Floats]]:
    return [
        (
            copy.voice,
            whitened_offsets(whitening, mixtures.frames(spectrogram).statistics, relevance),
        )
        for copy in batch
        if (spectrogram := copy.record())
    ]
