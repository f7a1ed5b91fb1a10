"""The audit trail: who did what, when, about whom. It holds no name, prompt or audio.

An attempt's scores are encrypted.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import insert, select, update

from tpsv.errors import TpsvError
from tpsv.store.damage import pseudonym_of
from tpsv.store.database.schema import AUDIT, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.encryption.sealing import Sealer
from tpsv.store.records import Context, Scores, name_context
from tpsv.units import Seconds

LOCAL = "local"
"""The actor for the command line and the library. Every other actor is an API key's name."""

DECISIONS = ("accept", "reject", "retry")

_INSERT = insert(AUDIT).inline()
_EVENTS_AT_ONCE = 2000


@dataclass(frozen=True)
class Event:
    """`speaker` is None unless the name is enrolled now. `pseudonym` is there either way.

    `reference` is the caller's own, of a challenge. A later event has a higher `number`.
    """

    time: Seconds
    actor: str
    action: str
    detail: str
    speaker: str | None
    pseudonym: str | None
    ticket_id: str | None
    reference: str | None
    number: int
    scores: Scores | None = None


@dataclass(frozen=True)
class Search:
    """Which events are wanted: from `since`, before `until`, and numbered below `before`."""

    name: str | None = None
    since: Seconds | None = None
    until: Seconds | None = None
    reference: str | None = None
    actions: tuple[str, ...] = ()
    before: int | None = None


def record(
    tx: Transaction,
    actor: str,
    action: str,
    name: str | None = None,
    detail: str = "",
    ticket_id: str | None = None,
    reference: str | None = None,
    *,
    name_hash: str | None = None,
    scores: Scores | None = None,
) -> None:
    """Call this in the transaction of the change, so that both are committed or neither is."""
    row: dict[str, Any] = {
        "time": tx.now,
        "actor": actor,
        "action": action,
        "name_hash": tx.sealer.name_hash(name) if name else name_hash,
        "detail": detail,
        "ticket_id": ticket_id,
        "reference": reference,
    }
    sealed = scores and tx.sealer.seal(msgspec.msgpack.encode(scores), _context(row))
    tx.run(_INSERT, **row, sealed_scores=sealed)


def reseal(old: Sealer, new: Transaction) -> None:
    """Scores that are damaged are dropped, so that the old key reads nothing."""
    for row in _with_scores(new):
        plain = _unsealed(old, row)
        sealed = plain and new.sealer.seal(plain, _context(row))
        new.sql.execute(update(AUDIT).filter_by(number=row["number"]).values(sealed_scores=sealed))


def latest(tx: Transaction, count: int | None, search: Search) -> list[Event]:
    """The last `count` events, oldest first."""
    query = (
        select(AUDIT, SPEAKERS.c.id, SPEAKERS.c.sealed_name)
        .outerjoin_from(AUDIT, SPEAKERS, AUDIT.c.name_hash == SPEAKERS.c.name_hash)
        .order_by(AUDIT.c.number.desc())
        .limit(count)
    )
    if search.name is not None:
        query = query.where(AUDIT.c.name_hash == tx.sealer.name_hash(search.name))
    if search.since is not None:
        query = query.where(AUDIT.c.time >= search.since)
    if search.until is not None:
        query = query.where(AUDIT.c.time < search.until)
    if search.reference is not None:
        query = query.where(AUDIT.c.reference == search.reference)
    if search.actions:
        query = query.where(AUDIT.c.action.in_(search.actions))
    if search.before is not None:
        query = query.where(AUDIT.c.number < search.before)
    return [_event(tx, row) for row in tx.sql.execute(query)][::-1]


def _event(tx: Transaction, row: Any) -> Event:
    speaker, pseudonym = None, row.name_hash and pseudonym_of(row.name_hash)
    with suppress(TpsvError):  # A damaged name is shown as its pseudonym.
        if row.id:
            speaker = tx.sealer.unseal(
                row.sealed_name, name_context(row.id, row.name_hash)
            ).decode()
    about = speaker, pseudonym, row.ticket_id, row.reference
    plain = _unsealed(tx.sealer, row._mapping)
    scores = msgspec.msgpack.decode(plain, type=Scores) if plain else None
    return Event(row.time, row.actor, row.action, row.detail, *about, row.number, scores)


def _context(row: Any) -> Context:
    """A backup numbers its events afresh, so the number is no part of it."""
    return ("scores", row["name_hash"], float(row["time"]), row["action"], row["detail"])


def _unsealed(sealer: Sealer, row: Any) -> bytes | None:
    with suppress(TpsvError):  # An event is still shown if its scores are damaged.
        if row["sealed_scores"]:
            return sealer.unseal(row["sealed_scores"], _context(row))
    return None


def _with_scores(tx: Transaction) -> Iterator[Any]:
    query = select(AUDIT).where(AUDIT.c.sealed_scores.is_not(None)).order_by(AUDIT.c.number)
    query, last = query.limit(_EVENTS_AT_ONCE), -1
    while rows := tx.sql.execute(query.where(AUDIT.c.number > last)).mappings().all():
        yield from rows
        last = rows[-1]["number"]
