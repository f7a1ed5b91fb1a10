"""The store's reference speakers: reading them, and adding recordings of other people."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from tpsv.audio.decode import encode_flac
from tpsv.audio.spectrogram import Band
from tpsv.cohort.references import (
    MAX_REFERENCES,
    Reference,
    ReferencePool,
    References,
    ReferenceSource,
)
from tpsv.corpus.reader import read_corpus
from tpsv.engine.enrolment.recordings import read_utterances
from tpsv.engine.judge import Judge
from tpsv.engine.results import LeftOut
from tpsv.engine.untranscribed import voice_in, voiceprint_of
from tpsv.enrolled.voiceprints import as_references, reference_group
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.parallel import Progress, no_progress
from tpsv.scoring.voiceprint import EnrolledVoice, unpack
from tpsv.store.names import speaker_name
from tpsv.store.records import Recording
from tpsv.store.store import Store
from tpsv.units import SAMPLE_RATE


@dataclass(frozen=True)
class AddedReferences:
    """`added` counts people, less any who were there already."""

    added: int
    left_out: tuple[LeftOut, ...]


class StoredReferences:
    """Threads may share it."""

    def __init__(self, judge: Judge, store: Store) -> None:
        self._judge, self._model, self._store = judge, judge.model, store
        self._stored = store.references
        self._pools: dict[Band, tuple[dict[str, str], ReferencePool]] = {}

    def source(self, *absent: str) -> ReferenceSource:
        """As if nobody had these names. It reads each band once, for any number of tests."""
        pool_of = cache(self._pool)

        def references(band: Band, voice: EnrolledVoice) -> References:
            pool = pool_of(band)
            owners = {self._store.name_hash(speaker_name(name)) for name in absent if pool.owners}
            return pool.for_speaker(voice, owners)

        return references

    def _pool(self, band: Band) -> ReferencePool:
        """The same object until the sample changes, which is seldom once it is full."""
        group = reference_group(self._model, band)
        sample, known = self._stored.sample(group, MAX_REFERENCES), self._pools.get(band)
        if known is None or known[0] != sample:
            found = sorted(self._stored.read(group, [*sample]).items()) if sample else []
            owned = [(name, unpack(data, Reference)) for _, (name, data) in found]
            known = self._pools[band] = sample, ReferencePool.of(owned)
        return known[1]

    def add(self, folder: PathName, progress: Progress = no_progress) -> AddedReferences:
        """Add the people whose recordings are in `folder`. Their words need not be known.

        Anyone who was deleted is left out.
        """
        corpus, people = read_corpus(folder, loose_files=True), defaultdict(list)
        left_out = [LeftOut(problem.where, problem.what) for problem in corpus.problems]
        for each in corpus.utterances:
            people[each.speaker].append(each)
        added, any_usable = 0, False
        for number, (name, own) in enumerate(people.items(), 1):
            try:
                samples, others = voice_in(self._judge, read_utterances(own, left_out))
                left_out += others
                made = as_references(self._model, voiceprint_of(self._judge, samples))
            except TpsvError as error:
                left_out.append(LeftOut(name, error.message))
            else:
                recording = name, len(samples) / SAMPLE_RATE, encode_flac(samples), made
                try:
                    added += self._stored.add([recording], self._model.voiceprint_id)
                except TpsvError as error:
                    if error.code != "speaker_deleted":
                        raise
                    left_out.append(LeftOut(name, error.message))
                any_usable = True
            progress("Adding references", number, len(people))
        if not any_usable:
            causes = "".join(f" {each.take}: {each.why}" for each in left_out[:3])
            raise TpsvError("no_speech", f"No recording in {folder} can be used.{causes}")
        return AddedReferences(added, tuple(left_out))

    def recordings(self) -> list[Recording]:
        return self._stored.recordings()

    def remove(self, name: str) -> int:
        """Erase the recordings that were added under one name, and return how many."""
        return self._stored.remove(name)

    def clear(self) -> int:
        """Erase the added recordings. Enrolled speakers stay each other's references."""
        return self._stored.clear()
