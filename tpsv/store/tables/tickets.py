"""Tickets. Each is one caller's enrolment or challenge, with an id for the backend and a token for
the browser. A ticket stays readable for a while after it expires, so its result can be fetched.
It is gone as soon as the key that asked for it is revoked."""

import re
import secrets
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeAlias, TypeVar

import msgspec
from sqlalchemy import ClauseElement, bindparam, delete, insert, select, update

from tpsv.errors import TpsvError
from tpsv.store.api_keys import is_revoked
from tpsv.store.clock import is_current
from tpsv.store.database.schema import TICKETS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import Consent, Form
from tpsv.units import Seconds

LOGIN_LIFETIME: Seconds = 900.0
READABLE_AFTER_EXPIRY: Seconds = 600.0

ChallengeStatus: TypeAlias = Literal["open", "scoring", "done", "expired"]
EnrolmentStatus: TypeAlias = Literal["open", "done", "failed", "expired"]


@dataclass(frozen=True)
class StreamEnd:
    """`message` is for the speaker. `detail` is for whoever set the stream up wrongly.

    `key` is the one that ended the stream. It may begin a PIN, so it is only for the backend.
    """

    outcome: str
    message: str
    detail: str | None = None
    key: str | None = field(default=None, repr=False)


class _Ticket(msgspec.Struct, frozen=True, tag=True, kw_only=True):
    """`result` is opaque to the store: the verifier writes and reads it.

    `language` is None for the model's own. `pause_seconds` is how long a stream waits for the rest
    of a prompt.
    """

    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(16))
    speaker: str
    actor: str
    expires: Seconds
    issued: Seconds = 0.0
    result: bytes | None = None
    stream: StreamEnd | None = None
    language: str | None = None
    pause_seconds: Seconds | None = None

    @property
    def token_expires(self) -> Seconds:
        return self.expires

    @property
    def forgotten(self) -> Seconds:
        return self.token_expires + READABLE_AFTER_EXPIRY


class ChallengeTicket(_Ticket, frozen=True, kw_only=True):
    """Several tickets may share one challenge. Only the one that answers it gets the result.

    Until it is accepted, it may move on to the name's next challenge, up to `renewable_until`.
    `expires` is that of its challenge. While the name must wait, it may have none.
    `twin` is the id of another ticket whose token the same browser holds. `reference`, `far`,
    `strict` and `learn` are the caller's own.
    """

    challenge_id: str
    prompt: str
    enrolled: bool
    status: ChallengeStatus = "open"
    digits: int | None = None
    renewable_until: Seconds = 0.0
    turn: int = 0
    is_accepted: bool = False
    twin: str | None = None
    reference: str | None = None
    far: float | None = None
    strict: bool = False
    learn: bool = False

    @property
    def form(self) -> Form:
        return Form(self.digits, self.language)

    @property
    def token_expires(self) -> Seconds:
        return self.renewable_until or self.expires

    @property
    def forgotten(self) -> Seconds:
        """An acceptance is worth a login, so it is kept no longer for having a lasting token."""
        return (self.expires if self.is_accepted else self.token_expires) + READABLE_AFTER_EXPIRY

    @property
    def terms(self) -> tuple[object, ...]:
        """What its caller asked for. An answer counts for another ticket only on the same terms."""
        return self.reference, self.far, self.strict, self.learn, self.form

    def closed_error(self) -> TpsvError:
        message = "This challenge has been answered, or has expired. Ask for a new one."
        return TpsvError("challenge_closed", message)


class EnrolmentTicket(_Ticket, frozen=True, kw_only=True):
    """`revision` is the speaker's at the time of issue. `tries` also counts refused takes."""

    add: bool
    revision: str | None
    sentences: tuple[str, ...]
    tries: int = 0
    takes: int = 0
    speech_seconds: Seconds = 0.0
    status: EnrolmentStatus = "open"
    consent: Consent | None = None

    @property
    def terms(self) -> tuple[object, ...]:
        return self.add, self.revision, self.language, self.consent

    def closed_error(self) -> TpsvError:
        message = "This enrolment has ended, or expired. Start a new one."
        return TpsvError("enrolment_closed", message)


Ticket: TypeAlias = ChallengeTicket | EnrolmentTicket
Kind = TypeVar("Kind", ChallengeTicket, EnrolmentTicket)
View = TypeVar("View")


@dataclass(frozen=True)
class Issued(Generic[View]):
    """A new ticket with its token. The token cannot be read again, as only its hash is stored."""

    ticket: View
    token: str = field(repr=False)


_DECODER: msgspec.msgpack.Decoder[Ticket] = msgspec.msgpack.Decoder(Ticket)
_SEALED = select(TICKETS.c.id, TICKETS.c.sealed_ticket)
_BY_ID = _SEALED.where(TICKETS.c.id == bindparam("id"))
_BY_TOKEN = _SEALED.where(TICKETS.c.token_hash == bindparam("token_hash"))
_INSERT = insert(TICKETS)
_UPDATE = update(TICKETS).where(TICKETS.c.id == bindparam("ticket_id"))


def add(tx: Transaction, ticket: Kind) -> Issued[Kind]:
    token = f"{ticket.id}.{secrets.token_urlsafe(32)}"
    row = {
        "id": ticket.id,
        "token_hash": tx.sealer.secret_hash(token),
        "name_hash": tx.sealer.name_hash(ticket.speaker),
        "kind": type(ticket).__name__,
        "expires": ticket.token_expires,
        "sealed_ticket": _seal(tx, ticket),
    }
    tx.run(_INSERT, **row)
    return Issued(ticket, token)


def rewrite(tx: Transaction, ticket: Ticket) -> None:
    tx.run(_UPDATE, ticket_id=ticket.id, sealed_ticket=_seal(tx, ticket))


def note_stream(tx: Transaction, ticket: Ticket, end: StreamEnd) -> None:
    tx.lock_name(ticket.speaker)
    if current := _fetch(tx, _BY_ID, id=ticket.id):
        rewrite(tx, msgspec.structs.replace(current, stream=end))


def find(tx: Transaction, ticket_id: str) -> Ticket | None:
    return _fetch(tx, _BY_ID, id=ticket_id) if re.fullmatch("[0-9a-f]{32}", ticket_id) else None


def read(tx: Transaction, ticket_id: str, kind: type[Kind]) -> Kind:
    ticket = find(tx, ticket_id)
    if not isinstance(ticket, kind):
        raise TpsvError(
            "unknown_id", "Nothing has this id, or it has been forgotten. Start a new one."
        )
    return ticket


def by_token(tx: Transaction, token: str) -> Ticket:
    """A token opens only the ticket whose id it starts with."""
    ticket = _fetch(tx, _BY_TOKEN, token_hash=tx.sealer.secret_hash(token))
    if ticket is None or tx.now >= ticket.token_expires or not token.startswith(ticket.id):
        raise timed_out()
    return ticket


def timed_out() -> TpsvError:
    return TpsvError("bad_token", "This has timed out. Start again.")


def are_alike(one: Kind, other: Kind) -> bool:
    """Whether one backend issued the two for the same speaker, on the same terms."""
    is_same_pair = (one.speaker, one.actor) == (other.speaker, other.actor)
    return one.id != other.id and is_same_pair and one.terms == other.terms


def remove_all(tx: Transaction, name: str, kind: type[Ticket]) -> None:
    name_hash = tx.sealer.name_hash(name)
    tx.sql.execute(delete(TICKETS).filter_by(kind=kind.__name__, name_hash=name_hash))


def _seal(tx: Transaction, ticket: Ticket) -> bytes:
    return tx.sealer.seal(msgspec.msgpack.encode(ticket), ("ticket", ticket.id))


def _fetch(tx: Transaction, query: ClauseElement, **key: str) -> Ticket | None:
    if (row := tx.first(query, **key)) is None:
        return None
    ticket = _DECODER.decode(tx.sealer.unseal(row.sealed_ticket, ("ticket", row.id)))
    is_kept = is_current(tx.now, ticket.issued, ticket.forgotten)
    return ticket if is_kept and not is_revoked(tx, ticket.actor) else None
