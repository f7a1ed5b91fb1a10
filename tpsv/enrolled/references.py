"""The store's reference speakers: reading them, and adding recordings of other people."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from tpsv.audio.decode import encode_flac, load_audio
from tpsv.audio.spectrogram import Band
from tpsv.cohort.index import VoiceIndex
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
from tpsv.engine.untranscribed import MAX_VOICE_SECONDS, voice_in, voiceprint_of
from tpsv.enrolled.voiceprints import as_references, read_voiceprint, reference_group
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.parallel import Progress, no_progress
from tpsv.scoring.voiceprint import EnrolledVoice, unpack
from tpsv.store.names import speaker_name
from tpsv.store.records import NewReference, Recording
from tpsv.store.store import Store
from tpsv.units import SAMPLE_RATE, Samples

# After a change of model, a login rebuilds so many others if there are fewer.
_ENOUGH_REFERENCES = 20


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
        self._indexes = {band: self._index(reference_group(self._model, band)) for band in Band}
        self._pools: dict[Band, tuple[object, ReferencePool]] = {}
        self._lock, self._has_caught_up = threading.Lock(), False

    def source(self, *absent: str) -> ReferenceSource:
        """As if nobody had these names. It reads each band once, for any number of tests."""
        pool_of = cache(self._pool)

        def references(band: Band, voice: EnrolledVoice) -> References:
            pool = pool_of(band)
            owners = {self._store.name_hash(speaker_name(name)) for name in absent if pool.owners}
            return pool.for_speaker(voice, owners)

        return references

    def _index(self, group: str) -> VoiceIndex[tuple[str, Reference]]:
        def read(ids: Sequence[str]) -> dict[str, tuple[str, Reference]]:
            found = self._stored.read(group, ids).items()
            return {each: (name, unpack(data, Reference)) for each, (name, data) in found}

        return VoiceIndex(partial(self._stored.sample, group, MAX_REFERENCES), read)

    def _pool(self, band: Band) -> ReferencePool:
        members, _ = self._indexes[band].refresh()
        if len(members) < _ENOUGH_REFERENCES and self.catch_up():
            members, _ = self._indexes[band].refresh()
        known = self._pools.get(band)
        if known is None or known[0] != members:
            known = self._pools[band] = members, ReferencePool.of([*members.values()])
        return known[1]

    def catch_up(self) -> bool:
        """Once, make references of some who came before this model. False if nothing can be new."""
        if self._has_caught_up:
            return False
        with self._lock:
            if not self._has_caught_up:
                self.update(_ENOUGH_REFERENCES)
                self._has_caught_up = True
        return True

    def update(self, limit: int | None = None, progress: Progress = no_progress) -> int:
        """Make references of speakers and recordings that came before this model. Counts them."""
        model_id, done = self._model.voiceprint_id, 0
        names = self._stored.speakers_without(model_id, limit)
        for number, name in enumerate(names, 1):
            # Somebody who is damaged, or speaks another language, must not stop the rest.
            with suppress(TpsvError):
                read_voiceprint(self._model, self._store, name)
                done += 1
            progress("Rebuilding voiceprints", number, len(names))
        while (limit is None or done < 2 * limit) and (
            waiting := self._stored.recordings_without(model_id, 1)
        ):
            [(recording_id, audio)], made = waiting, []
            with suppress(TpsvError):
                made = self._references_of(load_audio(audio, max_seconds=MAX_VOICE_SECONDS + 1))
            self._stored.save_for_recording(recording_id, model_id, made)
            done += 1
        return done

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
                made = self._references_of(samples)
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

    def _references_of(self, samples: Samples) -> list[NewReference]:
        return as_references(self._model, voiceprint_of(self._judge, samples))
