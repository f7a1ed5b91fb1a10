import io
import json
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly
from threadpoolctl import threadpool_limits

from tests.service.launcher import DIGITS, SENTENCE
from tests.service.servers import (
    GENUINE,
    IMPOSTOR,
    REPLAY,
    ROOT,
    bearer,
    ok,
    path_of,
    refusal,
    speech,
    takes_of,
)
from tpsv.verifier import Verifier

pytestmark = pytest.mark.usefixtures("on_servers_store")


def wav(samples, rate=16_000, subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format="WAV")
    return file.getvalue()


@pytest.mark.parametrize(
    ("recording", "reason"), [(GENUINE, "ok"), (IMPOSTOR, "wrong_speaker"), (REPLAY, "wrong_text")]
)
def test_the_result_is_the_commands(server, ada, tpsv, recording, reason):
    challenge = server.start("challenges", ada)
    assert (challenge["prompt"], server.read(challenge)["status"]) == (SENTENCE, "open")
    state = ok(server.answer(challenge, speech(recording)))
    assert state == server.read(challenge)
    assert (state["speaker"], state["status"], state["accepted"]) == (ada, "done", reason == "ok")
    assert state["result"]["reason"] == reason
    _, printed = tpsv("verify", ada, path_of(recording), "--prompt", SENTENCE, "--json")
    # A challenge asks more of a first answer, since it can ask for a second.
    assert state["result"] | {"speaker_threshold": 0} == json.loads(printed) | {
        "speaker_threshold": 0
    }
    assert refusal(server.answer(challenge, speech(GENUINE))) == (409, "challenge_closed")


@pytest.mark.slow
def test_enrolling_in_steps_gives_the_librarys_voiceprint(server, name):
    takes = takes_of("ljspeech")
    # The last digits of a matrix product depend on its threads, and the service uses one.
    with threadpool_limits(1), Verifier() as verifier:
        verifier.enroll(name, [take.path for take in takes], [take.text for take in takes])
        stepwise, at_once = (verifier.verify(n, path_of(GENUINE), SENTENCE) for n in ("ada", name))
    assert stepwise == at_once


def test_enrolment_reports_its_progress(server, name):
    started, takes = server.start("enrolments", name), takes_of("ljspeech")
    path = f"/v1/enrolments/{started['id']}"

    def send(number, **query):
        audio = takes[number].path.read_bytes()
        return ok(server.api.post(f"{path}/takes", content=audio, params=query))

    assert started["prompt"] == takes[0].text
    first = send(0)
    assert (first["takes"], first["can_finish"], first["sentence"]) == (1, False, takes[1].text)
    assert refusal(server.api.post(f"{path}/finish")) == (422, "too_little_speech")
    assert "does not match" in send(5)["left_out"]
    copy = send(0, text=takes[0].text)
    assert "repeats" in copy["left_out"]
    assert copy["speech_seconds"] == first["speech_seconds"]
    assert [send(number)["can_finish"] for number in (3, 4, 5)][-1]
    assert refusal(server.api.get(f"/v1/speakers/{name}")) == (404, "unknown_speaker")

    done = ok(server.api.post(f"{path}/finish"))
    assert (done["status"], done["result"]["takes"]) == ("done", 4)
    assert done == ok(server.api.get(path)) == ok(server.api.post(f"{path}/finish"))
    assert refusal(server.api.post(f"{path}/takes", content=b"x")) == (409, "enrolment_closed")


@pytest.mark.slow
def test_an_enrolled_speaker_changes_only_when_asked(server, name):
    server.enrol(name, count=6)
    again = server.api.post("/v1/enrolments", json={"speaker": name})
    assert refusal(again) == (409, "speaker_exists")
    started = server.start("enrolments", name, add=True)
    assert ok(server.as_browser(started, "takes", speech("ljspeech-enrol-07")))["can_finish"]
    ok(server.as_browser(started, "finish"))
    assert ok(server.api.get(f"/v1/speakers/{name}"))["takes"] == 7


@pytest.mark.slow
def test_any_name_can_be_listed_read_and_deleted(server):
    speaker = "Zoë/unlock?#% <b>"
    path = f"/v1/speakers/{quote(speaker, safe='')}"
    server.enrol(speaker)
    state = ok(server.api.get(path)).items()
    assert any(each.items() <= state for each in ok(server.api.get("/v1/speakers")))
    ok(server.api.delete(path))
    assert speaker not in [each["name"] for each in ok(server.api.get("/v1/speakers"))]
    assert refusal(server.api.delete(path)) == (404, "unknown_speaker")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoding", "subtype", "rate"),
    [("mulaw", "ULAW", 8000), ("alaw", "ALAW", 8000), ("s16le", "PCM_16", 16_000)],
)
def test_bare_telephone_samples_score_as_their_file_does(server, ada, encoding, subtype, rate):
    samples = resample_poly(soundfile.read(path_of("ljspeech-digits"))[0], rate, 16_000) / 2
    bare = io.BytesIO()
    soundfile.write(bare, samples, rate, subtype, endian="LITTLE", format="RAW")
    challenge = server.start("challenges", ada, digits=8)
    state = ok(server.answer(challenge, bare.getvalue(), encoding=encoding, sample_rate=rate))
    server.forget_answers(ada)
    as_file = ok(
        server.answer(server.start("challenges", ada, digits=8), wav(samples, rate, subtype))
    )
    assert challenge["prompt"] == DIGITS
    assert len(state["result"]["words"]) == 8
    assert state["result"] == as_file["result"]


@pytest.mark.slow
def test_five_failures_with_speech_lock_out_the_service_and_the_command(server, ada, tpsv):
    assert server.attempt(ada, IMPOSTOR)["result"]["decision"] == "reject"
    word = soundfile.read(path_of(GENUINE), frames=10_000)[0]
    for samples, reason in [(np.zeros(16_000), "no_speech"), (word, "too_short")] * 3:
        state = ok(server.answer(server.start("challenges", ada), wav(samples)))
        assert state["result"]["reason"] == reason
    spare = server.start("challenges", ada)
    assert tpsv("verify", ada, path_of(REPLAY))[0] == 1

    assert refusal(server.answer(spare, speech(GENUINE))) == (409, "challenge_closed")
    waiting = server.start("challenges", ada)
    assert waiting["prompt"] == ""
    for locked in [
        server.answer(waiting, speech(GENUINE)),
        server.api.post("/v1/challenges", json={"speaker": ada, "may_wait": False}),
        server.api.post("/v1/challenges", json={"speaker": ada, "digits": 8}),
    ]:
        assert refusal(locked) == (429, "locked_out")
        assert 0 < int(locked.headers["Retry-After"]) <= 60
    status, printed = tpsv("prompt", ada)
    assert (status, "tpsv unlock" in printed) == (2, True)
    assert tpsv("unlock", ada)[0] == 0
    assert server.attempt(ada)["accepted"]


@pytest.mark.slow
def test_new_prompts_are_limited_and_the_same_one_is_not(server, name):
    assert all(server.start("challenges", name)["prompt"] for _ in range(21))
    for _ in range(20):
        ok(server.answer(server.start("challenges", name), wav(np.zeros(1600))))
    refused = server.api.post("/v1/challenges", json={"speaker": name, "may_wait": False})
    assert refusal(refused) == (429, "too_many_challenges")


def test_every_backend_route_needs_a_live_key(server, ada, tpsv, name):
    key = tpsv("keys", "create", name)[1].split()[0]
    ok(server.browser.get("/v1/speakers", headers=bearer(key)))
    tpsv("keys", "revoke", name)
    challenge = server.start("challenges", ada)
    routes = [
        (method, path.format(id=challenge["id"], speaker=ada))
        for path, methods in ok(server.browser.get("/openapi.json"))["paths"].items()
        for method in methods
        if path.startswith("/v1/") and not path.startswith("/v1/recorder/")
    ]
    assert len(routes) == 17
    for method, path in routes:
        for headers in ({}, bearer(key), bearer(challenge["token"])):
            response = server.browser.request(method, path, headers=headers, json={"speaker": ada})
            assert refusal(response) == (401, "bad_api_key"), path
    assert ok(server.answer(challenge, speech(GENUINE)))["accepted"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b'{"speaker": "ada", "prompt": "my own words"}', "bad_request"),
        (b'{"speaker": 7}', "bad_request"),
        (b'{"speaker": ', "bad_request"),
        (b'{"speaker": " "}', "bad_name"),
        (b'{"speaker": "a\\u0000"}', "bad_name"),
        (b'{"speaker": "ada", "digits": 4}', "bad_digit_count"),
    ],
)
def test_bad_requests_are_named(server, body, code):
    headers = {"Content-Type": "application/json"}
    assert refusal(server.api.post("/v1/challenges", content=body, headers=headers)) == (422, code)


def test_the_frameworks_own_refusals_have_codes_too(server):
    assert refusal(server.api.get("/v1/nothing")) == (404, "not_found")
    assert refusal(server.api.put("/v1/challenges")) == (405, "wrong_method")
    assert refusal(server.api.get("/v1/challenges/%00")) == (404, "unknown_id")


def test_a_newcomers_first_requests_get_advice(server, ada):
    assert "/openapi.json" in server.api.get("/").text
    assert "Content-Type" in server.api.post("/v1/challenges", content='{"speaker": "ada"}').text
    challenge = server.start("challenges", ada)
    assert "--data-binary" in server.answer(challenge, b"answer.wav").text
    headers = bearer(challenge["token"])
    told = server.browser.post("/v1/recorder/answer", content=b"answer.wav", headers=headers)
    assert refusal(told) == (422, "no_audio") and "curl" not in told.text


def test_what_is_not_audio_spends_nothing(server, ada):
    challenge = server.start("challenges", ada)
    for audio, query, expected in [
        (b"", {}, (422, "no_audio")),
        (b"words", {}, (422, "no_audio")),
        (bytes(9), {"encoding": "mulaw"}, (422, "bad_request")),
        (bytes(9), {"encoding": "mulaw", "sample_rate": -1}, (422, "bad_sample_rate")),
        (wav(np.zeros(9)), {"encoding": "mulaw", "sample_rate": 8000}, (422, "bad_audio")),
        (bytes(61 * 8000), {"encoding": "mulaw", "sample_rate": 8000}, (413, "too_long")),
    ]:
        assert refusal(server.answer(challenge, audio, **query)) == expected
    assert ok(server.answer(challenge, speech(GENUINE)))["accepted"]


def test_the_trail_and_the_metrics_record_a_decision(server, ada, tpsv):
    before = server.decisions()
    state = server.attempt(ada, IMPOSTOR)
    assert server.decisions() == before + 1
    metrics = server.browser.get("/metrics").text
    assert 'tpsv_requests_total{route="answer_challenge",status="200"}' in metrics
    assert ada not in metrics
    assert 'tpsv_decisions_total{channel="wideband",decision="reject"} 0' not in metrics
    assert 'tpsv_decisions_total{channel="wideband",decision="reject"}' in metrics
    [event] = json.loads(tpsv("audit", ada, "--last", 1, "--json")[1])
    recorded = [event[key] for key in ("actor", "action", "detail", "ticket_id")]
    assert recorded == ["first", "reject", "wrong_speaker", state["id"]]


@pytest.mark.slow
@pytest.mark.parametrize(("recording", "is_use"), [(GENUINE, True), (IMPOSTOR, False)])
def test_acceptance_on_the_callers_own_prompt_counts_as_use(server, tpsv, recording, is_use):
    with closing(sqlite3.connect(server.store)) as file, file:
        file.execute("UPDATE tpsv_store_speakers SET used = 0, updated = 0")
    tpsv("verify", "ada", path_of(recording), "--prompt", SENTENCE)
    listed = tpsv("purge", "--unused-for", "1y", "--dry-run")[1]
    assert ("Would delete ada." in listed) is not is_use


@pytest.mark.slow
def test_a_lockout_is_counted_once(server, name):
    def lockouts():
        series = 'tpsv_lockouts_total{cause="locked_out"} '
        return float(server.browser.get("/metrics").text.split(series)[1].split()[0])

    counts = [lockouts()]
    while (challenge := server.start("challenges", name))["prompt"]:
        ok(server.answer(challenge, speech(IMPOSTOR)))
        counts.append(lockouts())
    assert refusal(server.answer(challenge, speech(IMPOSTOR))) == (429, "locked_out")
    assert [count - counts[0] for count in (*counts[1:], lockouts())] == [0, 0, 0, 0, 1, 1]


def test_the_manuals_integration(server, ada, monkeypatch):
    monkeypatch.setenv("TPSV_URL", server.url)
    monkeypatch.setenv("TPSV_API_KEY", server.api_key)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    manual, names = (ROOT / "docs" / "service.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    with closing(names["tpsv"]):
        for recording, passes in [(IMPOSTOR, False), (None, False), (GENUINE, True)]:
            session = {}
            token = re.search('data-token="(.*?)"', names["voice_form"](session, ada))[1]
            if recording:
                ok(server.as_browser({"token": token}, "answer", speech(recording)))
            assert names["voice_passed"](session, ada) is passes
        assert names["voice_passed"](session, ada) is False
