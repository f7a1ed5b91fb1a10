import hashlib

import pytest

from tests.store.databases import LIMITS
from tpsv.store.api_keys import KeyInfo
from tpsv.store.records import NewSpeaker, StoredTake
from tpsv.store.store import Store


def test_a_revoked_key_stops_everywhere_and_keeps_its_name(store, clock, fails):
    assert store.api_keys.all() == []
    shop, phone = store.api_keys.create("shop"), store.api_keys.create("phone")
    with Store() as other:
        assert other.api_keys.name_of(shop) == "shop"
        for clock.now in (1005, 1009):
            store.api_keys.revoke("shop")
        with fails("bad_api_key"):
            other.api_keys.name_of(shop)
        assert other.api_keys.name_of(phone) == "phone"
    assert store.api_keys.all() == [KeyInfo("phone", 1000, None), KeyInfo("shop", 1000, 1005)]
    with fails("key_exists"):
        store.api_keys.create("shop")
    with fails("unknown_key"):
        store.api_keys.revoke("Shop")


def test_work_in_progress_is_not_saved_once_its_key_is_revoked(store, enrol, fails):
    info = enrol("Ann")
    store.api_keys.create("shop")
    enrolment = store.drafts.issue("Ann", ("one",), info.revision, "shop", add=False).ticket
    login = store.attempts.issue("Ann", "hello", LIMITS, "shop").ticket
    spent = store.attempts.spend_ticket(login, LIMITS)
    store.api_keys.revoke("shop")
    with fails("unknown_id"):
        store.drafts.finish(enrolment, NewSpeaker([StoredTake("a", b"a")], 9, "m1", b"new"), b"")
    with fails("unknown_id"):
        store.attempts.settle(spent, "accept", "ok", b"accept")
    with fails("unknown_id"):
        store.attempts.renew(login, "next", LIMITS)
    assert store.speaker("Ann") == info
    assert store.attempts.history("Ann", LIMITS).failures == 1


def test_the_first_key_is_not_made_again_after_it_is_revoked(store):
    assert store.api_keys.name_of(store.api_keys.create_first()) == "first"
    store.api_keys.revoke("first")
    assert store.api_keys.create_first() is None


def test_the_database_alone_neither_gives_a_key_nor_takes_one(store, sql, fails):
    store.api_keys.create("shop")
    [(stored,)] = sql("SELECT key_hash FROM tpsv_store_api_keys")
    sql("UPDATE tpsv_store_api_keys SET key_hash = :own", own=hashlib.sha256(b"own").hexdigest())
    for guess in (stored, "own", ""):
        with fails("bad_api_key"):
            store.api_keys.name_of(guess)


@pytest.mark.parametrize("name", ["", "local", "a b", "=1+1", "a\n", "x" * 65])
def test_bad_names(store, fails, name):
    with fails("bad_name"):
        store.api_keys.create(name)
