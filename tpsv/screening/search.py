"""Ranks many stored voices against some speech: by their sketches, and then by their scores."""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.cohort.references import ReferenceSource
from tpsv.decision.calibration import VoiceCalibration
from tpsv.engine.voice import speaker_score
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.voiceprints import Sketches, read_voiceprint
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.screening.nearest import Query, sketch_index
from tpsv.store.damage import Damage, pass_over, pseudonym_of
from tpsv.store.store import Store


@dataclass(frozen=True)
class Candidate:
    speaker: str
    score: float


class SpeakerSearch:
    """A speaker who has no voiceprint yet for this model is not found."""

    def __init__(self, model: Model, store: Store, references: StoredReferences) -> None:
        self._model, self._store, self._references = model, store, references
        self.index = sketch_index(model, store.revisions, store.references.of_speakers)

    def nearest(self, query: Query, speakers: Mapping[str, Sketches], count: int) -> list[str]:
        """As `Query.nearest`, but their names."""
        ids = query.nearest(speakers, count)
        return sorted(self._store.names(ids).values()) if ids else []

    def ranked(
        self, names: Sequence[str], tests: Sequence[AlignedUtterance], top: int, *absent: str
    ) -> list[Candidate]:
        """absent: the names of those who are to be nobody's references"""

        def score(name: str) -> float:
            voiceprint = read_voiceprint(self._model, self._store, name)
            return mean_score(
                self._model, tests, voiceprint, self._references.source(name, *absent)
            )

        return self.best(names, score, top)

    def best(
        self, names: Sequence[str], score: Callable[[str], float], top: int
    ) -> list[Candidate]:
        return heapq.nlargest(top, self._scored(names, score), lambda each: each.score)

    def _scored(self, names: Sequence[str], score: Callable[[str], float]) -> Iterator[Candidate]:
        """One voiceprint is in memory at a time."""
        for name in names:
            try:
                own = score(name)
            except TpsvError as error:
                if error.code == "corrupt_store":
                    pseudonym = pseudonym_of(self._store.name_hash(name))
                    pass_over(Damage("speaker", pseudonym, None, ("voiceprint or takes",)))
                elif error.code != "unknown_speaker":  # Deleted since the names were read.
                    raise
            else:
                if math.isfinite(own):
                    yield Candidate(name, own)


def mean_score(
    model: Model, tests: Sequence[AlignedUtterance], voiceprint: Voiceprint, source: ReferenceSource
) -> float:
    """NaN if no test shares a band with the voiceprint."""
    scores = [speaker_score(model, test, voiceprint, source) for test in tests]
    known = [score for score in scores if math.isfinite(score)]
    return sum(known) / len(known) if known else math.nan


def threshold_among(calibration: VoiceCalibration, alone: float, voices: int) -> float:
    """A stranger gets one chance for each voice, so each gets that share of the allowed rate.

    alone: the threshold that holds the rate against one voice
    """
    rates, thresholds = np.array(calibration.thresholds).T
    rarities, thresholds = -np.log(rates[::-1]), thresholds[::-1]
    # Past the rarest rate that was measured, the last tenfold step sets the slope. A true
    # likelihood ratio would need a slope of 1, which is therefore the least.
    decade = math.log(10)
    slope = (thresholds[-1] - np.interp(rarities[-1] - decade, rarities, thresholds)) / decade

    def needed(rarity: float) -> float:
        beyond = max(rarity - rarities[-1], 0)
        return float(np.interp(rarity, rarities, thresholds) + max(slope, 1) * beyond)

    rarity = float(np.interp(alone, thresholds, rarities))
    return alone + needed(rarity + math.log(voices)) - needed(rarity)
