"""Makes more voices and more channels of the few that a corpus has."""

import numpy as np

from tpsv.audio import channels
from tpsv.units import Samples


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


def random_line(samples: Samples, random: np.random.Generator) -> Samples:
    return channels.telephone(samples, channels.HANDSET if random.random() < 0.5 else None)
