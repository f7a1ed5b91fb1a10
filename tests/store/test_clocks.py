"""A clock that was ahead, and is set back."""

import pytest

from tests.store.databases import LIMITS
from tpsv.store import retention
from tpsv.store.records import FirstAnswer

DAY = 86_400


@pytest.fixture(autouse=True)
def _ann_enrolled(enrol, clock):
    clock.now = 100 * DAY
    enrol("Ann")


def fail(store, first=None):
    store.attempts.challenge("Ann", "hello", LIMITS)
    store.attempts.settle(store.attempts.spend("Ann", LIMITS), "reject", "why", first=first)


def test_a_challenge_from_the_future_is_void_with_its_token(store, clock, fails):
    issued = store.attempts.issue("Ann", "early", LIMITS, "shop")
    clock.now -= 30
    assert store.ticket_for(issued.token).prompt == "early"
    clock.now -= 30 * DAY
    with fails("bad_token"):
        store.ticket_for(issued.token)
    with fails("challenge_closed"):
        store.attempts.spend_ticket(issued.ticket, LIMITS)
    with fails("challenge_expired"):
        store.attempts.spend("Ann", LIMITS)


def test_a_sweep_keeps_it_from_coming_back_when_its_time_comes(store, clock, sql):
    store.attempts.issue("Ann", "early", LIMITS, "shop")
    clock.now -= 30 * DAY
    retention.sweep(store)
    assert sql("SELECT 1 FROM tpsv_store_challenges UNION SELECT 1 FROM tpsv_store_tickets") == []


def test_a_first_answer_from_the_future_has_no_second(store, clock):
    fail(store, FirstAnswer("", 1, b"", 180))
    clock.now -= DAY
    store.attempts.challenge("Ann", "hello", LIMITS)
    assert store.attempts.spend("Ann", LIMITS).first is None


def test_a_lockout_is_not_stretched_and_the_failures_still_count(store, clock, fails):
    for _ in range(LIMITS.max_failures):
        fail(store)
    clock.now -= 10
    with fails("locked_out", "70 s"):
        fail(store)
    clock.now -= DAY
    fail(store)
    with fails("locked_out", "120 s"):
        fail(store)


def test_the_hourly_limit_is_not_stretched(store, clock, fails):
    for _ in range(LIMITS.challenges_per_hour):
        clock.now += LIMITS.challenge_seconds
        store.attempts.challenge("Ann", "hello", LIMITS)
    clock.now += LIMITS.challenge_seconds
    with fails("too_many_challenges"):
        store.attempts.challenge("Ann", "hello", LIMITS)
    clock.now -= DAY
    assert store.attempts.challenge("Ann", "again", LIMITS).prompt == "again"
