"""Moving customers in, checking the store, and answering them."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import soundfile
from joblib import parallel_config

from tests.docs.manual import TPSV
from tests.verifier.people import rows
from tpsv.cli.groups import TASKS
from tpsv.corpus.tables import read_table, write_table
from tpsv.store.store import Store


@pytest.fixture(autouse=True)
def _in_one_process():
    with parallel_config("sequential"):
        yield


@pytest.fixture
def corpus(tmp_path, voices):
    """Cori has texts, John one long call with none, and Eve is Cori again. Two cannot enrol."""
    folder = tmp_path / "calls"
    for name, voice in ("cori", "cori"), ("eve", "cori"):
        (folder / name).mkdir(parents=True)
        paths, texts = voices.takes(voice)
        for path, text in zip(paths, [*texts[:-1], "Unknowable wrdz"], strict=True):
            shutil.copy(path, folder / name / path.name).with_suffix(".txt").write_text(text)
    call = np.concatenate([voices.samples(f"john-enrol-0{n}") for n in range(1, 5)])
    soundfile.write(folder / "john.wav", call, 16000)
    shutil.copy(voices.path("ljspeech-prompt-1"), folder / "=brief.ogg")
    (folder / "broken.wav").write_text("no sound")
    return folder


def enrol(tpsv, voices, name, voice):
    assert tpsv("enroll", name, *voices.takes(voice, slice(4))[0], "--no-text").status == 0


def verify(tpsv, voices, name, recording):
    return tpsv("verify", name, voices.path(recording), "--prompt", voices.text(recording)).status


def test_help_lists_each_command_once_under_its_task(tpsv):
    assert sorted(" ".join(TASKS.values()).split()) == sorted(TPSV.commands)
    assert "Run a service:\n  serve " in tpsv("--help").out


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sequential", "loky"])
def test_an_import_says_who_was_refused_and_carries_on(tpsv, corpus, voices, tmp_path, backend):
    with parallel_config(backend):
        first = tpsv("enroll", "--from", corpus, "--out", tmp_path / "outcomes.tsv")
    assert first.status == 1
    assert "Enrolled: 3. There already: 0. Refused: 2." in first.out
    written = read_table(tmp_path / "outcomes.tsv", ("speaker",), ("why", "flags"))
    table = {row["speaker"]: row for _, row in written}
    assert "enrolment needs 8 s" in table["=brief"]["why"]
    assert "broken.wav" in table["broken"]["why"]
    assert "sounds like the enrolled speaker" in table["cori"]["flags"] + table["eve"]["flags"]
    with Store() as store:
        assert [bool(take.text) for take in store.takes("cori")] == [True, True, True, False]
        revision = store.speaker("john").revision
        store.delete("cori")
    again = "enroll", "--from", corpus, "--out", tmp_path / "outcomes.tsv", "--json"
    second = json.loads(tpsv(*again).out)
    written = read_table(tmp_path / "outcomes.tsv", ("speaker", "outcome"))
    assert [row["outcome"] for _, row in written].count("enrolled") == 2
    assert [each["speaker"] for each in second if each["outcome"] == "deleted"] == ["cori"]
    with Store() as store:
        assert store.speaker("john").revision == revision
    assert [verify(tpsv, voices, "john", f"{v}-prompt-3") for v in ("john", "cori")] == [0, 1]


@pytest.mark.slow
def test_a_speaker_enrolled_without_text_is_rebuilt_and_still_needs_the_words(tpsv, voices):
    enrol(tpsv, voices, "ada", "ljspeech")
    with closing(sqlite3.connect(os.environ["TPSV_STORE"], isolation_level=None)) as sql:
        sql.execute("DELETE FROM tpsv_store_voiceprints")
    assert verify(tpsv, voices, "ada", "ljspeech-prompt-3") == 0
    replay = voices.path("ljspeech-prompt-1"), "--prompt", voices.text("ljspeech-prompt-3")
    assert "wrong_text" in tpsv("verify", "ada", *replay).out


@pytest.mark.slow
def test_enrolling_without_text_makes_the_text_gate_no_stricter(tpsv, voices):
    paths, texts = voices.takes("ljspeech", slice(4))
    tpsv("enroll", "told", *paths, *(word for text in texts for word in ("--text", text)))
    enrol(tpsv, voices, "guessed", "ljspeech")
    answer = voices.path("ljspeech-prompt-3"), "--prompt", voices.text("ljspeech-prompt-3")
    told, guessed = (
        json.loads(tpsv("verify", name, *answer, "--json").out)["text_score"]
        for name in ("told", "guessed")
    )
    assert guessed == pytest.approx(told, abs=0.6)


@pytest.mark.slow
def test_two_people_in_a_call_are_noticed(tpsv, voices, tmp_path):
    turns = [voices.samples(f"{voice}-enrol-0{n}") for voice in ("john", "cori") for n in (1, 2, 3)]
    soundfile.write(tmp_path / "call.wav", np.concatenate(turns), 16000)
    assert "another person" in tpsv("enroll", "ada", tmp_path / "call.wav", "--no-text").err


@pytest.mark.slow
def test_the_side_of_a_call_is_never_guessed(tpsv, voices, tmp_path):
    john, cori = (
        np.concatenate([*map(voices.samples, (f"{voice}-enrol-0{n}" for n in range(1, 5)))])
        for voice in ("john", "cori")
    )
    call = np.c_[np.r_[john, 0 * cori], np.r_[0 * john, cori]]
    soundfile.write(tmp_path / "call.wav", call, 16000)
    assert "each channel" in tpsv("enroll", "ada", tmp_path / "call.wav", "--no-text").err
    assert "each channel" in tpsv("watchlist", "add", "ada", tmp_path / "call.wav").err
    listed = [("john", "call.wav", "A"), ("cori", "call.wav", "1"), ("anyone", "call.wav", "")]
    write_table(tmp_path / "corpus.tsv", ("speaker", "audio", "channel"), listed)
    assert tpsv("enroll", "--from", tmp_path, "--out", tmp_path / "corpus.tsv").status == 2
    assert "Enrolled: 2." in tpsv("enroll", "--from", tmp_path / "corpus.tsv").out
    assert [verify(tpsv, voices, name, "cori-prompt-3") for name in ("cori", "john")] == [0, 1]
    hiss = np.random.default_rng(0).normal(size=len(john)) / 100
    soundfile.write(tmp_path / "one.wav", np.c_[hiss, john], 16000)
    assert tpsv("enroll", "ada", tmp_path / "one.wav", "--no-text").status == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["enroll"],
        ["enroll", "ada", "--from", "calls"],
        ["enroll", "--from", "calls", "--replace"],
        ["enroll", "ada", "--no-text"],
        ["enroll", "ada", "one.wav", "--no-text", "--text", "hello"],
        ["check"],
        ["calibrate", "--out", "policy.toml"],
        ["audit", "--since", "31/01/2027"],
        ["watchlist", "remove", "nobody"],
        ["export", "nobody", "--out", "folder"],
    ],
)
def test_a_mistake_gets_one_line_and_makes_nothing(tpsv, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    outcome = tpsv(*arguments)
    assert (outcome.status, outcome.err.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])


@pytest.mark.slow
def test_a_check_finds_twins_watched_voices_weak_enrolments_and_damage(tpsv, voices, tmp_path):
    for name, voice in ("ada", "ljspeech"), ("cori", "cori"), ("eve", "cori"):
        enrol(tpsv, voices, name, voice)
    assert tpsv("enroll", "john", *voices.takes("john", slice(3))[0], "--no-text").status == 0
    assert tpsv("watchlist", "add", "fraud", voices.path("john-prompt-1")).status == 0
    checked = tpsv("check", "--json")
    found = json.loads(checked.out)["voices"]
    assert (checked.status, found["speakers"], found["accepted"]) == (0, 4, 0)
    assert "john" in [each["speaker"] for each in found["weak"]]
    flagged = [(each["speaker"], each["flag"]["name"]) for each in found["flagged"]]
    # A synthetic voice is flagged under its own name.
    assert ("john", "john") in flagged
    assert [pair for pair in flagged if pair[0] != pair[1]] == [("cori", "eve"), ("john", "fraud")]

    (tmp_path / "lax.toml").write_text("speaker_threshold = -99.0")
    lax = tpsv("check", "--config", tmp_path / "lax.toml")
    assert lax.status == 1 and "100.00 %" in lax.out and "too many" in lax.out
    with closing(sqlite3.connect(os.environ["TPSV_STORE"], isolation_level=None)) as sql:
        sql.execute("UPDATE tpsv_store_takes SET sealed_audio = 7 WHERE rowid = 1")
    for command in ["check"], ["backup", tmp_path / "backup.db"]:
        outcome = tpsv(*command)
        assert outcome.status == 1 and "'ada' is damaged: take 1 audio" in outcome.out + outcome.err


@pytest.mark.slow
def test_a_store_of_real_people_calibrates_itself(tpsv, speech, tmp_path):
    folder, policy = speech / "accent-dev", tmp_path / "policy.toml"
    takes = rows(folder / "enroll.tsv", "speaker", "audio", "text")[:88]
    listed = [(row["speaker"], folder / row["audio"], row["text"]) for row in takes]
    write_table(tmp_path / "corpus.tsv", ("speaker", "audio", "text"), listed)
    tpsv("enroll", "--from", tmp_path / "corpus.tsv")
    assert tpsv("calibrate", "--far", "0.1", "--out", policy).status == 0
    found = json.loads(tpsv("check", "--json", "--config", policy).out)["voices"]
    assert found["trials"] > 500 and found["false_accept_rate"] == pytest.approx(0.05, abs=0.003)


@pytest.mark.slow
def test_show_and_audit_tell_of_a_lockout(tpsv, voices):
    enrol(tpsv, voices, "ada", "ljspeech")
    for _ in range(5):
        tpsv("prompt", "ada")
        tpsv("verify", "ada", voices.path("john-prompt-1"))
    shown = tpsv("show", "ada").out
    assert "Failures in a row: 5." in shown and "Locked out until 2" in shown
    assert len(json.loads(tpsv("show", "ada", "--json").out)["attempts"]) == 5
    today = tpsv("audit", "--last", "1").out[:10]
    assert tpsv("audit", "--until", today, "--action", "Answer").out.count("\n") == 5
    assert tpsv("audit", "--since", "2999-01-01T12:00").out == ""


@pytest.mark.slow
def test_an_export_holds_one_person_whole(tpsv, voices, tmp_path):
    (paths, texts), out = voices.takes("john"), tmp_path / "export"
    tpsv("watchlist", "add", "suspect", *paths)
    tpsv("enroll", "john", *paths, *(word for text in texts for word in ("--text", text)))
    enrol(tpsv, voices, "somebody else", "cori")
    assert tpsv("export", "john", "--out", out).status == 0
    assert [path.read_text() for path in sorted(out.glob("takes/*.txt"))] == texts
    heard = soundfile.read(out / "takes" / "001.flac")[0]
    assert np.corrcoef(heard, voices.samples("john-enrol-01"))[0, 1] > 0.999
    kinds = {path.name.split("-")[0] for path in out.glob("derived/*")}
    assert kinds == {"voiceprint", "reference", "fingerprints"}
    events = json.loads((out / "events.json").read_text())
    assert [event["action"] for event in events] == ["enrol", "export"]
    assert [event["number"] for event in events] == [1, 2]
    assert "watchlist-match" in tpsv("audit", "john").out
    assert json.loads((out / "speaker.json").read_text())["name"] == "john"
    assert out.stat().st_mode & 0o077 == 0
    assert "not empty" in tpsv("export", "somebody else", "--out", out).err
