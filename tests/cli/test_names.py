"""A speaker's name comes out as it went in."""

import csv
import html
import json

import pytest

from tpsv.store.store import NewSpeaker, Store

NAMES = ["007", "NA", "=1+1", "<b>", "[red]", "[/]", ":smile:", "Zoë van Dijk", "علی\u200cرضا"]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_in_each_command_on_a_speaker(tpsv, name):
    with Store() as store:
        store.save_speaker(name, NewSpeaker([], 9, "other", b""), expected_revision=None)
    assert tpsv("speakers").out.startswith(f"{name}    9.0 s")
    assert json.loads(tpsv("speakers", "--json").out)[0]["name"] == name
    assert tpsv("unlock", name).out == f"Unlocked {name}.\n"
    assert [line.endswith(f"  {name}") for line in tpsv("audit").out.splitlines()] == [True] * 2
    assert json.loads(tpsv("audit", name, "--json").out)[0]["speaker"] == name
    assert tpsv("delete", name).out == f"Deleted {name}.\n"


@pytest.mark.slow
def test_in_an_enrolment_and_an_identification(tpsv, voices):
    name = "[red]<b>Zoë 007"
    paths, texts = voices.takes("john", slice(3))
    enrolled = tpsv("enroll", name, *paths, *(f"--text={text}" for text in texts))
    assert enrolled.out.startswith(f"{name}: ")
    assert f"  {name}\n" in tpsv("identify", voices.path("john-prompt-1")).out


def test_wide_and_combining_characters_keep_the_columns_straight(tpsv):
    with Store() as store:
        for name in "ab", "x\u0301y", "山":
            store.save_speaker(name, NewSpeaker([], 9, "other", b""), expected_revision=None)
    lines = tpsv("speakers").out.splitlines()
    assert [line.split("    9.0")[0] for line in lines] == ["ab", "x\u0301y", "山"]


@pytest.mark.slow
def test_in_an_evaluation(tpsv, voices, tmp_path):
    """One short take enrols nobody, so the terminal and the page name everyone."""
    audio, text = voices.path("john-enrol-01"), voices.text("john-enrol-01")
    for table, header, rest in [
        ("enroll", "text", text),
        ("trials", "prompt\tkind", f"{text}\ttarget-correct"),
    ]:
        rows = [f"speaker\taudio\t{header}", *(f"{name}\t{audio}\t{rest}" for name in NAMES)]
        (tmp_path / f"{table}.tsv").write_text("\n".join(rows), encoding="utf-8")
    out = tmp_path / "out"
    printed = tpsv("evaluate", tmp_path, "--out", out).out
    page = (out / "report.html").read_text(encoding="utf-8")
    assert list(json.loads((out / "metrics.json").read_bytes())["failed_enrolments"]) == NAMES
    assert [name for name in NAMES if name not in printed] == []
    assert [name for name in NAMES if f">{html.escape(name)}<" not in page] == []
    with (out / "scores.tsv").open(encoding="utf-8-sig") as file:
        written = [row["speaker"] for row in csv.DictReader(file, delimiter="\t")]
    assert written == [f"'{name}" if name == "=1+1" else name for name in NAMES]
