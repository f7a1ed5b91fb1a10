import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from tests.store.databases import LIMITS, answer, lockout_state, sqlite_only
from tpsv.store import backup as backup_module
from tpsv.store import retention
from tpsv.store.backup import copy_store
from tpsv.store.rotation import rotate_key
from tpsv.store.store import Store


@pytest.fixture
def api_key(store, enrol):
    """Fills the store."""
    for name in ("Ann", "Bob"):
        store.save_voiceprint(name, "m2", b"rebuilt", enrol(name).revision)
        answer(store, name, b"words")
    store.attempts.challenge("Ann", "spent", LIMITS)
    store.attempts.spend("Ann", LIMITS)
    store.attempts.challenge("Bob", "outstanding", LIMITS)
    return store.api_keys.create("shop")


def contents(store, api_key):
    return [
        (
            info,
            store.takes(info.name),
            [store.voiceprint(info.name, model) for model in ("m1", "m2")],
            store.fingerprints(info.name),
            lockout_state(store, info.name),
            [replace(event, number=0) for event in store.events(99, info.name)],
            store.api_keys.name_of(api_key),
        )
        for info in store.speakers()
    ]


def test_a_backup_restores_all_but_challenges(store, api_key, new_location, tmp_path, clock, fails):
    with Store(tmp_path / "backup.db") as backup, Store(new_location(), clock=clock) as restored:
        copy_store(store, backup)
        copy_store(backup, restored)
        assert len(contents(store, api_key)) == 2
        assert contents(restored, api_key) == contents(store, api_key)
        with fails("no_challenge"):
            restored.attempts.spend("Bob", LIMITS)
        restored.delete("Bob")
        assert restored.events(1)[0].action == "delete"


def test_a_copy_overwrites_nothing(store, enrol, new_location, fails):
    enrol("Ann")
    with Store(new_location()) as other:
        enrol("Bob", into=other)
        with fails("store_exists"):
            copy_store(store, other)
        assert [info.name for info in other.speakers()] == ["Bob"]


def test_a_restore_that_fails_leaves_no_store(store, enrol, tmp_path, fails):
    with Store(tmp_path / "backup.db") as backup:
        enrol("Ann", into=backup)
        with closing(sqlite3.connect(backup.location)) as file:
            file.execute("DROP TABLE tpsv_store_audit")
        with fails("store_unavailable", "tpsv_store_audit"):
            copy_store(backup, store)
    assert not store.database.exists()


def test_after_rotation_only_the_new_key_opens_anything(store, api_key, sql, tmp_path, fails):
    def sealed():
        columns = {
            "store": "pepper",
            "store_speakers": "name",
            "store_takes": "audio",
            "store_voiceprints": "voiceprint",
            "store_fingerprints": "fingerprints",
            "store_challenges": "prompt",
        }
        return {row for t, c in columns.items() for row in sql(f"SELECT sealed_{c} FROM tpsv_{t}")}

    before, old_values, old_key = contents(store, api_key), sealed(), store.key_file.read_bytes()
    rotate_key(store, tmp_path / "new.key")
    assert store.key_file.read_bytes() == old_key
    assert not sealed() & old_values
    with fails("wrong_key"):
        Store()
    with Store(key_file=tmp_path / "new.key") as rotated:
        assert contents(rotated, api_key) == before


@pytest.mark.slow
def test_a_running_instance_waits_for_the_new_key(store, enrol, tmp_path, fails):
    enrol("Ann")
    with Store() as other:
        rotate_key(other, tmp_path / "new.key")
    with fails("wrong_key"):
        enrol("Bob")
    (tmp_path / "new.key").replace(store.key_file)
    enrol("Bob")
    assert [info.name for info in store.speakers()] == ["Ann", "Bob"]


def test_a_changed_key_is_not_taken_for_damage(store, enrol, tmp_path, fails):
    enrol("Ann")
    with Store() as other:
        rotate_key(other, tmp_path / "new.key")
    with fails("wrong_key"):
        store.takes("Ann")
    (tmp_path / "new.key").replace(store.key_file)
    with fails("store_unavailable", "Try again"):
        store.takes("Ann")
    assert len(store.takes("Ann")) == 2


def test_a_rotation_that_fails_changes_nothing(store, api_key, sql, tmp_path, fails):
    with fails("wrong_key", "current key"):
        rotate_key(store, store.key_file)
    before = contents(store, api_key)
    sql("DROP TABLE tpsv_store_challenges")
    with fails("store_unavailable"):
        rotate_key(store, tmp_path / "new.key")
    assert contents(store, api_key) == before


def test_a_backup_that_fails_leaves_no_file(store, api_key, tmp_path):
    def fill_the_disk(*_):
        raise MemoryError

    with Store(tmp_path / "backup.db") as backup, pytest.raises(MemoryError):
        copy_store(store, backup, fill_the_disk)
    assert list(tmp_path.glob("backup.db*")) == []


@sqlite_only
def test_writers_carry_on_and_the_backup_has_what_they_wrote(
    store, api_key, enrol, tmp_path, clock, monkeypatch
):
    def change_everything():
        clock.now += 100
        store.delete("Bob")
        enrol("Cy")
        enrol("Di", store.speaker("Di").revision)
        store.save_voiceprint("Ed", "m2", b"rebuilt", store.speaker("Ed").revision)
        answer(store, "Ann", b" more")
        retention.trim_audit(store, 50)

    def after_each(_, done, total):
        if done == total and changes:
            changes.pop()()

    for name in "Di", "Ed":
        enrol(name)
    changes = [change_everything]
    monkeypatch.setattr(backup_module, "_EVENTS_AT_ONCE", 3)
    with Store(tmp_path / "backup.db") as backup:
        assert copy_store(store, backup, after_each) == []
        assert [info.name for info in backup.speakers()] == ["Ann", "Cy", "Di", "Ed"]
        assert contents(backup, api_key) == contents(store, api_key)
