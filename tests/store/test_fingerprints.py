import pytest

from tests.store.databases import LIMITS, answer
from tpsv.store.retention import purge_speakers
from tpsv.store.store import NewSpeaker


def kept(store, name="Ann"):
    found = store.fingerprints(name)
    return found.takes, found.answers


def test_only_an_accepted_answer_is_remembered_and_only_for_its_speaker(store, enrol):
    assert store.fingerprints("Ann") is None
    enrol("Ann")
    enrol("Bob")
    for decision in "accept", "reject", "retry", "accept":
        answer(store, "Ann", decision.encode(), decision)
    assert kept(store) == (b"Ann bits", b"acceptaccept")
    assert kept(store, "Bob") == (b"Bob bits", None)
    assert store.fingerprints("Cy") is None


def test_an_answer_that_is_settled_late_loses_none(store, enrol):
    enrol("Ann")
    store.attempts.challenge("Ann", "hello", LIMITS)
    slow = store.attempts.spend("Ann", LIMITS)
    answer(store, "Ann", b"quick")
    store.attempts.settle(slow, "accept", "ok", remember=lambda old: old + b" slow")
    assert kept(store)[1] == b"quick slow"


@pytest.mark.parametrize(("is_addition", "answers"), [(True, b"words"), (False, None)])
def test_adding_takes_keeps_the_answers_and_replacing_does_not(store, enrol, is_addition, answers):
    info = enrol("Ann")
    answer(store, "Ann", b"words")
    new = NewSpeaker([], 9, "m1", b"", (), b"new bits", is_addition)
    store.save_speaker("Ann", new, expected_revision=info.revision)
    assert kept(store) == (b"new bits", answers)


def test_those_of_takes_that_were_replaced_meanwhile_are_not_saved(store, enrol):
    old = enrol("Ann")
    new = enrol("Ann", old.revision)
    store.save_take_fingerprints("Ann", b"stale", old.revision)
    assert kept(store)[0] == b"Ann bits"
    store.save_take_fingerprints("Ann", b"rebuilt", new.revision)
    assert kept(store)[0] == b"rebuilt"


def test_deleting_and_purging_erase_them(store, enrol, sql, clock):
    for name in "Ann", "Bob":
        enrol(name)
        answer(store, name, b"words")
    store.delete("Ann")
    assert len(sql("SELECT source FROM tpsv_store_fingerprints")) == 2
    clock.now += 100
    assert purge_speakers(store, 10) == ["Bob"]
    assert sql("SELECT source FROM tpsv_store_fingerprints") == []
