"""Gives each claimed speaker of a trial list the references that a store of the list would."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.cohort.references import MAX_REFERENCES, Reference, ReferencePool, References
from tpsv.scoring.voiceprint import EnrolledVoice, Voiceprint, unpack


@dataclass(frozen=True)
class Claim:
    """`spoken_by` is None if the list does not say who really spoke.

    `person` is whose voice the enrolment is, if the list has several of one person.
    """

    speaker: str
    spoken_by: str | None
    person: str | None = None


def in_sample_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (zlib.crc32(name.encode()), name))


@dataclass(frozen=True, eq=False)
class SimulatedStore:
    """A band's pool is made by the worker that first needs it.

    packed: for each band, its references' packed voices by their owners
    others: how many each speaker gets, drawn by their name; None for all
    """

    packed: Mapping[Band, Mapping[str, bytes]]
    others: int | None = None
    _pools: dict[Band, ReferencePool] = field(default_factory=dict)
    _chosen: dict[tuple[str, Band, frozenset[str]], References] = field(default_factory=dict)

    @classmethod
    def of(cls, voiceprints: Mapping[str, Voiceprint], others: int | None = None) -> Self:
        """As in a store, a long list gives only a sample of its speakers."""
        names, packed = in_sample_order(voiceprints), {}
        for band in Band:
            sample = [name for name in names if band in voiceprints[name].bands][:MAX_REFERENCES]
            packed[band] = {name: voiceprints[name].packed_voices[band] for name in sample}
        return cls(packed, others)

    def pool(self, band: Band) -> ReferencePool:
        if band not in self._pools:
            voices = ((name, unpack(own, EnrolledVoice)) for name, own in self.packed[band].items())
            self._pools[band] = ReferencePool.of([(n, Reference.of(own)) for n, own in voices])
        return self._pools[band]

    def references(self, claim: Claim, band: Band, voice: EnrolledVoice) -> References:
        """An impostor's own voiceprint is left out, since a real impostor is not enrolled."""
        pool, person = self.pool(band), claim.person or claim.speaker
        absent = {person}
        if self.others is not None:
            drawn = np.random.default_rng(zlib.crc32(person.encode())).permutation(pool.owners)
            able = [name for name in drawn.tolist() if name not in (person, claim.spoken_by)]
            absent = set(pool.owners) - set(able[: self.others])
        if (key := (claim.speaker, band, frozenset(absent))) not in self._chosen:
            self._chosen[key] = pool.for_speaker(voice, absent)
        return self._chosen[key].without(claim.spoken_by)
