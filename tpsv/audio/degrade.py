"""Bad conditions by name, for `--degrade` and for calibration."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tpsv.audio.channels import (
    codecs,
    distortion,
    enhancement,
    filters,
    lines,
    noises,
    resampling,
    rooms,
)
from tpsv.audio.channels.drawing import Channel, ChannelKind, RealSounds
from tpsv.audio.channels.levels import with_peak
from tpsv.audio.spectrogram import Band
from tpsv.errors import TpsvError
from tpsv.units import Decibels, Samples, Seconds

__all__ = [
    "CLEAN",
    "FAMILIES",
    "NAMES",
    "TELEPHONE_BANDS",
    "Degradation",
    "RealSounds",
    "degradation",
]


@dataclass(frozen=True)
class Degradation:
    name: str
    family: str
    """One of `FAMILIES`, or `CLEAN`."""
    description: str
    channel: Channel
    enrolment_too: bool

    @property
    def keeps_timing(self) -> bool:
        return self.channel is not noises.after_beep

    def test(self, samples: Samples) -> Samples:
        """Seeded by the samples, so that a recording's noise depends on nothing else in a list."""
        if not samples.any():
            return samples
        return self.channel(samples, np.random.default_rng(zlib.crc32(samples.tobytes())))

    def enrolment(self, samples: Samples) -> Samples:
        return self.test(samples) if self.enrolment_too else samples


def _one_room(decay: Seconds, direct: Decibels) -> tuple[str, str, Channel]:
    return (
        "room",
        f"room with a {decay} s decay and its echo {direct} dB down",
        lambda samples, _: rooms.reverberate(samples, np.random.default_rng(0), decay, direct),
    )


def _steady_noise(colour: str, snr: Decibels, slope: Decibels) -> tuple[str, str, Channel]:
    return (
        "noise",
        f"{colour} noise at {snr} dB",
        lambda samples, random: noises.add_noise(samples, random, snr, slope),
    )


# Each has a family, a description and a channel.
_NAMED: dict[str, tuple[str, str, Channel]] = {
    "telephone": ("line", "μ-law at 8 kHz", lambda samples, _: lines.telephone(samples)),
    "handset": (
        "line",
        "μ-law after a 300 to 3400 Hz filter",
        lambda samples, _: lines.telephone(samples, lines.HANDSET),
    ),
    "steep-telephone": (
        "line",
        "μ-law after a steep 300 to 3400 Hz filter",
        lambda samples, _: lines.steep_telephone(samples),
    ),
    "noise-15": _steady_noise("white", 15, slope=0),
    "noise-5": _steady_noise("white", 5, slope=0),
    "pink-15": _steady_noise("pink", 15, slope=3),
    "noisy-telephone": (
        "line",
        "μ-law at 8 kHz, after noise at 15 dB",
        lambda samples, random: lines.telephone(noises.add_noise(samples, random, 15, slope=2)),
    ),
    "room": _one_room(decay=0.35, direct=7),
    "reverb": _one_room(decay=0.5, direct=0),
    "opus": ("codec", "Opus at 12 kbit/s", lambda samples, _: codecs.opus(samples, 12_000)),
    "beep": ("noise", "1 kHz beep of 0.4 s before the speech", noises.after_beep),
    "unfiltered-upsampling": (
        "resampling",
        "8000 Hz, upsampled by linear interpolation",
        lambda samples, _: resampling.through_rate(
            samples, 8000, resampling.filtered, resampling.interpolated
        ),
    ),
    "clipping": (
        "distortion",
        "hard clipping by 20 dB",
        lambda samples, _: distortion.clip(samples, 20),
    ),
}
_KINDS: dict[str, tuple[ChannelKind, ...]] = {
    "filter": filters.KINDS,
    "line": lines.KINDS,
    "codec": codecs.KINDS,
    "room": rooms.KINDS,
    "noise": noises.KINDS,
    "distortion": distortion.KINDS,
    "enhancement": enhancement.KINDS,
    "resampling": resampling.KINDS,
}
FAMILIES = tuple(_KINDS)
CLEAN = "clean"
TELEPHONE_BANDS = {
    "telephone": Band.NARROW,
    "noisy-telephone": Band.NARROW,
    "handset": Band.HANDSET,
    "steep-telephone": Band.HANDSET,
}
"""The band in which each named telephone line leaves wideband speech."""
_TEST_ONLY = "test-"
NAMES = (CLEAN, *_NAMED, *(_TEST_ONLY + name for name in _NAMED))
_RANDOM = re.compile(f"({'|'.join(FAMILIES)}):([0-9]{{1,9}})")


def degradation(name: str, sounds: RealSounds | None = None) -> Degradation:
    """`name` is one of `NAMES`, or FAMILY:SEED for a random channel, with or without `test-`."""
    if name == CLEAN:
        return Degradation(name, CLEAN, "no change", lambda samples, _: samples, False)
    bare = name.removeprefix(_TEST_ONLY)
    if bare in _NAMED:
        return Degradation(name, *_NAMED[bare], enrolment_too=bare == name)
    if match := _RANDOM.fullmatch(bare):
        drawn = _draw(match[1], int(match[2]), sounds or RealSounds())
        return Degradation(name, *drawn, enrolment_too=bare == name)
    raise TpsvError(
        "unknown_degradation",
        f"There is no condition {name!r}. Use one of {', '.join(NAMES)}; or FAMILY:SEED, such as "
        f"codec:3, where the family is one of {', '.join(FAMILIES)}.",
    )


@lru_cache(maxsize=16)
def _draw(family: str, seed: int, sounds: RealSounds) -> tuple[str, str, Channel]:
    """Cached because the studies ask for their condition once for each recording."""
    kinds = _KINDS[family]
    random = np.random.default_rng([zlib.crc32(family.encode()), seed])
    description, channel = kinds[seed % len(kinds)](random, sounds)

    def at_same_peak(samples: Samples, own: np.random.Generator) -> Samples:
        return with_peak(channel(samples, own), float(np.abs(samples).max()))

    return family, description, at_same_peak
