import pytest

from tests.store.databases import LIMITS
from tpsv.store.names import MAX_NAME_CHARACTERS
from tpsv.store.store import NewSpeaker, SpeakerInfo, Store, StoredTake


def test_a_speaker_survives_reopening(store):
    takes = [StoredTake(f"naïve {n}", bytes([n]) * 1000 * n) for n in range(12)]
    saved = store.save_speaker(
        "Ann", NewSpeaker(takes, 31.5, "m1", b"print"), expected_revision=None
    )
    assert saved == SpeakerInfo("Ann", 1000, 1000, 12, 31.5, saved.revision, 1000, None, ())
    with Store() as again:
        assert again.speakers() == [again.speaker("Ann")] == [saved]
        assert again.takes("Ann") == takes
        assert again.voiceprint("Ann", "m1") == b"print"
        assert again.voiceprint("Ann", "m2") is None


def test_speakers_are_listed_by_name_and_case_tells_them_apart(store, enrol):
    for name in ("bob", "Cy", "ann", "Ann"):
        enrol(name)
    assert [info.name for info in store.speakers()] == ["Ann", "ann", "bob", "Cy"]


@pytest.mark.parametrize("others", [[], ["Bob"]])
def test_an_unknown_speaker(store, enrol, fails, others):
    for name in others:
        enrol(name)
    assert store.find("Ann") is None
    for method in (
        store.speaker,
        store.takes,
        store.delete,
        store.mark_used,
        store.attempts.unlock,
        lambda name: store.attempts.spend(name, LIMITS),
        lambda name: store.voiceprint(name, "m1"),
        lambda name: store.attempts.challenge(name, "hello", LIMITS),
    ):
        with fails("unknown_speaker", "No speaker is named" if others else "no store at"):
            method("Ann")
    with fails("speaker_changed"):
        enrol("Ann", "stale")
    store.save_voiceprint("Ann", "m1", b"print", "stale")
    assert [info.name for info in store.speakers()] == others
    assert store.key_file.exists() == bool(others)


def test_an_existing_speaker_is_not_overwritten(store, enrol, fails):
    first = enrol("Ann")
    with fails("speaker_exists", "already enrolled"):
        enrol("Ann")
    assert store.speaker("Ann") == first


def test_replacing_leaves_only_the_new(store, enrol, clock):
    old, bob = enrol("Ann"), enrol("Bob")
    store.save_voiceprint("Ann", "m2", b"rebuilt", old.revision)
    store.attempts.challenge("Ann", "hello", LIMITS)
    clock.now = 1001
    takes = [StoredTake("new", b"new")]
    new = store.save_speaker(
        "Ann", NewSpeaker(takes, 20, "m3", b"third"), expected_revision=old.revision
    )
    assert (new.created, new.updated, new.takes, new.speech_seconds) == (1000, 1001, 1, 20)
    assert store.takes("Ann") == takes
    assert [store.voiceprint("Ann", m) for m in ("m1", "m2", "m3")] == [None, None, b"third"]
    assert store.attempts.challenge("Ann", "again", LIMITS).prompt == "again"
    assert (store.speaker("Bob"), store.voiceprint("Bob", "m1")) == (bob, b"Bob print")


def test_a_revision_is_never_current_again(store, enrol, fails):
    first = enrol("Ann")
    second = enrol("Ann", first.revision)
    with fails("speaker_changed"):
        enrol("Ann", first.revision)
    store.delete("Ann")
    enrol("Ann")
    for stale in (first, second):
        with fails("speaker_changed"):
            enrol("Ann", stale.revision)
        store.save_voiceprint("Ann", "m2", b"stale", stale.revision)
    assert store.voiceprint("Ann", "m2") is None


def test_a_rebuilt_voiceprint_joins_the_others(store, enrol):
    info = enrol("Ann")
    for data in (b"one", b"two"):
        store.save_voiceprint("Ann", "m2", data, info.revision)
    assert [store.voiceprint("Ann", m) for m in ("m1", "m2")] == [b"Ann print", b"two"]
    assert store.speaker("Ann") == info


def test_a_save_that_fails_at_its_last_step_changes_nothing(store, enrol, sql, fails):
    info = enrol("Ann")
    takes = store.takes("Ann")
    sql("DROP TABLE tpsv_store_audit")
    with fails("store_unavailable", "tpsv_store_audit"):
        enrol("Ann", info.revision)
    with fails("store_unavailable"):
        enrol("Bob")
    assert (store.speakers(), store.takes("Ann")) == ([info], takes)


@pytest.mark.parametrize(
    "name", ["José María", "山田\u3000太郎", "علی\u200cرضا", "x'; --%", "é" * MAX_NAME_CHARACTERS]
)
def test_names_are_kept_as_typed(store, enrol, name):
    enrol(name)
    assert store.speaker(name).name == name


def test_spellings_that_look_the_same_are_one_speaker(store, enrol):
    assert enrol("Zoe\u0308 ") == store.speaker("Zo\u00eb")
    assert store.voiceprint(" Zoe\u0308", "m1") is not None


@pytest.mark.parametrize(
    "name", ["", " \u00a0", "\u200d", "a\nb", "a\0", "\x1b[0m", "a\u202eb", "\udcff", "x" * 257]
)
def test_bad_names_store_nothing(store, fails, name):
    with fails("bad_name"):
        store.save_speaker(name, NewSpeaker([], 0, "m1", b""), expected_revision=None)
    assert not store.key_file.parent.exists()
