import csv
import json
import re
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.calibration.thresholds import threshold_for
from tpsv.corpus.tables import write_table


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.slow
def test_evaluate_writes_a_row_a_trial_and_leaves_the_store_alone(tpsv, demo, tmp_path):
    result = tpsv("evaluate", demo, "--out", tmp_path / "out", "--degrade", "telephone")
    scores, trials = rows_of(tmp_path / "out" / "scores.tsv"), rows_of(demo / "trials.tsv")
    assert result.status == 0
    assert [{key: row[key] for key in trials[0]} for row in scores] == trials
    assert all(row["decision"] != "accept" for row in scores if row["kind"] == "target-wrong")
    assert json.loads((tmp_path / "out" / "metrics.json").read_text())["degradation"] == "telephone"
    assert "<svg" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.slow
def test_evaluate_measures_spoofs_and_is_as_strict_as_verify(tpsv, voices, tmp_path):
    paths, texts = voices.takes("cori")
    takes = [("cori", *take) for take in zip(paths, texts, strict=True)]
    write_table(tmp_path / "enroll.tsv", ("speaker", "audio", "text"), takes)
    rows = [
        ("cori", voices.path(name), voices.text(name), kind, system)
        for name, kind, system in (
            ("cori-prompt-1", "target-correct", "-"),
            ("ljspeech-prompt-1", "impostor-correct", "bonafide"),
            ("john-prompt-1", "spoof", "A01"),
        )
    ]
    write_table(tmp_path / "trials.tsv", ("speaker", "audio", "prompt", "kind", "system"), rows)
    printed = tpsv("evaluate", tmp_path, "--out", tmp_path / "out", "--strict").out
    figures = json.loads((tmp_path / "out" / "metrics.json").read_text())
    scores = rows_of(tmp_path / "out" / "scores.tsv")
    assert [row["system"] for row in scores] == ["", "", "A01"]
    assert "The SASV EER is 0.00 %" in printed and "Spoofs by system" in printed
    assert figures["strict"] and figures["spoofing"]["systems"]["A01"]["accepted"] == 0

    tpsv("enroll", "cori", *paths, *(f"--text={text}" for text in texts))
    attempt = "cori", rows[0][1], "--prompt", rows[0][2], "--strict"
    verified = json.loads(tpsv("verify", *attempt, "--json").out)
    assert float(scores[0]["clone_score"]) == pytest.approx(verified["clone_score"], abs=1e-3)
    explained = tpsv("explain", *attempt, "--out", tmp_path / "why.html").out
    for name in "speaker_threshold", "clone_threshold":
        assert figures[name] == verified[name]
        assert f"threshold of {verified[name]:.1f}" in explained
    assert explained.startswith(f"{verified['decision']} ({verified['reason']}): Every gate passed")


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=60), st.floats(0.001, 0.49))
def test_a_threshold_is_the_lowest_that_holds_the_rate(values, rate):
    scores = np.array(values, float)
    threshold = threshold_for(scores, rate)
    assert np.mean(scores >= threshold) <= rate + 1e-8
    assert np.mean(scores >= threshold - 0.5) > rate


def test_calibrate_refuses_a_list_too_small_for_the_rate(tpsv, demo, tmp_path):
    result = tpsv("calibrate", demo, "--out", tmp_path / "policy.toml")
    assert result.status == 2
    assert "needs 1,000 impostor-correct trials" in result.err
    assert not (tmp_path / "policy.toml").exists()


@pytest.mark.slow
def test_calibrate_writes_a_config_that_evaluate_and_verify_take(tpsv, speech, voices, tmp_path):
    config, trials = tmp_path / "policy.toml", speech / "accent-dev"
    printed = tpsv("calibrate", trials, "--out", config, "--far", "0.02").out
    tpsv("evaluate", trials, "--out", tmp_path, "--config", config, "--second-answer")
    logins = json.loads((tmp_path / "metrics.json").read_text())["second_answer"]["groups"]["all"]
    for kind, rates in logins.items():
        assert re.findall(rf"{kind}\W+([\d.]+)", printed)[1] == f"{rates['accepted_percent']:.2f}"
    assert logins["impostor-correct"]["accepted_percent"] <= 2
    impostors = [r for r in rows_of(tmp_path / "scores.tsv") if r["kind"] == "impostor-correct"]
    threshold = tomllib.loads(config.read_text())["speaker_threshold"]
    passed = np.mean([float(row["speaker_score"]) >= threshold for row in impostors])
    assert passed == pytest.approx(0.02, abs=0.001)

    paths, texts = voices.takes("ljspeech", slice(3))
    tpsv("enroll", "ada", *paths, *(f"--text={text}" for text in texts))
    verify = "verify", "ada", paths[0], "--prompt", texts[0], "--json", "--config", config
    assert json.loads(tpsv(*verify).out)["speaker_threshold"] == threshold
    assert "already fixes" in tpsv(*verify, "--far", "0.01").err
    config.write_text(config.read_text().replace("english-", "older-"))
    assert "tpsv calibrate" in tpsv(*verify).err


def write_first_speakers(whole, count, out):
    out.mkdir()
    kept = sorted({row["speaker"] for row in rows_of(whole / "enroll.tsv")})[:count]
    for name in "enroll.tsv", "trials.tsv", "corpus.tsv":
        rows = [{**row, "audio": whole / row["audio"]} for row in rows_of(whole / name)]
        own = [row.values() for row in rows if row["speaker"] in kept or name == "corpus.tsv"]
        write_table(out / name, [*rows[0]], map(tuple, own))


@pytest.mark.slow
def test_calibrate_prints_the_rates_that_evaluate_then_finds(tpsv, speech, tmp_path):
    """It lowers the threshold here, so that attempts which were retries now pass."""
    config, given = tmp_path / "policy.toml", (tmp_path / "list", "--degrade", "test-handset")
    write_first_speakers(speech / "digits-dev", 14, tmp_path / "list")
    printed = tpsv("calibrate", *given, "--far", "0.05", "--out", config).out
    tpsv("evaluate", *given, "--out", tmp_path, "--config", config)
    rows = rows_of(tmp_path / "scores.tsv")
    for kind in {row["kind"] for row in rows}:
        accepted = np.mean([row["decision"] == "accept" for row in rows if row["kind"] == kind])
        assert re.search(rf"{kind}\W+([\d.]+)", printed)[1] == f"{100 * accepted:.2f}"
