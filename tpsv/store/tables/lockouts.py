"""Lockouts and rate limits: a name's failures and challenges since it was last accepted."""

import math
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import bindparam, delete, select, text

from tpsv.errors import TpsvError
from tpsv.store.database.schema import LOCKOUTS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import Limits
from tpsv.units import Seconds

HOUR: Seconds = 3600.0
_MAX_DOUBLINGS = 30  # This prevents overflow: one minute has doubled to two thousand years.

_NAMED = LOCKOUTS.c.name_hash == bindparam("name_hash")
_READ = select(LOCKOUTS).where(_NAMED)
# Both databases accept this upsert, but SQLAlchemy has no portable way to build it.
_WRITE = text(
    f"INSERT INTO {LOCKOUTS.name} "
    "(name_hash, failures, locked_until, hour_start, issued, last_failure) "
    "VALUES (:name_hash, :failures, :locked_until, :hour_start, :issued, :last_failure) "
    "ON CONFLICT (name_hash) DO UPDATE SET failures = :failures, locked_until = :locked_until, "
    "hour_start = :hour_start, issued = :issued, last_failure = :last_failure"
)
_CLEAR = delete(LOCKOUTS).where(_NAMED)


class MustWaitError(TpsvError):
    """A refusal that ends after `seconds`."""

    seconds: int


@dataclass(frozen=True)
class LockoutState:
    """`issued` counts the challenges drawn in the hour from `hour_start`."""

    failures: int = 0
    locked_until: Seconds = 0.0
    hour_start: Seconds = 0.0
    issued: int = 0
    last_failure: Seconds = 0.0

    def after_request(self, now: Seconds, limits: Limits) -> Self:
        if not self.issued or abs(now - self.hour_start) >= HOUR:
            return replace(self, hour_start=now, issued=1)
        if self.issued >= limits.challenges_per_hour:
            cause = f"{self.issued} challenges were asked for within an hour, and none was passed"
            raise _must_wait("too_many_challenges", cause, self.hour_start + HOUR - now)
        return replace(self, issued=self.issued + 1)

    def after_answer(self, now: Seconds, limits: Limits) -> Self:
        """Count the answer as a failure before it is scored, so that a crash still counts."""
        self.check_unlocked(now)
        failures = self.failures + 1
        doublings = min(failures - limits.max_failures, _MAX_DOUBLINGS)
        locked_until = now + limits.lockout_seconds * 2**doublings if doublings >= 0 else 0.0
        return replace(self, failures=failures, locked_until=locked_until, last_failure=now)

    def less_answer(self, counted: Self) -> Self:
        """Take back the failure that led to `counted`, unless another has come since.

        The name was not locked before that answer, or it could not have been given.
        """
        if (self.failures, self.locked_until) != (counted.failures, counted.locked_until):
            return self
        return replace(self, failures=self.failures - 1, locked_until=0.0)

    def check_unlocked(self, now: Seconds) -> None:
        """A clock that is set back by more than the lockout's length ends it, as time would."""
        if abs(now - self.last_failure) < self.locked_until - self.last_failure:
            cause = f"{self.failures} attempts in a row have failed"
            raise _must_wait("locked_out", cause, self.locked_until - now)


def read(tx: Transaction, name: str) -> LockoutState:
    row = tx.first(_READ, name_hash=tx.sealer.name_hash(name))
    if row is None:
        return LockoutState()
    return LockoutState(
        row.failures, row.locked_until, row.hour_start, row.issued, row.last_failure
    )


def write(tx: Transaction, name: str, lockout_state: LockoutState) -> None:
    tx.run(_WRITE, name_hash=tx.sealer.name_hash(name), **vars(lockout_state))


def clear(tx: Transaction, name: str) -> None:
    tx.run(_CLEAR, name_hash=tx.sealer.name_hash(name))


def _must_wait(code: str, cause: str, wait: Seconds) -> MustWaitError:
    seconds = math.ceil(wait)
    spoken = f"{seconds} s" if seconds <= 120 else f"{math.ceil(seconds / 60)} minutes"
    error = MustWaitError(code, f"{cause}. Wait {spoken}.")
    error.seconds = seconds
    return error
