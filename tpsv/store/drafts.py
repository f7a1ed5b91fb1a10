"""Enrolments in progress. Their takes are stored, so that any instance can continue one."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import delete, insert, select

from tpsv.errors import TpsvError
from tpsv.store.database.schema import DRAFT_TAKES
from tpsv.store.database.transactions import Database, Transaction
from tpsv.store.names import speaker_name
from tpsv.store.records import NewSpeaker
from tpsv.store.tables import audit, speakers, tickets
from tpsv.store.tables.tickets import EnrolmentStatus, EnrolmentTicket, Issued
from tpsv.units import Seconds

ENROLMENT_LIFETIME: Seconds = 900.0


@dataclass(frozen=True)
class DraftTake:
    text: str
    speech_seconds: Seconds
    samples: bytes = field(repr=False)


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(
        self, name: str, sentences: tuple[str, ...], revision: str | None, actor: str, **terms: Any
    ) -> Issued[EnrolmentTicket]:
        """`revision` is the one that finishing will expect, as in `Store.save_speaker`.

        terms: `add`, and other fields of the ticket
        """
        name = speaker_name(name)
        self._database.create()
        with self._database.transaction("write") as tx:
            tx.lock_name(name)
            ticket = EnrolmentTicket(
                speaker=name,
                actor=actor,
                expires=tx.now + ENROLMENT_LIFETIME,
                issued=tx.now,
                revision=revision,
                sentences=sentences,
                **terms,
            )
            audit.record(tx, actor, "start-enrolment", name, ticket_id=ticket.id)
            return tickets.add(tx, ticket)

    def ticket(self, ticket_id: str) -> EnrolmentTicket:
        with self._database.transaction("read") as tx:
            ticket = tickets.read(tx, ticket_id, EnrolmentTicket)
            is_late = ticket.status == "open" and tx.now >= ticket.expires
            return replace(ticket, status="expired") if is_late else ticket

    def takes(self, ticket: EnrolmentTicket) -> list[DraftTake]:
        with self._database.transaction("read") as tx:
            return _takes(tx, ticket)

    def record_try(self, ticket: EnrolmentTicket, *takes: DraftTake) -> EnrolmentTicket:
        """Count a try and store its takes, of which a refused one has none."""
        with self._database.transaction("write") as tx:
            _lock_unchanged(tx, ticket)
            for take in takes:
                _add_take(tx, ticket, ticket.takes, take)
                seconds = ticket.speech_seconds + take.speech_seconds
                ticket = replace(ticket, takes=ticket.takes + 1, speech_seconds=seconds)
            ticket = replace(ticket, tries=ticket.tries + 1)
            tickets.rewrite(tx, ticket)
            return ticket

    def resume(self, ticket: EnrolmentTicket, earlier: EnrolmentTicket) -> None:
        """Move the takes of `earlier` to a ticket that has none, if both are for the same change.

        The caller must hold both tokens, or a stranger's takes could get into an enrolment.
        """
        with self._database.transaction("write") as tx:
            tx.lock_name(ticket.speaker)
            new, old = (tickets.read(tx, each.id, EnrolmentTicket) for each in (ticket, earlier))
            is_same = tickets.are_alike(new, old)
            if not (is_same and new.status == old.status == "open" and old.takes and not new.tries):
                return
            for position, take in enumerate(_takes(tx, old)):
                _add_take(tx, new, position, take)
            tickets.rewrite(tx, replace(old, id=new.id, expires=new.expires))
            audit.record(tx, new.actor, "resume-enrolment", new.speaker, old.id, new.id)
            _close(tx, old, "expired", None)

    def finish(self, ticket: EnrolmentTicket, new: NewSpeaker, result: bytes) -> EnrolmentTicket:
        """Save the speaker and close the ticket, in one transaction."""
        with self._database.transaction("write") as tx:
            _lock_unchanged(tx, ticket)
            speakers.save(tx, ticket.speaker, new, ticket.revision, ticket.actor, ticket.id)
            return _close(tx, ticket, "done", result)

    def fail(self, ticket: EnrolmentTicket, code: str, result: bytes) -> EnrolmentTicket:
        with self._database.transaction("write") as tx:
            _lock_unchanged(tx, ticket)
            audit.record(tx, ticket.actor, "refuse-enrolment", ticket.speaker, code, ticket.id)
            return _close(tx, ticket, "failed", result)


def _takes(tx: Transaction, ticket: EnrolmentTicket) -> list[DraftTake]:
    query = select(DRAFT_TAKES).filter_by(ticket_id=ticket.id).order_by(DRAFT_TAKES.c.position)
    packed = [
        tx.sealer.unseal(row.sealed_take, ("draft", ticket.id, row.position))
        for row in tx.sql.execute(query).all()
    ]
    return [msgspec.msgpack.decode(each, type=DraftTake) for each in packed]


def _add_take(tx: Transaction, ticket: EnrolmentTicket, position: int, take: DraftTake) -> None:
    sealed = tx.sealer.seal(msgspec.msgpack.encode(take), ("draft", ticket.id, position))
    row = {"ticket_id": ticket.id, "position": position, "sealed_take": sealed}
    tx.sql.execute(insert(DRAFT_TAKES), row)


def _lock_unchanged(tx: Transaction, ticket: EnrolmentTicket) -> None:
    tx.lock_name(ticket.speaker)
    current = tickets.read(tx, ticket.id, EnrolmentTicket)
    if current.status != "open" or tx.now >= current.expires:
        raise ticket.closed_error()
    if current != ticket:
        raise TpsvError("out_of_turn", "Another take arrived meanwhile. Send one at a time.")


def _close(
    tx: Transaction, ticket: EnrolmentTicket, status: EnrolmentStatus, result: bytes | None
) -> EnrolmentTicket:
    tx.sql.execute(delete(DRAFT_TAKES).filter_by(ticket_id=ticket.id))
    ticket = replace(ticket, status=status, result=result)
    tickets.rewrite(tx, ticket)
    return ticket
