"""The way in which steps are run, tried with made-up ones on the store that 0.1.0 wrote.

tests/formats/test_store.py tests the real steps.
"""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import pytest
from sqlalchemy import Column, String, Table, insert, inspect, select, text

from tests.formats.stores import FOLDER, KEY, NAME, format_1_store
from tpsv.cli.main import run
from tpsv.store.database.backend import Access
from tpsv.store.database.location import backend_at
from tpsv.store.database.migrations import STEPS, current_format
from tpsv.store.database.schema import METADATA, Erasable
from tpsv.store.database.transactions import Database
from tpsv.store.store import Store

KILLED_UPGRADE = """
import sys
from tpsv.store.database import sqlite
from tpsv.store.database.migrations import STEPS
from tpsv.store.store import Store

def step(sql, sealer):
    sql.exec_driver_sql("CREATE TABLE tpsv_half_done (number INTEGER)")
    sql.exec_driver_sql("DELETE FROM tpsv_store_speakers")
    print("half done", flush=True)
    sys.stdin.read()

# With no cache, SQLite is killed with its file half rewritten, as it can be during a commit.
sqlite._PRAGMAS += ("cache_size = 1", "cache_spill = ON")
STEPS.append(step)
Store(sys.argv[1])
"""


@pytest.fixture
def old(database, tmp_path, monkeypatch):
    monkeypatch.setenv("TPSV_KEY_FILE", str(KEY))
    with format_1_store(database, tmp_path) as location:
        yield location


@pytest.fixture(autouse=True)
def _restore_steps():
    real = STEPS.copy()
    yield
    STEPS[:] = real


@pytest.fixture
def notes():
    """A next format, whose new table holds a sealed value for each speaker."""
    columns = Column("id", String, primary_key=True), Column("sealed", Erasable)
    table = Table("tpsv_notes", METADATA, *columns)

    def add_notes(sql, sealer):
        table.create(sql)
        for speaker in sql.scalars(text("SELECT id FROM tpsv_store_speakers")).all():
            sql.execute(insert(table), {"id": speaker, "sealed": sealer.seal(b"noted", (speaker,))})

    def read(store):
        with store.database.transaction("read") as tx:
            return [
                tx.sealer.unseal(r.sealed, (r.id,)) for r in tx.sql.execute(select(table)).all()
            ]

    STEPS.append(add_notes)
    yield read
    METADATA.remove(table)


def dump(location):
    """Every row of every table, read without opening the store."""
    engine = backend_at(location).engine
    with engine.connect() as sql:
        tables = inspect(sql).get_table_names()
        rows = {name: set(sql.execute(text(f"SELECT * FROM {name}"))) for name in tables}
    engine.dispose()
    return rows


def version(location):
    [header] = dump(location)["tpsv_store"]
    return header.format_version


def test_pending_steps_run_once_and_in_order(old, notes):
    with Store(old) as store:
        assert notes(store) == [b"noted"]
    before, ran = version(old), []
    STEPS.extend([lambda *_: ran.append("first"), lambda *_: ran.append("second")])
    for _ in range(2):
        with Store(old) as store:
            assert len(store.takes(NAME)) == 2
    assert ran == ["first", "second"]
    assert version(old) == current_format() == before + 2


def test_an_upgrade_is_announced_once(old, caplog):
    change = f"from format 1 to {current_format()}"
    Store(old).close()
    with Store(old) as store:
        assert [event.detail for event in store.events(9, actions=("upgrade",))] == [change]
    [warning] = caplog.messages
    assert f"{change}. Older releases" in warning


def test_a_new_store_needs_no_step(notes, store, enrol):
    enrol("Ann")
    assert (notes(store), version(store.location)) == ([], current_format())


def test_a_failing_step_undoes_the_earlier_ones(old, notes, fails):
    before = dump(old)
    STEPS.append(lambda sql, _: sql.execute(text("DROP TABLE absent")))
    with fails("store_unavailable", "upgrade from store format 1 failed.*absent"):
        Store(old)
    assert dump(old) == before


def test_the_wrong_key_upgrades_nothing(old, notes, fails, tmp_path):
    before = dump(old)
    (tmp_path / "other.key").write_text("ab" * 32)
    with fails("wrong_key"):
        Store(old, tmp_path / "other.key")
    assert dump(old) == before


@pytest.mark.slow
def test_a_killed_upgrade_leaves_the_old_store_whole(old, notes, database):
    before = dump(old)
    command = [sys.executable, "-c", KILLED_UPGRADE, str(old)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"half done"
        process.kill()
    if database == "sqlite":
        assert old.read_bytes() != (FOLDER / "voices.db").read_bytes()
    assert dump(old) == before
    with Store(old) as store:
        assert (notes(store), len(store.takes(NAME))) == ([b"noted"], 2)


def test_instances_that_open_at_once_upgrade_once(old, notes, monkeypatch):
    all_saw_the_old_format, upgrade = threading.Barrier(4, timeout=30), Database._upgrade

    def upgrade_together(*arguments):
        all_saw_the_old_format.wait()
        return upgrade(*arguments)

    def open_and_read(_):
        with Store(old) as store:
            return notes(store)

    monkeypatch.setattr(Database, "_upgrade", upgrade_together)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(open_and_read, range(4))) == [[b"noted"]] * 4


def test_a_running_instance_is_shut_out_once_a_later_release_upgrades(old, fails):
    with Store(old) as running:
        STEPS.append(lambda *_: None)
        Store(old).close()
        STEPS.pop()
        with fails("newer_store"):
            running.delete(NAME)
        for access in get_args(Access):
            with fails("newer_store"), running.database.transaction(access):
                pass


def test_a_running_instance_upgrades_an_older_store_that_is_put_back(old, fails):
    with Store(old) as running:
        ran = []
        STEPS.append(lambda *_: ran.append("step"))
        with fails("store_unavailable", "Try again"):
            running.delete(NAME)
        running.delete(NAME)
    assert ran == ["step"]


def test_an_old_backup_is_restored_in_the_new_format_and_left_as_it_was(
    notes, new_location, tmp_path, monkeypatch
):
    monkeypatch.setenv("TPSV_KEY_FILE", str(KEY))
    backup, location = Path(shutil.copy(FOLDER / "voices.db", tmp_path)), new_location()
    backup.chmod(0o400)
    assert run(["restore", str(backup), "--store", location]) == 0
    assert run(["backup", str(backup), "--store", location]) == 2
    assert backup.read_bytes() == (FOLDER / "voices.db").read_bytes()
    with Store(location) as restored:
        assert (notes(restored), len(restored.takes(NAME))) == ([b"noted"], 2)
