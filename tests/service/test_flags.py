"""A flag names someone else, so its name is only for a key that could list them anyway."""

import re

import numpy as np
import pytest

from tests.service.servers import GENUINE, bearer, ok, speech
from tpsv.audio.decode import encode_flac
from tpsv.store.store import Store

LABEL = "case 21"


@pytest.fixture(scope="module")
def flagged(server, voices):
    """The path of an enrolment in ada's voice, which is also watched."""
    audio = encode_flac(np.concatenate([voices.samples(f"ljspeech-enrol-0{n}") for n in "6789"]))
    voice = ok(server.api.post("/v1/watchlist", params={"label": LABEL}, content=audio))
    yield f"/v1/enrolments/{server.enrol('double')['id']}"
    ok(server.api.delete("/v1/speakers/double"))
    ok(server.api.delete(f"/v1/watchlist/{voice['id']}"))


def key_with(server, name, *scopes):
    with Store(server.store, server.key_file) as store:
        return bearer(store.api_keys.create(name, scopes))


def names(response):
    flags = ok(response)["result"]["flags"]
    assert all(flag["id"] for flag in flags)
    return {flag["kind"]: flag["name"] for flag in flags}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scopes", "label", "is_named"),
    [
        ("enrol", "", False),
        ("manage verify metrics", "", False),
        ("enrol watchlist", LABEL, False),
        ("enrol support", "", True),
    ],
)
def test_an_enrolments_flags(server, flagged, name, scopes, label, is_named):
    key = key_with(server, name, *scopes.split())
    other = names(server.api.get(flagged))["same_voice"]
    expected = {"watchlist": label, "same_voice": other if is_named else ""}
    assert other and names(server.api.get(flagged, headers=key)) == expected
    assert names(server.api.post(f"{flagged}/finish", headers=key)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scopes", "label"), [("verify", ""), ("verify support", ""), ("verify watchlist", LABEL)]
)
def test_an_answers_flags(server, flagged, ada, name, scopes, label):
    key = key_with(server, name, *scopes.split())
    path = f"/v1/challenges/{server.start('challenges', ada)['id']}"
    answered = server.api.post(f"{path}/answer", content=speech(GENUINE), headers=key)
    assert names(answered) == names(server.api.get(path, headers=key)) == {"watchlist": label}


def test_no_other_route_gives_flags(server):
    api = ok(server.api.get("/openapi.json"))

    def has_flags(schema):
        used = re.findall(r"#/components/schemas/([\w-]+)", str(schema))
        return "Flag" in used or any(has_flags(api["components"]["schemas"][each]) for each in used)

    assert {path for path, methods in api["paths"].items() if has_flags(methods)} == {
        "/v1/enrolments/{id}",
        "/v1/enrolments/{id}/finish",
        "/v1/challenges/{id}",
        "/v1/challenges/{id}/answer",
    }
