"""Every release must open the store that format 3 was first written as. See store-3/make.py."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.formats.stores import NAME, layout, sample_store
from tests.store.databases import postgres_schema
from tpsv import TpsvError, Verifier
from tpsv.store.integrity import find_damage
from tpsv.store.store import Store

FOLDER = Path(__file__).parent / "store-3"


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


def test_every_value_opens(store):
    assert find_damage(store) == []


def test_the_speaker_is_verified(store, voices):
    with Verifier(store.location, key_file=store.key_file) as verifier:
        for voice, reason in ("ljspeech", "ok"), ("john", "wrong_speaker"):
            answer = f"{voice}-prompt-3"
            assert verifier.verify(NAME, voices.path(answer), voices.text(answer)).reason == reason


def test_the_deleted_name_is_known(store):
    with pytest.raises(TpsvError, match="was deleted"):
        store.refuse_deleted("gone")


def test_the_recording_goes_with_its_name(store):
    assert [each.name for each in store.references.recordings()] == ["gäst"]
    assert (store.delete("gäst"), store.references.recordings()) == (1, [])


@pytest.mark.slow
def test_the_consent_the_learned_take_and_the_scores_are_there(store):
    with Verifier(store.location, key_file=store.key_file) as verifier:
        report = verifier.show(NAME)
        assert [*verifier.voiceprint(NAME).learned] == [each.id for each in report.learned] != []
    assert (report.language, report.consents[0].reference) == ("en", "form 7")
    assert report.attempts[0].scores.channel == "wideband"
