"""Each reader is told only what they can act on."""

import re

import pytest

from tests.service.servers import GENUINE, REPLAY, ok, speech
from tpsv.decision.reasons import Reason
from tpsv.login.listener import Ending

COMMAND_LINE = re.compile(r"--[a-z]|tpsv [a-z]|TPSV_")


@pytest.mark.slow
def test_a_backend_hears_of_no_command_line(server, ada, name):
    def post(path, **body):
        return server.api.post(f"/v1/{path}", json=body)

    take = f"/v1/enrolments/{server.start('enrolments', name)['id']}/takes?text=blorfle"
    for _ in range(5):
        server.attempt(name, REPLAY)
    replies = {
        "locked_out": post("challenges", speaker=name, may_wait=False),
        "speaker_exists": post("enrolments", speaker=ada),
        "bad_request": post("enrolments", speaker=ada, add=True, replace=True),
        "bad_digit_count": post("enrolments", speaker=name, digits=2),
        "unknown_speaker": post("enrolments", speaker=name, add=True),
        "unknown_words": server.api.post(take, content=speech(GENUINE)),
        "bad_api_key": server.browser.get("/v1/speakers"),
    }
    for code, reply in replies.items():
        assert reply.json()["error"]["code"] == code
        assert not COMMAND_LINE.search(reply.text), reply.text


@pytest.mark.slow
def test_nor_in_an_enrolments_advice(server, name):
    advice = server.enrol(name, count=3)["result"]["advice"]
    ok(server.api.delete(f"/v1/speakers/{name}"))
    assert "more speech" in advice and not COMMAND_LINE.search(advice)


def test_a_caller_has_no_microphone_and_nothing_to_read():
    for message in [each.message for each in Reason] + [each.advice or "" for each in Ending]:
        assert not re.search(r"(?i)microphone|\bread\b|written", message), message
