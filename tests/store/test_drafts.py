import pytest

from tpsv.store.drafts import DraftTake
from tpsv.store.store import NewSpeaker, Store, StoredTake

NEW = NewSpeaker([StoredTake("one", b"audio")], 9, "m1", b"new print")
ONE, TWO = DraftTake("one", 3, b"1"), DraftTake("two", 4.5, b"2")


@pytest.fixture
def ticket(store):
    return store.drafts.issue("Ann", ("one", "two"), None, "shop", add=False).ticket


def test_another_instance_carries_an_enrolment_on(store, ticket, clock, sql):
    store.drafts.record_try(store.drafts.record_try(ticket, ONE))
    with Store(clock=clock) as other:
        ticket = other.drafts.record_try(other.drafts.ticket(ticket.id), TWO)
        assert (ticket.tries, ticket.takes, ticket.speech_seconds) == (3, 2, 7.5)
        assert other.drafts.takes(ticket) == [ONE, TWO]
        assert store.find("Ann") is None
        other.drafts.finish(ticket, NEW, b"report")
    done = store.drafts.ticket(ticket.id)
    assert (done.status, done.result) == ("done", b"report")
    assert store.voiceprint("Ann", "m1") == b"new print"
    assert sql("SELECT * FROM tpsv_store_draft_takes") == []


def test_a_step_that_was_overtaken_is_refused(store, ticket, fails):
    store.drafts.record_try(ticket, ONE)
    with fails("out_of_turn"):
        store.drafts.record_try(ticket, TWO)
    with fails("out_of_turn"):
        store.drafts.finish(ticket, NEW, b"")
    assert (store.drafts.takes(ticket), store.find("Ann")) == ([ONE], None)


def test_an_enrolment_never_overwrites_one_that_finished_first(store, ticket, enrol, fails):
    enrol("Ann")
    with fails("speaker_exists"):
        store.drafts.finish(ticket, NEW, b"")
    assert store.voiceprint("Ann", "m1") == b"Ann print"


@pytest.mark.parametrize("status", ["done", "failed", "expired"])
def test_an_ended_enrolment_takes_nothing_more(store, ticket, clock, fails, status):
    if status == "done":
        store.drafts.finish(ticket, NEW, b"")
    elif status == "failed":
        store.drafts.fail(ticket, "mixed_speakers", b"")
    else:
        clock.now += 900
    assert store.drafts.ticket(ticket.id).status == status
    with fails("enrolment_closed"):
        store.drafts.record_try(ticket, ONE)
    with fails("enrolment_closed"):
        store.drafts.finish(ticket, NEW, b"")
