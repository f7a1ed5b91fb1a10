"""The WebSocket route of a real server, on the demo's speech."""

import json
import time

import numpy as np
import pytest

from tests.enrolments import enrol_once
from tests.service.calls import key_tone, on_the_line, padded, with_pause
from tests.service.carrier import (
    CALL,
    MULAW,
    finish,
    frames,
    media,
    open_stream,
    stream,
    twilio_messages,
)
from tests.service.servers import GENUINE, IMPOSTOR, bearer, ok, refusal, running
from tpsv import Verifier
from tpsv.service.streams.connection import MAX_EARLY_BYTES, MAX_MESSAGE_BYTES, MAX_MESSAGES
from tpsv.store.store import Store

ULAW = "encoding=mulaw&sample_rate=8000"
SILENCE = b"\xff" * 8000
STOP = json.dumps({"event": "stop"})


@pytest.fixture(scope="module")
def said(voices):
    def call(name="cori-prompt-3", subtype="ULAW", after=1.2):
        return on_the_line(padded(voices.samples(name), 0.5, after), subtype)

    return call


@pytest.fixture
def caller(server, name, voices):
    """Enrolled in wideband, in the voice that `said` has."""
    with Verifier(server.store, key_file=server.key_file) as verifier:
        enrol_once(verifier, name, *voices.takes("cori", slice(4)))
    yield name
    ok(server.api.delete(f"/v1/speakers/{name}"))


@pytest.fixture
def url(server):
    return server.url.replace("http", "ws") + "/v1/recorder/stream"


@pytest.fixture
def challenge(server, name):
    return server.start("challenges", name)


def twilio(started, sound, **options):
    return twilio_messages({"token": started["token"]}, sound, **options)


def wait_until(condition):
    assert any(condition() or time.sleep(0.02) for _ in range(1500))


def failures(server, speaker):
    return ok(server.api.get(f"/v1/speakers/{speaker}"))["failures"]


def pcm(voices, name=GENUINE, after=1.2):
    return (padded(voices.samples(name), 0.5, after) * 30000).astype("<i2").tobytes()


def test_twilio_is_sent_nothing_and_the_backend_reads_the_result(server, url, caller, said):
    started = server.start("challenges", caller)
    messages = list(twilio(started, said(), tracks=["inbound", "outbound"]))
    others = [
        ("mark", {"name": "played"}),
        ("newer", {}),
        media(900, said(IMPOSTOR), "outbound"),
    ]
    messages[90:90] = [messages[70], *list(twilio(started, b"", after=others))[2:]]
    closed = stream(url, messages)
    assert (closed.code, closed.reason, closed.replies) == (1000, "finished", [])
    state = server.read(started)
    assert state["accepted"] and state["stream"]["outcome"] == "finished"
    assert 'tpsv_streams_total{outcome="finished"}' in server.browser.get("/metrics").text
    assert stream(url, twilio(started, said())).reason == "challenge_closed"


def test_a_plain_client_learns_the_verdict_and_no_more(server, url, ada, voices):
    started = server.start("challenges", ada)
    setup = json.dumps({"token": started["token"], "encoding": "s16le", "sample_rate": 16000})
    # Frames of an odd size split samples.
    [reply] = stream(url, [setup, *frames(pcm(voices, IMPOSTOR), 641)]).replies
    assert (reply["outcome"], reply["verdict"]["decision"]) == ("finished", "reject")
    assert "did not match" in reply["message"] and "score" not in json.dumps(reply)
    assert server.read(started)["result"]["reason"] == "wrong_speaker"


@pytest.mark.parametrize(
    ("opening", "subtype"),
    [
        (
            "MEDIA_START connection_id:1 format:alaw optimal_frame_size:160",
            "ALAW",
        ),
        ('{"event": "MEDIA_START", "format": "slin", "optimal_frame_size": 320}', "PCM_16"),
    ],
)
def test_asterisk_names_its_codec(server, url, caller, said, opening, subtype):
    started = server.start("challenges", caller)
    with open_stream(f"{url}?token={started['token']}", subprotocols=["media"]) as socket:
        assert socket.subprotocol == "media"
        closed = finish(socket, [opening, "MEDIA_XON", *frames(said(subtype=subtype))])
    assert (closed.reason, closed.replies) == ("finished", [])
    assert server.read(started)["accepted"]


def test_a_carrier_that_sends_nothing_in_silence_is_not_waited_for(url, challenge, said):
    headers = bearer(challenge["token"])
    closed = stream(f"{url}?{ULAW}", frames(said(after=0.3)), additional_headers=headers)
    assert closed.reason == "finished"


@pytest.mark.slow
def test_a_take_whose_end_is_not_found_is_checked_and_the_enrolment_moves_on(
    server, url, name, said
):
    started = server.start("enrolments", name, pause_seconds=1)
    address = f"{url}?{ULAW}&token={started['token']}"
    [reply] = stream(address, frames(said()[:20_000] + SILENCE * 2)).replies
    assert reply["outcome"] == "unfinished" and reply["progress"]["left_out"]
    assert ok(server.as_browser(started, "task"))["turn"] == 1


@pytest.mark.slow
def test_a_stream_adds_a_take(server, url, name, said):
    started = server.start("enrolments", name, digits=8)
    assert started["spoken"]["text"] == "4, 8, 1, 5. 9, 2, 0, 7."
    assert stream(url, twilio(started, said("ljspeech-digits"))).reason == "finished"
    address = f"{url}?{ULAW}&token={started['token']}"
    [reply] = stream(address, [*frames(said(after=0.1)), STOP]).replies
    assert reply["message"] == reply["progress"]["left_out"] == "It does not match its text."
    state = ok(server.api.get(f"/v1/enrolments/{started['id']}"))
    assert (state["progress"]["takes"], state["stream"]["message"]) == (1, reply["message"])


@pytest.mark.slow
def test_what_is_not_judged_spends_nothing(server, url, caller, said):
    started, whole = server.start("challenges", caller), said(after=4)
    hang_up = [("stop", CALL)]
    for outcome, messages in [
        ("silence", twilio(started, SILENCE * 9)),
        ("hung_up", twilio(started, b"", after=hang_up)),
        ("hung_up", twilio(started, whole[:16_000], after=hang_up)),
        ("lost_audio", twilio(started, whole, lost=range(0, 999, 3))),
        ("lost_audio", twilio(started, whole, lost=range(55, 75))),
        ("wrong_encoding", twilio(started, said(subtype="ALAW", after=9))),
    ]:
        assert stream(url, messages).reason == outcome
        state = server.read(started)
        assert (state["status"], state["stream"]["outcome"]) == ("open", outcome)
    assert "A-law, not μ-law" in state["stream"]["detail"]
    stream(url, twilio(started, whole, lost=range(0, 999, 40)))
    assert server.read(started)["result"]["reason"] in ("ok", "second_answer")


@pytest.mark.slow
def test_a_slow_caller_is_waited_for_and_keeps_the_prompt(server, url, caller, voices):
    call = on_the_line(padded(with_pause(voices.samples("cori-prompt-3"), 1.5, 7), 0.5, 1.2))
    hasty = server.start("challenges", caller, pause_seconds=4)
    assert stream(url, twilio(hasty, call)).reason == "unfinished"
    assert (server.read(hasty)["status"], server.read(hasty)["result"]) == ("open", None)
    assert failures(server, caller) == 0
    patient = server.start("challenges", caller)
    assert patient["expires"] == hasty["expires"]
    assert stream(url, twilio(patient, call)).reason == "finished"
    assert server.read(patient)["result"]["reason"] in ("ok", "second_answer")


@pytest.mark.slow
def test_the_first_key_is_told_to_the_backend_alone(server, url, caller, said, voices):
    started, start = server.start("challenges", caller), said()[:12_000]
    address = f"{url}?{ULAW}&token={started['token']}"
    pin = [("dtmf", {"track": "inbound_track", "digit": digit}) for digit in "7391"]
    tone = on_the_line(np.concatenate([voices.samples(GENUINE)[:16_000], key_tone("5")]))
    for key, messages in [
        ("7", twilio(started, start, after=pin)),
        ("*", ["MEDIA_START format:ulaw", start, "DTMF_END digit:* channel_id:1"]),
        ("#", ['{"event": "MEDIA_START"}', '{"event": "DTMF_END", "digit": "#"}']),
        ("5", [*frames(tone), SILENCE]),
    ]:
        closed = stream(address, messages)
        assert (closed.code, closed.reason) == (1000, "key_pressed")
        state = server.read(started)
        assert (state["status"], state["stream"]["key"]) == ("open", key)
    assert "5" not in json.dumps(closed.replies) and closed.replies
    assert failures(server, caller) == 0
    stream(url, twilio(started, said(after=0.1)[:-1600], after=pin))
    state = server.read(started)
    assert state["accepted"] and state["stream"]["key"] == "7"


def test_frames_ahead_of_freeswitchs_metadata_are_kept(url, challenge, said):
    sound = frames(said(subtype="PCM_16"), 320)
    setup = json.dumps({"token": challenge["token"], "encoding": "s16le", "sample_rate": 8000})
    assert stream(url, [bytes(MAX_EARLY_BYTES + 1), setup, *sound]).reason == "bad_token"
    assert stream(url, [*sound[:90], setup, *sound[90:]]).reason == "finished"


@pytest.mark.slow
def test_streams_get_their_outcomes_when_the_service_is_stopped(tmp_path, said):
    store = tmp_path / "db", tmp_path / "key"
    with running(*store) as server:
        url = server.url.replace("http", "ws") + "/v1/recorder/stream"
        started = server.start("challenges", "ada")
        with open_stream(url) as first, open_stream(url) as second:
            for socket in first, second:
                for message in twilio(started, said()[:8000]):
                    socket.send(message)
            # One is refused once the other is being listened to.
            wait_until(lambda: first.protocol.close_rcvd or second.protocol.close_rcvd)
            server.process.terminate()
            ends = [finish(socket, []) for socket in (first, second)]
        assert server.process.wait() == 0
    assert sorted((end.code, end.reason) for end in ends) == [
        (1000, "hung_up"),
        (1008, "out_of_turn"),
    ]
    with Store(*store) as reopened:
        assert reopened.attempts.ticket(started["id"]).stream.outcome == "hung_up"


@pytest.mark.slow
def test_an_answer_is_judged_though_the_line_drops_right_after_it(server, url, caller, said):
    started = server.start("challenges", caller)
    with open_stream(url) as socket:
        for message in twilio(started, said(after=0.1)):
            socket.send(message)
    wait_until(lambda: server.read(started)["stream"])
    assert server.read(started)["accepted"]


def test_one_token_has_one_stream_at_a_time(server, url, challenge):
    with open_stream(url) as first, open_stream(url) as second:
        for socket in (first, second):
            for message in twilio(challenge, SILENCE[:160]):
                socket.send(message)
        wait_until(lambda: first.protocol.close_rcvd or second.protocol.close_rcvd)
        ends = [finish(socket, [STOP]).reason for socket in (first, second)]
    assert sorted(ends) == ["hung_up", "out_of_turn"]


@pytest.mark.parametrize(
    ("query", "messages", "outcome"),
    [
        (ULAW, [SILENCE], "bad_token"),
        (f"{ULAW}&token=API_KEY", [SILENCE], "bad_token"),
        ("", [*twilio_messages({}, SILENCE[:160]), STOP], "bad_token"),
        ("token=TOKEN", [SILENCE, STOP], "bad_stream"),
        ("token=TOKEN", ["DTMF_END digit:1234"], "bad_stream"),
        ("token=TOKEN&encoding=opus", [], "bad_stream"),
        ("token=TOKEN&encoding=mulaw&sample_rate=5", [SILENCE], "bad_sample_rate"),
        ("token=TOKEN", ["MEDIA_START format:g729"], "bad_stream"),
        ("token=TOKEN", ["{not json"], "bad_stream"),
        ("token=TOKEN", ['{"a":' * 9999], "bad_stream"),
        ("token=TOKEN", ['{"event": "media", "media": {"payload": "?"}}'], "bad_stream"),
        ("", list(twilio_messages({}, b"", tracks=["outbound"])), "bad_stream"),
        ("", list(twilio_messages({}, b"", mediaFormat=MULAW | {"channels": 2})), "bad_stream"),
    ],
)
def test_refusals(server, url, challenge, query, messages, outcome):
    query = query.replace("TOKEN", challenge["token"]).replace("API_KEY", server.api_key)
    closed = stream(f"{url}?{query}", messages)
    assert (closed.code, closed.reason) == (1008, outcome)
    assert server.read(challenge)["status"] == "open"


def test_a_huge_message_is_refused(url):
    assert stream(url, [bytes(MAX_MESSAGE_BYTES + 1)]).code == 1009


@pytest.mark.slow
def test_streams_that_stall_or_never_end(server, url, challenge, said):
    with open_stream(url) as idle, open_stream(url) as stalled:
        other = server.start("enrolments", "stalled")
        for message in twilio(other, SILENCE):
            stalled.send(message)
        talk = said("john-enrol-01", after=0.1) + said("cori-enrol-01", after=0.1)
        assert stream(url, twilio(challenge, talk * 6)).reason == "too_long"
        assert stream(url, ["MEDIA_XON"] * (MAX_MESSAGES + 1)).reason == "bad_stream"
        assert [finish(each, []).reason for each in (idle, stalled)] == ["bad_token", "stalled"]
    assert server.read(challenge)["status"] == "open"


def test_an_upload_in_the_wrong_law_is_named_and_spends_nothing(server, challenge, said):
    reply = server.answer(challenge, said(subtype="ALAW"), encoding="mulaw", sample_rate=8000)
    assert refusal(reply) == (422, "wrong_encoding") and "A-law" in reply.text
    assert server.read(challenge)["status"] == "open"
