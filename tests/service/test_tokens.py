"""What a browser can and cannot do and learn."""

import pytest

from tests.service.launcher import DIGITS, SENTENCE
from tests.service.servers import GENUINE, IMPOSTOR, REPLAY, bearer, ok, refusal, speech
from tpsv.audio.headerless import Encoding, as_wav
from tpsv.errors import TpsvError
from tpsv.service.origins import origin

SILENCE = as_wav(bytes(32_000), Encoding.S16LE, 16_000)


def seen(server, speaker, audio):
    started = server.start("challenges", speaker)
    steps = "task", "answer", "answer", "task"
    replies = [server.as_browser(started, step, audio) for step in steps]
    state = server.read(started)
    replies.append(server.as_browser(started, "renew"))
    return [(each.status_code, each.json() | {"seconds_left": None}) for each in replies], state


def test_a_browser_gets_a_decision_and_no_score(server, ada):
    (task, answer, again, after, renewed), state = seen(server, ada, speech(GENUINE))
    assert (task[1]["status"], task[1]["prompt"]) == ("open", SENTENCE)
    verdict = after[1]["verdict"]
    assert (verdict["decision"], set(verdict)) == ("accept", {"decision", "advice", "message"})
    assert answer[1] == verdict | {"seconds_left": None}
    assert (after[1]["status"], after) == ("accepted", renewed)
    assert ada not in str(after)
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
@pytest.mark.slow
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


@pytest.mark.slow
def test_only_a_token_joins_another_login(server, ada):
    own, twin, thief = (server.start("challenges", ada) for _ in range(3))
    for started, other in [(own, twin["token"]), (own, thief["id"]), (thief, own["id"])]:
        headers = bearer(started["token"])
        ok(server.browser.post("/v1/recorder/join", headers=headers, json={"token": other}))
    ok(server.as_browser(own, "answer", speech(GENUINE)))
    assert [server.read(each)["accepted"] for each in (own, twin, thief)] == [True, True, False]


def test_another_try_keeps_to_digits(server, name):
    started = server.start("challenges", name, digits=8)
    ok(server.as_browser(started, "answer", SILENCE))
    assert ok(server.as_browser(started, "renew"))["prompt"] == DIGITS


@pytest.mark.slow
def test_a_take_that_is_sent_twice_counts_once(server, name):
    started, audio = server.start("enrolments", name), speech("ljspeech-enrol-01")
    assert ok(server.as_browser(started, "takes?turn=0", audio))["takes"] == 1
    assert refusal(server.as_browser(started, "takes?turn=0", audio)) == (409, "out_of_turn")


def test_a_browser_cannot_choose_its_enrolment_text(server, name):
    started = server.start("enrolments", name)
    assert ok(server.as_browser(started, f"takes?text={SENTENCE}", speech(GENUINE)))["takes"] == 0


@pytest.mark.slow
def test_adding_another_voice_fails_once_and_tells_only_the_backend(server, ada):
    started = server.start("enrolments", ada, add=True)
    path = f"/v1/enrolments/{started['id']}"
    ok(server.api.post(f"{path}/takes", params={"text": SENTENCE}, content=speech(IMPOSTOR)))
    refused = server.as_browser(started, "finish")
    assert refusal(refused) == (409, "start_again")
    assert ada not in refused.text
    assert ok(server.as_browser(started, "task"))["failure"] == "mixed_speakers"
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
    for sender, is_listed in [(site.origin, True), ("https://other.example", False)]:
        reply = server.browser.get("/v1/recorder/origin", headers={"Origin": sender})
        assert reply.json() == {"is_listed": is_listed}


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
