"""The store's reference speakers: finding a speaker's, and adding recordings of other people."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tpsv.audio.decode import encode_flac, load_audio
from tpsv.audio.spectrogram import Band
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import Utterance
from tpsv.engine.judge import Judge
from tpsv.engine.results import LeftOut
from tpsv.engine.untranscribed import MAX_VOICE_SECONDS, joined, voiceprint_of
from tpsv.enrolled.reference_index import (
    MAX_CANDIDATES,
    Normaliser,
    as_references,
    group_of,
    references_among,
    search_keys,
)
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.parallel import Progress, no_progress
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.references import MAX_REFERENCES, NO_REFERENCES, ReferencePool, References
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.records import NewReference, Recording
from tpsv.store.store import Store
from tpsv.units import SAMPLE_RATE, Samples

_REBUILT_AT_ONCE = MAX_REFERENCES + 4


@dataclass(frozen=True)
class AddedReferences:
    """`added` counts people, less any who were there already."""

    added: int
    left_out: tuple[LeftOut, ...]


class StoredReferences:
    """`voiceprint` reads a speaker's, and rebuilds it and their references if the model is new."""

    def __init__(self, judge: Judge, store: Store, voiceprint: Callable[[str], Voiceprint]) -> None:
        self._judge, self._model, self._stored = judge, judge.model, store.references
        self._voiceprint = voiceprint
        self._lock, self._has_caught_up = threading.Lock(), False

    def normaliser(self, speaker: str | None) -> Normaliser:
        """For any voiceprint of the speaker's, or with None, of someone who is not enrolled."""
        return lambda *given: self.for_one_voiceprint(speaker)(*given)

    def for_one_voiceprint(self, speaker: str | None, impostor: str | None = None) -> Normaliser:
        """It finds the references once, for many tests, and as if `impostor` were not enrolled."""
        chosen: dict[Band, References | None] = {}

        def normalise(
            voiceprint: Voiceprint, band: Band, test: AlignedUtterance, cosine: float
        ) -> Measures:
            if band not in chosen:
                chosen[band] = self.choose(voiceprint, band, speaker, impostor)
            references = chosen[band]
            return references.measure(test, cosine) if references else NO_REFERENCES

        return normalise

    def choose(
        self, voiceprint: Voiceprint, band: Band, speaker: str | None, impostor: str | None = None
    ) -> References | None:
        if not (keys := search_keys(self._model, voiceprint)):
            return None
        search = group_of(self._model, band), keys, MAX_CANDIDATES, speaker, impostor
        found = self._stored.nearest(*search)
        if len(found) < MAX_REFERENCES and self.catch_up():
            found = self._stored.nearest(*search)
        pool, everyone = ReferencePool(found), np.arange(len(found))
        return references_among(self._model, voiceprint, band, pool, everyone)

    def catch_up(self) -> bool:
        """Once, make references of some who came before this model. False if nothing can be new."""
        if self._has_caught_up:
            return False
        with self._lock:
            if not self._has_caught_up:
                self.update(_REBUILT_AT_ONCE)
                self._has_caught_up = True
        return True

    def update(self, limit: int | None = None, progress: Progress = no_progress) -> int:
        """Make references of speakers and recordings that came before this model. Counts them."""
        model_id, done = self._model.voiceprint_id, 0
        names = self._stored.speakers_without(model_id, limit)
        for number, name in enumerate(names, 1):
            # Somebody who is damaged, or speaks another language, must not stop the rest.
            with suppress(TpsvError):
                self._voiceprint(name)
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
        if self._model.channel_scorer is None:
            raise TpsvError(
                "model_too_old",
                "This model was calibrated without references. Train it again, with --base.",
            )
        corpus, people = read_corpus(folder, loose_files=True), defaultdict(list)
        left_out = [LeftOut(problem.where, problem.what) for problem in corpus.problems]
        for each in corpus.utterances:
            people[each.speaker].append(each)
        added, any_usable = 0, False
        for number, (name, own) in enumerate(people.items(), 1):
            try:
                samples = joined(_opening_seconds(own, left_out))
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


def _opening_seconds(own: Sequence[Utterance], left_out: list[LeftOut]) -> Iterator[Samples]:
    room = float(MAX_VOICE_SECONDS)
    for utterance in own:
        if room < 1:
            return
        try:
            samples = utterance.opening(room)
        except TpsvError as error:
            left_out.append(LeftOut(str(utterance.path), error.message))
            continue
        room -= len(samples) / SAMPLE_RATE
        yield samples
