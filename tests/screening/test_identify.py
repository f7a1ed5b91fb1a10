import json
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from tests.enrolments import enrol_once
from tpsv import Reason, TpsvError, Verifier
from tpsv.baselines.covariance import Measure
from tpsv.baselines.recordings import BASELINE_ID
from tpsv.cli.main import run
from tpsv.engine.loading import load_judge
from tpsv.screening import identify
from tpsv.screening.search import threshold_among

RATE = 16_000
NOISE = np.random.default_rng(0).normal(size=3 * RATE) / 10


@pytest.fixture(scope="module")
def two(tmp_path_factory, voices):
    """Knows ljspeech and cori, and not john."""
    folder = tmp_path_factory.mktemp("two")
    with Verifier(folder / "voices.db", key_file=folder / "voices.key") as verifier:
        for voice in "ljspeech", "cori":
            enrol_once(verifier, voice, *voices.takes(voice, slice(4)))
        yield verifier


@pytest.mark.parametrize("method", [None, *Measure])
@pytest.mark.parametrize("voice", ["ljspeech", "cori"])
def test_names_the_speaker_at_any_level(two, voices, voice, method):
    samples = voices.samples(f"{voice}-prompt-3")
    loud, soft = (two.identify(samples * g, sample_rate=RATE, method=method) for g in (1, 0.02))
    assert loud and loud.speaker == loud.ranking[0].speaker == voice
    assert loud.outcome == ("nearest" if method else "identified")
    assert (loud.threshold is None) == bool(method)
    assert loud.ranking[0].score > loud.ranking[1].score
    assert soft.ranking[0].score == pytest.approx(loud.ranking[0].score, abs=0.02)


def test_a_stranger_is_none_of_them(two, voices):
    result = two.identify(voices.path("john-prompt-1"), top=1)
    assert not result
    assert (result.outcome, result.speaker, len(result.ranking)) == ("none", None, 1)


@pytest.mark.parametrize("method", [None, "mu-g"])
@pytest.mark.parametrize("sound", [0 * NOISE, NOISE, np.sin(np.arange(3 * RATE) / 5), NOISE[:50]])
def test_what_is_no_speech_gets_no_name(two, sound, method):
    result = two.identify(sound, sample_rate=RATE, method=method)
    assert (result.outcome, result.speaker, result.ranking) == ("retry", None, ())


def test_one_word_is_too_short(two, voices):
    result = two.identify(voices.samples("ljspeech-prompt-1")[: 3 * RATE // 4], sample_rate=RATE)
    assert result.reason is Reason.TOO_SHORT
    assert "prompt" not in result.message


def test_the_threshold_shares_the_rate_among_the_speakers():
    calibration = load_judge().model.voice_calibration
    table, among = calibration.threshold, partial(threshold_among, calibration)
    assert among(table(0.1), 1) == table(0.1)
    assert among(table(0.1), 20) == pytest.approx(table(0.005))
    assert among(table(0.1), 10**6) - among(table(0.1), 10**5) >= np.log(10) - 1e-9
    assert among(50, 10) >= 50 + np.log(10) - 1e-9


@pytest.mark.slow
def test_the_baseline_is_cached_until_the_takes_change(empty, voices):
    test = voices.path("cori-prompt-1")
    enrol_once(empty, "ada", *voices.takes("john"))
    far = empty.identify(test, method="mu-g").ranking[0].score
    assert empty.store.voiceprint("ada", BASELINE_ID)
    empty.enroll("ada", *voices.takes("cori"), replace=True)
    assert empty.identify(test, method="mu-g").ranking[0].score > far


def test_a_speaker_deleted_meanwhile_is_passed_over(two, voices, monkeypatch):
    names = two.store.names
    monkeypatch.setattr(two.store, "names", lambda ids: {"id": "gone", **names(ids)})
    assert two.identify(voices.path("cori-prompt-3")).speaker == "cori"


@pytest.mark.parametrize(
    ("options", "code"),
    [({}, "no_speakers"), ({"top": 0}, "bad_request"), ({"method": "mu"}, "bad_request")],
)
def test_bad_requests(empty, voices, options, code):
    with pytest.raises(TpsvError) as caught:
        empty.identify(voices.path("cori-prompt-1"), **options)
    assert caught.value.code == code


@pytest.mark.slow
def test_the_commands_exit_codes(two, voices, monkeypatch, capsys, tmp_path):
    import soundfile

    monkeypatch.setenv("TPSV_STORE", str(two.store.location))
    monkeypatch.setenv("TPSV_KEY_FILE", str(two.store.key_file))
    soundfile.write(tmp_path / "hiss.wav", NOISE, RATE)
    cori, john = str(voices.path("cori-prompt-3")), str(voices.path("john-prompt-1"))
    assert run(["identify", cori, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["speaker"] == "cori"
    assert run(["identify", john]) == 1
    assert run(["identify", john, "--method", "mu-sc"]) == 0
    assert "even for a stranger" in capsys.readouterr().out
    assert run(["identify", str(tmp_path / "hiss.wav")]) == 3
    assert run(["identify", cori, "--method", "mu-g", "--far", "0.02"]) == 2


@pytest.mark.slow
def test_sketches_alone_find_the_speaker_and_follow_the_store(empty, voices, monkeypatch):
    monkeypatch.setattr(identify, "_SHORTLIST", 1)
    for voice in "ljspeech", "cori", "john":
        enrol_once(empty, voice, *voices.takes(voice, slice(4)))

    def nearest(voice):
        return empty.identify(voices.path(f"{voice}-prompt-3"), top=1).ranking[0].speaker

    assert [nearest(voice) for voice in ("ljspeech", "cori", "john")] == [
        "ljspeech",
        "cori",
        "john",
    ]
    empty.delete("cori")
    empty.enroll("john", *voices.takes("cori"), replace=True)
    assert nearest("cori") == "john"


@pytest.mark.slow
def test_a_damaged_speaker_hides_nobody_else(empty, voices, caplog):
    for voice in "john", "cori":
        enrol_once(empty, voice, *voices.takes(voice))
    with closing(sqlite3.connect(empty.store.location, isolation_level=None)) as sql:
        sql.execute("UPDATE tpsv_store_voiceprints SET sealed_voiceprint = 1.5 WHERE rowid = 1")
    assert empty.identify(voices.path("cori-prompt-3")).speaker == "cori"
    assert empty.store.events(1, "john")[0].pseudonym in caplog.text
