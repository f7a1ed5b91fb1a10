import os
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.store.databases import sqlite_only
from tpsv.store.store import Store


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder follows XDG on Linux")
@sqlite_only
def test_the_default_place(tmp_path, monkeypatch, enrol):
    monkeypatch.delenv("TPSV_STORE")
    monkeypatch.delenv("TPSV_KEY_FILE")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with Store() as store:
        assert store.speakers() == []
        assert not (tmp_path / "tpsv").exists()
        enrol("Ann", into=store)
    assert set(files(tmp_path)) == {tmp_path / "tpsv/voices.db", tmp_path / "tpsv/voices.db.key"}


@sqlite_only
def test_arguments_outrank_the_environment(tmp_path, enrol):
    database, key = tmp_path / "a b?c#%41é.db", tmp_path / "keys" / "k"
    with Store(str(database), key) as store:
        enrol("Ann", into=store)
    assert set(files(tmp_path)) == {database, key}


def test_a_store_made_after_opening_is_seen(store, enrol):
    assert store.find("Ann") is None
    with Store() as other:
        info = enrol("Ann", into=other)
    assert store.find("Ann") == info


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("touched", [False, True])
@sqlite_only
def test_only_the_owner_can_read(store, enrol, touched):
    umask = os.umask(0)
    try:
        if touched:
            store.location.parent.mkdir()
            store.location.touch()
        enrol("Ann")
    finally:
        os.umask(umask)
    assert [path.stat().st_mode & 0o777 for path in files(store.location.parent)] == [0o600] * 2


def test_a_missing_key_is_not_made_again(store, enrol, fails):
    enrol("Ann")
    store.key_file.unlink()
    with fails("missing_key", "TPSV_KEY_FILE"):
        Store()
    assert not store.key_file.exists()


@pytest.mark.parametrize("content", [b"ab" * 32, b"", b"ab" * 16, b"\xff" * 64])
def test_a_wrong_key_changes_nothing(store, enrol, fails, tmp_path, content):
    enrol("Ann")
    store.key_file.write_bytes(content)
    before = files(tmp_path)
    with fails("wrong_key"):
        Store()
    assert files(tmp_path) == before


def test_a_new_store_adopts_an_existing_key(store, enrol):
    store.key_file.parent.mkdir()
    store.key_file.write_bytes(b"ab" * 32)
    enrol("Ann")
    assert store.key_file.read_bytes() == b"ab" * 32
    store.key_file.write_bytes(b"\xef\xbb\xbf" + b"AB" * 32 + b"\r\n")
    with Store() as again:
        assert again.voiceprint("Ann", "m1") == b"Ann print"


def test_another_file_is_not_turned_into_a_key(store, enrol, fails, tmp_path):
    store.key_file.parent.mkdir()
    store.key_file.write_bytes(b"notes")
    with fails("wrong_key"):
        enrol("Ann")
    assert files(tmp_path) == {store.key_file: b"notes"}


def test_a_newer_format(enrol, sql, fails):
    enrol("Ann")
    sql("UPDATE tpsv_store SET format_version = format_version + 1")
    with fails("newer_store", "Upgrade"):
        Store()


@pytest.mark.parametrize("content", [b"x", b"not a database\n" * 500])
def test_a_file_that_is_no_database_is_untouched(tmp_path, fails, content):
    (tmp_path / "notes").write_bytes(content)
    with fails("not_a_store"):
        Store(tmp_path / "notes")
    assert files(tmp_path) == {tmp_path / "notes": content}


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_someone_elses_database_is_untouched(tmp_path, fails, journal):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE speakers (name)")
    before = files(tmp_path)
    with fails("not_a_store"):
        Store(tmp_path / "other.db")
    assert files(tmp_path) == before


@sqlite_only
def test_places_that_cannot_hold_a_store(tmp_path, fails, enrol):
    with fails("not_a_store"):
        Store(tmp_path)
    with fails("not_a_store", "postgresql://"):
        Store(f"sqlite:///{tmp_path}/voices.db")
    with fails("wrong_key"):
        Store(tmp_path / "both", tmp_path / "both")
    (tmp_path / "file").touch()
    with fails("store_unavailable"), Store(tmp_path / "file" / "voices.db") as store:
        enrol("Ann", into=store)


@sqlite_only
def test_a_locked_store_fails_closed_and_recovers(store, enrol, fails, monkeypatch):
    monkeypatch.setattr("tpsv.store.database.sqlite.LOCK_TIMEOUT", 0.01)
    enrol("Ann")
    with closing(sqlite3.connect(store.location)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with fails("store_unavailable", "locked"):
            store.voiceprint("Ann", "m1")
    assert store.voiceprint("Ann", "m1") == b"Ann print"
