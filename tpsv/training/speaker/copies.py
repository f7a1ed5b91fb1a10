"""Each stretch of the background as several voices, on several channels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from tpsv.audio.channels import change_speed
from tpsv.audio.degrade import RealSounds
from tpsv.audio.spectrogram import Band, Spectrogram, analyse
from tpsv.parallel import batches, map_work
from tpsv.scoring.voice.mixtures import TiedMixtures
from tpsv.scoring.voice.space import whitened_offsets
from tpsv.training.data.augment import random_carrier, random_channel, random_room
from tpsv.training.run import TrainingRun
from tpsv.training.speaker.stretches import MAX_STRETCHES, Stretch
from tpsv.units import SAMPLE_RATE, Floats

CLEAN, ROOM, NOISY, RANDOM = range(4)
_CHANNEL_SHARES = (0.5, 0.35, 0.15, 0.0)
"""Of the copies that a codebook is fitted to."""
OWN_SPEED = 100
_CHILDS_SPEED = 122
_SHARE_BY_TELEPHONE = {Band.WIDE: 0.0, Band.NARROW: 0.6, Band.HANDSET: 0.8}
# Random channels are slow to simulate, so they get no more than this.
_RANDOM_CHANNEL_SAMPLES = 12 * SAMPLE_RATE


@dataclass(frozen=True)
class Copy:
    stretch: Stretch
    speed: int
    channel: int
    band: Band
    seed: tuple[int, int]
    sounds: RealSounds

    @property
    def voice(self) -> str:
        return f"{self.speed} {self.stretch.speaker}"

    def record(self) -> Spectrogram | None:
        random = np.random.default_rng([*self.seed, self.speed, self.channel])
        samples = change_speed(self.stretch.load(), self.speed)
        if self.channel == RANDOM:
            samples = random_channel(samples[:_RANDOM_CHANNEL_SAMPLES], random, self.sounds)
        elif self.channel != CLEAN:
            samples = random_room(samples, random, noisy=self.channel == NOISY)
        if random.random() < _SHARE_BY_TELEPHONE[self.band]:
            samples = random_carrier(samples, random, self.band)
        spectrogram = analyse(samples)
        if self.channel == RANDOM and self.band == Band.WIDE and spectrogram:
            return spectrogram if spectrogram.band == Band.WIDE else None
        return spectrogram


def copies_of(
    run: TrainingRun, stretches: Sequence[Stretch], speeds: Sequence[int], band: Band
) -> list[Copy]:
    """Each speed counts as another speaker."""
    kinds = [*product(speeds, (CLEAN, ROOM, NOISY, RANDOM)), (_CHILDS_SPEED, ROOM)]
    return [
        Copy(stretch, speed, channel, band, (run.seed, number), run.request.real_sounds)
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
    for part in map_work(
        work, batches(copies, 30), f"Supervectors, {copies[0].band} band", run.progress
    ):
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
