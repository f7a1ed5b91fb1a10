"""Issues a challenge, spends it on an answer, and records the decision: one transaction each."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from tpsv.errors import TpsvError
from tpsv.store import answering, issuing
from tpsv.store.answering import SpentChallenge
from tpsv.store.database.transactions import Database
from tpsv.store.issuing import Login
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
from tpsv.store.tables.speakers import speaker_transaction
from tpsv.store.tables.tickets import ChallengeTicket, Issued

ATTEMPTS_SHOWN = 10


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
        with speaker_transaction(self._database, name, "login") as (tx, name):
            return issuing.local_challenge(tx, name, prompt, form, limits)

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
        with self._database.transaction("login") as tx:
            return issuing.issue(tx, name, prompt, form, limits, actor, may_wait, terms)

    def renew(self, ticket: ChallengeTicket, prompt: str, limits: Limits) -> None:
        """Move the ticket to the name's challenge, which is drawn if there is none to read in time.

        A ticket that is accepted, or whose name must wait, stays as it is.
        """
        with self._database.transaction("login") as tx:
            issuing.renew(tx, ticket, prompt, limits)

    def join(self, ticket: ChallengeTicket, twin: ChallengeTicket) -> None:
        """Let the ticket's acceptance count for `twin` too, if the two are alike.

        The caller must hold both tokens.
        """
        with self._database.transaction("login") as tx:
            tx.lock_name(ticket.speaker)
            if tickets.are_alike(ticket, twin):
                ticket = tickets.read(tx, ticket.id, ChallengeTicket)
                tickets.rewrite(tx, replace(ticket, twin=twin.id))

    def ticket(self, ticket_id: str) -> ChallengeTicket:
        """The status is also `expired` if another ticket has spent the challenge."""
        with self._database.transaction("read") as tx:
            return issuing.current(tx, ticket_id)

    def login(self, ticket_id: str, limits: Limits) -> Login:
        with self._database.transaction("read") as tx:
            return issuing.login(tx, ticket_id, limits)

    def spend(self, name: str, limits: Limits, judge: str = "") -> SpentChallenge:
        """Use up the outstanding challenges. Of several concurrent callers, only one succeeds.

        The answer is to the one that `challenge` last gave, or if it gave none, to the hardest.
        It also uses up a waiting first answer, which it gives only to that answer's `judge`.
        """
        with speaker_transaction(self._database, name, "login") as (tx, name):
            owner = speakers.lock_known(tx, name)
            issued = challenges.read(tx, name)
            challenge = max(issued, key=lambda c: (c.is_local, c.form.hardness), default=None)
            if challenge and challenge.is_current(tx.now):
                language = challenge.form.language
                spent = SpentChallenge(name, challenge.prompt, owner, language=language)
                return answering.spend(tx, spent, limits, judge)
            challenges.remove(tx, name)
            issuing.unlocked(tx, name)
        advice = "Run `tpsv prompt` with the speaker's name, and say the new prompt."
        if challenge is None:
            raise TpsvError("no_challenge", f"{name!r} has no challenge to answer. {advice}")
        raise TpsvError("challenge_expired", f"The challenge for {name!r} expired. {advice}")

    def spend_ticket(
        self, ticket: ChallengeTicket, limits: Limits, judge: str = ""
    ) -> SpentChallenge:
        with self._database.transaction("login") as tx:
            return answering.spend_ticket(tx, ticket, limits, judge)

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
        with self._database.transaction("login") as tx:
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
                answering.give_result(
                    tx, spent.ticket, result, bool(owner) and decision == "accept"
                )
                if kept:
                    kept_answers.add(tx, spent.ticket, kept)
            answering.record(tx, spent, decision, reason, scores)
            for match in matches:
                answering.record(tx, spent, match.action, match.id)

    def history(self, name: str, limits: Limits) -> History:
        with speaker_transaction(self._database, name, "snapshot") as (tx, name):
            events = audit.latest(tx, ATTEMPTS_SHOWN, audit.Search(name, actions=DECISIONS))
            wait = issuing.wait_for_prompt(tx, name, limits)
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
