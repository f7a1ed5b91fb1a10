from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from tests.store.databases import crowd, postgres_only, sampled, sqlite_only, sqlite_steps
from tpsv.store import references
from tpsv.store.backup import copy_store
from tpsv.store.database.compiled import compiled
from tpsv.store.integrity import find_damage
from tpsv.store.records import NewReference, NewSpeaker
from tpsv.store.retention import purge_speakers
from tpsv.store.rotation import rotate_key
from tpsv.store.store import Store
from tpsv.store.tables.references import _SAMPLE


def reference(name, group="wide"):
    return NewReference(group, name.encode())


def save(store, name, revision=None, group="wide"):
    new = NewSpeaker([], 9, "m1", b"print", [reference(name, group)])
    return store.save_speaker(name, new, expected_revision=revision)


def recording(name):
    return (f"{name}.wav", 2.5, f"{name} audio".encode(), [reference(name)])


def members(store, group="wide"):
    return [data.decode() for data in sampled(store, group)]


def test_with_no_store_there_is_nothing_and_nothing_is_made(store):
    found = store.references
    assert members(store) == found.recordings() == []
    assert found.speakers_without("m1", None) == found.recordings_without("m1") == []
    assert found.clear() == 0
    found.save_for_recording("gone", "m1", [])
    assert not store.database.exists()


def test_a_group_is_read_with_its_speakers_name_hashes(store):
    save(store, "Zoë")
    save(store, "Cy", group="narrow")
    store.references.add([recording("guest")], "m1")
    store.watchlist.add(("case", 3, b"audio", [reference("watched", "sketches")]), "m1")
    wide, narrow = (store.references.sample(group, 9) for group in ("wide", "narrow"))
    assert (len(wide), len(narrow), store.references.sample("handset", 9)) == (2, 1, {})
    found = store.references.read("wide", [*wide, *narrow, "gone"])
    assert found.keys() == wide.keys()
    assert sorted(found.values()) == [("", b"guest"), (store.name_hash("Zoë"), "Zoë".encode())]


def test_every_instance_samples_the_lowest_ids_of_speakers_and_of_recordings(store):
    for number in range(8):
        save(store, str(number))
    speakers = sorted(store.revisions())
    for number in range(8):
        save(store, f"by telephone {number}", group="narrow")
    store.references.add([recording(str(number)) for number in range(8)], "m1")
    recordings = sorted(each.id for each in store.references.recordings())
    sample = store.references.sample("wide", 3)
    assert sample.keys() == {*speakers[:3], *recordings[:3]}
    with Store() as other:
        assert other.references.sample("wide", 3) == sample
        other.delete(*other.names(speakers[:1]).values())
    assert store.references.sample("wide", 3).keys() == {*speakers[1:4], *recordings[:3]}


def test_a_sample_changes_only_for_the_speaker_who_is_replaced(store):
    info, _ = save(store, "Ann"), save(store, "Bob")
    before = store.references.sample("wide", 9)
    store.mark_used("Bob")
    info = save(store, "Ann", info.revision)
    after = store.references.sample("wide", 9)
    assert [revision for _, revision in after.items() - before.items()] == [info.revision]
    assert len(after) == 2


@pytest.fixture
def read_30(store):
    """Enrols 30 speakers and adds 30 recordings. Gives what reads them as a verification would."""
    for number in range(30):
        save(store, str(number))
    store.references.add([recording(str(number)) for number in range(30)], "m1")

    def read(count):
        sample = store.references.sample("wide", count)
        assert len(store.references.read("wide", [*sample])) == 60

    return read


# After a change of model, or in a band that few have, the crowd is outside the group, which then
# cannot fill its sample.
among_10_000 = pytest.mark.parametrize(("group", "count"), [("wide", 30), ("another", 100)])


@sqlite_only
@among_10_000
def test_sqlite_takes_no_more_steps_in_a_crowd(store, read_30, group, count):
    def cost():
        with sqlite_steps(store) as steps:
            read_30(count)
            save(store, "0", store.speaker("0").revision)
        return len(steps)

    among_few = cost()
    crowd(store, group, 10_000)
    assert 0 < cost() < 1.1 * among_few


@postgres_only
@among_10_000
def test_postgres_reads_no_more_rows_in_a_crowd(store, sql, read_30, group, count):
    def rows_read(plan):
        own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
        grows = plan.get("Relation Name") in ("tpsv_store_speakers", "tpsv_store_references")
        return max([own * grows, *map(rows_read, plan.get("Plans", []))])

    def cost(query, values):
        with store.database.transaction("snapshot") as tx:
            explain = f"EXPLAIN (ANALYZE, FORMAT JSON) {query}"
            return rows_read(tx.sql.exec_driver_sql(explain, values).scalar()[0]["Plan"])

    crowd(store, group, 10_000)
    statements = []
    with store.database.transaction("read") as tx:
        engine = tx.backend.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
    read_30(count)
    reads = [each for each in statements if "tpsv_store_references" in each[0]]
    values = {"wanted": tx.sealer.group_hash("wide"), "count": count}
    sample = compiled(_SAMPLE, engine.dialect, tuple(values)).text, values
    # Every verification samples, so that must not wait for statistics. Reads are cached.
    assert cost(*sample) == 30
    sql("ANALYZE tpsv_store_speakers, tpsv_store_recordings, tpsv_store_references")
    assert [cost(*each) for each in (sample, *reads)] == [30, 30, 30]


def test_references_are_replaced_with_their_models_voiceprint(store):
    info = save(store, "Ann")
    for name in ("first", "second"):
        store.save_voiceprint("Ann", "m2", b"", info.revision, [reference(name, group="new")])
    store.save_voiceprint("Ann", "m2", b"", "stale", [reference("stale", group="new")])
    assert (members(store), members(store, "new")) == (["Ann"], ["second"])
    save(store, "Ann", revision=info.revision)
    assert (members(store), members(store, "new")) == (["Ann"], [])


def test_deleting_purging_and_clearing_leave_no_row(store, sql, clock):
    save(store, "Ann")
    save(store, "Bob")
    store.references.add([recording("guest")], "m1")
    assert store.references.clear() == 1
    assert (members(store), store.references.recordings()) == (["Ann", "Bob"], [])
    store.delete("Ann")
    assert members(store) == ["Bob"]
    clock.now += 10
    purge_speakers(store, 5)
    for table in ("references", "recordings", "processed_recordings"):
        assert sql(f"SELECT * FROM tpsv_store_{table}") == []


def test_a_recording_is_added_once_and_audited(store, clock):
    first, second = recording("b"), recording("a")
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
    offered = [recording(name) for name in "abcd"]
    store.references.add(offered[:2], "m1")
    with fails("too_many_recordings", "at most 3 .* has 2"):
        store.references.add(offered, "m1")
    assert members(store) == ["a", "b"]
    assert store.references.add(offered[:3], "m1") == 1


def test_speakers_who_lack_a_models_voiceprint(store, clock):
    for name in ("Ann", "Bob", "Cy", "Di"):
        clock.now += 4000
        save(store, name)
    clock.now += 1
    store.mark_used("Ann")
    store.save_voiceprint("Cy", "m2", b"", store.speaker("Cy").revision)
    assert store.references.speakers_without("m2", None) == ["Ann", "Di", "Bob"]
    sampled = store.names(sorted(store.revisions())[:2]).values()
    assert {*store.references.speakers_without("m2", 2)} == {*sampled} - {"Cy"}
    assert store.references.speakers_without("m1", None) == []


def test_recordings_are_processed_once_for_a_new_model(store, clock):
    found = store.references
    for name in "abc":
        clock.now += 1
        found.add([recording(name)], "m1")
    a, b, c = (each.id for each in found.recordings())
    assert found.recordings_without("m1") == []
    assert found.recordings_without("m2") == [a, b, c]
    assert found.audio("reference", b) == b"b audio"
    for name in ("first", "again"):
        found.save_for_recording(a, "m2", [reference(name, group="new")])
    found.save_for_recording(b, "m2", [])
    assert found.recordings_without("m2") == [c]
    assert members(store, "new") == ["first"]
    found.clear()
    found.save_for_recording(c, "m2", [reference("late", group="new")])
    assert members(store, "new") == []


def test_racing_instances_save_each_reference_once(store):
    store.references.add([(*recording("old")[:3], [])], "m0")
    [old] = store.references.recordings()

    def work(number):
        with Store() as own:
            own.references.save_for_recording(old.id, "m1", [reference("rebuilt")])
            save(own, f"speaker {number}")
            return own.references.add([recording("guest")], "m1")

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(work, range(4))) == 1
    assert members(store) == ["guest", "rebuilt", *(f"speaker {n}" for n in range(4))]


def test_a_reader_sees_a_replaced_speaker_once_throughout(store):
    save(store, "Ann")
    save(store, "Bob")

    def replace_both():
        for name in ("Ann", "Bob") * 8:
            save(store, name, revision=store.speaker(name).revision)

    with ThreadPoolExecutor(1) as threads:
        writer = threads.submit(replace_both)
        while not writer.done():
            assert members(store) == ["Ann", "Bob"]
        writer.result()


def test_references_outlast_a_restore_and_a_new_key(store, new_location, tmp_path):
    save(store, "Ann")
    store.references.add([recording("guest")], "m1")
    [added] = store.references.recordings()
    with Store(tmp_path / "backup.db", store.key_file) as backup:
        copy_store(store, backup)
        with Store(location := new_location(), store.key_file) as restored:
            copy_store(backup, restored)
            rotate_key(restored, tmp_path / "new.key")
    with Store(location, tmp_path / "new.key") as rotated:
        save(rotated, "Bob")
        assert members(rotated) == ["Ann", "Bob", "guest"]
        assert rotated.references.recordings() == [added]
        assert rotated.references.recordings_without("m1") == []
        assert rotated.references.recordings_without("m2") == [added.id]
        assert rotated.references.audio("reference", added.id) == b"guest audio"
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
    new = NewSpeaker([], 9, "m1", b"", [reference("Ann"), reference("Ann too", "narrow")])
    store.save_speaker("Ann", new, expected_revision=None)
    save(store, "Bob")
    sql(f"UPDATE tpsv_store_references SET {damage} WHERE number = 1")
    owner = "Bob" if damage.startswith("speaker_id") else "Ann"
    assert (members(store), members(store, "narrow")) == (["Bob"], ["Ann too"])
    assert store.events(1, owner)[0].pseudonym in caplog.text
    assert owner not in caplog.text
    assert [each.name for each in find_damage(store)] == [owner]


def test_a_reference_is_bound_to_its_group_and_revision(store, sql):
    info = save(store, "Ann")
    [(old,)] = sql("SELECT sealed_data FROM tpsv_store_references")
    info = save(store, "Ann", revision=info.revision)
    store.save_voiceprint("Ann", "m2", b"", info.revision, [reference("new", group="new")])
    wide = "SELECT group_hash FROM tpsv_store_references WHERE model_id = 'm1'"
    sql(f"UPDATE tpsv_store_references SET group_hash = ({wide})")
    assert (members(store, "new"), members(store)) == ([], ["Ann"])
    sql("UPDATE tpsv_store_references SET sealed_data = :old", old=old)
    assert members(store) == []


def test_a_damaged_recording_is_named_and_can_be_cleared(store, sql):
    store.references.add([recording("guest")], "m1")
    sql("UPDATE tpsv_store_recordings SET sealed_name = sealed_audio, sealed_audio = sealed_name")
    [added] = store.references.recordings()
    assert store.references.audio("reference", added.id) == b""
    [damage] = find_damage(store)
    assert added.name in str(damage) and "references remove" in str(damage)
    assert store.references.clear() == 1
