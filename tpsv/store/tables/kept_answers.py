"""The statements on the answers that a challenge keeps until its caller may have confirmed them."""

import msgspec
from sqlalchemy import delete, insert, select

from tpsv.store.database.schema import KEPT_ANSWERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import KeptAnswer
from tpsv.store.tables.tickets import ChallengeTicket

MAX_KEPT_ANSWERS = 2
"""Of one login. An earlier one is erased."""


def add(tx: Transaction, ticket: ChallengeTicket, answer: KeptAnswer) -> None:
    turns = sorted(tx.sql.scalars(select(KEPT_ANSWERS.c.turn).filter_by(ticket_id=ticket.id)))
    for turn in turns[: len(turns) + 1 - MAX_KEPT_ANSWERS]:
        tx.sql.execute(delete(KEPT_ANSWERS).filter_by(ticket_id=ticket.id, turn=turn))
    sealed = tx.sealer.seal(msgspec.msgpack.encode(answer), ("kept", ticket.id, ticket.turn))
    row = {"ticket_id": ticket.id, "turn": ticket.turn, "expires": ticket.token_expires}
    tx.sql.execute(insert(KEPT_ANSWERS), {**row, "sealed_answer": sealed})


def read(tx: Transaction, ticket: ChallengeTicket) -> list[KeptAnswer]:
    """None once the ticket's token has expired."""
    if tx.now >= ticket.token_expires:
        return []
    query = select(KEPT_ANSWERS).filter_by(ticket_id=ticket.id).order_by(KEPT_ANSWERS.c.turn)
    rows = tx.sql.execute(query).all()
    packed = (tx.sealer.unseal(row.sealed_answer, ("kept", ticket.id, row.turn)) for row in rows)
    return [msgspec.msgpack.decode(each, type=KeptAnswer) for each in packed]


def remove(tx: Transaction, ticket: ChallengeTicket) -> int:
    return tx.sql.execute(delete(KEPT_ANSWERS).filter_by(ticket_id=ticket.id)).rowcount
