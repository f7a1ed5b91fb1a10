"""Every release must open the store that format 2 was first written as. See store-2/make.py."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.formats.stores import NAME, layout, sample_store
from tests.store.databases import postgres_schema, sampled
from tpsv.scoring.freshness.memory import REUSED, heard_words, likenesses, unpack
from tpsv.scoring.utterance import analyse_utterance
from tpsv.store.api_keys import scopes_of
from tpsv.store.integrity import find_damage
from tpsv.store.store import Store, StoredTake

FOLDER = Path(__file__).parent / "store-2"


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    with (
        sample_store(FOLDER, request.param, tmp_path) as location,
        Store(location, FOLDER / "test-only.key") as opened,
    ):
        yield opened


def test_it_gets_the_tables_of_a_new_store(store, tmp_path):
    is_file = isinstance(store.location, Path)
    place = nullcontext(tmp_path / "new.db") if is_file else postgres_schema()
    with place as location, Store(location) as new:
        new.database.create()
        assert layout(store) == layout(new)


def test_the_speaker_and_the_references(store):
    assert store.takes(NAME) == [StoredTake("hello", b"take")]
    assert store.voiceprint(NAME, "m1") == b"print"
    assert sampled(store) == [b"guest", b"speaker"]
    assert sampled(store, "narrow") == [b"telephone"]


def test_the_recording(store):
    [added] = store.references.recordings()
    assert (added.name, added.seconds, added.added) == ("gäst.wav", 2.5, 1_800_000_000)
    assert store.references.recordings_without("m1") == []
    assert store.references.recordings_without("m2") == [added.id]
    assert store.references.audio("reference", added.id) == b"audio"
    assert store.references.add([("copy.wav", 2.5, b"audio", [])], "m1") == 0


def test_the_watched_voice(store):
    [voice] = store.watchlist.voices()
    assert (voice.name, store.references.audio("watchlist", voice.id)) == ("case 17", b"audio")
    assert store.references.recordings_without("m2", "watchlist") == [voice.id]
    assert store.watchlist.read("sketches", [voice.id]) == {voice.id: b"sketch"}


def test_the_scoped_key_and_the_callers_reference(store):
    key = (FOLDER / "test-only.api-key").read_text()
    assert (store.api_keys.name_of(key), scopes_of(key)) == ("shop", ("verify",))
    assert [event.action for event in store.events(9, reference="call-1")] == ["challenge"]


def test_every_value_opens(store):
    assert find_damage(store) == []


def test_the_accepted_answer_is_still_recognised(store, model, voices):
    """This fails if the making of a fingerprint changes, as stored ones cannot be made again."""
    transcript = model.language.transcribe(voices.text("ljspeech-digits"))
    [heard] = analyse_utterance(model.aligner, voices.samples("ljspeech-digits"), [transcript])
    stored = store.fingerprints(NAME)
    assert stored.takes == b"bits"
    # Another model cuts the words at other frames, and one of them may then be missed.
    assert sorted(likenesses(heard_words(heard), unpack(stored.answers)))[1] > REUSED
