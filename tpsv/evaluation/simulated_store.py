"""Gives each claimed speaker of a trial list the references that a store of the list would."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.enrolled.reference_index import ListedReferences, references_among, search_keys
from tpsv.model.model import Model
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.references import MAX_REFERENCES, NO_REFERENCES, References
from tpsv.scoring.voiceprint import Voiceprint

_SPEAKERS_REMEMBERED = 256


@dataclass(frozen=True)
class Claim:
    """`spoken_by` is None if the list does not say who really spoke.

    `person` is whose voice the enrolment is, if the list has several of one person.
    """

    speaker: str
    spoken_by: str | None
    person: str | None = None


@dataclass(frozen=True, eq=False)
class SimulatedStore:
    """Holds the claimed speaker, `others` of the list's speakers, and perhaps some strangers.

    listed: the list's speakers, and from place `strangers_from[band]` on, people on other channels
    others: None for all; which of them a speaker gets is drawn by the speaker's name
    """

    model: Model
    listed: Mapping[Band, ListedReferences]
    others: int | None = None
    strangers_from: Mapping[Band, int] = field(default_factory=dict)
    strangers: int = 0
    _chosen: dict[tuple[str, Band], References | None] = field(default_factory=dict)

    def normalise(
        self,
        claim: Claim,
        voiceprint: Voiceprint,
        band: Band,
        test: AlignedUtterance,
        cosine: float,
    ) -> Measures:
        """An impostor's own voiceprint is left out, since a real impostor is not enrolled."""
        if (claim.speaker, band) not in self._chosen:
            if len(self._chosen) >= _SPEAKERS_REMEMBERED:
                del self._chosen[next(iter(self._chosen))]
            person = claim.person or claim.speaker
            self._chosen[claim.speaker, band] = self._choose(person, voiceprint, band)
        references, names = self._chosen[claim.speaker, band], self.listed[band].names
        if references is None:
            return NO_REFERENCES
        own = (number for number in references.numbers.tolist() if names[number] == claim.spoken_by)
        return references.measure(test, cosine, next(own, None))

    def _choose(self, speaker: str, voiceprint: Voiceprint, band: Band) -> References | None:
        listed, random = self.listed[band], np.random.default_rng(zlib.crc32(speaker.encode()))
        first_stranger = self.strangers_from.get(band, len(listed.names))
        drawn = [n for n in random.permutation(len(listed.names)) if listed.names[n] != speaker]
        mates = [number for number in drawn if number < first_stranger]
        limit = MAX_REFERENCES
        if self.others is not None and self.strangers:
            mates = mates[: self.others]
        elif self.others is not None:
            # One to spare, in case the impostor is among them.
            mates, limit = mates[: self.others + 1], min(self.others, limit)
        taken = {listed.names[number] for number in mates}
        strangers = [n for n in drawn if n >= first_stranger and listed.names[n] not in taken]
        among = sorted(mates + strangers[: self.strangers])
        candidates = listed.search(search_keys(self.model, voiceprint), among)
        return references_among(self.model, voiceprint, band, listed.pool, candidates, limit)
