"""Each command under "The worst trials" gives its row again."""

import csv
import html
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from joblib import parallel_config

from tpsv import research
from tpsv.corpus.tables import write_table
from tpsv.engine.loading import load_judge
from tpsv.evaluation import one_trial, simulated_store
from tpsv.reports.evaluation.worst import Reproduction

AWKWARD = "it's  $HOME; `a` <b> *"


@pytest.fixture(autouse=True)
def _in_one_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for plots in "overview", "galleries":
        monkeypatch.setattr(f"tpsv.reports.evaluation.report.{plots}", lambda *_: [])
    with parallel_config("sequential"):
        yield


def write_list(folder, voices, trials, has_prompts=True, has_brief=True):
    takes = [
        (voice, *take)
        for voice in ("ljspeech", "cori", "john")
        for take in zip(*voices.takes(voice, slice(3)), strict=True)
    ]
    takes += [("brief", voices.path("john-enrol-04"), voices.text("john-enrol-04"))] * has_brief
    folder.mkdir()
    write_table(folder / "enroll.tsv", ("speaker", "audio", "text"), takes)
    rows = [(name, path, text * has_prompts, kind) for name, path, text, kind in trials]
    write_table(folder / "trials.tsv", ("speaker", "audio", "prompt", "kind"), rows)


def check_commands(tpsv, monkeypatch, *arguments):
    """Runs each from another folder, and returns the rows of scores.tsv that they explain."""
    printed = tpsv("evaluate", *arguments, "--out", "out").out
    with Path("out/scores.tsv").open(encoding="utf-8") as file:
        scores = {row["trial"]: row for row in csv.DictReader(file, delimiter="\t")}
    page = Path("out/report.html").read_text("utf-8")
    commands = [*map(html.unescape, re.findall("<code>(.*?)</code>", page))]
    assert commands[0] in printed
    monkeypatch.chdir("out")
    monkeypatch.setenv("TPSV_MODEL", "another")
    monkeypatch.delenv("TPSV_LEXICON", raising=False)
    rows, explain_trial, found = [], one_trial.explain_trial, []

    def watched(*given, **options):
        found.append(explain_trial(*given, **options))
        return found[-1]

    monkeypatch.setattr(one_trial, "explain_trial", watched)
    for _, *words in map(shlex.split, commands):
        row, outcome = scores[words[2]], tpsv(*words)
        assert outcome.out.startswith(f"{row['decision']} ({row['reason']}): "), outcome.err
        for name in "speaker_score", "text_score", "clone_score":
            expected = pytest.approx(float(row[name]), abs=1e-3) if row[name] else None
            assert getattr(found[-1].result, name, None) == expected
        lead = re.search('class="lead">(.*?)<', Path(words[-1]).read_text("utf-8"))[1]
        assert html.unescape(lead) == found[-1].cause
        rows.append(row)
    return rows


@pytest.mark.slow
def test_failures_come_first_and_their_commands_give_their_rows(tpsv, voices, monkeypatch):
    folder, text = Path(AWKWARD), voices.text("cori-prompt-3")
    own, other = voices.path("cori-prompt-3"), voices.path("john-prompt-3")
    trials = [
        ("cori", own, text.replace("special", "zorblat"), "TC"),
        ("cori", other, text, "TC"),
        ("cori", "silence.wav", text, "TC"),
        ("cori", "enroll.tsv", text, "TC"),
        ("brief", other, text, "TC"),
        ("ljspeech", own, text, "IC"),
    ]
    write_list(folder, voices, trials)
    soundfile.write(folder / "silence.wav", np.zeros(16_000), 16_000)
    (folder / "policy.toml").write_text("text_threshold = 0.5\nmin_snr = 5\npoor_snr = 5")
    (folder / "more.dict").write_text("zorblat Z AO R B L AE T")
    monkeypatch.setenv("TPSV_LEXICON", str(folder / "more.dict"))
    options = "--degrade test-noise:3 --references 1 --far 0.02 --strict --config"
    rows = check_commands(tpsv, monkeypatch, folder, *options.split(), folder / "policy.toml")
    assert {row["trial"] for row in rows[:5]} == set("12345") and len(rows) == 6
    assert len({row["reason"] for row in rows[:5]}) == 5


@pytest.mark.slow
@pytest.mark.parametrize("learns", [True, False])
def test_so_do_those_after_learning_and_with_no_prompts(tpsv, voices, monkeypatch, learns):
    names = "cori-prompt-1", "john-prompt-3", "cori-prompt-3"
    trials = [("cori", voices.path(name), voices.text(name), "TC") for name in names]
    write_list(Path("list"), voices, trials[not learns :], has_prompts=learns)
    options = ("--learn", 1, "--degrade", "test-telephone") if learns else ()
    # The commands name the model, so the store's own policy has to go with them.
    Path("policy.toml").write_text("speaker_threshold = 50")
    assert tpsv("init", "--model", "english", "--config", "policy.toml").status == 0
    rows = check_commands(tpsv, monkeypatch, "list", *options)
    assert [row["decision"] != "accept" for row in rows] == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize(("has_brief", "enrolled"), [(False, [2]), (True, [2, 4])])
def test_of_a_long_list_only_the_references_are_enrolled(voices, monkeypatch, has_brief, enrolled):
    """The first in the sample's order is "brief", who cannot be enrolled."""
    trial = "cori", voices.path("cori-prompt-3"), voices.text("cori-prompt-3"), "TC"
    write_list(Path("list"), voices, [trial], has_brief=has_brief)
    for module in one_trial, simulated_store:
        monkeypatch.setattr(module, "MAX_REFERENCES", 1)
    [row], enrol_list, counts = research.evaluate("list").trials, one_trial.enrol_list, []

    def counted(judge, runner, references):
        counts.append(len({take.speaker for take in runner.trial_list.enrolments}))
        return enrol_list(judge, runner, references)

    monkeypatch.setattr(one_trial, "enrol_list", counted)
    found = research.explain_trial("list", row.trial).result
    assert found.speaker_score == pytest.approx(row.speaker_score, abs=1e-3)
    assert (found.references, counts) == (1, enrolled)


def test_a_shell_reads_a_command_as_it_was_meant():
    path = Path(AWKWARD).absolute()
    again = Reproduction.of(
        load_judge(), Path(AWKWARD), Path(), references=0, strict=True, learn=None
    )
    script = f"tpsv() {{ printf '%s\\n' \"$@\"; }}; {again.command(7)}"
    words = subprocess.check_output(["/bin/sh", "-c", script], text=True).splitlines()
    rest = "--model english --references 0 --strict --out why-7.html"
    assert words == ["explain", "--trial", "7", "--list", str(path), *rest.split()]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("ada a.wav", "Give either"),
        ("ada a.wav --prompt hello --degrade telephone", "Give either"),
        ("--list DEMO", "Give either"),
        ("--list DEMO --trial 1 --prompt hello", "Give either"),
        ("--list DEMO --trial 0", "There is no trial 0"),
    ],
)
def test_an_answer_and_a_trial_are_not_mixed(tpsv, demo, options, error):
    words = (demo if word == "DEMO" else word for word in options.split())
    outcome = tpsv("explain", *words, "--out", "why.html")
    assert outcome.status == 2 and error in outcome.err
