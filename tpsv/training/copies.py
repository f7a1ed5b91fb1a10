"""Each stretch of the background as several voices, in several rooms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tpsv.audio.channels import change_speed
from tpsv.audio.recording import Band, Recording, analyse
from tpsv.parallel import Progress, batches, map_work
from tpsv.speaker.mixtures import TiedMixtures
from tpsv.speaker.space import supervector
from tpsv.training.augment import random_line, random_room
from tpsv.training.stretches import Stretch
from tpsv.units import Floats

CLEAN, ROOM, NOISY = range(3)
# Each speed is another voice to the cohort; the fastest stands in for children.
_COPIES = (
    *((speed, channel) for speed in (90, 100, 110) for channel in (CLEAN, ROOM, NOISY)),
    (122, ROOM),
)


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

    def record(self) -> Recording | None:
        random = np.random.default_rng([*self.seed, self.speed, self.channel])
        samples = change_speed(self.stretch.load(), self.speed)
        if self.channel != CLEAN:
            samples = random_room(samples, random, noisy=self.channel == NOISY)
        if self.band == Band.NARROW and random.random() < 0.6:
            samples = random_line(samples, random)
        return analyse(samples)


def copies_of(stretches: Sequence[Stretch], band: Band, seed: int) -> list[Copy]:
    return [
        Copy(stretch, speed, channel, band, (seed, number))
        for number, stretch in enumerate(stretches)
        for speed, channel in _COPIES
    ]


def natural_ones(copies: Sequence[Copy], random: np.random.Generator) -> list[Copy]:
    """One of each stretch, at its own speed."""
    channels = random.choice([CLEAN, ROOM, NOISY], len(copies) // len(_COPIES), p=[0.5, 0.35, 0.15])
    return [each for each in copies if each.speed == 100 and each.channel == channels[each.seed[1]]]


def supervectors(
    mixtures: TiedMixtures, whitening: Floats, copies: Sequence[Copy], progress: Progress
) -> tuple[Floats, list[str]]:
    """(copies, gaussians * dimensions) and each one's voice, of the copies that hold sound."""
    vectors = np.empty((len(copies), whitening[:, 0].size), np.float32)
    voices: list[str] = []
    work = partial(_supervectors, mixtures, whitening)
    for part in map_work(work, batches(copies, 30), f"Cohort, {copies[0].band} band", progress):
        for voice, vector in part:
            vectors[len(voices)] = vector
            voices.append(voice)
    return vectors[: len(voices)], voices


def _supervectors(
    mixtures: TiedMixtures, whitening: Floats, batch: Sequence[Copy]
) -> list[tuple[str, Floats]]:
    return [
        (copy.voice, supervector(whitening, mixtures.frames(recording).statistics))
        for copy in batch
        if (recording := copy.record())
    ]
