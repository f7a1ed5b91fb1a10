"""Named bad conditions, for `--degrade` and for calibration."""

import zlib
from dataclasses import dataclass

import numpy as np

from tpsv.audio import channels
from tpsv.audio.channels import Channel
from tpsv.errors import TpsvError
from tpsv.units import Decibels, Samples, Seconds


@dataclass(frozen=True)
class Degradation:
    name: str
    channel: Channel
    enrolment_too: bool

    def test(self, samples: Samples) -> Samples:
        """Seeded by the samples, so that a recording's noise depends on nothing else in a list."""
        if not samples.any():
            return samples
        return self.channel(samples, np.random.default_rng(zlib.crc32(samples.tobytes())))

    def enrolment(self, samples: Samples) -> Samples:
        return self.test(samples) if self.enrolment_too else samples


def _one_room(decay: Seconds, direct: Decibels) -> Channel:
    return lambda samples, _: channels.reverberate(samples, np.random.default_rng(0), decay, direct)


_CHANNELS: dict[str, Channel] = {
    "telephone": lambda samples, _: channels.telephone(samples),
    "handset": lambda samples, _: channels.telephone(samples, channels.HANDSET),
    "noise-15": lambda samples, random: channels.add_noise(samples, random, 15),
    "noise-5": lambda samples, random: channels.add_noise(samples, random, 5),
    "pink-15": lambda samples, random: channels.add_noise(samples, random, 15, slope=3),
    "noisy-telephone": lambda samples, random: channels.telephone(
        channels.add_noise(samples, random, 15, slope=2)
    ),
    "room": _one_room(decay=0.35, direct=7),
    "reverb": _one_room(decay=0.5, direct=0),
    "opus": lambda samples, _: channels.opus(samples, 12_000),
}
CLEAN = "clean"
NARROW_CHANNELS = ("telephone", "handset", "noisy-telephone")
_TEST_ONLY = "test-"
NAMES = (CLEAN, *_CHANNELS, *(_TEST_ONLY + name for name in _CHANNELS))


def degradation(name: str) -> Degradation:
    if name not in NAMES:
        raise TpsvError(
            "unknown_degradation", f"There is no condition {name!r}. Use one of {', '.join(NAMES)}."
        )
    if name == CLEAN:
        return Degradation(name, lambda samples, _: samples, enrolment_too=False)
    channel = _CHANNELS[name.removeprefix(_TEST_ONLY)]
    return Degradation(name, channel, enrolment_too=not name.startswith(_TEST_ONLY))
