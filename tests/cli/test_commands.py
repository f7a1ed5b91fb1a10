import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer

from tests.enrolments import enrol_once
from tpsv.cli import terminal
from tpsv.cli.main import app
from tpsv.errors import TpsvError
from tpsv.text.language import Language
from tpsv.verifier import Verifier

GENUINE = "ljspeech-prompt-3"


@pytest.fixture
def takes(tmp_path, voices):
    copies = []
    for number, (path, text) in enumerate(zip(*voices.takes("ljspeech", slice(4)), strict=True)):
        copies.append(tmp_path / f"prise n°{number}.ogg")
        shutil.copy(path, copies[-1])
        copies[-1].with_suffix(".lab" if number else ".txt").write_text(text)
    return copies


@pytest.fixture
def ada(empty, voices):
    enrol_once(empty, "ada", *voices.takes("ljspeech", slice(4)))


def test_demo(tpsv, tmp_path):
    result = tpsv("demo")
    decisions = [line.split(":")[0] for line in result.out.splitlines() if "): " in line]
    assert decisions == ["accept (ok)", "reject (wrong_speaker)", "reject (wrong_text)"]
    assert "synthetic" in result.out
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_enroll_list_show_and_delete(tpsv, takes):
    enrolled = tpsv("enroll", "Zoë 007", *takes).out
    assert "s of speech in 4 takes" in enrolled
    assert "Phoneme coverage" in enrolled
    assert "more speech with --add" in enrolled
    assert tpsv("show", "Zoë 007").out.startswith(enrolled)
    assert tpsv("speakers").out.startswith("Zoë 007")
    assert [each["takes"] for each in json.loads(tpsv("speakers", "--json").out)] == [4]
    assert tpsv("delete", "Zoë 007").status == 0
    assert tpsv("speakers").out == ""


@pytest.mark.slow
def test_text_options_go_with_the_recordings_in_order(tpsv, voices):
    paths, texts = voices.takes("ljspeech", slice(3))
    result = tpsv("enroll", "ada", *paths, *(f"--text={text}" for text in texts), "--json")
    assert json.loads(result.out)["takes"] == 3


def test_exit_status_and_json_of_each_decision(tpsv, ada, voices, tmp_path):
    silence = tmp_path / "silence.wav"
    soundfile.write(silence, np.zeros(16000), 16000)
    for audio, status, decision, reason in [
        (voices.path("cori-prompt-3"), 1, "reject", "wrong_speaker"),
        (voices.path("ljspeech-prompt-1"), 1, "reject", "wrong_text"),
        (silence, 3, "retry", "no_speech"),
        (voices.path(GENUINE), 0, "accept", "ok"),
    ]:
        result = tpsv("verify", "ada", audio, "--prompt", voices.text(GENUINE), "--json")
        answer = json.loads(result.out)
        assert (result.status, answer["decision"], answer["reason"]) == (status, decision, reason)
    assert answer["speaker_score"] > answer["speaker_threshold"]
    assert answer["text_score"] > answer["text_threshold"]
    assert answer["posterior_score"] > 0
    assert set(answer["words"][0]) == {"word", "start", "end", "score"}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["verify", "ada", "missing.wav", "--prompt", "hello"], "Cannot read missing.wav"),
        (["verify", "ada", __file__, "--prompt", "hello"], "test_commands.py"),
        (["verify", "bob", GENUINE, "--prompt", "hello"], "tpsv enroll"),
        (["verify", "ada", GENUINE, "--prompt", "a zorblat quuxed"], "zorblat, quuxed"),
        (["verify", "ada", GENUINE, "--prompt", ""], "no words"),
        (["verify", "ada", GENUINE], "tpsv prompt"),
        (["verify", "ada", GENUINE, "--far", "0.00001"], "supports false-accept rates"),
        (["verify", "ada", GENUINE, "--model", "."], "not a model"),
        (["enroll", "bob", GENUINE], "--text"),
        (["enroll", "ada", GENUINE], "--replace"),
        (["prompt", "bob"], "tpsv enroll"),
        (["delete", "bob"], "tpsv speakers"),
        (["evaluate", "nowhere", "--out", "nowhere"], "enroll.tsv"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tpsv, ada, voices, arguments, says):
    before = tpsv("speakers", "--json").out
    result = tpsv(*(voices.path(GENUINE) if each == GENUINE else each for each in arguments))
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert says in result.err
    assert tpsv("speakers", "--json").out == before


def test_a_mistyped_config_key_is_named(tpsv, tmp_path):
    (tmp_path / "policy.toml").write_text("speaker_treshold = 3\n")
    assert "speaker_treshold" in tpsv("prompt", "--config", tmp_path / "policy.toml").err


@pytest.mark.parametrize("fault", [RuntimeError, BrokenPipeError, EOFError, KeyboardInterrupt])
def test_no_fault_exits_as_a_decision(tpsv, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(Verifier, "verify", fail)
    assert tpsv("verify", "ada", "any.wav").status == 2


@pytest.mark.slow
def test_enrolling_and_verifying_by_microphone(tpsv, voices, monkeypatch):
    spoken = [f"ljspeech-enrol-{number:02}" for number in range(1, 10)]
    spoken[1] = "ljspeech-prompt-1"
    last = ["ljspeech-prompt-2"]

    def record(_, wait):
        wait()
        return voices.samples((spoken or last).pop(0) if spoken or last else GENUINE)

    monkeypatch.setattr(terminal, "record", record)
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n" * 20))
    enrolled = tpsv("enroll", "ada")
    assert voices.text("ljspeech-enrol-01") in enrolled.err
    assert "Left out: It does not match its text." in enrolled.err
    assert enrolled.status == 0

    spoken[:] = [GENUINE]
    monkeypatch.setattr(Language, "sentence", lambda _: voices.text(GENUINE))
    verified = tpsv("verify", "ada")
    assert voices.text(GENUINE) in verified.err
    assert verified.status == 0


@pytest.mark.slow
@pytest.mark.parametrize(("code", "takes"), [("no_audio", 4), ("no_microphone", 3)])
def test_a_failed_take_loses_no_earlier_one(tpsv, voices, monkeypatch, code, takes):
    names = [f"ljspeech-enrol-{number:02}" for number in range(1, 6)]
    numbers = iter(range(5))

    def record(_, wait):
        if (number := next(numbers)) == 3:
            raise TpsvError(code, "The microphone failed.")
        return voices.samples(names[number])

    monkeypatch.setattr(terminal, "record", record)
    result = tpsv("enroll", "ada", "--json", *(f"--text={voices.text(name)}" for name in names))
    assert "The microphone failed." in result.err
    assert json.loads(result.out)["takes"] == takes


@pytest.mark.slow
def test_output_in_a_code_page_escapes_what_it_cannot_encode(tpsv, voices):
    paths, texts = voices.takes("ljspeech", slice(3))
    tpsv("enroll", "Łukasz é", *paths, *(f"--text={text}" for text in texts))
    for command in ["speakers"], ["delete", "Łukasz é"]:
        result = subprocess.run(
            [sys.executable, "-m", "tpsv", *command],
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
            check=True,
        )
        assert "\\u0141ukasz é" in result.stdout.decode("cp1252")


@pytest.mark.slow
def test_a_real_process_verifies_standard_input_without_slow_imports(ada, voices):
    command = ["-X", "importtime", "-m", "tpsv", "verify", "ada", "-"]
    result = subprocess.run(
        [sys.executable, *command, "--prompt", voices.text(GENUINE)],
        input=voices.path(GENUINE).read_bytes(),
        capture_output=True,
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert result.returncode == 0
    assert "numpy" in imported
    assert not imported & {"scipy", "sklearn", "matplotlib", "joblib", "pocketsphinx", "fastapi"}


def commands(group, path=()):
    yield " ".join(path), group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*path, name))


COMMANDS = dict(commands(typer.main.get_command(app), ("tpsv",)))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example_that_it_would_take(tpsv, name):
    result = tpsv(*name.split()[1:], "--help")
    example = " ".join(result.out.split("Example:")[1].split("\n\n")[0].split())
    assert result.status == 0
    assert example.startswith(name)
    shown = max(filter(example.startswith, COMMANDS), key=len)
    COMMANDS[shown].make_context(shown, shlex.split(example.removeprefix(shown)))


@pytest.mark.parametrize("way", ["--model", "TPSV_MODEL"])
@pytest.mark.parametrize(
    "command",
    [
        *("enroll ada", "prompt", "verify ada", "identify any.wav", "show ada", "serve --port 0"),
        *(f"{name} DEMO --out out" for name in ("evaluate", "calibrate", "align", "phonemes")),
        *(f"study {name} DEMO --out out" for name in ("content", "listening")),
        "corpus check DEMO",
    ],
)
def test_each_command_that_uses_a_model_takes_the_users(
    tpsv, demo, tmp_path, monkeypatch, command, way
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TPSV_MODEL", "chosen" if way == "TPSV_MODEL" else "overruled")
    arguments = [demo if word == "DEMO" else word for word in command.split()]
    result = tpsv(*arguments, *(["--model", "chosen"] if way == "--model" else []))
    assert result.status == 2
    assert "chosen is not a model" in result.err


def test_the_version_is_the_projects(tpsv):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert tpsv("--version").out == f"tpsv {project['version']}\n"
