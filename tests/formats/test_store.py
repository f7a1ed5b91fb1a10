"""Every release must open the store that format 1 was first written as. See store-1/make.py."""

import json
import shutil
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import pytest

from tests.formats.stores import FOLDER, KEY, NAME, format_1_store, layout
from tests.store.databases import lockout_state, postgres_schema, sampled
from tpsv.audio.decode import load_audio
from tpsv.cli.main import run
from tpsv.errors import TpsvError
from tpsv.login.challenges import Challenges
from tpsv.operations.stepwise import Enrolments
from tpsv.store.drafts import DraftTake
from tpsv.store.records import NewReference
from tpsv.store.store import Store
from tpsv.text.language import Language
from tpsv.verifier import Verifier

WRITTEN = json.loads((FOLDER / "test-only.json").read_bytes())
THEN = 1_700_000_000.0
GENUINE, IMPOSTOR = "ljspeech-prompt-3", "john-prompt-3"


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copy(FOLDER / "voices.db", tmp_path))


@pytest.fixture(params=["sqlite", "postgres"])
def old(request, tmp_path):
    with format_1_store(request.param, tmp_path) as location:
        yield location


@pytest.fixture
def verifier(old):
    """A second after the store was written."""
    with Verifier(old, key_file=KEY) as verifier, Store(old, KEY, lambda: THEN + 1) as store:
        verifier.close()
        verifier._open(verifier.judge, store)
        yield verifier


def test_it_has_a_row_in_every_table(copy):
    with closing(sqlite3.connect(copy)) as sql:
        tables = sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        assert len(tables) == 10
        assert all(sql.execute(f"SELECT 1 FROM {name}").fetchone() for (name,) in tables)


def test_it_gets_the_tables_of_a_new_store(old, tmp_path):
    """This fails if schema.py changes without a migration, or if the two disagree."""
    place = nullcontext(tmp_path / "new.db") if isinstance(old, Path) else postgres_schema()
    with place as location, Store(location) as new, Store(old, KEY) as upgraded:
        new.database.create()
        assert layout(upgraded) == layout(new)


def test_the_speaker_and_their_takes(verifier, voices):
    [info], takes = verifier.speakers(), verifier.store.takes(NAME)
    assert (info.name, info.takes, info.created) == (NAME, 2, THEN)
    assert [take.text for take in takes] == voices.takes("ljspeech", slice(2))[1]
    heard = load_audio(takes[0].audio, max_seconds=60)
    assert np.corrcoef(heard, voices.samples("ljspeech-enrol-01"))[0, 1] > 0.99
    assert verifier.store.voiceprint(NAME, WRITTEN["model_id"])


@pytest.mark.slow
@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_the_speaker_is_verified(copy, voices, is_rebuilt):
    if is_rebuilt:  # As after a change of model.
        with closing(sqlite3.connect(copy, isolation_level=None)) as sql:
            sql.execute("DELETE FROM tpsv_voiceprints")
    with Verifier(copy, key_file=KEY) as verifier:
        for recording, reason in (GENUINE, "ok"), (IMPOSTOR, "wrong_speaker"):
            result = verifier.verify(NAME, voices.path(recording), voices.text(GENUINE))
            assert result.reason == reason


@pytest.mark.slow
def test_a_failure_still_counts_and_the_open_challenge_can_be_answered(verifier, voices):
    challenges = Challenges(verifier.answers)
    assert challenges.state(WRITTEN["failed_id"]).result.reason == "wrong_speaker"
    assert lockout_state(verifier.store, NAME).failures == 1
    ticket = verifier.store.ticket_for(WRITTEN["challenge_token"])
    assert challenges.answer(ticket, voices.path(GENUINE).read_bytes()).accepted


@pytest.mark.slow
def test_the_speaker_gains_the_fingerprints_of_their_takes(old, voices, monkeypatch):
    take = "ljspeech-enrol-01"
    monkeypatch.setattr(Language, "sentence", lambda _: voices.text(take))
    with Verifier(old, key_file=KEY) as verifier:
        assert verifier.verify(NAME, voices.path(take), voices.text(take)).accepted
        assert verifier.store.fingerprints(NAME).takes is None
        verifier.prompt(NAME)
        assert verifier.verify(NAME, voices.path(take)).reason == "heard_before"
        assert verifier.store.fingerprints(NAME).takes


def test_the_finished_and_the_unfinished_enrolment(verifier):
    drafts = verifier.store.drafts
    assert Enrolments(verifier).state(drafts.ticket(WRITTEN["enrolment_id"])).result.takes == 2
    ticket = verifier.store.ticket_for(WRITTEN["enrolment_token"])
    assert (ticket.speaker, drafts.takes(ticket)) == (
        "Bob",
        [DraftTake("hello", 0.5, b"\0\0\x80?")],
    )


def test_the_api_keys_and_the_audit_trail(verifier):
    store = verifier.store
    assert store.api_keys.name_of(WRITTEN["api_key"]) == "shop"
    assert [(key.name, key.revoked) for key in store.api_keys.all()] == [
        ("old", THEN),
        ("shop", None),
    ]
    actions = [event.action for event in store.events(100, NAME)]
    assert actions == ["start-enrolment", "enrol", "challenge", "answer", "reject", "challenge"]


def test_the_speaker_gains_references_with_no_new_enrolment(old):
    with Store(old, KEY) as store:
        assert store.references.speakers_without("new", None) == [NAME]
        rebuilt = [NewReference("wide", b"voice")]
        store.save_voiceprint(NAME, "new", b"print", store.speaker(NAME).revision, rebuilt)
        assert sampled(store) == [b"voice"]
        assert store.references.speakers_without("new", None) == []


def test_it_serves_as_a_backup_and_takes_a_new_key(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("TPSV_KEY_FILE", str(KEY))
    assert run(["restore", str(copy)]) == run(["rotate-key", str(tmp_path / "new.key")]) == 0
    with pytest.raises(TpsvError, match="not the key"):
        Store()
    with Store(key_file=tmp_path / "new.key") as restored, Store(copy) as original:
        assert restored.takes(NAME) == original.takes(NAME)
