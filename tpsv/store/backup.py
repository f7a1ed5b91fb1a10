"""Copies a store, between either kind of database, while it stays in use."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import DataError, IntegrityError

from tpsv.errors import TpsvError
from tpsv.parallel import Progress, no_progress
from tpsv.store.damage import Damage
from tpsv.store.database import schema
from tpsv.store.database.schema import AUDIT, RECORDINGS, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.owner_rows import OWNED_TABLES, OwnerKey, read_owner_rows
from tpsv.store.store import Store

_Reader: TypeAlias = Callable[[], AbstractContextManager[Transaction]]
_Amend: TypeAlias = Callable[[Transaction], None]
_Versions: TypeAlias = dict[OwnerKey, set[object]]

# A restored challenge, ticket or first answer could be used a second time.
_NOT_COPIED = (
    *(schema.CHALLENGES, schema.FIRST_ANSWERS),
    *(schema.TICKETS, schema.DRAFT_TAKES, schema.KEPT_ANSWERS),
)
# One of these changes whenever anything of a speaker or a recording does.
_VERSIONS = {
    SPEAKERS: (
        select(SPEAKERS.c.id, SPEAKERS.c.revision, SPEAKERS.c.used),
        select(schema.LEARNED_TAKES.c.speaker_id, schema.LEARNED_TAKES.c.id),
        select(schema.VOICEPRINTS.c.speaker_id, schema.VOICEPRINTS.c.model_id),
        select(schema.FINGERPRINTS.c.speaker_id, schema.FINGERPRINTS.c.source),
        select(schema.REFERENCES.c.speaker_id, schema.REFERENCES.c.number),
    ),
    RECORDINGS: (select(RECORDINGS.c.id), select(schema.PROCESSED_RECORDINGS)),
}
_EVENTS_AT_ONCE = 2000
_FEW_CHANGES = 20
_MOST_PASSES = 10


def copy_store(
    source: Store, target: Store, progress: Progress = no_progress, amend: _Amend | None = None
) -> list[Damage]:
    """Copy `source`, as it is at one moment, to `target`, which must not exist yet.

    The key stays the same. What is damaged is copied as it is, if it can be, and returned.
    `amend` changes the copy before it is committed.
    """
    if target.database.exists():
        raise _store_exists(target)
    source.check()
    try:
        return _fill(source, target, progress, amend)
    except BaseException:
        target.database.backend.abandon()
        raise


def _fill(source: Store, target: Store, progress: Progress, amend: _Amend | None) -> list[Damage]:
    with target.database.creating() as sql:
        if sql is None:
            raise _store_exists(target)
        copy = _Copy(source, target, sql, progress)
        # Where a reader keeps writers waiting, the bulk is copied in short reads, and then what
        # changed meanwhile. The last pass is one snapshot, which so has little left to do.
        for _ in range(_MOST_PASSES * source.database.backend.readers_block_writers):
            if copy.catch_up(lambda: source.database.transaction("snapshot")) <= _FEW_CHANGES:
                break
        with source.database.transaction("snapshot") as tx:
            copy.catch_up(lambda: nullcontext(tx))
            small = {
                table: tx.sql.execute(select(table)).mappings().all()
                for table in schema.METADATA.sorted_tables
                if table not in (*OWNED_TABLES, AUDIT, *_NOT_COPIED)
            }
        for table, rows in small.items():
            if rows:
                sql.execute(insert(table), [*map(dict, rows)])
        # A restore looks there for later deletions. PostgreSQL's address may hold a password.
        place = source.location if target.database.is_backup else None
        origin = place.as_uri() if isinstance(place, Path) else None
        sql.execute(update(schema.HEADER).values(origin=origin))
        if amend:
            amend(replace(tx, sql=sql, backend=target.database.backend))
    return [*copy.damaged.values()]


class _Copy:
    def __init__(self, source: Store, target: Store, sql: Connection, progress: Progress) -> None:
        self._source, self._target, self._sql, self._progress = source, target, sql, progress
        self._copied: _Versions = {}
        self._last_event = self._event_count = 0
        self._events_key = ""
        self.damaged: dict[OwnerKey, Damage] = {}

    def catch_up(self, reader: _Reader) -> int:
        """Make the copy like the source, and return how many speakers or recordings differed."""
        with reader() as tx:
            versions = _versions(tx)
        stale = [each for each in self._copied if self._copied[each] != versions.get(each)]
        for owner in stale:
            self._forget(owner)
        wanted = [each for each in versions if each not in self._copied]
        for done, owner in enumerate(wanted, 1):
            self._copy(reader, owner)
            self._copied[owner] = versions[owner]
            self._progress("Copying", len(versions) - len(wanted) + done, len(versions))
        while self._copy_events(reader):
            pass
        return len(wanted)

    def _forget(self, owner: OwnerKey) -> None:
        table, owner_id = owner
        with self._target.database.explaining_errors():
            self._sql.execute(delete(table).filter_by(id=owner_id))
        del self._copied[owner]
        self.damaged.pop(owner, None)

    def _copy(self, reader: _Reader, owner: OwnerKey) -> None:
        with reader() as tx:
            owned = read_owner_rows(tx, owner)
        if owned is None:
            return
        faults = []
        with self._target.database.explaining_errors():
            try:
                with self._sql.begin_nested():
                    for table, rows in owned.rows.items():
                        if rows:
                            self._sql.execute(insert(table), rows)
            except (IntegrityError, DataError):
                faults.append("rows that could not be copied, so all are left out")
        if damage := owned.damage(tx.sealer, *faults):
            self.damaged[owner] = damage

    def _copy_events(self, reader: _Reader) -> bool:
        """Copy some more of the audit trail. False if that was all."""
        is_later = AUDIT.c.number > self._last_event
        later = select(AUDIT).where(is_later).order_by(AUDIT.c.number).limit(_EVENTS_AT_ONCE)
        with reader() as tx:
            rows = [*map(dict, tx.sql.execute(later).mappings())]
            is_all = len(rows) < _EVENTS_AT_ONCE
            earlier = select(func.count()).where(~is_later)
            was_trimmed = is_all and tx.sql.scalar(earlier) != self._event_count
            is_stale = was_trimmed or self._events_key not in ("", tx.sealer.key_check)
            self._events_key = tx.sealer.key_check
        with self._target.database.explaining_errors():
            if is_stale:
                self._sql.execute(delete(AUDIT))
                self._last_event = self._event_count = 0
            elif rows:
                # The target numbers events itself, or PostgreSQL's sequence would be left behind.
                self._last_event = max(row.pop("number") for row in rows)
                self._event_count += len(rows)
                self._sql.execute(insert(AUDIT), rows)
        return is_stale or not is_all


def _versions(tx: Transaction) -> _Versions:
    versions: _Versions = defaultdict(lambda: {tx.sealer.key_check})
    for table, queries in _VERSIONS.items():
        for query in queries:
            for owner, *version in tx.sql.execute(query):
                if owner is not None:
                    versions[table, owner].add(tuple(version))
    return dict(versions)


def _store_exists(target: Store) -> TpsvError:
    return TpsvError(
        "store_exists",
        f"{target.database.name} already holds a store, which is never overwritten. "
        "Name a new file or an empty database.",
    )
