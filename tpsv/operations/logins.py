"""What the audit trail says of real logins: how often they fail, and whose scores are falling."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from tpsv.enrolled.drift import ATTEMPTS_WEIGHED, drift_of
from tpsv.store.records import Scores
from tpsv.store.store import Store
from tpsv.store.tables.audit import DECISIONS, Event

MAX_ANSWERS = 100_000
"""The latest so many are read."""
_EVENTS_AT_ONCE = 2000


@dataclass(frozen=True)
class ChannelLogins:
    """`reasons` counts the answers that failed, the commonest first."""

    channel: str
    answers: int
    failure_rate: float
    reasons: dict[str, int]


@dataclass(frozen=True)
class Drifting:
    speaker: str
    fall: float


@dataclass(frozen=True)
class LoginCheck:
    """Of answers under names that are enrolled now. Nobody knows which were impostors'.

    One that was asked for a second is not counted, since the second decides.
    """

    channels: tuple[ChannelLogins, ...]
    drifting: tuple[Drifting, ...]


def check_logins(store: Store, model_id: str) -> LoginCheck:
    updated = {each.name: each.updated for each in store.speakers()}
    reasons = defaultdict[str, Counter[str]](Counter)
    scores = defaultdict[str, deque[Scores | None]](deque)
    for event in _latest_first(store):
        if event.speaker is None or event.speaker not in updated:
            continue
        if event.detail != "second_answer":
            reasons[(event.scores and event.scores.channel) or "unknown"][event.detail] += 1
        if event.time >= updated[event.speaker] and len(scores[event.speaker]) < ATTEMPTS_WEIGHED:
            scores[event.speaker].appendleft(event.scores)
    falls = ((name, drift_of(own, model_id)) for name, own in scores.items())
    drifting = sorted((Drifting(name, fall) for name, fall in falls if fall), key=lambda d: -d.fall)
    return LoginCheck(tuple(_summed(*each) for each in sorted(reasons.items())), tuple(drifting))


def _summed(channel: str, reasons: Counter[str]) -> ChannelLogins:
    failed = {reason: count for reason, count in reasons.most_common() if reason != "ok"}
    return ChannelLogins(channel, reasons.total(), sum(failed.values()) / reasons.total(), failed)


def _latest_first(store: Store) -> Iterator[Event]:
    """In short reads, so that no login waits."""
    before = None
    for _ in range(MAX_ANSWERS // _EVENTS_AT_ONCE):
        events = store.events(_EVENTS_AT_ONCE, actions=DECISIONS, before=before)
        yield from reversed(events)
        if len(events) < _EVENTS_AT_ONCE:
            return
        before = events[0].number
