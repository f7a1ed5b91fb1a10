import random

import pytest

from tests.store.databases import LIMITS, answer, sqlite_only
from tpsv.store.drafts import DraftTake
from tpsv.store.records import NewReference
from tpsv.store.store import NewSpeaker, Store, StoredTake

SEALED = {
    "speakers": ["sealed_name"],
    "takes": ["sealed_text", "sealed_audio"],
    "voiceprints": ["sealed_voiceprint"],
    "fingerprints": ["sealed_fingerprints"],
    "challenges": ["sealed_prompt"],
}
# test_references.py damages these.
SEALED_REFERENCES = {"references": ["sealed_data"], "recordings": ["sealed_name", "sealed_audio"]}
REFERENCE = NewReference("Annabel's band", b"Annabel's vector")


def on_disk(store):
    return b"".join(path.read_bytes() for path in store.location.parent.iterdir())


def pieces(sql):
    """The start, middle and end of every ciphertext in the store."""
    values = [
        value.lstrip(b"\0")
        for table, columns in (SEALED | SEALED_REFERENCES).items()
        for row in sql(f"SELECT {', '.join(columns)} FROM tpsv_store_{table}")
        for value in row
    ]
    return {v[at : at + 12] for v in values for at in (0, len(v) // 2, len(v) - 12)}


def test_nothing_is_stored_in_the_clear(store, enrol, everything):
    enrol("Annabel")
    answer(store, "Annabel", b"Annabel's words")
    store.attempts.challenge("Annabel", "Annabel answers", LIMITS)
    key = store.api_keys.create("shop")
    challenge = store.attempts.issue("Annabel", "", LIMITS, "shop")
    enrolment = store.drafts.issue("Annabel", ("Annabel reads",), None, "shop", add=False)
    store.drafts.record_try(enrolment.ticket, DraftTake("Annabel reads", 3, b"Annabel's voice"))
    store.save_voiceprint("Annabel", "m1", b"", store.speaker("Annabel").revision, [REFERENCE])
    store.references.add([("Annabel.wav", 3, b"Annabel's voice", [REFERENCE])], "m1")
    stored = everything()
    assert b"shop" in stored
    for secret in ("Annabel", key, challenge.token, enrolment.token):
        assert secret.encode() not in stored
    assert bytes.fromhex(store.key_file.read_text()) not in stored


@pytest.mark.slow
@sqlite_only
def test_deleting_and_replacing_leave_no_ciphertext(store, sql):
    """Enough speakers, of uneven sizes, for SQLite to split and merge its pages."""
    draw = random.Random(0)
    names = [f"speaker {n}" for n in range(40)]

    def references():
        sizes = draw.choices([9, 5000, 32_000], k=2)
        return [NewReference("wide", draw.randbytes(size)) for size in sizes]

    def save(name, revision):
        takes = [StoredTake(name, draw.randbytes(draw.choice([9, 300, 5000]))) for _ in range(3)]
        voiceprint = draw.randbytes(draw.randrange(900))
        new = NewSpeaker(takes, 9, "m1", voiceprint, references(), draw.randbytes(900))
        store.save_speaker(name, new, expected_revision=revision)
        answer(store, name, draw.randbytes(draw.choice([9, 300, 5000])))
        store.attempts.challenge(name, name, LIMITS)

    for name in names:
        save(name, None)
        store.references.add([(name, 3, draw.randbytes(5000), references())], "m1")
    with Store() as bystander:
        assert len(bystander.speakers()) == 40
        ever, before = pieces(sql), on_disk(store)
        assert sum(piece in before for piece in ever) > 0.9 * len(ever)
        draw.shuffle(names)
        for name in names[:20]:
            save(name, store.speaker(name).revision)
        ever |= pieces(sql)
        for name in names[10:35]:
            store.delete(name)
        store.references.clear()
        gone, after = ever - pieces(sql), on_disk(store)
        assert len(gone) > 1000
        assert [piece for piece in gone if piece in after] == []
        assert not any(name.encode() in after for name in names)
        assert len(bystander.speakers()) == 15


@sqlite_only
def test_no_ciphertext_is_on_a_page_that_sqlite_rebalances(store, enrol, sql):
    """Rebalancing leaves stale copies only now and then, so deleting seldom shows the leak."""
    enrol("Ann")
    store.attempts.challenge("Ann", "hello", LIMITS)
    store.references.add([("guest.wav", 3, b"audio", [REFERENCE])], "m1")
    [(size,)], data = sql("PRAGMA page_size"), store.location.read_bytes()
    pages = [data[at : at + size] for at in range(0, len(data), size)]
    # In SQLite's file format, these first bytes mark the four kinds of B-tree page.
    trees = b"".join(page for page in pages if page[0] in (2, 5, 10, 13))
    assert b"m1" in trees
    assert [piece for piece in pieces(sql) if piece in trees] == []


READS = {
    "speakers": lambda store: store.speaker("Ann"),
    "takes": lambda store: store.takes("Ann"),
    "voiceprints": lambda store: store.voiceprint("Ann", "m1"),
    "fingerprints": lambda store: store.fingerprints("Ann"),
    "challenges": lambda store: store.attempts.spend("Ann", LIMITS),
}


@pytest.fixture
def pair(store, enrol, sql, clock):
    """Enrols Ann and Bob, and gives a condition that picks each one's rows from a table."""
    for name in ("Ann", "Bob"):
        clock.now += 1
        enrol(name)
        store.attempts.challenge(name, "hello", LIMITS)
    people = sql("SELECT id, name_hash FROM tpsv_store_speakers ORDER BY created")

    def whose(table):
        if table in ("takes", "voiceprints", "fingerprints"):
            return [f"speaker_id = '{speaker_id}'" for speaker_id, _ in people]
        return [f"name_hash = '{name_hash}'" for _, name_hash in people]

    return whose


@pytest.mark.parametrize(("table", "column"), [(t, c) for t in SEALED for c in SEALED[t]])
def test_another_speakers_value_is_refused(store, sql, fails, pair, table, column):
    anns, bobs = pair(table)
    value = f"SELECT {column} FROM tpsv_store_{table} WHERE {bobs} LIMIT 1"
    sql(f"UPDATE tpsv_store_{table} SET {column} = ({value}) WHERE {anns}")
    with fails("corrupt_store"):
        READS[table](store)
    store.delete("Ann")
    assert [info.name for info in store.speakers()] == ["Bob"]


@pytest.mark.parametrize("table", SEALED)
def test_a_renamed_speaker_is_refused(store, sql, fails, pair, table):
    for renamed in ("speakers", "challenges"):
        anns, _ = pair(renamed)
        sql(f"DELETE FROM tpsv_store_{renamed} WHERE {anns}")
        sql(f"UPDATE tpsv_store_{renamed} SET {anns}")
    with fails("corrupt_store"):
        READS[table](store)


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize(
    ("table", "damage"),
    [
        ("takes", "UPDATE tpsv_store_takes SET sealed_text = sealed_audio"),
        ("takes", "UPDATE tpsv_store_takes SET position = 2 WHERE position = 0"),
        ("takes", "DELETE FROM tpsv_store_takes WHERE position = 1"),
        ("takes", "DELETE FROM tpsv_store_takes"),
        ("voiceprints", "UPDATE tpsv_store_voiceprints SET sealed_voiceprint = ''"),
        ("voiceprints", "UPDATE tpsv_store_voiceprints SET sealed_voiceprint = 'text'"),
        ("fingerprints", "UPDATE tpsv_store_fingerprints SET sealed_fingerprints = ''"),
        ("fingerprints", "UPDATE tpsv_store_fingerprints SET source = 'answers'"),
        ("challenges", "UPDATE tpsv_store_challenges SET expires = expires + 1"),
    ],
)
def test_damage_is_noticed(store, sql, fails, table, damage):
    sql(damage)
    with fails("corrupt_store"):
        READS[table](store)


def test_a_voiceprint_is_bound_to_its_model(store, enrol, sql, fails):
    enrol("Ann")
    sql("UPDATE tpsv_store_voiceprints SET model_id = 'm2'")
    with fails("corrupt_store"):
        store.voiceprint("Ann", "m2")


def test_a_replaced_voiceprint_cannot_be_put_back(store, enrol, sql, fails):
    info = enrol("Ann")
    [(old,)] = sql("SELECT sealed_voiceprint FROM tpsv_store_voiceprints")
    enrol("Ann", info.revision)
    sql("UPDATE tpsv_store_voiceprints SET sealed_voiceprint = :old", old=old)
    with fails("corrupt_store"):
        store.voiceprint("Ann", "m1")


@sqlite_only
def test_the_log_of_logins_is_private_and_bounded_and_a_deletion_empties_it(
    store, enrol, sql, monkeypatch
):
    monkeypatch.setattr("tpsv.store.database.sqlite._MOST_LOG_BYTES", 200_000)
    enrol("Ann")
    log, sizes = store.location.with_name(f"{store.location.name}-wal"), []
    for _ in range(8):
        answer(store, "Ann", b"words")
        sizes.append(log.stat().st_size)
    assert 0 < max(sizes) < 200_000 and sizes != sorted(sizes)
    store.attempts.challenge("Ann", "hello", LIMITS)
    assert {path.stat().st_mode & 0o077 for path in store.location.parent.iterdir()} == {0}
    known = pieces(sql)
    store.delete("Ann")
    assert log.stat().st_size == 0
    assert known and [piece for piece in known if piece in on_disk(store)] == []
