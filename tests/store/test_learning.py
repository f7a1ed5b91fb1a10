"""Learned takes, kept answers, consents, languages and scores at rest."""

import pytest
from msgspec.structs import replace

from tests.store.databases import LIMITS, keep_answer, learn
from tpsv.store.backup import copy_store
from tpsv.store.integrity import find_damage
from tpsv.store.learning import MAX_LEARNED_TAKES
from tpsv.store.records import Consent, NewSpeaker, Scores, StoredTake
from tpsv.store.retention import sweep
from tpsv.store.rotation import rotate_key
from tpsv.store.store import Store
from tpsv.store.tables.tickets import LOGIN_LIFETIME

SCORES = Scores("the-model", "telephone", {"speaker": (3.25, 1.0)})


def save(store, name, **more):
    known = store.find(name)
    new = NewSpeaker([StoredTake("one", b"1")], 9, "m1", b"print", **more)
    return store.save_speaker(name, new, expected_revision=known and known.revision)


def test_learning_changes_no_take_revision_or_challenge(store, enrol):
    before, takes = enrol("Ann"), store.takes("Ann")
    store.attempts.challenge("Ann", "hello", LIMITS)
    spent = store.attempts.spend("Ann", LIMITS)
    ticket = store.attempts.issue("Ann", "again", LIMITS, "shop").ticket
    learn(store, "Ann", "a")
    store.attempts.settle(spent, "reject", "why")
    assert (store.speaker("Ann"), store.takes("Ann")) == (before, takes)
    assert store.attempts.spend_ticket(ticket, LIMITS).prompt == "again"


def test_the_busiest_channel_gives_up_its_oldest_take(store, enrol, clock):
    enrol("Ann")
    learn(store, "Ann", "call", "telephone")
    for number in range(MAX_LEARNED_TAKES + 1):
        clock.now += 1
        learn(store, "Ann", f"web-{number}")
    kept = ["call", *(f"web-{number}" for number in range(2, MAX_LEARNED_TAKES + 1))]
    assert [each.id for each in store.learned.described("Ann")] == kept
    assert [each.detail for each in store.events(9, actions=("forget",))] == ["web-0", "web-1"]


def test_forgetting_takes_what_was_computed_too(store, enrol, fails):
    enrol("Ann"), enrol("Bob")
    for name, take in ("Ann", "a"), ("Ann", "b"), ("Bob", "c"):
        learn(store, name, take)
    with fails("unknown_id"):
        store.learned.forget("Ann", "c")
    assert store.learned.forget("Ann", "a") == 1
    assert store.voiceprint_and_learned("Ann", "m1") == (None, {"b"})
    assert (store.learned.forget("Ann"), store.learned.takes("Bob").keys()) == (1, {"c"})


def test_learned_takes_outlast_an_addition_and_not_a_replacement(store, enrol, fails):
    first = enrol("Ann")
    learn(store, "Ann", "a")
    save(store, "Ann", is_addition=True)
    assert store.learned.takes("Ann")["a"].audio == b"Ann sounds a"
    save(store, "Ann")
    assert store.learned.takes("Ann") == {}
    with fails("speaker_changed"):
        store.learned.add("Ann", first.revision, [], bytes)


def test_a_login_keeps_its_last_two_answers_for_the_tokens_life(store, enrol, clock, sql, fails):
    enrol("Ann")
    ticket = store.attempts.issue("Ann", "hello", LIMITS, "shop", learn=True).ticket
    for sound in b"1", b"2", b"3":
        keep_answer(store, store.attempts.ticket(ticket.id), sound)
        store.attempts.renew(ticket, "again", LIMITS)
    clock.now += LOGIN_LIFETIME - 1
    assert [each.take.audio for each in store.learned.kept(ticket)] == [b"2", b"3"]
    clock.now += 2
    with fails("nothing_to_confirm"):
        store.learned.kept(ticket)
    sweep(store)
    assert sql("SELECT turn FROM tpsv_store_kept_answers") == []


def test_an_answer_is_confirmed_only_once(store, enrol, fails):
    enrol("Ann")
    ticket = store.attempts.issue("Ann", "hello", LIMITS, "shop", learn=True).ticket
    keep_answer(store, ticket, b"1")
    learn(store, "Ann", "a", ticket=replace(ticket, reference="call-7"))
    with fails("nothing_to_confirm"):
        learn(store, "Ann", "b", ticket=ticket)
    [event] = store.events(9, actions=("learn",))
    assert (event.detail, event.ticket_id, event.reference) == ("a", ticket.id, "call-7")


def test_every_consent_is_kept_once(store):
    first, second = Consent("form 1", 900), Consent("form 2", 950)
    for consent in first, None, second, first:
        saved = save(store, "Ann", consent=consent)
    assert saved.consents == (first, second)


def test_a_name_that_nobody_has_gets_one_of_the_stores_languages(store):
    assert store.likely_language("nobody", "fr") == "fr"
    for number in range(12):
        save(store, f"user {number}", language=["es", "de"][number % 2])
    assert [store.likely_language(f"user {n}", "fr") for n in range(12)] == ["es", "de"] * 6
    guesses = [store.likely_language(f"nobody {n}", "fr") for n in range(150)]
    assert set(guesses) == {"es", "de"}
    assert guesses[:9] == [store.likely_language(f"nobody {n}", "fr") for n in range(9)]


@pytest.fixture
def busy(store):
    save(store, "Ann", language="es", consent=Consent("a signed form", 900))
    store.attempts.challenge("Ann", "hello", LIMITS)
    store.attempts.settle(store.attempts.spend("Ann", LIMITS), "reject", "why", scores=SCORES)
    learn(store, "Ann", "a")
    keep_answer(store, store.attempts.issue("Ann", "hi", LIMITS, "shop").ticket, b"a kept answer")
    return store


def test_none_of_it_is_in_the_clear(busy, everything):
    for secret in b"a signed form", b"the-model", b"Ann sounds", b"a kept answer", b"wideband":
        assert secret not in everything()


def test_all_of_it_survives_a_new_key_and_a_copy(busy, tmp_path, new_location):
    assert rotate_key(busy, tmp_path / "new.key") == []
    with (
        Store(busy.location, tmp_path / "new.key") as rotated,
        Store(new_location(), tmp_path / "new.key") as copy,
    ):
        assert copy_store(rotated, copy) == find_damage(copy) == []
        assert copy.attempts.history("Ann", LIMITS).attempts[0].scores == SCORES
        assert copy.speaker("Ann").consents == (Consent("a signed form", 900),)
        assert copy.learned.takes("Ann")["a"].audio == b"Ann sounds a"


def test_scores_do_not_open_under_another_decision(busy, sql):
    sql("UPDATE tpsv_store_audit SET action = 'accept' WHERE action = 'reject'")
    assert [each.scores for each in busy.events(9, actions=("accept",))] == [None]


def test_a_damaged_learned_take_is_named_and_can_be_forgotten(busy, sql):
    sql("UPDATE tpsv_store_learned_takes SET sealed_about = sealed_text")
    assert [each.parts for each in find_damage(busy)] == [("learned take a about",)]
    assert (busy.learned.forget("Ann", "a"), find_damage(busy)) == (1, [])
