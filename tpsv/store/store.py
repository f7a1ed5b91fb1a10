"""Speakers, their enrolment audio, voiceprints and challenges, encrypted at rest."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self
from uuid import UUID, uuid4

from tpsv.errors import TpsvError
from tpsv.store.api_keys import ApiKeys
from tpsv.store.attempts import Attempts
from tpsv.store.database.location import Location, backend_at, key_path, locate
from tpsv.store.database.transactions import Database
from tpsv.store.drafts import Drafts
from tpsv.store.encryption.key_file import KeyPlace
from tpsv.store.learning import LearnedTakes
from tpsv.store.names import speaker_name
from tpsv.store.records import (
    Fingerprints,
    Match,
    NewReference,
    NewSpeaker,
    SpeakerInfo,
    StoredTake,
)
from tpsv.store.references import References
from tpsv.store.settings import RememberedSettings
from tpsv.store.tables import audit, deletions, fingerprints, learned, recordings, speakers, tickets
from tpsv.store.tables.audit import LOCAL, Event
from tpsv.store.tables.lockouts import HOUR
from tpsv.store.tables.speakers import speaker_changed, speaker_transaction
from tpsv.store.watchlist import Watchlist
from tpsv.units import Seconds

__all__ = ["NewSpeaker", "SpeakerInfo", "Store", "StoredTake"]


class Store:
    """Each method is one transaction. Threads may share a `Store`; each process opens its own.

    `location` is an SQLite file or a postgresql:// URL. Nothing is created there until something
    is saved. An older format is upgraded in place, or in a temporary copy if `is_backup`. A name
    that is not enrolled raises `unknown_speaker`, unless the method says otherwise.
    """

    def __init__(
        self,
        location: str | Path | None = None,
        key_file: KeyPlace | None = None,
        clock: Callable[[], Seconds] = time.time,
        *,
        is_backup: bool = False,
    ) -> None:
        self.location = locate(location)
        self._is_named = location is not None or bool(os.environ.get("TPSV_STORE"))
        self.key_file = key_path(key_file, self.location)
        backend = backend_at(self.location)
        self.database = Database(backend, self.key_file, clock, is_backup=is_backup)
        self.attempts = Attempts(self.database)
        self.drafts = Drafts(self.database)
        self.learned = LearnedTakes(self.database)
        self.references = References(self.database)
        self.watchlist = Watchlist(self.database)
        self.api_keys = ApiKeys(self.database)
        self._opening = uuid4()
        self.settings = RememberedSettings(self.database)
        try:
            self.database.exists()  # A wrong file or key should fail before anyone records.
        except TpsvError:
            self.close()
            raise

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process opens it for itself, once."""
        return _in_worker, (
            self._opening,
            self.location,
            self.key_file,
            self.database.held_settings,
        )

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def check(self) -> None:
        """Raise unless the store can be reached and the key opens it."""
        with self.database.transaction("snapshot"):
            pass

    def refuse_missing(self) -> None:
        """Raise if a store was named but does not exist, as the location may be mistyped."""
        if self._is_named and not self.database.exists():
            raise self.database.no_store()

    def save_speaker(
        self, name: str, new: NewSpeaker, *, expected_revision: str | None, is_import: bool = False
    ) -> SpeakerInfo:
        """Replace all of the speaker's takes, voiceprints, references and fingerprints with these.

        `expected_revision` is None for a new speaker (`speaker_exists` if there is one), or else
        the revision read before the takes were (`speaker_changed` if it is no longer current).
        An import cannot bring back someone who was deleted (`speaker_deleted`).
        """
        name = speaker_name(name)
        if expected_revision is None:
            self.database.create()
        elif not self.database.exists():
            raise speaker_changed(name)
        with self.database.transaction("write") as tx:
            if is_import:
                tx.lock_name(name)
                deletions.refuse_deleted(tx, name)
            speakers.save(tx, name, new, expected_revision, LOCAL)
            return speakers.find_known(tx, name)

    def refuse_deleted(self, name: str) -> None:
        """Raise `speaker_deleted` if the name was deleted, and has not been enrolled since."""
        with self.database.transaction("read") as tx:
            deletions.refuse_deleted(tx, name)

    def speakers(self) -> list[SpeakerInfo]:
        """Everyone, in order of name. One whose name is damaged is logged and left out."""
        if not self.database.exists():
            return []
        with self.database.transaction("snapshot") as tx:
            return speakers.everyone(tx)

    def speakers_page(self, count: int, after: str) -> tuple[list[SpeakerInfo], str | None]:
        """Some speakers, in a fixed order, and the `after` of the next page if there may be one."""
        with self.database.transaction("snapshot") as tx:
            return speakers.page(tx, count, after)

    def revisions(self) -> dict[str, str]:
        """Every speaker's, by an id that `names` takes."""
        if not self.database.exists():
            return {}
        with self.database.transaction("read") as tx:
            return speakers.revisions(tx)

    def names(self, ids: Sequence[str]) -> dict[str, str]:
        """Less any who are deleted or damaged."""
        with self.database.transaction("snapshot") as tx:
            return speakers.names(tx, ids)

    def find(self, name: str) -> SpeakerInfo | None:
        """None if nobody has this name."""
        name = speaker_name(name)
        if not self.database.exists():
            return None
        with self.database.transaction("read") as tx:
            return speakers.find(tx, name)

    def speaker(self, name: str) -> SpeakerInfo:
        with speaker_transaction(self.database, name, "read") as (tx, name):
            return speakers.find_known(tx, name)

    def likely_language(self, name: str, default: str | None) -> str | None:
        """Of any name, and it does not tell whether that is enrolled. `default` if nobody is."""
        name = speaker_name(name)
        if not self.database.exists():
            return default
        with self.database.transaction("read") as tx:
            profile = speakers.likely_profile(tx, name)
        return profile.language if profile else default

    def takes(self, name: str) -> list[StoredTake]:
        with speaker_transaction(self.database, name, "read") as (tx, name):
            return speakers.read_takes(tx, name)

    def voiceprint(self, name: str, model_id: str) -> bytes | None:
        """None if the speaker has no voiceprint for this model yet."""
        with speaker_transaction(self.database, name, "read") as (tx, name):
            return speakers.read_voiceprint(tx, name, model_id)

    def voiceprint_and_learned(self, name: str, model_id: str) -> tuple[bytes | None, set[str]]:
        """With the ids of the learned takes, which it should hold."""
        with speaker_transaction(self.database, name, "read") as (tx, name):
            return speakers.read_voiceprint(tx, name, model_id), learned.ids(tx, name)

    def save_voiceprint(
        self,
        name: str,
        model_id: str,
        data: bytes,
        revision: str,
        references: Sequence[NewReference] = (),
    ) -> None:
        """Replace a model's voiceprint and references with ones rebuilt from `revision`'s takes.

        The revision does not change. Does nothing if the speaker has since been saved again or
        deleted.
        """
        name = speaker_name(name)
        if not self.database.exists():
            return
        with self.database.transaction("write") as tx:
            owner = speakers.lock(tx, name)
            if owner is not None and owner.revision == revision:
                speakers.write_voiceprint(tx, owner, model_id, data)
                speakers.write_references(tx, owner, model_id, references)

    def fingerprints(self, name: str) -> Fingerprints | None:
        """None if nobody has this name."""
        name = speaker_name(name)
        if not self.database.exists():
            return None
        with self.database.transaction("read") as tx:
            return fingerprints.find(tx, name)

    def save_take_fingerprints(self, name: str, data: bytes, revision: str) -> None:
        """Of `revision`'s takes. Does nothing if the speaker has since been saved again."""
        with speaker_transaction(self.database, name, "write") as (tx, name):
            owner = speakers.lock_known(tx, name)
            if owner.revision == revision:
                fingerprints.write(tx, owner, "takes", data)

    def mark_used(self, name: str) -> None:
        """Keep a speaker who was accepted without a challenge from being purged.

        It writes once an hour at most, as a write would be a large part of a verification's time.
        """
        with speaker_transaction(self.database, name, "read") as (tx, name):
            is_recent = abs(tx.now - speakers.last_used(tx, name)) < HOUR
        if not is_recent:
            with self.database.transaction("write") as tx:
                speakers.mark_used(tx, speakers.lock_known(tx, name))

    def delete(self, name: str, actor: str = LOCAL) -> int:
        """Erase all that is kept of a person, damaged or not, who may be only a reference.

        Return how many reference recordings went with them.
        """
        with speaker_transaction(self.database, name, "write") as (tx, name):
            name_hash = tx.sealer.name_hash(name)
            if not (speakers.lock(tx, name) or recordings.ids_of(tx, name_hash)):
                raise speakers.unknown_speaker(name)
            return speakers.remove(tx, name_hash, actor, "delete")

    def delete_pseudonym(self, pseudonym: str) -> int:
        """For a speaker whose name is damaged."""
        with self.database.transaction("write") as tx:
            found = speakers.hashes_of_pseudonym(tx, pseudonym)
            if len(found) != 1:
                raise TpsvError("unknown_pseudonym", f"No speaker has the pseudonym {pseudonym!r}.")
            tx.backend.lock(tx.sql, found[0])
            return speakers.remove(tx, found[0], LOCAL, "delete")

    def record_matches(self, name: str, matches: Sequence[Match]) -> None:
        """Those that came of no challenge, and were not saved with the speaker."""
        if matches:
            with speaker_transaction(self.database, name, "write") as (tx, name):
                for match in matches:
                    audit.record(tx, LOCAL, match.action, name, match.id)

    def name_hash(self, name: str) -> str:
        """Of any name, enrolled or not. Nobody can work it out without the store."""
        return self.database.sealer().name_hash(speaker_name(name))

    def name_of(self, name_hash: str) -> str | None:
        with self.database.transaction("snapshot") as tx:
            return speakers.name_of(tx, name_hash)

    def ticket_for(self, token: str) -> tickets.Ticket:
        with self.database.transaction("read") as tx:
            return tickets.by_token(tx, token)

    def note_stream(self, ticket: tickets.Ticket, end: tickets.StreamEnd) -> None:
        with self.database.transaction("write") as tx:
            tickets.note_stream(tx, ticket, end)

    def events(self, count: int | None, name: str | None = None, **search: Any) -> list[Event]:
        """The last `count` audit events, or only those about `name`, enrolled or not.

        search: the other fields of `audit.Search`
        """
        name = None if name is None else speaker_name(name)
        if not self.database.exists():
            return []
        with self.database.transaction("snapshot") as tx:
            return audit.latest(tx, count, audit.Search(name, **search))


_opened: dict[UUID, Store] = {}


def _in_worker(opening: UUID, location: Location, key: KeyPlace, held: bytes | None) -> Store:
    if opening not in _opened:
        while _opened:
            _opened.popitem()[1].close()
        _opened[opening] = Store(location, key)
    _opened[opening].database.held_settings = held
    return _opened[opening]
