"""Issues a challenge, spends it on an answer, and records the decision: one transaction each."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from tpsv.errors import TpsvError
from tpsv.store.database.transactions import Database, Transaction
from tpsv.store.names import speaker_name
from tpsv.store.records import (
    Attempt,
    Challenge,
    FirstAnswer,
    Form,
    History,
    KeptAnswer,
    Limits,
    Match,
    Owner,
    Scores,
)
from tpsv.store.tables import (
    audit,
    challenges,
    fingerprints,
    first_answers,
    kept_answers,
    lockouts,
    speakers,
    tickets,
)
from tpsv.store.tables.audit import DECISIONS, LOCAL
from tpsv.store.tables.lockouts import LockoutState, MustWaitError
from tpsv.store.tables.speakers import speaker_transaction
from tpsv.store.tables.tickets import LOGIN_LIFETIME, ChallengeTicket, Issued
from tpsv.units import Seconds

TIME_TO_READ: Seconds = 30.0
"""A recorder shows no prompt that has less time left than this, or than a quarter of its life."""
ATTEMPTS_SHOWN = 10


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


@dataclass(frozen=True)
class Login:
    """A ticket as it stands now.

    `seconds_left` is the time in which to start on its prompt. `wait` is the refusal that a new
    prompt would meet.
    """

    ticket: ChallengeTicket
    seconds_left: Seconds
    wait: MustWaitError | None


class Attempts:
    """The command line and the service share each name's challenge, failures and rate limit."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def challenge(
        self,
        name: str,
        prompt: str,
        limits: Limits,
        digits: int | None = None,
        language: str | None = None,
    ) -> Challenge:
        """The challenge that `spend` will use. It is `prompt` if no outstanding one will do.

        `spend` cannot tell its callers apart, so an easier one never takes the place of a harder.
        """
        form = Form(digits, language)
        with speaker_transaction(self._database, name, "write") as (tx, name):
            speakers.lock_known(tx, name)
            for each in challenges.outstanding(tx, name):
                if each.is_local and each.form.hardness > form.hardness:
                    return each
            if not (challenge := _shareable(tx, name, form)):
                challenge = _draw(tx, name, prompt, form, limits)
                audit.record(tx, LOCAL, "challenge", name)
            return challenges.make_local(tx, name, challenge)

    def issue(
        self,
        name: str,
        prompt: str,
        limits: Limits,
        actor: str,
        *,
        digits: int | None = None,
        language: str | None = None,
        may_wait: bool = False,
        **terms: Any,
    ) -> Issued[ChallengeTicket]:
        """A new ticket on the outstanding challenge, for any name, enrolled or not.

        Each caller gets a ticket of their own, or one caller's answer would let another in.
        With `may_wait`, a name that must wait gets a ticket with no challenge, to renew later.

        terms: other fields of the ticket
        """
        name, form = speaker_name(name), Form(digits, language)
        self._database.create()
        with self._database.transaction("write") as tx:
            owner = speakers.lock(tx, name)
            challenge = _shareable(tx, name, form)
            if not challenge and may_wait and _wait(tx, name, limits):
                challenge = Challenge("", "", tx.now, tx.now, form)
            challenge = challenge or _draw(tx, name, prompt, form, limits)
            ticket = ChallengeTicket(
                speaker=name,
                actor=actor,
                expires=challenge.expires,
                challenge_id=challenge.id,
                prompt=challenge.prompt,
                enrolled=owner is not None,
                issued=tx.now,
                digits=digits,
                language=language,
                renewable_until=max(tx.now + LOGIN_LIFETIME, challenge.expires),
                **terms,
            )
            _record_for(tx, ticket, "challenge")
            return tickets.add(tx, ticket)

    def renew(self, ticket: ChallengeTicket, prompt: str, limits: Limits) -> None:
        """Move the ticket to the name's challenge, which is drawn if there is none to read in time.

        A ticket that is accepted, or whose name must wait, stays as it is.
        """
        name = ticket.speaker
        with self._database.transaction("write") as tx:
            owner = speakers.lock(tx, name)
            ticket = tickets.read(tx, ticket.id, ChallengeTicket)
            if ticket.is_accepted:
                return
            if not _seconds_left(tx, ticket.renewable_until, limits):
                raise tickets.timed_out()
            challenge = _readable(tx, ticket, limits)
            if not challenge and _wait(tx, name, limits):
                return
            challenge = challenge or _draw(tx, name, prompt, ticket.form, limits)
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
            _record_for(tx, ticket, "challenge")

    def join(self, ticket: ChallengeTicket, twin: ChallengeTicket) -> None:
        """Let the ticket's acceptance count for `twin` too, if the two are alike.

        The caller must hold both tokens.
        """
        with self._database.transaction("write") as tx:
            tx.lock_name(ticket.speaker)
            if tickets.are_alike(ticket, twin):
                ticket = tickets.read(tx, ticket.id, ChallengeTicket)
                tickets.rewrite(tx, replace(ticket, twin=twin.id))

    def ticket(self, ticket_id: str) -> ChallengeTicket:
        """The status is also `expired` if another ticket has spent the challenge."""
        with self._database.transaction("read") as tx:
            return _current(tx, ticket_id)

    def login(self, ticket_id: str, limits: Limits) -> Login:
        with self._database.transaction("read") as tx:
            ticket = _current(tx, ticket_id)
            name, end = ticket.speaker, min(ticket.expires, ticket.token_expires)
            is_free = ticket.is_accepted or _readable(tx, ticket, limits)
            wait = None if is_free else _wait(tx, name, limits)
            return Login(ticket, _seconds_left(tx, end, limits), wait)

    def spend(self, name: str, limits: Limits, judge: str = "") -> SpentChallenge:
        """Use up the outstanding challenges. Of several concurrent callers, only one succeeds.

        The answer is to the one that `challenge` last gave, or if it gave none, to the hardest.
        It also uses up a waiting first answer, which it gives only to that answer's `judge`.
        """
        with speaker_transaction(self._database, name, "write") as (tx, name):
            owner = speakers.lock_known(tx, name)
            issued = challenges.read(tx, name)
            challenge = max(issued, key=lambda c: (c.is_local, c.form.hardness), default=None)
            if challenge and challenge.is_current(tx.now):
                language = challenge.form.language
                spent = SpentChallenge(name, challenge.prompt, owner, language=language)
                return _spend(tx, spent, limits, judge)
            challenges.remove(tx, name)
            _check_unlocked(tx, name)
        advice = "Run `tpsv prompt` with the speaker's name, and say the new prompt."
        if challenge is None:
            raise TpsvError("no_challenge", f"{name!r} has no challenge to answer. {advice}")
        raise TpsvError("challenge_expired", f"The challenge for {name!r} expired. {advice}")

    def spend_ticket(
        self, ticket: ChallengeTicket, limits: Limits, judge: str = ""
    ) -> SpentChallenge:
        with self._database.transaction("write") as tx:
            owner = speakers.lock(tx, ticket.speaker)
            if not _is_outstanding(tx, ticket):
                raise ticket.closed_error()
            current = tickets.read(tx, ticket.id, ChallengeTicket)
            if (current.status, current.challenge_id) != ("open", ticket.challenge_id):
                raise ticket.closed_error()
            ticket = replace(current, status="scoring")
            tickets.rewrite(tx, ticket)
            spent = SpentChallenge(
                ticket.speaker, ticket.prompt, owner, ticket, language=ticket.language
            )
            return _spend(tx, spent, limits, judge)

    def settle(
        self,
        spent: SpentChallenge,
        decision: str,
        reason: str,
        result: bytes | None = None,
        remember: Callable[[bytes | None], bytes] | None = None,
        first: FirstAnswer | None = None,
        matches: Sequence[Match] = (),
        scores: Scores | None = None,
        kept: KeptAnswer | None = None,
    ) -> None:
        """Record the decision, which must not be acted on unless this returns.

        On acceptance, `remember` turns the stored fingerprints of answers into the new ones. It
        runs under the speaker's lock, so that of two answers at once neither is lost.
        `first` is kept for the name's next answer, unless this one was a second itself.
        `kept` stays with the ticket, for its caller to confirm.
        An answer with no speech told nobody anything, so its failure is taken back. Its prompt
        stays spent, and the limit on prompts is what bounds such answers.
        """
        with self._database.transaction("write") as tx:
            owner = speakers.lock(tx, spent.speaker)
            if owner != spent.owner:
                raise speakers.speaker_changed(spent.speaker)
            if owner and decision == "accept":
                lockouts.clear(tx, owner.name)
                first_answers.remove(tx, owner.name)
                speakers.mark_used(tx, owner)
                if remember:
                    answers = remember(fingerprints.read(tx, owner, "answers"))
                    fingerprints.write(tx, owner, "answers", answers)
            elif first and not spent.first:
                first = dataclasses.replace(first, actor=spent.actor, reference=spent.reference)
                first_answers.replace(tx, spent.speaker, first)
            elif reason == "no_speech" and spent.counted:
                state = lockouts.read(tx, spent.speaker)
                lockouts.write(tx, spent.speaker, state.less_answer(spent.counted))
            if spent.ticket:
                _give_result(tx, spent.ticket, result, bool(owner) and decision == "accept")
                if kept:
                    kept_answers.add(tx, spent.ticket, kept)
            _record(tx, spent, decision, reason, scores)
            for match in matches:
                _record(tx, spent, match.action, match.id)

    def history(self, name: str, limits: Limits) -> History:
        with speaker_transaction(self._database, name, "snapshot") as (tx, name):
            events = audit.latest(tx, ATTEMPTS_SHOWN, audit.Search(name, actions=DECISIONS))
            wait = _wait(tx, name, limits)
            return History(
                lockouts.read(tx, name).failures,
                tx.now + wait.seconds if wait else None,
                tuple(Attempt(e.time, e.action, e.detail, e.reference, e.scores) for e in events),
            )

    def unlock(self, name: str, actor: str = LOCAL) -> None:
        """Reset the speaker's counts of failures and of requested challenges."""
        with speaker_transaction(self._database, name, "write") as (tx, name):
            speakers.lock_known(tx, name)
            lockouts.clear(tx, name)
            audit.record(tx, actor, "unlock", name)


def _check_unlocked(tx: Transaction, name: str) -> None:
    """The login that brought a lockout about may still be finished."""
    if not first_answers.waiting(tx, name):
        lockouts.read(tx, name).check_unlocked(tx.now)


def _draw(tx: Transaction, name: str, prompt: str, form: Form, limits: Limits) -> Challenge:
    """Only a new prompt counts against the limit, since seeing the same one again gains nothing."""
    _check_unlocked(tx, name)
    lockouts.write(tx, name, lockouts.read(tx, name).after_request(tx.now, limits))
    return challenges.add(tx, name, prompt, limits.challenge_seconds, form)


def _wait(tx: Transaction, name: str, limits: Limits) -> MustWaitError | None:
    """What `_draw` would raise."""
    try:
        _check_unlocked(tx, name)
        lockouts.read(tx, name).after_request(tx.now, limits)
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


def _current(tx: Transaction, ticket_id: str) -> ChallengeTicket:
    ticket = tickets.read(tx, ticket_id, ChallengeTicket)
    if ticket.status != "open" or _is_outstanding(tx, ticket):
        return ticket
    again = tickets.read(tx, ticket_id, ChallengeTicket)  # It may just have been answered.
    return replace(again, status="expired") if again == ticket else again


def _give_result(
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
        _record_for(tx, twin, "share-acceptance", ticket.id)


def _is_outstanding(tx: Transaction, ticket: ChallengeTicket) -> bool:
    return any(c.id == ticket.challenge_id for c in challenges.outstanding(tx, ticket.speaker))


def _spend(tx: Transaction, spent: SpentChallenge, limits: Limits, judge: str) -> SpentChallenge:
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
    _record(tx, spent, "answer")
    return spent


def _record(
    tx: Transaction,
    spent: SpentChallenge,
    action: str,
    detail: str = "",
    scores: Scores | None = None,
) -> None:
    about = spent.ticket.id if spent.ticket else None, spent.reference
    audit.record(tx, spent.actor, action, spent.speaker, detail, *about, scores=scores)


def _record_for(tx: Transaction, ticket: ChallengeTicket, action: str, detail: str = "") -> None:
    audit.record(tx, ticket.actor, action, ticket.speaker, detail, ticket.id, ticket.reference)
