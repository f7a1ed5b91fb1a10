"""A ticket that outlives its first prompt, as the recorder's does."""

import pytest

from tests.store.databases import LIMITS, lockout_state
from tpsv.store.drafts import DraftTake

TAKE = DraftTake("one", 3, b"1")


@pytest.fixture
def attempts(store, enrol):
    enrol("Ann")
    return store.attempts


def issue(attempts, name="Ann", actor="shop", prompt="first", **terms):
    return attempts.issue(name, prompt, LIMITS, actor, may_wait=True, **terms).ticket


def renew(attempts, ticket, prompt="next"):
    attempts.renew(ticket, prompt, LIMITS)
    return attempts.login(ticket.id, LIMITS)


def answer(attempts, ticket, decision, reason="why"):
    attempts.settle(attempts.spend_ticket(ticket, LIMITS), decision, reason, decision.encode())


@pytest.mark.parametrize("name", ["Ann", "nobody"])
def test_renewing_meets_the_lockout(attempts, clock, name):
    ticket = issue(attempts, name)
    for _ in range(5):
        answer(attempts, renew(attempts, ticket).ticket, "reject")
    late = issue(attempts, name)
    assert late.prompt == ""
    for each, status in [(ticket, "done"), (late, "expired")]:
        login = renew(attempts, each)
        assert (login.ticket.status, login.wait.code, login.wait.seconds) == (
            status,
            "locked_out",
            60,
        )
    clock.now += 60
    login = renew(attempts, late)
    assert (login.ticket.prompt, login.seconds_left, login.wait) == ("next", 90, None)


def test_a_prompt_is_redrawn_only_near_its_end_and_loading_costs_nothing(store, attempts, clock):
    ticket, *_ = (issue(attempts) for _ in range(21))
    clock.now = 1089
    assert renew(attempts, ticket).ticket == ticket
    assert lockout_state(store, "Ann").issued == 1
    clock.now = 1090
    assert renew(attempts, ticket).ticket.prompt == "next"
    assert lockout_state(store, "Ann").issued == 2


@pytest.mark.parametrize("name", ["Ann", "nobody"])
def test_silence_is_limited_as_requests_and_forgives_no_failure(store, attempts, name):
    ticket = issue(attempts, name)
    for number in range(20):
        outcome = ("reject", "why") if number < 4 else ("retry", "no_speech")
        answer(attempts, renew(attempts, ticket).ticket, *outcome)
    assert lockout_state(store, name).failures == 4
    assert renew(attempts, ticket).wait.code == "too_many_challenges"


def test_silence_is_forgiven_though_a_page_loads_meanwhile(store, attempts):
    silent = attempts.spend_ticket(issue(attempts), LIMITS)
    issue(attempts)
    attempts.settle(silent, "retry", "no_speech")
    assert (lockout_state(store, "Ann").failures, lockout_state(store, "Ann").issued) == (0, 2)


def test_slow_silence_does_not_lift_a_later_lockout(attempts):
    silent = attempts.spend_ticket(issue(attempts), LIMITS)
    for _ in range(4):
        answer(attempts, issue(attempts), "reject")
    attempts.settle(silent, "retry", "no_speech")
    assert renew(attempts, silent.ticket).wait.code == "locked_out"


def test_an_acceptance_is_final_and_is_kept_no_longer(attempts, clock, fails):
    ticket = issue(attempts)
    answer(attempts, ticket, "accept")
    assert renew(attempts, ticket).ticket.result == b"accept"
    clock.now = 1720
    with fails("unknown_id"):
        attempts.ticket(ticket.id)


def test_a_late_result_replaces_a_new_prompt_only_to_accept(attempts, fails):
    ticket = issue(attempts)
    for decision, expected in [("reject", ("open", None)), ("accept", ("done", b"accept"))]:
        spent = attempts.spend_ticket(attempts.ticket(ticket.id), LIMITS)
        renewed = renew(attempts, ticket).ticket
        attempts.settle(spent, decision, "why", decision.encode())
        now = attempts.ticket(ticket.id)
        assert (now.status, now.result) == expected
    with fails("challenge_closed"):
        attempts.spend_ticket(renewed, LIMITS)


def test_renewing_does_not_prolong_a_token(attempts, clock, fails):
    ticket = issue(attempts)
    clock.now = 1869
    assert renew(attempts, ticket).seconds_left == 1
    clock.now = 1870
    with fails("bad_token"):
        renew(attempts, ticket)


@pytest.mark.parametrize(
    ("name", "actor", "decision", "shared"),
    [
        ("Ann", "shop", "accept", b"accept"),
        ("Ann", "shop", "reject", None),
        ("Ann", "bank", "accept", None),
        ("Bob", "shop", "accept", None),
    ],
)
def test_a_twin_shares_only_its_own_speakers_acceptance(attempts, name, actor, decision, shared):
    ticket, twin, stranger = issue(attempts), issue(attempts, name, actor), issue(attempts)
    attempts.join(ticket, twin)
    answer(attempts, ticket, decision)
    attempts.join(ticket, stranger)
    assert [attempts.ticket(each.id).result for each in (twin, stranger)] == [shared, None]


@pytest.mark.parametrize(
    ("answered", "other"),
    [
        ({"reference": "pay-10"}, {"reference": "pay-10"}),
        ({"reference": "pay-10"}, {"reference": "pay-9000"}),
        ({"reference": "pay-10"}, {}),
        ({}, {"reference": "pay-9000"}),
        ({}, {"far": 0.001}),
        ({"digits": 8}, {"digits": 16}),
        ({"digits": 8}, {}),
    ],
)
def test_a_twin_must_be_on_the_same_terms(attempts, answered, other):
    twin, ticket = issue(attempts, **other), issue(attempts, **answered)
    attempts.join(ticket, twin)
    answer(attempts, ticket, "accept")
    assert attempts.ticket(twin.id).is_accepted == (answered == other)


@pytest.mark.parametrize(
    ("outstanding", "asked", "is_shared"),
    [(8, 8, True), (16, 8, True), (None, 16, False), (8, 16, False), (16, None, False)],
)
def test_a_login_never_gets_an_easier_prompt_than_it_asked_for(
    store, attempts, outstanding, asked, is_shared
):
    expected = "theirs" if is_shared else "own"
    issue(attempts, prompt="theirs", digits=outstanding)
    ticket = issue(attempts, prompt="own", digits=asked)
    assert ticket.prompt == expected
    assert lockout_state(store, "Ann").issued == (1 if is_shared else 2)
    answer(attempts, ticket, "reject")
    issue(attempts, prompt="theirs", digits=outstanding)
    assert renew(attempts, ticket, "own").ticket.prompt == expected


def test_a_strict_login_waits_rather_than_take_an_easier_prompt(attempts):
    for _ in range(LIMITS.challenges_per_hour - 1):
        answer(attempts, issue(attempts), "retry", "no_speech")
    lenient = issue(attempts, digits=8)
    login = renew(attempts, issue(attempts))
    assert (login.ticket.prompt, login.wait.code) == ("", "too_many_challenges")
    assert attempts.ticket(lenient.id).status == "open"


@pytest.mark.parametrize(
    "change", [{}, {"name": "Bob"}, {"actor": "bank"}, {"add": True}, {"revision": "other"}]
)
def test_only_the_same_enrolment_is_resumed(store, sql, change):
    same = {"name": "Ann", "sentences": ("one",), "revision": None, "actor": "shop", "add": False}
    drafts = store.drafts
    old = drafts.record_try(drafts.issue(**same).ticket, TAKE)
    new = drafts.issue(**same | change).ticket
    for _ in range(2):
        drafts.resume(new, old)
    moved = [(t.status, t.tries, drafts.takes(t)) for t in map(drafts.ticket, (old.id, new.id))]
    resumed = [("expired", 1, []), ("open", 1, [TAKE])]
    assert moved == ([("open", 1, [TAKE]), ("open", 0, [])] if change else resumed)
