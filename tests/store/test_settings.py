"""The settings that a store remembers, in either kind of database."""

import pytest
from sqlalchemy import select, update

from tpsv import TpsvError
from tpsv.store.backup import copy_store
from tpsv.store.database.schema import HEADER
from tpsv.store.restoring import restore_store
from tpsv.store.rotation import rotate_key
from tpsv.store.settings import StoreSettings
from tpsv.store.store import Store

FIRST = StoreSettings("english-neural", "/own/campplus.onnx", "es", ("/own/a.dict",), {"far": 1e-3})
SECOND = StoreSettings("/own/model")


def code_of(action):
    with pytest.raises(TpsvError) as caught:
        action()
    return caught.value.code


def test_a_store_has_none_until_they_are_saved(store):
    assert store.settings.read() is None and not store.database.exists()
    key = store.api_keys.create("shop")
    assert store.settings.read() is None
    store.settings.save(FIRST, replacing=None)
    assert store.settings.read() == FIRST
    assert store.api_keys.name_of(key) == "shop"
    assert [(each.action, each.detail) for each in store.events(1)] == [
        ("change-settings", "english-neural")
    ]


def test_a_change_that_was_overtaken_is_refused(store):
    store.settings.save(FIRST, replacing=None)
    assert code_of(lambda: store.settings.save(SECOND, replacing=None)) == "settings_changed"
    assert store.settings.read() == FIRST


def test_they_outlast_a_backup_a_restore_and_a_new_key(store, tmp_path):
    store.settings.save(FIRST, replacing=None)
    with (
        Store(tmp_path / "backup.db", store.key_file, is_backup=True) as backup,
        Store(tmp_path / "restored.db", store.key_file) as restored,
    ):
        copy_store(store, backup)
        restore_store(backup, restored)
        assert restored.settings.read() == FIRST
    rotate_key(store, tmp_path / "new.key")
    with Store(store.location, tmp_path / "new.key") as rotated:
        assert rotated.settings.read() == FIRST


@pytest.mark.parametrize("before", [None, FIRST], ids=["no store", "other settings"])
def test_a_store_that_is_held_to_its_settings_stops_when_they_change(store, before):
    if before:
        store.settings.save(before, replacing=None)
    assert store.settings.hold() == before and store.speakers() == []
    with Store(store.location, store.key_file) as other:
        other.settings.save(SECOND, replacing=before)
        assert other.speakers() == []
    for action in store.revisions, store.check, lambda: store.api_keys.create("shop"):
        assert code_of(action) == "settings_changed"
    assert store.database.is_outdated


@pytest.mark.parametrize(
    "alter",
    [
        lambda sealed: sealed[:60],
        lambda sealed: sealed[:70] + bytes([sealed[70] ^ 1]) + sealed[71:],
    ],
    ids=["cut off", "changed"],
)
def test_without_the_key_they_cannot_be_read_changed_or_taken_away(store, alter):
    store.settings.save(FIRST, replacing=None)
    with store.database.transaction("write") as tx:
        sealed = tx.sql.scalar(select(HEADER.c.sealed_pepper))
        tx.sql.execute(update(HEADER).values(sealed_pepper=alter(sealed)))
    assert b"neural" not in sealed
    assert code_of(store.revisions) == "corrupt_store"
    assert code_of(lambda: Store(store.location, store.key_file)) == "corrupt_store"
