"""Scores a voice by its GMM supervector, which needs no phonemes and so suits any language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.mixtures import Statistics, TiedMixtures
from tpsv.scoring.voice.space import SupervectorSpace
from tpsv.units import Floats

# Consistency is stated for halves of this many frames, as in an enrolment of the advised length.
HALF_FRAMES = 1250
# Few speakers are less consistent, so a lower figure is mostly the error of a short enrolment.
LEAST_CONSISTENCY = 0.1
_MOST_CONSISTENCY = 0.95


@dataclass(frozen=True, eq=False)
class EnrolledSupervector:
    """vector: (size,), of unit length

    consistency: the cosine between the enrolment's two halves. A channel that marks all speech
        alike raises it, and raises an impostor's cosine too.
    reliability: the cosine that a second such enrolment would have with it
    """

    vector: Floats
    consistency: float
    reliability: float


@dataclass(frozen=True, eq=False)
class SupervectorScorer:
    """phoneme_weights: how much each phoneme's frames count; with none, all count alike"""

    mixtures: TiedMixtures
    space: SupervectorSpace
    phoneme_weights: tuple[float, ...] = ()

    def enrol(self, takes: Sequence[AlignedUtterance]) -> EnrolledSupervector:
        parts = [part for take in takes for part in self._parts(take)]
        frames = float(sum(part.counts.sum() for part in parts))
        consistency = min(
            max(self._consistency(parts, frames), LEAST_CONSISTENCY), _MOST_CONSISTENCY
        )
        reliability = _spearman_brown(consistency, frames / HALF_FRAMES)
        return EnrolledSupervector(self.pooled(parts), consistency, reliability)

    def supervector(self, test: AlignedUtterance) -> Floats:
        return test.cached(self, lambda: self.pooled(self._parts(test)))

    def pooled(self, parts: Iterable[Statistics]) -> Floats:
        return self.space.project(reduce(add, parts))

    def _parts(self, utterance: AlignedUtterance) -> tuple[Statistics, ...]:
        if not self.phoneme_weights:
            return self.mixtures.frames_of(utterance).parts
        phonemes = utterance.state_scores.network_fit.argmax(axis=0) // STATES_PER_PHONEME
        emphasis = np.array(self.phoneme_weights, np.float32)[phonemes]
        return self.mixtures.frames(utterance.voice_spectrogram, emphasis).parts

    def _consistency(self, parts: Sequence[Statistics], frames: float) -> float:
        """That of a short enrolment is raised to what one of the advised length would have."""
        if len(parts) < 2:
            return 0.0
        halves = [parts[0], parts[1]]
        for part in parts[2:]:
            halves[int(halves[1].counts.sum() < halves[0].counts.sum())] += part
        first, second = map(self.space.project, halves)
        return _spearman_brown(max(float(first @ second), 0), max(2 * HALF_FRAMES / frames, 1))


def _spearman_brown(cosine: float, lengthening: float) -> float:
    """What the cosine between two recordings would be if both were so many times as long."""
    return lengthening * cosine / (1 + (lengthening - 1) * cosine)
