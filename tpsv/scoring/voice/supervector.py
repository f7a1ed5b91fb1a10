"""Scores a voice by the cosine between its supervector and the enrolment's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TypeVar

from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.mixtures import Statistics
from tpsv.scoring.voice.models import SpeakerModels
from tpsv.scoring.voice.space import Supervector
from tpsv.units import Floats

Number = TypeVar("Number", float, Floats)

# Consistency is stated for halves of this many frames, as in an enrolment of the advised length.
_HALF_FRAMES = 1250
# Few speakers are less consistent, so a lower figure is mostly the error of a short enrolment.
_CONSISTENCY_RANGE = (0.1, 0.95)


@dataclass(frozen=True, eq=False)
class EnrolledVoice:
    """consistency: the cosine between the two halves of the enrolment

    A channel that marks all speech alike raises it, and raises an impostor's cosine too.
    """

    supervector: Supervector
    frames: float
    consistency: float


def reliability(frames: Number, consistency: Number | float) -> Number:
    """The cosine between two recordings of so many frames, by the Spearman-Brown formula."""
    return frames / (frames + _HALF_FRAMES * (1 - consistency) / consistency)


@dataclass(frozen=True)
class CosineScorer:
    models: SpeakerModels
    template_type = EnrolledVoice

    @property
    def name(self) -> str:
        return f"{self.models.band} supervector"

    def enrol(self, takes: Sequence[AlignedUtterance]) -> EnrolledVoice:
        parts = [part for take in takes for part in self.models.frames(take).parts]
        whole = reduce(add, parts)
        frames = float(whole.counts.sum())
        low, high = _CONSISTENCY_RANGE
        consistency = min(max(self._consistency(parts, frames), low), high)
        return EnrolledVoice(self.models.space.project(whole), frames, consistency)

    def measure(self, test: AlignedUtterance, template: EnrolledVoice) -> Measures:
        enrolled, answer = template.supervector, self.supervector(test)
        cosine = self.models.space.cosine(enrolled, answer)
        cohorts = enrolled.cohort, answer.cohort
        return {
            "cosine": cosine,
            "relative_cosine": cosine / template.consistency,
            # Adaptive symmetric normalisation (AS-norm).
            "normalised_cosine": sum((cosine - c.mean) / c.deviation for c in cohorts) / 2,
            "log_consistency": math.log(template.consistency),
            "shared_gaussians": float(enrolled.occupancy @ answer.occupancy),
            "familiarity": answer.familiarity,
            "cohort_mean": answer.cohort.mean,
            "cohort_deviation": answer.cohort.deviation,
            "enrolment_familiarity": enrolled.familiarity,
            "enrolment_cohort_mean": enrolled.cohort.mean,
            "enrolment_cohort_deviation": enrolled.cohort.deviation,
        }

    def supervector(self, test: AlignedUtterance) -> Supervector:
        models = self.models
        return test.cached(self, lambda: models.space.project(models.frames(test).statistics))

    def _consistency(self, parts: Sequence[Statistics], frames: float) -> float:
        """That of a short enrolment is raised to what one of the advised length would have."""
        if len(parts) < 2:
            return 0.0
        halves = [parts[0], parts[1]]
        for part in parts[2:]:
            halves[int(halves[1].counts.sum() < halves[0].counts.sum())] += part
        space = self.models.space
        cosine = max(space.cosine(*map(space.project, halves)), 0)
        lengthening = max(2 * _HALF_FRAMES / frames, 1)
        return lengthening * cosine / (1 + (lengthening - 1) * cosine)
