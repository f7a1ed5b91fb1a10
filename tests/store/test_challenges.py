import pytest

from tests.store.databases import LIMITS, lockout_state
from tpsv.store.tables.lockouts import MustWaitError


@pytest.fixture
def attempts(store, enrol):
    enrol("Ann")
    return store.attempts


def issue(attempts, name="Ann", prompt="hello"):
    return attempts.issue(name, prompt, LIMITS, "shop")


def answer(attempts, name="Ann"):
    return attempts.spend_ticket(issue(attempts, name).ticket, LIMITS)


def wait_demanded(attempts, name="Ann"):
    with pytest.raises(MustWaitError) as raised:
        issue(attempts, name)
    return raised.value.code, raised.value.seconds


def test_asking_again_neither_redraws_nor_extends(attempts, clock):
    first = attempts.challenge("Ann", "first", LIMITS)
    assert (first.prompt, first.expires) == ("first", 1120)
    clock.now = 1119.9
    assert attempts.challenge("Ann", "second", LIMITS) == first
    ticket = issue(attempts).ticket
    assert (ticket.prompt, ticket.expires) == ("first", 1120)
    clock.now = 1120
    third = attempts.challenge("Ann", "third", LIMITS)
    assert (third.prompt, third.expires) == ("third", 1240)


def test_a_challenge_is_spent_once_and_by_its_own_speaker(attempts, enrol, fails):
    enrol("Bob")
    for name in ("Ann", "Bob"):
        attempts.challenge(name, f"for {name}", LIMITS)
    assert attempts.spend("Ann", LIMITS).prompt == "for Ann"
    with fails("no_challenge", "tpsv prompt"):
        attempts.spend("Ann", LIMITS)
    assert attempts.spend("Bob", LIMITS).prompt == "for Bob"


def test_a_late_answer_is_neither_judged_nor_counted(store, attempts, clock, fails):
    ticket = issue(attempts).ticket
    clock.now = 1120
    with fails("challenge_closed"):
        attempts.spend_ticket(ticket, LIMITS)
    with fails("challenge_expired"):
        attempts.spend("Ann", LIMITS)
    clock.now = 1000
    with fails("no_challenge"):
        attempts.spend("Ann", LIMITS)
    assert lockout_state(store, "Ann").failures == 0


def test_only_the_ticket_that_answered_gets_the_result(attempts, fails):
    victim, thief = issue(attempts).ticket, issue(attempts).ticket
    spent = attempts.spend_ticket(victim, LIMITS)
    assert attempts.ticket(victim.id).status == "scoring"
    attempts.settle(spent, "accept", "ok", b"result")
    issue(attempts)  # The same words again must not bring an old ticket back to life.
    read = [attempts.ticket(each.id) for each in (victim, thief)]
    assert [(t.status, t.result) for t in read] == [("done", b"result"), ("expired", None)]
    for ticket in (victim, thief):
        with fails("challenge_closed"):
            attempts.spend_ticket(ticket, LIMITS)


def test_a_token_dies_before_its_result_is_forgotten(store, attempts, clock, fails):
    issued = issue(attempts)
    assert store.ticket_for(issued.token) == issued.ticket
    for guess in ("", issued.ticket.id, issued.token[:-1], "\0é"):
        with fails("bad_token"):
            store.ticket_for(guess)
    for guess in (issued.token, "0" * 32, "\0"):
        with fails("unknown_id"):
            attempts.ticket(guess)
    clock.now = 1900
    with fails("bad_token"):
        store.ticket_for(issued.token)
    assert attempts.ticket(issued.ticket.id).status == "expired"
    clock.now = 2500
    with fails("unknown_id"):
        attempts.ticket(issued.ticket.id)


def test_a_token_moved_to_another_ticket_opens_nothing(store, attempts, sql, fails):
    own = issue(attempts, "Eve")
    [(token_hash,)] = sql("SELECT token_hash FROM tpsv_store_tickets")
    sql("DELETE FROM tpsv_store_tickets")
    store.drafts.issue("Ann", ("hello",), None, "shop", add=False)
    sql("UPDATE tpsv_store_tickets SET token_hash = :moved", moved=token_hash)
    with fails("bad_token"):
        store.ticket_for(own.token)


@pytest.mark.parametrize("name", ["Ann", "nobody"])
@pytest.mark.parametrize("decision", ["reject", "retry", None])
def test_the_wait_doubles_from_the_fifth_failure(attempts, clock, name, decision):
    """With no decision, the scorer has crashed."""
    waits = []
    for number in range(1, 9):
        spent = answer(attempts, name)
        if decision:
            attempts.settle(spent, decision, "some_reason")
        if number >= 5:
            waits.append(wait_demanded(attempts, name))
            clock.now += waits[-1][1] - 1
            assert wait_demanded(attempts, name) == ("locked_out", 1)
            clock.now += 1
    assert waits == [("locked_out", seconds) for seconds in (60, 120, 240, 480)]


def test_tickets_and_the_command_line_share_one_count(attempts, fails):
    for _ in range(3):
        answer(attempts)
    for _ in range(2):
        attempts.challenge("Ann", "hello", LIMITS)
        attempts.spend("Ann", LIMITS)
    with fails("locked_out", "Wait 60 s"):
        attempts.challenge("Ann", "hello", LIMITS)
    with fails("locked_out"):
        attempts.spend("Ann", LIMITS)
    answer(attempts, "Bob")


@pytest.mark.parametrize("relief", ["accept", "unlock"])
def test_acceptance_or_unlocking_gives_five_tries_again(attempts, relief):
    for _ in range(2):
        for _ in range(5):
            spent = answer(attempts)
        assert wait_demanded(attempts) == ("locked_out", 60)
        if relief == "accept":
            attempts.settle(spent, "accept", "ok")
        else:
            attempts.unlock("Ann")


def test_a_first_enrolment_lifts_a_lockout_but_a_second_does_not(attempts, enrol):
    for _ in range(5):
        answer(attempts, "Bob")
    bob = enrol("Bob")
    for _ in range(5):
        answer(attempts, "Bob")
    enrol("Bob", bob.revision)
    assert wait_demanded(attempts, "Bob") == ("locked_out", 60)


def test_redrawing_by_waiting_is_limited(attempts, clock, fails):
    for _ in range(20):
        for _ in range(2):
            attempts.challenge("Ann", "hello", LIMITS)
        clock.now += 120
    with fails("too_many_challenges", "20 minutes"):
        attempts.challenge("Ann", "hello", LIMITS)
    assert wait_demanded(attempts) == ("too_many_challenges", 1200)
    clock.now += 1200
    issue(attempts)


@pytest.mark.parametrize("change", ["replace", "delete", "delete and enrol"])
def test_nobody_is_accepted_who_changed_during_scoring(store, attempts, enrol, fails, change):
    spent = answer(attempts)
    if change == "replace":
        enrol("Ann", store.speaker("Ann").revision)
    else:
        store.delete("Ann")
    if change == "delete and enrol":
        enrol("Ann")
    with fails("speaker_changed"):
        attempts.settle(spent, "accept", "ok", b"result")
    with fails("unknown_id"):
        attempts.ticket(spent.ticket.id)


def test_digits_come_while_a_sentence_is_open_and_neither_is_redrawn(store, attempts, fails):
    def ask(prompt, **form):
        return attempts.issue("Ann", prompt, LIMITS, "shop", **form).ticket

    web, call = ask("a sentence"), ask("1 2 3", digits=8)
    assert (web.prompt, call.prompt) == ("a sentence", "1 2 3")
    assert (ask("other").prompt, ask("4 5 6", digits=8).prompt) == ("a sentence", "1 2 3")
    assert ask("una frase", language="es").prompt == "una frase"
    assert lockout_state(store, "Ann").issued == 3
    assert attempts.spend_ticket(call, LIMITS).prompt == "1 2 3"
    with fails("challenge_closed"):
        attempts.spend_ticket(web, LIMITS)


@pytest.mark.parametrize(("own", "theirs"), [(8, None), (None, 8)])
def test_with_no_ticket_the_answer_is_to_what_was_asked_for_without_one(attempts, own, theirs):
    attempts.issue("Ann", "theirs", LIMITS, "shop", digits=theirs)
    assert attempts.challenge("Ann", "own", LIMITS, own).prompt == "own"
    attempts.issue("Ann", "more", LIMITS, "shop", digits=16, language="es")
    assert attempts.spend("Ann", LIMITS).prompt == "own"
