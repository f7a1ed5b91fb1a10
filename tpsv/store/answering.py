"""Spends a challenge on an answer, and gives the result to its ticket."""

import dataclasses
from dataclasses import dataclass

from msgspec.structs import replace

from tpsv.store.database.transactions import Transaction
from tpsv.store.issuing import is_outstanding, record_for
from tpsv.store.records import (
    FirstAnswer,
    Limits,
    Owner,
    Scores,
)
from tpsv.store.tables import (
    audit,
    challenges,
    first_answers,
    lockouts,
    speakers,
    tickets,
)
from tpsv.store.tables.audit import LOCAL
from tpsv.store.tables.lockouts import LockoutState
from tpsv.store.tables.tickets import ChallengeTicket


@dataclass(frozen=True)
class SpentChallenge:
    """An attempt, which counts as failed until it is settled. `owner` is None if not enrolled.

    With a `first`, it is a login's second answer. It then added no failure, and has none to be
    forgiven: the one that stands is the first answer's. Otherwise `counted` is the name's state
    with this failure in it.
    """

    speaker: str
    prompt: str
    owner: Owner | None
    ticket: ChallengeTicket | None = None
    first: FirstAnswer | None = None
    counted: LockoutState | None = None
    language: str | None = None

    @property
    def actor(self) -> str:
        return self.ticket.actor if self.ticket else LOCAL

    @property
    def reference(self) -> str | None:
        return self.ticket.reference if self.ticket else None


def spend_ticket(
    tx: Transaction, ticket: ChallengeTicket, limits: Limits, judge: str
) -> SpentChallenge:
    owner = speakers.lock(tx, ticket.speaker)
    if not is_outstanding(tx, ticket):
        raise ticket.closed_error()
    current = tickets.read(tx, ticket.id, ChallengeTicket)
    if (current.status, current.challenge_id) != ("open", ticket.challenge_id):
        raise ticket.closed_error()
    ticket = replace(current, status="scoring")
    tickets.rewrite(tx, ticket)
    spent = SpentChallenge(ticket.speaker, ticket.prompt, owner, ticket, language=ticket.language)
    return spend(tx, spent, limits, judge)


def spend(tx: Transaction, spent: SpentChallenge, limits: Limits, judge: str) -> SpentChallenge:
    name = spent.speaker
    first = first_answers.waiting(tx, name)
    if first and (first.judge, first.actor, first.reference) == (
        judge,
        spent.actor,
        spent.reference,
    ):
        spent = dataclasses.replace(spent, first=first)
    else:
        counted = lockouts.read(tx, name).after_answer(tx.now, limits)
        lockouts.write(tx, name, counted)
        spent = dataclasses.replace(spent, counted=counted)
    first_answers.remove(tx, name)
    challenges.remove(tx, name)
    record(tx, spent, "answer")
    return spent


def record(
    tx: Transaction,
    spent: SpentChallenge,
    action: str,
    detail: str = "",
    scores: Scores | None = None,
) -> None:
    about = spent.ticket.id if spent.ticket else None, spent.reference
    audit.record(tx, spent.actor, action, spent.speaker, detail, *about, scores=scores)


def give_result(
    tx: Transaction, ticket: ChallengeTicket, result: bytes | None, is_accepted: bool
) -> None:
    """An acceptance is final. Any other result is dropped if the ticket has moved on meanwhile."""
    done = replace(ticket, status="done", result=result, is_accepted=is_accepted)
    current = tickets.read(tx, ticket.id, ChallengeTicket)
    if is_accepted or (current.status, current.turn) == ("scoring", ticket.turn):
        tickets.rewrite(tx, done)
    twin = tickets.find(tx, ticket.twin) if is_accepted and ticket.twin else None
    if not (isinstance(twin, ChallengeTicket) and tickets.are_alike(ticket, twin)):
        return
    if tx.now < twin.token_expires and not twin.is_accepted:
        tickets.rewrite(tx, replace(done, id=twin.id, renewable_until=twin.token_expires))
        record_for(tx, twin, "share-acceptance", ticket.id)
