"""A deleted person stays deleted, and their reference recordings go with them."""

import shutil
from pathlib import Path

import pytest

from tests.store.databases import sampled, sqlite_only
from tpsv.cli.main import run
from tpsv.store import retention
from tpsv.store.integrity import find_damage
from tpsv.store.records import NewReference
from tpsv.store.rotation import rotate_key
from tpsv.store.store import NewSpeaker, Store, StoredTake

NEW = NewSpeaker([StoredTake("hello", b"take")], 9, "m1", b"print")


def add_reference(store, name, audio=None):
    made = [NewReference("wide", name.encode())]
    return store.references.add([(name, 3, audio or name.encode(), made)], "m1")


def names(people):
    return [each.name for each in people]


@pytest.mark.parametrize("is_purged", [False, True])
def test_only_an_enrolment_on_purpose_brings_a_name_back(
    store, enrol, clock, fails, everything, is_purged
):
    enrol("Annabel")
    add_reference(store, "Annabel")
    clock.now += 9
    retention.purge_speakers(store, 1) if is_purged else store.delete("Annabel")
    clock.now += 9
    retention.trim_audit(store, 1)
    with fails("speaker_deleted"):
        store.save_speaker("Annabel", NEW, expected_revision=None, is_import=True)
    with fails("speaker_deleted"):
        add_reference(store, "Annabel")
    assert store.speakers() == store.references.recordings() == []
    assert b"Annabel" not in everything()
    enrol("Annabel")
    assert add_reference(store, "Annabel") == 1


def test_a_deletion_takes_only_that_persons_references(store, enrol):
    enrol("Zoë")
    add_reference(store, "Zoë")
    add_reference(store, "Zoe\u0308", b"another call")
    add_reference(store, "Bob")
    store.watchlist.add(("Zoë", 3, b"audio", []), "m1")
    assert store.delete("Zoë") == 2
    assert sampled(store) == [b"Bob"]
    assert names(store.watchlist.voices()) == ["Zoë"]


def test_a_removed_recording_can_be_added_again(store, enrol, fails):
    enrol("Ann")
    for name in "Ann", "Bob":
        add_reference(store, name)
    assert store.references.remove("Ann") == 1
    with fails("unknown_reference"):
        store.references.remove("Ann")
    assert (names(store.speakers()), names(store.references.recordings())) == (["Ann"], ["Bob"])
    assert add_reference(store, "Ann") == 1


def test_a_recording_with_a_damaged_name_is_removed_by_its_id(store, sql):
    add_reference(store, "Ann")
    sql("UPDATE tpsv_store_recordings SET sealed_name = sealed_audio")
    [damage] = find_damage(store)
    assert (store.references.remove(f"#{damage.id}"), find_damage(store)) == (1, [])


@pytest.fixture
def backup(store, enrol, clock, tmp_path):
    """Cy was deleted before it, and Di deleted and enrolled again. Ann and Guest go after it."""
    for name in "Ann", "Bob", "Cy", "Di":
        enrol(name)
    for name in "Ann", "Guest":
        add_reference(store, name)
    for name in "Cy", "Di":
        store.delete(name)
    enrol("Di")
    assert run(["backup", str(tmp_path / "backup.db")]) == 0
    clock.now += 1
    for name in "Ann", "Guest":
        store.delete(name)
    return str(tmp_path / "backup.db")


def assert_deletions_hold(location, fails):
    with Store(location) as restored:
        assert (names(restored.speakers()), restored.references.recordings()) == (["Bob", "Di"], [])
        for name in "Ann", "Cy", "Guest":
            with fails("speaker_deleted"):
                restored.refuse_deleted(name)


def test_a_restore_leaves_out_those_deleted_since(
    store, enrol, backup, new_location, tmp_path, capsys, fails
):
    enrol("Ann")  # What she had before her deletion must not return.
    rotate_key(store, tmp_path / "new.key")
    location = new_location()
    assert run(["restore", backup, "--store", location]) == 0
    said = capsys.readouterr().out
    assert "Left out Ann, who was deleted" in said and "Left out Guest," in said
    assert_deletions_hold(location, fails)


@sqlite_only
def test_a_backup_knows_which_file_it_came_from(backup, new_location, monkeypatch, fails):
    monkeypatch.setenv("TPSV_STORE", location := new_location())
    assert run(["restore", backup]) == 0
    assert_deletions_hold(location, fails)


@sqlite_only
def test_a_restore_says_when_it_cannot_know(store, enrol, backup, new_location, capsys, fails):
    moved = shutil.move(store.location, new_location())
    with Store() as unrelated:
        enrol("Ann", into=unrelated)
    assert run(["restore", backup, "--store", new_location()]) == 0
    assert "anyone deleted since is back" in capsys.readouterr().err
    restore = ["restore", backup, "--store", location := new_location(), "--deletions-from"]
    for wrong in str(store.location), new_location():
        assert run([*restore, wrong]) == 2
        assert not Path(location).exists()
    assert run([*restore, moved]) == 0
    assert_deletions_hold(location, fails)
