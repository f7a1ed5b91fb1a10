import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event
from tpsv.store.ranking import rank

from tests.store.databases import postgres_only, sqlite_only
from tpsv.store import references
from tpsv.store.backup import copy_store
from tpsv.store.integrity import find_damage
from tpsv.store.records import MAX_ENTRIES_A_KEY, NewReference, NewSpeaker
from tpsv.store.retention import purge_speakers
from tpsv.store.rotation import rotate_key
from tpsv.store.store import Store


def reference(name, *keys, group="wide"):
    return NewReference(group, keys, name.encode())


def save(store, name, *keys, revision=None):
    new = NewSpeaker([], 9, "m1", b"print", [reference(name, *keys)])
    return store.save_speaker(name, new, expected_revision=revision)


def recording(name, *keys):
    return (f"{name}.wav", 2.5, f"{name} audio".encode(), [reference(name, *keys)])


def nearest(store, *keys, count=99, without=None, group="wide"):
    return [data.decode() for data in store.references.nearest(group, keys, count, without)]


def test_the_ranking_counts_shared_keys_and_prefers_the_older():
    assert rank([[5, 7, 9], [2, 9], [], [7, 9]], 3) == [9, 7, 2]
    assert rank([range(100), [99]], 100) == [*range(MAX_ENTRIES_A_KEY), 99]


def test_with_no_store_there_is_nothing_and_nothing_is_made(store):
    found = store.references
    assert nearest(store, 1) == found.recordings() == []
    assert found.speakers_without("m1", None) == found.recordings_without("m1", None) == []
    assert found.clear() == 0
    found.save_for_recording("gone", "m1", [])
    assert not store.database.exists()


def test_the_nearest_share_the_most_keys(store):
    save(store, "Zoë", 0, 1)
    store.references.add([recording("guest", 0, 1, 2**62 - 1)], "m1")
    save(store, "Bob", 0, 3, 3)
    save(store, "Cy", 4)
    assert nearest(store, 0, 1, 2**62 - 1) == ["guest", "Zoë", "Bob"]
    assert nearest(store, 0, 1, 3, 3) == ["Zoë", "guest", "Bob"]
    assert nearest(store, 0, 1, count=1, without=" Zoe\u0308") == ["guest"]
    assert nearest(store, 4, without="nobody") == ["Cy"]
    assert nearest(store, 0, group="narrow") == nearest(store, 5) == nearest(store) == []


def test_later_references_do_not_displace_a_keys_oldest(store):
    save(store, "Ann", 0, 1)
    names = [str(n) for n in range(MAX_ENTRIES_A_KEY + 5)]
    store.references.add([recording(name, 0, 1) for name in names], "m1")
    assert nearest(store, 0, 1) == ["Ann", *names[: MAX_ENTRIES_A_KEY - 1]]
    assert nearest(store, 0, 1, without="Ann") == names[:MAX_ENTRIES_A_KEY]


def test_every_instance_agrees_with_the_ranking_alone(store):
    draw = random.Random(0)
    keys = [[0, *draw.sample(range(1, 30), 9)] for _ in range(120)]
    store.references.add([recording(str(n), *each) for n, each in enumerate(keys)], "m1")
    with Store() as other:
        for wanted in keys[::20]:
            holders = [[n for n, each in enumerate(keys) if key in each] for key in wanted]
            expected = [str(n) for n in rank(holders, 24)]
            assert nearest(store, *wanted, count=24) == expected
            assert nearest(other, *wanted, count=24) == expected


def crowd(store, count):
    """Adds references that all share the key 0."""
    new = [reference("anyone", 0, *range(n, n + 5)) for n in range(1, count + 1)]
    store.references.add([("crowd.wav", 1, str(count).encode(), new)], "m1")


@sqlite_only
def test_sqlite_takes_no_more_steps_in_a_crowd(store):
    steps = []

    def cost():
        steps.clear()
        assert len(nearest(store, 0, without="Ann")) == MAX_ENTRIES_A_KEY
        save(store, "Ann", 0, revision=store.speaker("Ann").revision)
        return len(steps)

    save(store, "Ann", 0)
    crowd(store, 30)
    with store.database.transaction("read") as tx:  # The pool has only this connection.
        tx.sql.connection.set_progress_handler(lambda: steps.append(1), 1)
    among_few = cost()
    crowd(store, 500)
    assert 0 < cost() < 1.1 * among_few


@postgres_only
def test_postgres_reads_only_the_oldest_entries_of_a_crowded_key(store, sql):
    def most_rows(plan):
        read = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)
        return max([read, *map(most_rows, plan.get("Plans", []))])

    crowd(store, 400)
    statements = []
    with store.database.transaction("read") as tx:
        engine = tx.backend.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
    nearest(store, 0)
    [(query, values)] = [each for each in statements if "tpsv_store_reference_keys" in each[0]]
    for _ in ("without statistics", "with them"):
        with store.database.transaction("snapshot") as tx:
            [run] = tx.sql.exec_driver_sql(
                f"EXPLAIN (ANALYZE, FORMAT JSON) {query}", values
            ).scalar()
        assert most_rows(run["Plan"]) == MAX_ENTRIES_A_KEY
        sql("ANALYZE tpsv_store_reference_keys")


def test_references_are_replaced_with_their_models_voiceprint(store):
    info = save(store, "Ann", 1)
    for name in ("first", "second"):
        store.save_voiceprint("Ann", "m2", b"", info.revision, [reference(name, 1, group="new")])
    store.save_voiceprint("Ann", "m2", b"", "stale", [reference("stale", 1, group="new")])
    assert (nearest(store, 1), nearest(store, 1, group="new")) == (["Ann"], ["second"])
    save(store, "Ann", 2, revision=info.revision)
    assert nearest(store, 1) == nearest(store, 1, group="new") == []
    assert nearest(store, 2) == ["Ann"]


def test_deleting_purging_and_clearing_leave_no_row(store, sql, clock):
    save(store, "Ann", 1)
    save(store, "Bob", 1)
    store.references.add([recording("guest", 1)], "m1")
    assert store.references.clear() == 1
    assert (nearest(store, 1), store.references.recordings()) == (["Ann", "Bob"], [])
    store.delete("Ann")
    assert nearest(store, 1) == ["Bob"]
    clock.now += 10
    purge_speakers(store, 5)
    for table in ("references", "reference_keys", "recordings", "processed_recordings"):
        assert sql(f"SELECT * FROM tpsv_store_{table}") == []


def test_a_recording_is_added_once_and_audited(store, clock):
    first, second = recording("b", 1), recording("a", 1)
    assert store.references.add([first, ("copy.wav", *first[1:])], "m1") == 1
    clock.now += 1
    assert store.references.add([first, ("ä\udcff.wav", *second[1:])], "m1") == 1
    assert store.references.add([first], "m1") == 0
    listed = [(each.name, each.seconds, each.added) for each in store.references.recordings()]
    assert listed == [("b.wav", 2.5, 1000), ("ä?.wav", 2.5, 1001)]
    assert [store.references.clear() for _ in range(2)] == [2, 0]
    assert [(each.action, each.detail) for each in store.events(9)] == [
        ("add-references", "1 recording"),
        ("add-references", "1 recording"),
        ("clear-references", "2 recordings"),
    ]


def test_too_many_recordings_add_none(store, fails, monkeypatch):
    monkeypatch.setattr(references, "MAX_REFERENCE_RECORDINGS", 3)
    offered = [recording(name, 1) for name in "abcd"]
    store.references.add(offered[:2], "m1")
    with fails("too_many_recordings", "at most 3 .* has 2"):
        store.references.add(offered, "m1")
    assert nearest(store, 1) == ["a", "b"]
    assert store.references.add(offered[:3], "m1") == 1


def test_speakers_who_lack_a_models_voiceprint(store, clock):
    for name in ("Ann", "Bob", "Cy", "Di"):
        clock.now += 4000
        save(store, name)
    clock.now += 1
    store.mark_used("Ann")
    store.save_voiceprint("Cy", "m2", b"", store.speaker("Cy").revision)
    assert store.references.speakers_without("m2", None) == ["Ann", "Di", "Bob"]
    assert store.references.speakers_without("m2", 2) == ["Ann", "Di"]
    assert store.references.speakers_without("m1", None) == []


def test_recordings_are_processed_once_for_a_new_model(store, clock):
    found = store.references
    for name in "abc":
        clock.now += 1
        found.add([recording(name, 1)], "m1")
    a, b, c = (each.id for each in found.recordings())
    assert found.recordings_without("m1", None) == []
    assert found.recordings_without("m2", 2) == [(a, b"a audio"), (b, b"b audio")]
    for name in ("first", "again"):
        found.save_for_recording(a, "m2", [reference(name, 1, group="new")])
    found.save_for_recording(b, "m2", [])
    assert found.recordings_without("m2", None) == [(c, b"c audio")]
    assert nearest(store, 1, group="new") == ["first"]
    found.clear()
    found.save_for_recording(c, "m2", [reference("late", 1, group="new")])
    assert nearest(store, 1, group="new") == []


def test_racing_instances_save_each_reference_once(store):
    store.references.add([recording("old", 1)], "m0")
    [old] = store.references.recordings()

    def work(number):
        with Store() as own:
            own.references.save_for_recording(old.id, "m1", [reference("rebuilt", 2)])
            save(own, f"speaker {number}", 2)
            return own.references.add([recording("guest", 2)], "m1")

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(work, range(4))) == 1
    assert sorted(nearest(store, 2)) == ["guest", "rebuilt", *(f"speaker {n}" for n in range(4))]


def test_a_reader_sees_a_replaced_speaker_once_throughout(store):
    save(store, "Ann", 1)
    save(store, "Bob", 1)

    def replace_both():
        for name in ("Ann", "Bob") * 8:
            save(store, name, 1, revision=store.speaker(name).revision)

    with ThreadPoolExecutor(1) as threads:
        writer = threads.submit(replace_both)
        while not writer.done():
            assert nearest(store, 1, without="Ann") == ["Bob"]
        writer.result()


def test_references_outlast_a_restore_and_a_new_key(store, new_location, tmp_path):
    save(store, "Ann", 1)
    store.references.add([recording("guest", 1, 2)], "m1")
    [added] = store.references.recordings()
    with Store(tmp_path / "backup.db", store.key_file) as backup:
        copy_store(store, backup)
        with Store(location := new_location(), store.key_file) as restored:
            copy_store(backup, restored)
            rotate_key(restored, tmp_path / "new.key")
    with Store(location, tmp_path / "new.key") as rotated:
        save(rotated, "Bob", 1)
        assert nearest(rotated, 1, 2) == ["guest", "Ann", "Bob"]
        assert nearest(rotated, 1, without="Ann") == ["guest", "Bob"]
        assert rotated.references.recordings() == [added]
        assert rotated.references.recordings_without("m1", None) == []
        assert rotated.references.recordings_without("m2", None) == [(added.id, b"guest audio")]
        assert rotated.references.add([recording("guest")], "m1") == 0


@pytest.mark.parametrize(
    "damage",
    [
        "sealed_data = ''",
        "sealed_data = (SELECT sealed_data FROM tpsv_store_references WHERE number = 2)",
        "speaker_id = (SELECT speaker_id FROM tpsv_store_references WHERE number = 3)",
        "model_id = 'm2'",
    ],
)
def test_a_damaged_reference_is_passed_over_and_logged(store, sql, caplog, damage):
    new = NewSpeaker([], 9, "m1", b"", [reference("Ann", 1), reference("Ann too", 1)])
    store.save_speaker("Ann", new, expected_revision=None)
    save(store, "Bob", 1)
    sql(f"UPDATE tpsv_store_references SET {damage} WHERE number = 1")
    owner = "Bob" if damage.startswith("speaker_id") else "Ann"
    assert nearest(store, 1) == ["Ann too", "Bob"]
    assert store.events(1, owner)[0].pseudonym in caplog.text
    assert owner not in caplog.text
    assert [each.name for each in find_damage(store)] == [owner]


def test_a_reference_is_bound_to_its_group_and_revision(store, sql):
    info = save(store, "Ann", 1)
    [(old,)] = sql("SELECT sealed_data FROM tpsv_store_references")
    info = save(store, "Ann", 1, revision=info.revision)
    store.save_voiceprint("Ann", "m2", b"", info.revision, [reference("new", 1, group="new")])
    sql("UPDATE tpsv_store_reference_keys SET number = 1")
    assert (nearest(store, 1, group="new"), nearest(store, 1)) == ([], ["Ann"])
    sql("UPDATE tpsv_store_references SET sealed_data = :old", old=old)
    assert nearest(store, 1) == []


def test_a_damaged_recording_is_named_and_can_be_cleared(store, sql):
    store.references.add([recording("guest", 1)], "m1")
    sql("UPDATE tpsv_store_recordings SET sealed_name = sealed_audio, sealed_audio = sealed_name")
    [added] = store.references.recordings()
    assert store.references.recordings_without("m2", 1) == [(added.id, b"")]
    [damage] = find_damage(store)
    assert added.name in str(damage) and "references remove" in str(damage)
    assert store.references.clear() == 1


def test_an_impostor_can_be_left_out_too(store):
    for name in "Ann", "Bob", "Cy":
        save(store, name, 1)
    assert store.references.nearest("wide", [1], 9, "Ann", "Cy") == [b"Bob"]
