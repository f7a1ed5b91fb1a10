"""Makes more voices and more channels of the few that a corpus has."""

import numpy as np

from tpsv.audio import channels
from tpsv.audio.degrade import FAMILIES, RealSounds, degradation
from tpsv.audio.spectrogram import Band
from tpsv.units import Samples

# Calibration draws its channels from the seeds below these.
_SEEDS = (10**6, 10**9)
_NOT_LINES = tuple(family for family in FAMILIES if family != "line")


def random_room(samples: Samples, random: np.random.Generator, *, noisy: bool) -> Samples:
    """Another microphone, and perhaps echo and faint noise; if `noisy`, loud noise."""
    if random.random() < 0.4:
        samples = channels.reverberate(
            samples, random, random.uniform(0.1, 0.6), random.uniform(0, 15)
        )
    if noisy:
        samples = channels.add_noise(samples, random, random.uniform(4, 20), random.uniform(0, 5))
    elif random.random() < 0.7:
        samples = channels.add_noise(samples, random, random.uniform(20, 40), random.uniform(0, 6))
    return channels.equalise(samples, random, random.uniform(1, 5))


def random_channel(
    samples: Samples,
    random: np.random.Generator,
    sounds: RealSounds,
    families: tuple[str, ...] = _NOT_LINES,
) -> Samples:
    return degradation(f"{random.choice(families)}:{random.integers(*_SEEDS)}", sounds).test(
        samples
    )


def random_carrier(samples: Samples, random: np.random.Generator, band: Band) -> Samples:
    """A telephone line for the speaker models of `band`. Few drawn lines fill the narrow one."""
    if band == Band.NARROW and random.random() < 0.7:
        return channels.telephone(samples)
    return degradation(f"line:{random.integers(*_SEEDS)}").test(samples)
