import json
import os
import socket
import sys
import time
from pathlib import Path

import pytest

from tests.store.databases import postgres_schema
from tpsv.store.store import NewSpeaker, Store


def enrol(name, days_ago=0):
    with Store(clock=lambda: time.time() - days_ago * 86_400) as store:
        store.save_speaker(name, NewSpeaker([], 9, "m1", b"print"), expected_revision=None)


def enrolled(tpsv, *options):
    return [each["name"] for each in json.loads(tpsv("speakers", "--json", *options)[1])]


def test_keys(tpsv):
    key = tpsv("keys", "create", "shop")[1].split()[0]
    with Store() as store:
        assert store.api_keys.name_of(key) == "shop"
    assert tpsv("keys", "revoke", "shop") == (0, "Revoked shop.\n")
    listed = tpsv("keys", "list")[1]
    assert listed.startswith("shop  created 2") and ", revoked 2" in listed
    assert key not in listed + tpsv("keys", "list", "--json")[1] + tpsv("audit")[1]


@pytest.mark.slow
def test_purge(tpsv):
    enrol("Ann", days_ago=400)
    enrol("Bob", days_ago=300)
    for typed in ("6m", "6 months", "0d", "-1d", "90", "1.5y"):
        assert tpsv("purge", f"--unused-for={typed}")[0] == 2
    assert tpsv("purge")[0] == 2
    assert tpsv("purge", "--unused-for", "1y", "--dry-run") == (0, "Would delete Ann.\n")
    assert enrolled(tpsv) == ["Ann", "Bob"]
    assert tpsv("purge", "--unused-for", "52 Weeks") == (0, "Deleted Ann.\n")
    assert enrolled(tpsv) == ["Bob"]
    assert tpsv("purge", "--audit-older-than", "350d") == (0, "Deleted 1 of the events.\n")
    assert [line.split()[2] for line in tpsv("audit", "Ann")[1].splitlines()] == ["purge"]


@pytest.mark.slow
def test_backup_restore_and_rotation(tpsv, tmp_path):
    backup, key_file = tmp_path / "monday.db", Path(os.environ["TPSV_KEY_FILE"])
    assert tpsv("backup", backup)[0] == tpsv("restore", backup)[0] == 2
    enrol("Ann")
    assert tpsv("backup", backup)[0] == 0
    enrol("Bob")
    assert tpsv("backup", backup)[0] == tpsv("restore", backup)[0] == 2
    with postgres_schema() as url:
        assert tpsv("restore", backup, "--store", url)[0] == 0
        assert enrolled(tpsv, "--store", url) == ["Ann"]

    assert tpsv("rotate-key", tmp_path / "new.key")[0] == 0
    assert tpsv("speakers")[0] == 2
    (tmp_path / "new.key").replace(key_file)
    assert enrolled(tpsv) == ["Ann", "Bob"]


def test_serve_without_its_extra_says_what_to_install(tpsv, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert tpsv("serve") == (2, "Error: The service is an extra: pip install 'tpsv[service]'.\n")


@pytest.mark.parametrize("fault", ["--port", "--allow-origin"])
def test_a_start_that_fails_makes_no_key(tpsv, tmp_path, fault):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, printed = tpsv("serve", fault, taken.getsockname()[1])
    assert (status, printed.count("\n"), fault in printed) == (2, 1, True)
    assert list(tmp_path.iterdir()) == []
