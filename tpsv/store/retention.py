"""Removing what has expired, and what a retention rule no longer allows."""

from sqlalchemy import ColumnElement, Table, delete, exists, func, select, tuple_

from tpsv.store.clock import MAX_CLOCK_SKEW
from tpsv.store.database.schema import (
    AUDIT,
    CHALLENGES,
    FIRST_ANSWERS,
    KEPT_ANSWERS,
    LOCKOUTS,
    SPEAKERS,
    TICKETS,
)
from tpsv.store.database.transactions import Transaction
from tpsv.store.store import Store
from tpsv.store.tables import audit, speakers
from tpsv.store.tables.audit import LOCAL
from tpsv.store.tables.tickets import READABLE_AFTER_EXPIRY
from tpsv.units import Seconds

UNENROLLED_LOCKOUT_LIFETIME: Seconds = 30 * 86_400.0

_EXPIRING = {
    CHALLENGES: READABLE_AFTER_EXPIRY,
    TICKETS: READABLE_AFTER_EXPIRY,
    FIRST_ANSWERS: 0.0,
    KEPT_ANSWERS: 0.0,
}
# What expires later than any policy allows was issued by a clock that was ahead.
_LONGEST_LIFETIME: Seconds = 86_400 + MAX_CLOCK_SKEW


def sweep(store: Store) -> None:
    """Erase old challenges, tickets, takes and answers, and counts of names not enrolled."""
    with store.database.transaction("write") as tx:
        for table, kept_for in _EXPIRING.items():
            latest = tx.now + _LONGEST_LIFETIME
            _remove(tx, table, ~table.c.expires.between(tx.now - kept_for, latest))
        _remove(tx, CHALLENGES, CHALLENGES.c.issued > tx.now + MAX_CLOCK_SKEW)
        long_ago = tx.now - UNENROLLED_LOCKOUT_LIFETIME
        is_idle = (LOCKOUTS.c.hour_start < long_ago) & (LOCKOUTS.c.locked_until < long_ago)
        is_enrolled = exists().where(SPEAKERS.c.name_hash == LOCKOUTS.c.name_hash)
        _remove(tx, LOCKOUTS, is_idle & ~is_enrolled)


def unused_speakers(store: Store, unused_for: Seconds) -> list[str]:
    """The speakers who have been neither enrolled nor accepted within `unused_for`."""
    return [name for _, name in _unused(store, unused_for)]


def purge_speakers(store: Store, unused_for: Seconds) -> list[str]:
    """Delete the unused speakers, each in a transaction of their own, and return their names."""
    purged = []
    for name_hash, name in _unused(store, unused_for):
        with store.database.transaction("write") as tx:
            tx.backend.lock(tx.sql, name_hash)
            if speakers.unused(tx, tx.now - unused_for, name_hash):  # They may just have passed.
                speakers.remove(tx, name_hash, LOCAL, "purge")
                purged.append(name)
    return purged


def _unused(store: Store, unused_for: Seconds) -> list[tuple[str, str]]:
    with store.database.transaction("snapshot") as tx:
        found = speakers.unused(tx, tx.now - unused_for)
    return sorted(found.items(), key=lambda each: (each[1].casefold(), each[1]))


def trim_audit(store: Store, older_than: Seconds, *, dry_run: bool = False) -> int:
    """Return how many events are removed."""
    with store.database.transaction("write") as tx:
        is_old = AUDIT.c.time < tx.now - older_than
        if dry_run:
            return tx.sql.execute(select(func.count()).where(is_old)).scalar_one()
        count = tx.sql.execute(delete(AUDIT).where(is_old)).rowcount
        if count:
            audit.record(tx, LOCAL, "trim-audit", detail=f"{count} events")
        return count


def _remove(tx: Transaction, table: Table, condition: ColumnElement[bool]) -> None:
    # A sweep locks no names. It skips locked rows, so it cannot deadlock with other writers.
    key = tuple_(*table.primary_key)
    stale = (
        select(*table.primary_key)
        .where(condition)
        .with_for_update(skip_locked=True)
        .correlate(None)
    )
    tx.sql.execute(delete(table).where(key.in_(stale)))
