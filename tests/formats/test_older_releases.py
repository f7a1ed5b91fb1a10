"""Upgrades stores that earlier releases, taken from Git's history, have written and still run."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.conftest import require
from tests.formats.stores import FOLDER, KEY, NAME, sample_store
from tests.store.databases import postgres_schema
from tpsv.errors import TpsvError
from tpsv.store.integrity import find_damage
from tpsv.store.store import Store

pytestmark = pytest.mark.slow

COMMITS = {"0.1.0": "0dc1b00", "0.2.0": "640f34a"}
RUNNING = """
import json, sys
from tpsv.errors import TpsvError
from tpsv.store.records import Limits
from tpsv.store.store import Store

store, name, limits = Store(sys.argv[1]), sys.argv[2], Limits(120, 20, 5, 60)
key = store.api_keys.create("running")
token = store.drafts.issue("Cy", ("hello",), None, "running", add=False).token
calls = {
    "key": lambda: store.api_keys.name_of(key),
    "token": lambda: store.ticket_for(token),
    "speakers": store.speakers,
    "takes": lambda: store.takes(name),
    "voiceprint": lambda: store.voiceprint(name, "m1"),
    "events": lambda: store.events(9),
    "unlock": lambda: store.attempts.unlock(name),
    "challenge": lambda: store.attempts.challenge(name, "hello", limits),
}

def report():
    worked = {}
    for what, call in calls.items():
        try:
            call()
            worked[what] = True
        except TpsvError:
            worked[what] = False
    print(json.dumps(worked), flush=True)

report()
sys.stdin.readline()
calls["delete"] = lambda: store.delete(name)
report()
"""
DELETING = """
import sys
from tpsv.store import retention
from tpsv.store.store import NewSpeaker, Store, StoredTake

def enrol(name):
    new = NewSpeaker([StoredTake("hello", b"take")], 9, "m1", b"print")
    store.save_speaker(name, new, expected_revision=None)

with Store(sys.argv[1], clock=iter(range(1000, 9999)).__next__) as store:
    for name in "purged", "deleted", "back", "Zoe\\u0308", "stranger":
        store.references.add([(name, 3, name.encode(), [])], "m1")
    store.watchlist.add(("deleted", 3, b"audio", []), "m1")
    enrol("purged")
    retention.purge_speakers(store, 0)
    for name in "deleted", "back":
        enrol(name)
        store.delete(name)
    enrol("back")
    enrol("Zo\\u00eb")
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs a script under a release."""
    monkeypatch.setenv("TPSV_KEY_FILE", str(KEY))

    def run(release, script, *arguments):
        archive, source = tmp_path / "source.tar", tmp_path / "source"
        git = ["git", "archive", "-o", archive, COMMITS[release], "tpsv/*.py"]
        root = Path(__file__).parents[2]
        is_there = shutil.which("git") and not subprocess.run(git, cwd=root, check=False).returncode
        require(is_there, "needs the repository's history")
        shutil.unpack_archive(archive, source, filter="data")
        return subprocess.Popen(
            [sys.executable, "-c", script, *map(str, arguments)],
            cwd=source,
            env=os.environ | {"PYTHONPATH": str(source)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    return run


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
@pytest.mark.parametrize("release", COMMITS)
def test_an_upgrade_is_announced_and_shuts_a_running_release_out(
    start, release, database, tmp_path
):
    with (
        sample_store(FOLDER, database, tmp_path) as location,
        start(release, RUNNING, location, NAME) as older,
    ):
        before = json.loads(older.stdout.readline())
        command = [sys.executable, "-m", "tpsv", "speakers", "--store", location]
        listed = subprocess.run(command, capture_output=True, text=True, check=True)
        after = json.loads(older.communicate(b"\n")[0])
        assert all(before.values())
        assert after == dict.fromkeys([*before, "delete"], False)
        assert "Upgraded the store" in listed.stderr
        with Store(location) as store:
            assert len(store.takes(NAME)) == 2


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_deletions_and_references_of_format_2_carry_over(start, database, tmp_path):
    place = nullcontext(tmp_path / "old.db") if database == "sqlite" else postgres_schema()
    with place as location:
        with start("0.2.0", DELETING, location) as older:
            assert older.wait() == 0
        with Store(location) as store:
            for name in "purged", "deleted":
                with pytest.raises(TpsvError, match="was deleted"):
                    store.refuse_deleted(name)
            store.refuse_deleted("back")
            assert (store.delete("Zoë"), find_damage(store)) == (1, [])
            assert [each.name for each in store.references.recordings()] == ["back", "stranger"]
            assert [each.name for each in store.watchlist.voices()] == ["deleted"]
