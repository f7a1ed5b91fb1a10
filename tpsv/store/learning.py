"""Saves and removes the takes that a voiceprint learns from confirmed answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from tpsv.errors import TpsvError
from tpsv.store.database.transactions import Database, Transaction
from tpsv.store.records import KeptAnswer, LearnedTake, Match, Owner, StoredTake
from tpsv.store.tables import audit, fingerprints, kept_answers, learned, speakers, tickets
from tpsv.store.tables.audit import LOCAL
from tpsv.store.tables.speakers import speaker_transaction
from tpsv.store.tables.tickets import ChallengeTicket

MAX_LEARNED_TAKES = 8


class LearnedTakes:
    """The enrolment's own takes are never touched."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def described(self, name: str) -> list[LearnedTake]:
        with speaker_transaction(self._database, name, "snapshot") as (tx, name):
            return learned.described(tx, speakers.owner_of(tx, name))

    def takes(self, name: str) -> dict[str, StoredTake]:
        with speaker_transaction(self._database, name, "snapshot") as (tx, name):
            return learned.takes(tx, speakers.owner_of(tx, name))

    def kept(self, ticket: ChallengeTicket) -> list[KeptAnswer]:
        with self._database.transaction("read") as tx:
            if answers := kept_answers.read(tx, ticket):
                return answers
        raise _nothing_to_confirm()

    def add(
        self,
        name: str,
        revision: str,
        new: Sequence[tuple[LearnedTake, StoredTake]],
        remember: Callable[[bytes | None], bytes],
        actor: str = LOCAL,
        ticket: ChallengeTicket | None = None,
    ) -> list[LearnedTake]:
        """`revision` is that of the enrolment that they were checked against.

        A `ticket` gives up its answers, so that they are learned only once.
        """
        with speaker_transaction(self._database, name, "write") as (tx, name):
            owner = speakers.lock_known(tx, name)
            if owner.revision != revision:
                raise speakers.speaker_changed(name)
            _use_up(tx, ticket)
            added = [replace(about, time=tx.now) for about, _ in new]
            earlier = learned.described(tx, owner)
            for about, (_, take) in zip(added, new, strict=True):
                learned.add(tx, owner, about, take)
                _record(tx, actor, "learn", name, about.id, ticket)
            _forget(tx, owner, _displaced([*earlier, *added]), actor)
            answers = remember(fingerprints.read(tx, owner, "answers"))
            fingerprints.write(tx, owner, "answers", answers)
            return added

    def refuse(
        self,
        name: str,
        reason: str,
        matches: Sequence[Match],
        actor: str = LOCAL,
        ticket: ChallengeTicket | None = None,
    ) -> None:
        with speaker_transaction(self._database, name, "write") as (tx, name):
            tx.lock_name(name)
            _use_up(tx, ticket)
            _record(tx, actor, "refuse-learning", name, reason, ticket)
            for match in matches:
                _record(tx, actor, match.action, name, match.id, ticket)

    def forget(self, name: str, take_id: str | None = None, actor: str = LOCAL) -> int:
        """One take, or else all of them, damaged or not. Return how many."""
        with speaker_transaction(self._database, name, "write") as (tx, name):
            owner = speakers.lock_known(tx, name)
            chosen = sorted(each for each in learned.ids(tx, name) if take_id in (None, each))
            if take_id is not None and not chosen:
                raise TpsvError("unknown_id", f"{name!r} has no learned take with that id.")
            _forget(tx, owner, chosen, actor)
            if chosen:  # What was computed from them goes too, and is rebuilt without them.
                speakers.remove_voiceprints(tx, owner)
            return len(chosen)


def _displaced(takes: Sequence[LearnedTake]) -> list[str]:
    """The oldest of the channel that has most, so that a seldom used one keeps its takes."""
    kept, gone = [*takes], []
    while len(kept) > MAX_LEARNED_TAKES:
        counts = Counter(each.channel for each in kept)
        oldest = max(kept, key=lambda each: counts[each.channel])
        kept.remove(oldest)
        gone.append(oldest.id)
    return gone


def _forget(tx: Transaction, owner: Owner, take_ids: Sequence[str], actor: str) -> None:
    learned.remove(tx, owner, take_ids)
    for each in take_ids:
        audit.record(tx, actor, "forget", owner.name, each)


def _use_up(tx: Transaction, ticket: ChallengeTicket | None) -> None:
    if ticket and not kept_answers.remove(tx, tickets.read(tx, ticket.id, ChallengeTicket)):
        raise _nothing_to_confirm()


def _record(
    tx: Transaction, actor: str, action: str, name: str, detail: str, ticket: ChallengeTicket | None
) -> None:
    about = (ticket.id, ticket.reference) if ticket else (None, None)
    audit.record(tx, actor, action, name, detail, *about)


def _nothing_to_confirm() -> TpsvError:
    return TpsvError(
        "nothing_to_confirm",
        "This challenge holds no answer. It must be made with `learn`, be answered, and be "
        "confirmed once, before its token expires.",
    )
