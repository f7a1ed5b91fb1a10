"""Recordings as people bring them get the decision that the clean recording gets."""

import io
import json
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
import soundfile

from tests.audio.formats import of_unknown_length, piped, saved
from tests.verifier.changes import CHANGES, LOSSLESS, RATE
from tpsv import TpsvError
from tpsv.cli.main import run

GENUINE = "ljspeech-prompt-3"
ATTEMPTS = {GENUINE: "ok", "cori-prompt-3": "wrong_speaker", "ljspeech-prompt-1": "wrong_text"}


@pytest.fixture(scope="module")
def clean(enrolled, voices):
    prompt = voices.text(GENUINE)
    return {name: enrolled.verify("ada", voices.path(name), prompt) for name in ATTEMPTS}


def assert_alike(result, clean, change):
    """Far from its threshold a score may move further."""
    points, share = (0.5, 0.05) if change in LOSSLESS else (1.5, 0.25)
    assert result.reason == clean.reason
    assert result.speaker_score == pytest.approx(clean.speaker_score, abs=points, rel=share)
    assert result.text_score == pytest.approx(clean.text_score, abs=points, rel=share)


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_genuine_impostor_and_replay_attempts(enrolled, voices, clean, tmp_path, change):
    path = tmp_path / "whatever it holds.wav"
    for name, reason in ATTEMPTS.items():
        path.write_bytes(CHANGES[change](voices.samples(name)))
        result = enrolled.verify("ada", path, voices.text(GENUINE))
        assert result.reason == reason
        assert_alike(result, clean[name], change)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, len(CHANGES), 9))
def test_enrolment_takes(empty, voices, clean, first):
    """Each of the nine takes is changed in another way."""
    paths, texts = voices.takes("ljspeech")
    changes = ([*CHANGES.values()] * 2)[first : first + len(paths)]
    takes = [change(voices.samples(path.stem)) for change, path in zip(changes, paths, strict=True)]
    assert empty.enroll("ada", takes, texts).left_out == ()
    for name in ATTEMPTS:
        result = empty.verify("ada", voices.path(name), voices.text(GENUINE))
        assert_alike(result, clean[name], "mixed")


def test_word_times_count_from_the_start_of_the_file(enrolled, voices, clean):
    changed = CHANGES["loud room noise"](voices.samples(GENUINE))
    words = enrolled.verify("ada", changed, voices.text(GENUINE)).words
    expected = [word.end + 2 for word in clean[GENUINE].words]
    assert [word.end for word in words[:-1]] == pytest.approx(expected[:-1], abs=0.05)


@pytest.mark.slow
def test_standard_input_spaces_and_accents(voices, clean, tmp_path, monkeypatch, capsys):
    def tpsv(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        assert run([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    paths, texts = voices.takes("ljspeech")
    whole = np.concatenate([voices.samples(path.stem) for path in paths])
    tpsv("enroll", "Zoë Núñez", "-", "--text", " ".join(texts), stdin=piped(saved(whole), 0))

    # As macOS spells it.
    name = unicodedata.normalize("NFD", "Zoë Núñez")
    answer = tmp_path / f"{name}'s réponse n° 1.wav"
    answer.write_bytes(CHANGES["M4A"](voices.samples(GENUINE)))
    prompt = "--prompt", voices.text(GENUINE)
    by_path = tpsv("verify", name, answer, *prompt)
    assert tpsv("verify", name, "-", *prompt, stdin=answer.read_bytes()) == by_path
    assert by_path["speaker_score"] == pytest.approx(clean[GENUINE].speaker_score, rel=0.2)


@pytest.mark.parametrize(
    ("audio", "advice"),
    [
        (b"", "Give a WAV"),
        (saved(np.zeros(0)), "no samples. Record it again"),
        (saved(np.full(RATE, np.nan), subtype="FLOAT"), "NaN or infinite samples. Export"),
        (b"open sesame\n" * 50, "Give a WAV"),
    ],
    ids=["empty file", "no samples", "NaN", "text"],
)
def test_what_is_no_recording_is_refused_with_advice(enrolled, voices, audio, advice):
    with pytest.raises(TpsvError, match=advice):
        enrolled.verify("ada", audio, voices.text(GENUINE))
    with pytest.raises(TpsvError, match=advice):
        enrolled.enroll("bob", audio, voices.text(GENUINE))


WITH_LITTLE_MEMORY = """
import resource, sys, psutil, tpsv
verifier = tpsv.Verifier()
cap = psutil.Process().memory_info().vms + 50 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    verifier.verify("ada", sys.stdin.buffer.read(), "open sesame")
except tpsv.TpsvError as error:
    print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_an_hour_of_silence_is_refused_under_a_memory_cap():
    """Decoded whole it would take 230 MB."""
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", 8000, 1, format="FLAC", compression_level=0) as flac:
        for _ in range(60):
            flac.write(np.zeros(60 * 8000, np.int16))
    command = [sys.executable, "-c", WITH_LITTLE_MEMORY]
    result = subprocess.run(command, input=of_unknown_length(file.getvalue()), capture_output=True)
    assert b"longer than the limit of 60 s. Cut it." in result.stdout, result.stderr
