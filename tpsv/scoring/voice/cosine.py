"""Scores a voice by the cosine between its supervector and the enrolment's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.models import SpeakerModels
from tpsv.scoring.voice.space import Supervector, compare


@dataclass(frozen=True)
class CosineScorer:
    models: SpeakerModels
    template_type = Supervector

    @property
    def name(self) -> str:
        return f"{self.models.band} supervector"

    def enrol(self, takes: Sequence[AlignedUtterance]) -> Supervector:
        statistics = reduce(add, (self.models.frames(take).statistics for take in takes))
        return self.models.space.enrolled(statistics)

    def measure(self, test: AlignedUtterance, template: Supervector) -> Measures:
        heard = self.supervector(test)
        cosine, normalised = compare(template, heard)
        return {
            "cosine": cosine,
            "normalised_cosine": normalised,
            "shared_gaussians": float(template.occupancy @ heard.occupancy),
            "familiarity": heard.familiarity,
            "enrolment_familiarity": template.familiarity,
        }

    def supervector(self, test: AlignedUtterance) -> Supervector:
        return test.cached(
            self, lambda: self.models.space.test(self.models.frames(test).statistics)
        )
