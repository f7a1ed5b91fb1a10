"""The audit trail: who did what, when, about whom. It holds no name, score, prompt or audio."""

from dataclasses import dataclass

from sqlalchemy import insert, select

from tpsv.store.database.schema import AUDIT, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.units import Seconds

LOCAL = "local"
"""The actor for the command line and the library. Every other actor is an API key's name."""

_INSERT = insert(AUDIT).inline()
_PSEUDONYM_DIGITS = 12


@dataclass(frozen=True)
class Event:
    """`speaker` is None unless the name is enrolled now. `pseudonym` is there either way."""

    time: Seconds
    actor: str
    action: str
    detail: str
    speaker: str | None
    pseudonym: str | None
    ticket_id: str | None


def record(
    tx: Transaction,
    actor: str,
    action: str,
    name: str | None = None,
    detail: str = "",
    ticket_id: str | None = None,
) -> None:
    """Call this in the transaction of the change, so that both are committed or neither is."""
    row = {
        "time": tx.now,
        "actor": actor,
        "action": action,
        "name_hash": name and tx.sealer.name_hash(name),
        "detail": detail,
        "ticket_id": ticket_id,
    }
    tx.sql.execute(_INSERT, row)


def pseudonym_of(name_hash: str) -> str:
    return name_hash[:_PSEUDONYM_DIGITS]


def latest(tx: Transaction, count: int, name: str | None) -> list[Event]:
    """The last `count` events, oldest first."""
    query = (
        select(AUDIT, SPEAKERS.c.id, SPEAKERS.c.sealed_name)
        .outerjoin_from(AUDIT, SPEAKERS, AUDIT.c.name_hash == SPEAKERS.c.name_hash)
        .order_by(AUDIT.c.number.desc())
        .limit(count)
    )
    if name is not None:
        query = query.where(AUDIT.c.name_hash == tx.sealer.name_hash(name))
    events = []
    for row in tx.sql.execute(query):
        context = (row.id, row.name_hash, "name")
        speaker = row.id and tx.sealer.unseal(row.sealed_name, context).decode()
        pseudonym = row.name_hash and pseudonym_of(row.name_hash)
        events.append(
            Event(row.time, row.actor, row.action, row.detail, speaker, pseudonym, row.ticket_id)
        )
    return events[::-1]
