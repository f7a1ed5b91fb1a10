"""Makes what a model lacks of a store's voices, from their stored audio.

Each voice is saved as soon as it is done, beside what other models have made of it. So this can be
interrupted, and logins on another model carry on.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tpsv.audio.decode import load_audio
from tpsv.cohort.references import MAX_REFERENCES
from tpsv.engine.judge import Judge
from tpsv.engine.untranscribed import MAX_VOICE_SECONDS, voiceprint_of
from tpsv.enrolled.voiceprints import as_references, as_watched, read_voiceprint
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.store.store import Store
from tpsv.store.tables.recordings import Purpose

# For fewer, starting worker processes takes longer than it saves.
_WORTH_WORKERS = 24
# These are faults of one speaker, who must not stop the rest.
_SPEAKERS_FAULTS = ("corrupt_store", "model_mismatch")

_log = logging.getLogger("tpsv.store")


@dataclass(frozen=True)
class Rebuilt:
    """`unusable` names the speakers, and gives the ids of recordings, that the model cannot use."""

    count: int
    unusable: tuple[str, ...]


class _Stage(NamedTuple):
    """`work` takes one of the names or ids that are `waiting`, and says if it could be used."""

    name: str
    work: Callable[[str], bool]
    waiting: list[str]


def rebuild_all(judge: Judge, store: Store, progress: Progress = no_progress) -> Rebuilt:
    count, unusable = 0, []
    for stage in _stages(judge, store, None):
        for each, is_made in zip(stage.waiting, _run(stage, progress), strict=True):
            count += is_made
            unusable += [] if is_made else [each]
    return Rebuilt(count, tuple(unusable))


def rebuild_for_logins(judge: Judge, store: Store) -> None:
    """Only the voices that an answer is compared with: the references, and the watchlist.

    This is for a model that is new without `tpsv settings change`, as after an upgrade.
    """
    stages = _stages(judge, store, MAX_REFERENCES)
    made = (stage.work(each) for stage in stages for each in stage.waiting)
    if any(made):
        _log.warning(
            "The model %s is new to this store. Rebuilding the references and the watchlist, once.",
            judge.model.id,
        )
        list(made)
    # Ids are random, so the next few stand for all the rest, however large the store is.
    behind = store.references.speakers_without(judge.model.voiceprint_id, 2 * MAX_REFERENCES)
    if {*behind} - {*stages[0].waiting}:
        _log.warning(
            "Some speakers have no voiceprint for the model %s yet, so no other voice is compared "
            "with theirs. Run `tpsv references update`.",
            judge.model.id,
        )


def _stages(judge: Judge, store: Store, most_speakers: int | None) -> list[_Stage]:
    model_id, stored = judge.model.voiceprint_id, store.references
    purposes: dict[str, Purpose] = {"references": "reference", "the watchlist": "watchlist"}
    speakers = stored.speakers_without(model_id, most_speakers)
    return [
        _Stage("Rebuilding voiceprints", partial(_rebuild_speaker, judge, store), speakers),
        *(
            _Stage(
                f"Rebuilding {name}",
                partial(_rebuild_recording, judge, store, purpose),
                stored.recordings_without(model_id, purpose),
            )
            for name, purpose in purposes.items()
        ),
    ]


def _run(stage: _Stage, progress: Progress) -> Iterator[bool]:
    name, work, waiting = stage
    if len(waiting) >= _WORTH_WORKERS:
        yield from map_work(work, waiting, name, progress)
    elif waiting:
        progress(name, 0, len(waiting))
        for done, each in enumerate(waiting, 1):
            yield work(each)
            progress(name, done, len(waiting))


def _rebuild_speaker(judge: Judge, store: Store, name: str) -> bool:
    try:
        read_voiceprint(judge.model, store, name)
    except TpsvError as error:
        if error.code in _SPEAKERS_FAULTS:
            return False
        if error.code != "unknown_speaker":  # Deleted since the names were read.
            raise
    return True


def _rebuild_recording(judge: Judge, store: Store, purpose: Purpose, recording_id: str) -> bool:
    """One that the model cannot use is marked as processed too, so it is not tried again."""
    audio, made = store.references.audio(purpose, recording_id), []
    try:
        voiceprint = voiceprint_of(judge, load_audio(audio, max_seconds=MAX_VOICE_SECONDS + 1))
        made = (as_watched if purpose == "watchlist" else as_references)(judge.model, voiceprint)
    except TpsvError as error:
        _log.warning("This model cannot use the recording #%s: %s", recording_id, error.message)
    store.references.save_for_recording(recording_id, judge.model.voiceprint_id, made)
    return bool(made)
