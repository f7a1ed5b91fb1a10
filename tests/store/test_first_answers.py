"""A first answer waits for a second, and the two count as one failure."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.store.databases import LIMITS, lockout_state, sqlite_only
from tpsv.errors import TpsvError
from tpsv.store.backup import copy_store
from tpsv.store.records import FirstAnswer
from tpsv.store.retention import sweep
from tpsv.store.rotation import rotate_key
from tpsv.store.store import Store

FIRST = FirstAnswer("m1", 1.25, b"the words that were heard", lifetime=180, actor="shop")


def spend(store, name="Ann", judge="m1", actor="shop", reference=None):
    ticket = store.attempts.issue(name, "hello", LIMITS, actor, reference=reference).ticket
    return store.attempts.spend_ticket(ticket, LIMITS, judge)


def answer_unsurely(store, name="Ann"):
    spent = spend(store, name)
    store.attempts.settle(spent, "retry", "second_answer", first=FIRST)
    return spent


@pytest.mark.parametrize("name", ["Ann", "nobody"])
def test_a_pair_is_one_failure_and_a_second_answer_never_earns_a_third(store, enrol, name):
    enrol("Ann")
    seen = [
        (answer_unsurely(store, name).first, lockout_state(store, name).failures) for _ in range(4)
    ]
    assert seen == [(None, 1), (FIRST, 1), (None, 2), (FIRST, 2)]


@sqlite_only
@pytest.mark.parametrize("name", ["Ann", "nobody"])
def test_the_last_login_before_a_lockout_may_finish_and_no_other_may_start(
    store, enrol, fails, name
):
    enrol("Ann")
    for _ in range(2 * LIMITS.max_failures):
        last = answer_unsurely(store, name)
    assert last.first == FIRST
    with fails("locked_out"):
        spend(store, name)


@sqlite_only
def test_a_locked_name_gets_no_answer_but_the_second(store, enrol, fails, clock):
    enrol("Ann")
    for _ in range(LIMITS.max_failures - 1):
        spend(store)
    store.attempts.settle(spend(store), "retry", "why", first=FirstAnswer("m1", 1, b"", 30))
    store.attempts.challenge("Ann", "hello", LIMITS)
    with fails("locked_out"):
        store.attempts.spend("Ann", LIMITS, "m2")
    clock.now += 30
    with fails("locked_out"):
        store.attempts.spend("Ann", LIMITS, "m1")


@sqlite_only
@pytest.mark.parametrize(("wait", "judge"), [(180, "m1"), (0, "m2")])
def test_a_late_answer_or_another_models_starts_a_new_login(store, enrol, clock, wait, judge):
    enrol("Ann")
    answer_unsurely(store)
    clock.now += wait
    assert [spend(store, judge=judge).first, spend(store).first] == [None, None]
    assert lockout_state(store, "Ann").failures == 3


@sqlite_only
@pytest.mark.parametrize(
    ("actor", "reference", "is_second"),
    [
        ("shop", "pay-10", True),
        ("shop", "pay-9000", False),
        ("shop", None, False),
        ("bank", "pay-10", False),
    ],
)
def test_a_second_answer_has_the_same_key_and_reference(store, enrol, actor, reference, is_second):
    enrol("Ann")
    store.attempts.settle(spend(store, reference="pay-10"), "retry", "second_answer", first=FIRST)
    assert bool(spend(store, actor=actor, reference=reference).first) == is_second
    assert lockout_state(store, "Ann").failures == (1 if is_second else 2)


def test_of_racing_instances_one_gets_the_first_answer(store, enrol, clock):
    def race(_):
        with Store(clock=clock) as own, suppress(TpsvError):
            return spend(own)

    enrol("Ann")
    answer_unsurely(store)
    with ThreadPoolExecutor(4) as pool:
        spent = list(filter(None, pool.map(race, range(4))))
    assert [each.first for each in spent].count(FIRST) == 1
    assert lockout_state(store, "Ann").failures == len(spent)


@sqlite_only
@pytest.mark.parametrize("end", ["delete", "replace", "sweep", "rotate", "accept"])
def test_it_is_encrypted_and_then_erased(store, enrol, sql, everything, clock, tmp_path, end):
    revision = enrol("Ann").revision
    slow = spend(store)
    answer_unsurely(store)
    [(padded,)] = sql("SELECT sealed_answer FROM tpsv_store_first_answers")
    assert padded[-32:] in everything() and FIRST.fingerprints not in everything()
    clock.now += 181 if end == "sweep" else 0
    {
        "delete": lambda: store.delete("Ann"),
        "replace": lambda: enrol("Ann", revision),
        "sweep": lambda: sweep(store),
        "rotate": lambda: rotate_key(store, tmp_path / "new.key"),
        "accept": lambda: store.attempts.settle(slow, "accept", "ok"),
    }[end]()
    assert padded[-32:] not in everything()


@sqlite_only
def test_a_backup_leaves_it_out(store, enrol, clock, new_location):
    enrol("Ann")
    answer_unsurely(store)
    with Store(new_location(), store.key_file, clock) as copy:
        copy_store(store, copy)
        assert spend(copy).first is None


@sqlite_only
def test_its_life_cannot_be_lengthened(store, enrol, sql, fails):
    enrol("Ann")
    answer_unsurely(store)
    sql("UPDATE tpsv_store_first_answers SET expires = expires + 1")
    with fails("corrupt_store"):
        spend(store)
