"""Draws a name's challenges within its limits, and keeps callers' tickets on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from tpsv.store.database.transactions import Transaction
from tpsv.store.records import (
    Challenge,
    Form,
    Limits,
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
from tpsv.store.tables.lockouts import LockoutState, MustWaitError
from tpsv.store.tables.tickets import LOGIN_LIFETIME, ChallengeTicket, Issued
from tpsv.units import Seconds

TIME_TO_READ: Seconds = 30.0
"""A recorder shows no prompt that has less time left than this, or than a quarter of its life."""


@dataclass(frozen=True)
class Login:
    """A ticket as it stands now.

    `seconds_left` is the time in which to start on its prompt. `wait` is the refusal that a new
    prompt would meet.
    """

    ticket: ChallengeTicket
    seconds_left: Seconds
    wait: MustWaitError | None


def local_challenge(
    tx: Transaction, name: str, prompt: str, form: Form, limits: Limits
) -> Challenge:
    speakers.lock_known(tx, name)
    for each in challenges.outstanding(tx, name):
        if each.is_local and each.form.hardness > form.hardness:
            return each
    if not (challenge := _shareable(tx, name, form)):
        challenge = _draw(tx, name, prompt, form, limits)
        audit.record(tx, LOCAL, "challenge", name)
    return challenges.make_local(tx, name, challenge)


def issue(
    tx: Transaction,
    name: str,
    prompt: str,
    form: Form,
    limits: Limits,
    actor: str,
    may_wait: bool,
    terms: Mapping[str, Any],
) -> Issued[ChallengeTicket]:
    owner = speakers.lock(tx, name)
    try:
        challenge = _shareable(tx, name, form) or _draw(tx, name, prompt, form, limits)
    except MustWaitError:
        if not may_wait:
            raise
        challenge = Challenge("", "", tx.now, tx.now, form)
    ticket = ChallengeTicket(
        speaker=name,
        actor=actor,
        expires=challenge.expires,
        challenge_id=challenge.id,
        prompt=challenge.prompt,
        enrolled=owner is not None,
        issued=tx.now,
        digits=form.digits,
        language=form.language,
        renewable_until=max(tx.now + LOGIN_LIFETIME, challenge.expires),
        **terms,
    )
    record_for(tx, ticket, "challenge")
    return tickets.add(tx, ticket)


def renew(tx: Transaction, ticket: ChallengeTicket, prompt: str, limits: Limits) -> None:
    name = ticket.speaker
    owner = speakers.lock(tx, name)
    ticket = tickets.read(tx, ticket.id, ChallengeTicket)
    if ticket.is_accepted:
        return
    if not _seconds_left(tx, ticket.renewable_until, limits):
        raise tickets.timed_out()
    try:
        challenge = _readable(tx, ticket, limits) or _draw(tx, name, prompt, ticket.form, limits)
    except MustWaitError:
        return
    if challenge.id == ticket.challenge_id:
        return
    renewed = replace(
        ticket,
        expires=challenge.expires,
        issued=tx.now,
        challenge_id=challenge.id,
        prompt=challenge.prompt,
        enrolled=owner is not None,
        status="open",
        result=None,
        stream=None,
        turn=ticket.turn + 1,
    )
    tickets.rewrite(tx, renewed)
    record_for(tx, ticket, "challenge")


def login(tx: Transaction, ticket_id: str, limits: Limits) -> Login:
    ticket = current(tx, ticket_id)
    name, end = ticket.speaker, min(ticket.expires, ticket.token_expires)
    is_free = ticket.is_accepted or _readable(tx, ticket, limits)
    wait = None if is_free else wait_for_prompt(tx, name, limits)
    return Login(ticket, _seconds_left(tx, end, limits), wait)


def unlocked(tx: Transaction, name: str) -> LockoutState:
    """Raise if it is locked out. The login that brought a lockout about may still be finished."""
    state = lockouts.read(tx, name)
    if not first_answers.waiting(tx, name):
        state.check_unlocked(tx.now)
    return state


def _draw(tx: Transaction, name: str, prompt: str, form: Form, limits: Limits) -> Challenge:
    """Only a new prompt counts against the limit, since seeing the same one again gains nothing."""
    lockouts.write(tx, name, unlocked(tx, name).after_request(tx.now, limits))
    return challenges.add(tx, name, prompt, limits.challenge_seconds, form)


def wait_for_prompt(tx: Transaction, name: str, limits: Limits) -> MustWaitError | None:
    """What drawing one would raise."""
    try:
        unlocked(tx, name).after_request(tx.now, limits)
    except MustWaitError as error:
        return error
    return None


def _seconds_left(tx: Transaction, end: Seconds, limits: Limits) -> Seconds:
    return max(0.0, end - min(TIME_TO_READ, limits.challenge_seconds / 4) - tx.now)


def _shareable(tx: Transaction, name: str, form: Form) -> Challenge | None:
    """The latest outstanding challenge that serves for that form."""
    return next((c for c in challenges.outstanding(tx, name) if c.form.serves(form)), None)


def _readable(tx: Transaction, ticket: ChallengeTicket, limits: Limits) -> Challenge | None:
    challenge = _shareable(tx, ticket.speaker, ticket.form)
    return challenge if challenge and _seconds_left(tx, challenge.expires, limits) else None


def current(tx: Transaction, ticket_id: str) -> ChallengeTicket:
    ticket = tickets.read(tx, ticket_id, ChallengeTicket)
    if ticket.status != "open" or is_outstanding(tx, ticket):
        return ticket
    again = tickets.read(tx, ticket_id, ChallengeTicket)  # It may just have been answered.
    return replace(again, status="expired") if again == ticket else again


def is_outstanding(tx: Transaction, ticket: ChallengeTicket) -> bool:
    return any(c.id == ticket.challenge_id for c in challenges.outstanding(tx, ticket.speaker))


def record_for(tx: Transaction, ticket: ChallengeTicket, action: str, detail: str = "") -> None:
    audit.record(tx, ticket.actor, action, ticket.speaker, detail, ticket.id, ticket.reference)
