"""Damage to one speaker is named, and stops nothing for the rest."""

import random

import pytest

from tests.store.databases import answer, learn, sqlite_only
from tpsv.errors import TpsvError
from tpsv.store import retention
from tpsv.store.backup import copy_store
from tpsv.store.database.schema import METADATA
from tpsv.store.integrity import find_damage
from tpsv.store.owner_rows import owner_keys, read_owner_rows
from tpsv.store.records import NewReference, NewSpeaker
from tpsv.store.rotation import rotate_key
from tpsv.store.store import Store

HERS = "WHERE speaker_id = :id"
DAMAGE = {
    "name": "UPDATE tpsv_store_speakers SET sealed_name = '' WHERE id = :id",
    "times or counts": "UPDATE tpsv_store_speakers SET updated = 1e300 WHERE id = :id",
    "take 2 audio": f"UPDATE tpsv_store_takes SET sealed_audio = '' {HERS} AND position = 1",
    "1 takes where there should be 2": f"DELETE FROM tpsv_store_takes {HERS} AND position = 1",
    "voiceprint m1": f"UPDATE tpsv_store_voiceprints SET sealed_voiceprint = '' {HERS}",
    "fingerprints takes": f"UPDATE tpsv_store_fingerprints SET sealed_fingerprints = '' {HERS}",
}


@pytest.fixture(params=DAMAGE)
def damaged(request, store, enrol, sql):
    """What is damaged of Ann. Bob is whole."""
    enrol("Ann")
    [(ann,)] = sql("SELECT id FROM tpsv_store_speakers")
    enrol("Bob")
    sql(DAMAGE[request.param], id=ann)
    return request.param


@pytest.mark.slow
def test_it_is_named_by_a_check_a_backup_and_a_new_key(store, damaged, tmp_path, clock):
    [found] = find_damage(store)
    assert (found.name, found.parts) == (None if damaged == "name" else "Ann", (damaged,))
    assert found.id == store.events(1, "Ann")[0].pseudonym
    with Store(tmp_path / "backup.db") as backup:
        assert copy_store(store, backup) == find_damage(backup) == [found]
        assert backup.takes("Bob") == store.takes("Bob")
    assert rotate_key(store, tmp_path / "new.key") == [found]
    with Store(key_file=tmp_path / "new.key", clock=clock) as rotated:
        assert find_damage(rotated) == [found]
        assert len(rotated.takes("Bob")) == 2
        rotated.delete_pseudonym(found.id)
        assert find_damage(rotated) == []


@pytest.mark.parametrize("damaged", ["name"], indirect=True)
def test_a_damaged_name_is_listed_by_nobody_and_still_purged(store, damaged, clock, caplog, fails):
    pseudonym = store.events(1, "Ann")[0].pseudonym
    assert [info.name for info in store.speakers()] == ["Bob"]
    assert pseudonym in caplog.text
    with fails("unknown_pseudonym"):
        store.delete_pseudonym(pseudonym[:-1])
    clock.now += 100
    assert retention.purge_speakers(store, 50) == [f"#{pseudonym}", "Bob"]


def test_an_owners_rows_have_every_sealed_column_that_lasts(store, enrol):
    """A column that it missed would be unreadable after a change of key."""
    reference = [NewReference("wide", b"voice")]
    store.save_voiceprint("Ann", "m1", b"print", enrol("Ann").revision, reference)
    store.save_speaker("Bob", NewSpeaker([], 9, "m1", b"", language="es"), expected_revision=None)
    learn(store, "Ann", "a")
    store.watchlist.add(("case", 3, b"audio", reference), "m1")
    with store.database.transaction("snapshot") as tx:
        held = {v.column for each in owner_keys(tx) for v in read_owner_rows(tx, each).values}
    columns = {c.name for table in METADATA.tables.values() for c in table.c if "sealed" in c.name}
    short_lived = {"sealed_prompt", "sealed_answer", "sealed_ticket", "sealed_take"}
    assert columns - held == short_lived | {"sealed_pepper", "sealed_scores"}


@pytest.mark.slow
@sqlite_only
def test_no_flipped_bit_in_the_file_gives_a_raw_error(store, enrol, sql, tmp_path, clock):
    for name in "Ann", "Bob", "Cy":
        enrol(name)
        answer(store, name, b"words")
    whole, draw = store.location.read_bytes(), random.Random(0)
    tables = "'tpsv_store_speakers', 'tpsv_store_takes'"
    roots = sql(f"SELECT rootpage FROM sqlite_master WHERE name IN ({tables})")
    places = [at for (page,) in roots for at in range(4096 * (page - 1), 4096 * page) if whole[at]]
    for number in range(60):
        data, path = bytearray(whole), tmp_path / f"{number}.db"
        data[draw.choice(places)] ^= 1 << draw.randrange(8)
        path.write_bytes(data)
        with Store(path, clock=clock) as flipped, Store(f"{path}.backup") as backup:
            for step in (
                flipped.speakers,
                lambda: flipped.events(99),
                lambda: find_damage(flipped),
                lambda: retention.unused_speakers(flipped, -1),
                lambda: copy_store(flipped, backup),
                lambda: rotate_key(flipped, tmp_path / "new.key"),
            ):
                try:
                    step()
                except TpsvError as error:
                    assert error.code == "corrupt_store", error
