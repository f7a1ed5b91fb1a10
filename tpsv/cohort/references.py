"""Other people in the store, as members of a speaker's cohort."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.scoring.voice.supervector import EnrolledSupervector
from tpsv.scoring.voiceprint import EnrolledVoice
from tpsv.units import Floats, Mask

MAX_REFERENCES = 100
"""Of speakers, and again of added recordings. With more, a score would fall as a store grows."""

# Two enrolments are one person's if their cosine is this far from a stranger's towards the highest
# that their reliabilities allow.
_SAME_PERSON = 0.45
_MOST_ALIKE_STRANGER = 0.6
_MOST_KEPT = 10_000


@dataclass(frozen=True, eq=False)
class Reference:
    """What others need of an enrolled voice."""

    embedding: Floats
    supervector: EnrolledSupervector

    @classmethod
    def of(cls, voice: EnrolledVoice) -> Self:
        return cls(voice.embedding.vector, voice.supervector)


@dataclass(frozen=True, eq=False)
class ReferencePool:
    """The references of one band.

    owners, reliabilities: (references,); embeddings, supervectors: (references, size)
    """

    owners: tuple[str, ...]
    embeddings: Floats
    supervectors: Floats
    reliabilities: Floats
    _likenesses: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, owned: Sequence[tuple[str, Reference]]) -> Self:
        return cls(
            tuple(owner for owner, _ in owned),
            np.array([each.embedding for _, each in owned]),
            np.array([each.supervector.vector for _, each in owned]),
            np.array([each.supervector.reliability for _, each in owned]),
        )

    def for_speaker(self, voice: EnrolledVoice, absent: Collection[str | None]) -> "References":
        """All but those whose owners are `absent`, and the speaker under another name."""
        used = np.array([owner not in absent for owner in self.owners], bool)
        if used.any():
            likeness = self._likeness(voice)
            # A shared channel makes strangers alike too. The fourth nearest is most likely one.
            fourth = np.sort(likeness[used])[-4] if used.sum() > 3 else 0
            stranger = np.clip(fourth, 0, _MOST_ALIKE_STRANGER)
            used &= likeness < stranger + _SAME_PERSON * (1 - stranger)
        return References(self, used)

    def _likeness(self, voice: EnrolledVoice) -> Floats:
        """It reads every reference, so it is kept for the voice's next login."""
        own = voice.supervector
        key = hash((own.vector.tobytes(), own.reliability))
        if (known := self._likenesses.get(key)) is None:
            if len(self._likenesses) >= _MOST_KEPT:
                self._likenesses.clear()
            known = self.supervectors @ own.vector / np.sqrt(self.reliabilities * own.reliability)
            self._likenesses[key] = known
        return known


@dataclass(frozen=True, eq=False)
class References:
    """One speaker's. used: (references of the pool,)"""

    pool: ReferencePool
    used: Mask

    def __len__(self) -> int:
        return int(self.used.sum())

    def without(self, owner: str | None) -> "References":
        return References(
            self.pool, self.used & np.array([each != owner for each in self.pool.owners], bool)
        )


ReferenceSource: TypeAlias = Callable[[Band, EnrolledVoice], References]


def no_references(band: Band, voice: EnrolledVoice) -> References:
    return ReferencePool.of(()).for_speaker(voice, ())
