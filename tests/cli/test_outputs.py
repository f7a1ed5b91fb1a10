"""What each command does with files that are already at its --out."""

from pathlib import Path

import pytest

from tpsv.calibration import policy as thresholds
from tpsv.corpus.tables import write_table
from tpsv.decision.policy import read_policy
from tpsv.files import write_text


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("evaluate DEMO --out out", "scores.tsv"),
        ("phonemes DEMO --out out", "report.html"),
        ("study duration DEMO --out out", "report.html"),
        ("study content DEMO --out out", "report.html"),
        ("study listening DEMO --out out", "report.html"),
        ("align DEMO --out out", "run.json"),
        ("trials DEMO --out out", "run.json"),
        ("compare a.tsv a.tsv --out out", "systems.tsv"),
        ("calibrate DEMO --out out/report.html", "report.html"),
    ],
)
def test_a_users_file_is_not_written_over(tpsv, demo, command, name):
    rows = [("ada", "1.wav", "TC", 1), ("bo", "1.wav", "IC", 0)]
    write_table(Path("a.tsv"), ("speaker", "audio", "kind", "score"), rows)
    write_text(Path("out", name), "mine")
    result = tpsv(*(demo if word == "DEMO" else word for word in command.split()))
    assert result.status == 2 and "--out" in result.err
    assert names_in("out") == {name} and Path("out", name).read_text() == "mine"


@pytest.mark.slow
def test_a_second_evaluation_leaves_nothing_of_the_first(tpsv, demo):
    assert tpsv("evaluate", demo, "--out", "twice", "--compare").status == 0
    write_text(Path("twice/figures/mine.svg"), "mine")
    for out in "twice", "once":
        assert tpsv("evaluate", demo, "--out", out, "--method", "mu-g").status == 0
    assert names_in("twice") == names_in("once") | {"figures/mine.svg"}


@pytest.mark.slow
def test_explain_replaces_only_its_own_page(tpsv, voices):
    paths, texts = voices.takes("ljspeech", slice(3))
    tpsv("enroll", "ada", *paths, *(f"--text={text}" for text in texts))
    explain = "explain", "ada", paths[0], "--prompt", texts[0], "--out"
    write_text(Path("report.html"), "a report")
    assert "report.html is in the way" in tpsv(*explain, "report.html").err
    assert Path("report.html").read_text() == "a report"
    assert [tpsv(*explain, "why.html").status for _ in range(2)] == [0, 0]
    assert "<svg" in Path("why.html").read_text(encoding="utf-8")


def test_calibrate_replaces_its_own_policy_until_that_is_edited(tpsv, demo, monkeypatch):
    fitted = thresholds.Fitted(read_policy(None), {}, {}, {})
    monkeypatch.setattr(thresholds, "fit_thresholds", lambda *_: fitted)
    calibrate, policy = ("calibrate", demo, "--out", "policy.toml"), Path("policy.toml")
    assert [tpsv(*calibrate).status for _ in range(2)] == [0, 0]
    assert read_policy(policy) == fitted.policy
    edited = policy.read_text().replace("max_failures = 5", "max_failures = 3")
    policy.write_text(edited)
    assert "policy.toml is in the way" in tpsv(*calibrate).err
    assert policy.read_text() == edited


@pytest.mark.parametrize("command", ["evaluate", "calibrate"])
def test_the_folder_of_enrolments_reaches_the_reader(tpsv, demo, command):
    assert "is for Kaldi's trials" in tpsv(command, demo, "--enroll-from", demo, "--out", "o").err
