"""What the store is given of an enrolment."""

from collections.abc import Sequence

from tpsv.engine.enrolment.enrol import Enrolled
from tpsv.engine.enrolment.takes import to_store
from tpsv.enrolled.reference_index import as_references
from tpsv.enrolled.sketches import as_sketches
from tpsv.login.freshness import fingerprints_of
from tpsv.model.model import Model
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.records import NewReference, NewSpeaker, StoredTake


def to_save(model: Model, enrolled: Enrolled, earlier: Sequence[StoredTake] = ()) -> NewSpeaker:
    return NewSpeaker(
        [*earlier, *map(to_store, enrolled.takes)],
        enrolled.report.speech_seconds,
        model.voiceprint_id,
        enrolled.voiceprint.to_bytes(),
        index_entries(model, enrolled.voiceprint),
        fingerprints_of(enrolled.aligned),
    )


def index_entries(model: Model, voiceprint: Voiceprint) -> list[NewReference]:
    """By these a speaker is found: as a reference for others, and by their voice."""
    return [*as_references(model, voiceprint), as_sketches(model, voiceprint)]
