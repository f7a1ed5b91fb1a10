"""Voices to be warned of. The store keeps their audio, and what each model makes of it."""

from collections.abc import Sequence

from tpsv.errors import TpsvError
from tpsv.store.database.transactions import Database
from tpsv.store.names import speaker_name
from tpsv.store.records import MAX_WATCHED_VOICES, NewReference, Recording
from tpsv.store.tables import audit, recordings, references
from tpsv.store.tables.audit import LOCAL
from tpsv.units import Seconds


class Watchlist:
    """Each method is one transaction. Only `add` creates the store; the rest find it empty."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        offered: tuple[str, Seconds, bytes, Sequence[NewReference]],
        model_id: str,
        actor: str = LOCAL,
    ) -> Recording:
        """offered: a label, and the audio with its length and what the model made of it"""
        label, seconds, audio, made = offered
        label = speaker_name(label)
        self._database.create()
        with self._database.transaction("write") as tx:
            references.lock(tx)
            known = recordings.audio_hashes(tx, "watchlist")
            if recordings.audio_hash(tx, "watchlist", audio) in known:
                raise TpsvError("already_watched", "This recording is on the watchlist already.")
            if len(known) >= MAX_WATCHED_VOICES:
                raise TpsvError(
                    "too_many_recordings",
                    f"The watchlist holds at most {MAX_WATCHED_VOICES:,} voices. Remove one first.",
                )
            added = recordings.add(tx, "watchlist", label, seconds, audio)
            references.save_for_recording(tx, added.id, model_id, made)
            audit.record(tx, actor, "watch", detail=added.id)
            return added

    def voices(self, only: str | None = None) -> list[Recording]:
        """The oldest first, or `only` the one with that id."""
        if not self._database.exists():
            return []
        with self._database.transaction("snapshot") as tx:
            return recordings.described(tx, "watchlist", only)

    def remove(self, voice_id: str, actor: str = LOCAL) -> None:
        """Erase a voice, damaged or not."""
        if self._database.exists() and voice_id.isascii() and voice_id.isalnum():
            with self._database.transaction("write") as tx:
                references.lock(tx)
                if recordings.remove(tx, "watchlist", voice_id):
                    audit.record(tx, actor, "unwatch", detail=voice_id)
                    return
        raise TpsvError("unknown_id", "No voice on the watchlist has this id.")

    def ids(self) -> list[str]:
        if not self._database.exists():
            return []
        with self._database.transaction("read") as tx:
            return recordings.ids(tx, "watchlist")

    def read(self, group: str, ids: Sequence[str]) -> dict[str, bytes]:
        """What these voices have in a group, by their ids."""
        with self._database.transaction("snapshot") as tx:
            return references.of_recordings(tx, group, ids)
