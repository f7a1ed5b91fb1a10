"""Ranks many stored voices against some speech: by their sketches, and then by their scores."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.decision.calibration import Calibration
from tpsv.engine.evidence import speaker_score
from tpsv.enrolled.reference_index import Normaliser, no_references
from tpsv.enrolled.references import StoredReferences
from tpsv.enrolled.sketches import SketchIndex, sketch_group
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.damage import Damage, pass_over, pseudonym_of
from tpsv.store.store import Store


@dataclass(frozen=True)
class Candidate:
    speaker: str
    score: float


class SpeakerSearch:
    """`voiceprint` reads a speaker's. One who has none yet for this model is not found."""

    def __init__(
        self,
        model: Model,
        store: Store,
        references: StoredReferences,
        voiceprint: Callable[[str], Voiceprint],
    ) -> None:
        self._model, self._store, self._references = model, store, references
        self._voiceprint = voiceprint
        read = partial(store.references.of_speakers, sketch_group(model))
        self.index = SketchIndex(store.revisions, read)

    def nearest(
        self, bands: Sequence[Band], sketch: Callable[[Band], bytes], count: int
    ) -> list[str]:
        """As `SketchIndex.nearest`, but their names."""
        ids = self.index.nearest(bands, sketch, count)
        return sorted(self._store.names(ids).values()) if ids else []

    def ranked(
        self, names: Sequence[str], tests: Sequence[AlignedUtterance], finalists: int
    ) -> list[Candidate]:
        """Finding a speaker's references is slow, so it is done only for the likeliest."""

        def score(normaliser: Callable[[str], Normaliser], name: str) -> float:
            return mean_score(self._model, tests, self._voiceprint(name), normaliser(name))

        if len(names) > finalists:
            rough = self.best(names, partial(score, lambda _: no_references), finalists)
            names = [each.speaker for each in rough]
        return self.best(names, partial(score, self._references.for_one_voiceprint), finalists)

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
    model: Model, tests: Sequence[AlignedUtterance], voiceprint: Voiceprint, normalise: Normaliser
) -> float:
    """NaN if no test shares a band with the voiceprint."""
    scores = [speaker_score(model, test, voiceprint, normalise) for test in tests]
    known = [score for score in scores if math.isfinite(score)]
    return sum(known) / len(known) if known else math.nan


def threshold_among(calibration: Calibration, alone: float, voices: int) -> float:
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
