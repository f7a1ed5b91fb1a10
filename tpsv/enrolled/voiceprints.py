"""The speakers' voiceprints in a store, and what is filed with each so that others can find it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

import msgspec

from tpsv.audio.spectrogram import Band
from tpsv.cohort.references import Reference
from tpsv.cohort.sketch import Sketch
from tpsv.engine.enrolment.enrol import Enrolled, align_stored
from tpsv.engine.enrolment.takes import to_store
from tpsv.engine.enrolment.voiceprint import build_voiceprint
from tpsv.engine.learning import with_learned
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.scoring.freshness.memory import fingerprints_of
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint, pack
from tpsv.store.records import NewReference, NewSpeaker, StoredTake
from tpsv.store.store import Store

Sketches: TypeAlias = dict[Band, Sketch]
"""One for each band that a voice fills, the widest first."""


def read_voiceprint(model: Model, store: Store, speaker: str) -> Voiceprint:
    """Rebuilt from the stored takes if there is none yet for this model.

    It always has just the learned takes that the store has now, whoever saved it last.
    """
    stored, learned = store.voiceprint_and_learned(speaker, model.voiceprint_id)
    if stored and (voiceprint := Voiceprint.from_bytes(stored)).learned.keys() == learned:
        return voiceprint
    revision = store.speaker(speaker).revision
    # It is read again, since it must be no older than the revision that it is saved under.
    if stored := store.voiceprint(speaker, model.voiceprint_id):
        voiceprint = Voiceprint.from_bytes(stored)
    else:
        voiceprint = build_voiceprint(model, align_stored(model, speaker, store.takes(speaker)))
    voiceprint = _with_only(model, voiceprint, store.learned.takes(speaker))
    saved = model.voiceprint_id, voiceprint.to_bytes(), revision, index_entries(model, voiceprint)
    store.save_voiceprint(speaker, *saved)
    return voiceprint


def _with_only(model: Model, voiceprint: Voiceprint, takes: Mapping[str, StoredTake]) -> Voiceprint:
    kept = {each: voices for each, voices in voiceprint.learned.items() if each in takes}
    new: dict[str, AlignedUtterance | None] = dict.fromkeys(sorted(takes.keys() - kept.keys()))
    for each in new:
        with suppress(TpsvError):  # A model of another language may be unable to use it.
            [new[each]] = align_stored(model, "", [takes[each]])
    return with_learned(model, msgspec.structs.replace(voiceprint, learned=kept), new)


def to_save(model: Model, enrolled: Enrolled, earlier: Sequence[StoredTake] = ()) -> NewSpeaker:
    return NewSpeaker(
        [*earlier, *map(to_store, enrolled.takes)],
        enrolled.report.speech_seconds,
        model.voiceprint_id,
        enrolled.voiceprint.to_bytes(),
        index_entries(model, enrolled.voiceprint),
        fingerprints_of(enrolled.aligned),
        language=model.chosen_language(None),
    )


def index_entries(model: Model, voiceprint: Voiceprint) -> list[NewReference]:
    return [*as_references(model, voiceprint), as_sketches(model, voiceprint)]


def reference_group(model: Model, band: Band) -> str:
    return f"{model.voiceprint_id} {band}"


def as_references(model: Model, voiceprint: Voiceprint) -> list[NewReference]:
    return [
        NewReference(reference_group(model, band), pack(Reference.of(voiceprint.voice(band))))
        for band in voiceprint.bands
    ]


def sketch_group(model: Model) -> str:
    return f"{model.voiceprint_id} sketches"


def as_sketches(model: Model, voiceprint: Voiceprint) -> NewReference:
    return NewReference(sketch_group(model), msgspec.msgpack.encode(sketches_of(model, voiceprint)))


def watched_group(model: Model) -> str:
    return f"{model.voiceprint_id} voiceprint"


def as_watched(model: Model, voiceprint: Voiceprint) -> list[NewReference]:
    whole = NewReference(watched_group(model), voiceprint.to_bytes())
    return [as_sketches(model, voiceprint), whole]


def sketches_of(model: Model, voiceprint: Voiceprint) -> Sketches:
    voices = {band: voiceprint.voice(band) for band in voiceprint.bands}
    return {
        band: Sketch.of(model.cohort.normalised(voice.embedding.vector), voice.supervector.vector)
        for band, voice in voices.items()
    }
