"""Describes the channel of an enrolment, so that speakers who share one can be found."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tpsv.audio.features import FilterBank
from tpsv.audio.spectrogram import Spectrogram
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats

_FILTERS = FilterBank(bands=16, low=40, high=7960, knee=2000)
_ENERGY_FLOOR = np.float32(1e-7)
_LEAST_DEVIATION = 0.05
_STRONGEST_DIRECTIONS = 8


def describe_channel(spectrograms: Sequence[Spectrogram]) -> Floats:
    """For each of 16 bands: the speech's level, the noise floor, and how much the level varies
    overall and from frame to frame. Then the echo and the clipping.
    """
    rows = []
    for each in spectrograms:
        energies = _FILTERS.energies(each.power)
        levels = np.log(energies / energies[each.active].mean() + _ENERGY_FLOOR)
        speech, steps = levels[each.active], np.diff(levels, axis=0)[each.active[1:]]
        mean, noise = speech.mean(axis=0), np.percentile(levels, 10, axis=0)
        deviations = np.log(np.r_[speech.std(axis=0), steps.std(axis=0)] + _LEAST_DEVIATION)
        rows.append(np.r_[mean, noise - mean, deviations, each.decay_db, np.sqrt(each.clipped)])
    return np.asarray(np.average(rows, 0, [each.active.sum() for each in spectrograms]), "f")


@dataclass(frozen=True, eq=False)
class ChannelPrint:
    """vector: (features,), whitened"""

    vector: Floats


@dataclass(frozen=True, eq=False)
class ChannelScorer:
    """It measures nothing in an answer: references are compared by their enrolments' channels.

    mean: (features,); whitening: (features, features), both of the background's recordings
    directions: (features, directions), random ones for hashing
    """

    mean: Floats
    whitening: Floats
    directions: Floats
    name = "channel"
    template_type = ChannelPrint

    def enrol(self, takes: Sequence[AlignedUtterance]) -> ChannelPrint:
        described = describe_channel([take.spectrogram for take in takes])
        return ChannelPrint((described - self.mean) @ self.whitening)

    def measure(self, test: AlignedUtterance, template: ChannelPrint) -> Measures:
        return {}

    def hash_keys(self, channel: ChannelPrint) -> tuple[int, ...]:
        """Locality-sensitive: the more alike two channels are, the more keys they share.

        Each key is one or two of the directions in which the vector reaches furthest.
        """
        reach = channel.vector @ self.directions
        strongest = sorted((1 + np.argsort(np.r_[-reach, reach])[:_STRONGEST_DIRECTIONS]).tolist())
        return (*strongest, *(one << 16 | other for one, other in combinations(strongest, 2)))
