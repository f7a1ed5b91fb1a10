"""The voices that a score is normalised against: other speakers, and added recordings."""

from collections.abc import Sequence

from tpsv.errors import TpsvError
from tpsv.store.database.transactions import Database
from tpsv.store.names import normalised
from tpsv.store.records import MAX_REFERENCE_RECORDINGS, NewReference, Recording
from tpsv.store.tables import audit, deletions, recordings, references, speakers
from tpsv.store.tables.audit import LOCAL
from tpsv.store.tables.recordings import Purpose
from tpsv.units import Seconds


class References:
    """Each method is one transaction. Only `add` creates the store; the rest find it empty."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def sample(self, group: str, count: int) -> dict[str, str]:
        """The ids and revisions of up to `count` of a group's speakers, and as many recordings.

        Ids are random and the lowest are taken, so it is a fair sample that seldom changes.
        """
        if not self._database.exists():
            return {}
        with self._database.transaction("read") as tx:
            return references.sample(tx, group, count)

    def read(self, group: str, ids: Sequence[str]) -> dict[str, tuple[str, bytes]]:
        """By each speaker's or recording's id: the hash of its name, and what it has in the group.

        What is damaged is passed over.
        """
        with self._database.transaction("snapshot") as tx:
            return references.with_name_hashes(tx, group, ids)

    def add(
        self, offered: Sequence[tuple[str, Seconds, bytes, Sequence[NewReference]]], model_id: str
    ) -> int:
        """Add each (name, seconds, audio, references) whose audio is new, and return how many.

        A name that was deleted raises `speaker_deleted`.
        """
        self._database.create()
        with self._database.transaction("write") as tx:
            references.lock(tx)
            known = recordings.audio_hashes(tx, "reference")
            before = len(known)
            for name, seconds, audio, new in offered:
                deletions.refuse_deleted(tx, name)
                if (audio_hash := recordings.audio_hash(tx, "reference", audio)) in known:
                    continue
                if len(known) >= MAX_REFERENCE_RECORDINGS:
                    raise TpsvError(
                        "too_many_recordings",
                        f"A store holds at most {MAX_REFERENCE_RECORDINGS:,} reference recordings, "
                        f"and this one has {before:,}, so the rest were not added. "
                        "Add fewer, or run `tpsv references clear` first.",
                    )
                known.add(audio_hash)
                added = recordings.add(tx, "reference", name, seconds, audio)
                references.save_for_recording(tx, added.id, model_id, new)
            if count := len(known) - before:
                audit.record(tx, LOCAL, "add-references", detail=_counted(count))
            return count

    def recordings(self) -> list[Recording]:
        """The added recordings, by time and then by name."""
        if not self._database.exists():
            return []
        with self._database.transaction("snapshot") as tx:
            return recordings.described(tx, "reference")

    def remove(self, name: str) -> int:
        """Erase the recordings that `recordings` lists under a name, and return how many."""
        if self._database.exists():
            with self._database.transaction("write") as tx:
                references.lock(tx)
                listed = recordings.described(tx, "reference")
                ids = [each.id for each in listed if normalised(each.name) == normalised(name)]
                if count := sum(recordings.remove(tx, "reference", each) for each in ids):
                    audit.record(tx, LOCAL, "remove-references", detail=_counted(count))
                    return count
        raise TpsvError(
            "unknown_reference",
            f"No reference recording is named {name!r}. `tpsv references list` names them.",
        )

    def clear(self) -> int:
        """Erase the added recordings and their references, damaged or not. Return how many."""
        if not self._database.exists():
            return 0
        with self._database.transaction("exclusive") as tx:
            if count := recordings.remove(tx, "reference"):
                audit.record(tx, LOCAL, "clear-references", detail=_counted(count))
            return count

    def speakers_without(self, model_id: str, among: int | None = None) -> list[str]:
        """The names of those who have no voiceprint for this model, most recently used first.

        among: look only at so many speakers, who are those that `sample` takes first
        """
        if not self._database.exists():
            return []
        with self._database.transaction("snapshot") as tx:
            return speakers.without_voiceprint(tx, model_id, among)

    def recordings_without(self, model_id: str, purpose: Purpose = "reference") -> list[str]:
        """The ids of recordings that were never processed for this model, oldest first."""
        if not self._database.exists():
            return []
        with self._database.transaction("snapshot") as tx:
            return recordings.unprocessed(tx, purpose, model_id)

    def audio(self, purpose: Purpose, id: str) -> bytes:
        """Empty if the recording is damaged, or has been erased."""
        with self._database.transaction("snapshot") as tx:
            return recordings.audio(tx, purpose, id)

    def save_for_recording(self, id: str, model_id: str, made: Sequence[NewReference]) -> None:
        """Mark a recording as processed. Does nothing if it already is, or has been erased."""
        if self._database.exists():
            with self._database.transaction("write") as tx:
                references.save_for_recording(tx, id, model_id, made)

    def of_speakers(self, group: str, ids: Sequence[str]) -> dict[str, bytes]:
        """What these speakers have in a group, by their ids."""
        with self._database.transaction("snapshot") as tx:
            return references.of_speakers(tx, group, ids)


def _counted(count: int) -> str:
    return "1 recording" if count == 1 else f"{count} recordings"
