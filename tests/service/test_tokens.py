"""What a browser can and cannot do and learn."""

import pytest

from tests.service.launcher import SENTENCE
from tests.service.servers import GENUINE, IMPOSTOR, REPLAY, bearer, ok, refusal, speech
from tpsv.audio.headerless import Encoding, as_wav
from tpsv.errors import TpsvError
from tpsv.service.origins import origin

SILENCE = as_wav(bytes(32_000), Encoding.S16LE, 16_000)


def seen(server, speaker, audio):
    started = server.start("challenges", speaker)
    replies = [server.as_browser(started, step, audio) for step in ("task", "answer", "answer")]
    return [(reply.status_code, reply.json()) for reply in replies], server.read(started)


def test_a_browser_gets_a_decision_and_no_score(server, ada):
    (task, answer, again), state = seen(server, ada, speech(GENUINE))
    assert task == (200, {"kind": "challenge", "prompt": SENTENCE, "progress": None})
    assert (answer[1]["decision"], set(answer[1])) == ("accept", {"decision", "message"})
    assert again[1]["error"]["code"] == "challenge_closed"
    assert state["accepted"]


def test_a_browser_cannot_tell_which_gate_refused(server, ada):
    assert seen(server, ada, speech(IMPOSTOR))[0] == seen(server, ada, speech(REPLAY))[0]


def test_only_the_backend_learns_that_an_answer_was_heard_before(server, ada):
    assert server.attempt(ada)["accepted"]
    replies, state = seen(server, ada, speech(GENUINE))
    assert (state["accepted"], state["result"]["reason"]) == (False, "heard_before")
    assert replies == seen(server, ada, speech(IMPOSTOR))[0]


# An unknown name's answers are judged against cori's voice, which must not get in either.
@pytest.mark.parametrize("recording", [IMPOSTOR, REPLAY, "cori-prompt-3", None])
def test_an_unknown_name_looks_like_someone_elses(server, ada, name, recording):
    audio = speech(recording) if recording else SILENCE
    replies, state = seen(server, name, audio)
    assert replies == seen(server, ada, speech(IMPOSTOR) if recording else audio)[0]
    assert (state["enrolled"], state["accepted"]) == (False, False)
    assert state["result"]["speaker_score"] is None


def test_a_token_does_its_one_job(server, ada, name):
    challenge, enrolment = server.start("challenges", ada), server.start("enrolments", name)
    for started, step in [
        (challenge, "takes"),
        (challenge, "finish"),
        (enrolment, "answer"),
        ({"token": server.api_key}, "task"),
        ({"token": challenge["id"]}, "answer"),
    ]:
        assert refusal(server.as_browser(started, step, speech(GENUINE))) == (401, "bad_token")
    assert ok(server.as_browser(challenge, "answer", speech(GENUINE)))["decision"] == "accept"


def test_a_browser_cannot_choose_its_enrolment_text(server, name):
    started = server.start("enrolments", name)
    assert ok(server.as_browser(started, f"takes?text={SENTENCE}", speech(GENUINE)))["takes"] == 0


def test_adding_another_voice_fails_once_and_tells_only_the_backend(server, ada):
    started = server.start("enrolments", ada, add=True)
    path = f"/v1/enrolments/{started['id']}"
    ok(server.api.post(f"{path}/takes", params={"text": SENTENCE}, content=speech(IMPOSTOR)))
    refused = server.as_browser(started, "finish")
    assert refusal(refused) == (409, "start_again")
    assert ada not in refused.text
    assert ok(server.api.get(path))["failure"]["code"] == "different_speaker"
    assert refusal(server.as_browser(started, "finish")) == (409, "enrolment_closed")
    assert ok(server.api.get(f"/v1/speakers/{ada}"))["takes"] == 9


def test_only_listed_sites_may_call_and_only_the_recorder(server, site):
    def allowed(path, sender):
        headers = {"Origin": sender, "Access-Control-Request-Method": "POST"}
        return server.browser.options(path, headers=headers).headers.get(
            "Access-Control-Allow-Origin"
        )

    assert allowed("/v1/recorder/answer", site.origin) == site.origin
    assert allowed("/v1/recorder/answer", "https://other.example") is None
    assert allowed("/v1/challenges", site.origin) is None
    assert allowed("/try/session", site.origin) is None


def test_origins_are_read_as_browsers_write_them():
    assert origin(" HTTPS://Shop.Example:443/") == "https://shop.example"
    assert origin("http://[::1]:3000") == "http://[::1]:3000"
    for typed in ("*", "null", "shop.example", "https://*.example", "https://shop.example/login"):
        with pytest.raises(TpsvError, match="--allow-origin"):
            origin(typed)


def test_the_try_out_page_reaches_no_real_speaker(server, ada):
    real = server.start("challenges", ada)
    assert refusal(server.browser.get("/try/v1/recorder/task", headers=bearer(real["token"]))) == (
        401,
        "bad_token",
    )
    code = server.try_link.partition("#")[2]
    for path, secret in [("session", "guess"), ("enrolment", code), ("challenge", server.api_key)]:
        response = server.browser.post(f"/try/{path}", headers=bearer(secret))
        assert refusal(response) == (401, "bad_link")
    assert ok(server.answer(real, speech(GENUINE)))["accepted"]
