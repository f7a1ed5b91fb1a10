"""What a newcomer gets wrong, and what they are told."""

import shutil
from pathlib import Path

import pytest
from joblib import parallel_config

from tpsv import Verifier
from tpsv.engine.loading import find_model
from tpsv.errors import TpsvError
from tpsv.model.model import DEFAULT_MODEL


@pytest.fixture(autouse=True)
def _in_a_folder_with_takes(tmp_path, monkeypatch, voices):
    monkeypatch.chdir(tmp_path)
    Path("above/corpus/ann").mkdir(parents=True)
    for number, text in enumerate(["the zorblat", "a quuxed", "one quuxed"], start=1):
        take = Path(f"above/corpus/ann/{number}.ogg")
        shutil.copy(voices.path(f"john-prompt-{number}"), take)
        take.with_suffix(".txt").write_text(text)
    with parallel_config("sequential"):
        yield


TAKES = [f"above/corpus/ann/{number}.ogg" for number in (1, 2, 3)]


@pytest.mark.parametrize("command", ["enroll", "verify"])
def test_a_recording_is_no_name(tpsv, command):
    assert f"tpsv {command} NAME {TAKES[0]}" in tpsv(command, *TAKES[:2]).err


def test_enroll_names_the_take_with_an_unknown_word(tpsv):
    told = tpsv("enroll", "ann", *TAKES).err
    assert f"zorblat (in {TAKES[0]}), quuxed (in {TAKES[1]})." in told


def test_check_suggests_the_subfolder_and_sums_up_unknown_words(tpsv, tmp_path):
    printed = tpsv("corpus", "check", "above").out
    assert f"If {tmp_path / 'above' / 'corpus'} is the corpus" in printed
    assert "Speakers: 1 (corpus)" in printed
    assert "quuxed (2), zorblat (1)." in printed
    assert printed.count("--lexicon") == 1


def test_a_workbook_is_to_be_exported(tpsv):
    Path("t.xlsx").write_bytes(b"PK\x03\x04")
    assert "Export it as CSV" in tpsv("corpus", "check", "t.xlsx").err


@pytest.mark.slow
def test_only_the_same_kind_of_result_is_replaced(tpsv, demo):
    for _ in range(2):
        printed = tpsv("study", "duration", demo, "--out", "out").out
        assert "Speakers in the corpus: 3 (cori, john, ljspeech)." in printed
    page = Path("out/report.html").read_bytes()
    for command in "evaluate", "phonemes", "study content", "study listening":
        assert "`tpsv study duration`" in tpsv(*command.split(), demo, "--out", "out").err
    assert Path("out/report.html").read_bytes() == page


@pytest.mark.parametrize(
    "command",
    [
        *("speakers", "audit", "keys list", "keys revoke shop", "purge --unused-for 1d"),
        *("identify a.wav", "prompt ada", "verify ada", "show ada", "delete ada", "unlock ada"),
    ],
)
def test_a_mistyped_store_is_not_an_empty_one(tpsv, tmp_path, command):
    result = tpsv(*command.split(), "--store", "typo/v.db")
    assert result.status == 2
    assert f"no store at {tmp_path / 'typo' / 'v.db'}" in result.err


def test_restoring_says_which_key_it_wants(tpsv, monkeypatch, tmp_path):
    monkeypatch.delenv("TPSV_KEY_FILE")
    monkeypatch.setenv("TPSV_STORE", "old.db")
    tpsv("keys", "create", "shop")
    assert "backup's own file" in tpsv("backup", ".").err
    tpsv("backup", "monday.db")
    restore = "restore", "monday.db", "--store"
    assert f"Copy that key to {tmp_path / 'new.db.key'}" in tpsv(*restore, "new.db").err
    shutil.copy("old.db.key", "new.db.key")
    assert tpsv(*restore, "new.db").status == 0
    assert "shop" in tpsv("keys", "list", "--store", "new.db").out
    monkeypatch.setenv("TPSV_KEY_FILE", "old.db.key")
    assert "keep TPSV_KEY_FILE set" in tpsv(*restore, "other.db").out


@pytest.mark.parametrize(
    "wrong", [{"far": "0.01"}, {"config": {"far": 0.1}}, {"model": 3}, {"lexicons": {"a": "AH"}}]
)
def test_an_argument_of_the_wrong_type_is_named(wrong):
    with pytest.raises(TpsvError, match=f"Give `{next(iter(wrong))}` as"):
        Verifier(**wrong)


@pytest.mark.parametrize("kind", [str, Path])
def test_a_lone_lexicon_is_taken_and_a_number_is_no_name(kind):
    Path("my.dict").write_text("zorblat Z AO R B L AE T\n")
    with Verifier(model="english", lexicons=kind("my.dict")) as verifier:
        assert verifier.model.language.transcribe("zorblat")
        for prompt in None, "hello":
            with pytest.raises(TpsvError, match="name as text"):
                verifier.verify(42, TAKES[0], prompt)


def test_a_folder_named_english_comes_before_the_built_in_model():
    assert find_model("english") == DEFAULT_MODEL
    Path("english").mkdir()
    assert find_model("english") == Path("english")
