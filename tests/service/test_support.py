"""Scopes, the watchlist, and what support staff read."""

import re
import time

import pytest

from tests.service.servers import GENUINE, IMPOSTOR, bearer, ok, refusal, speech
from tpsv.store.api_keys import Scope
from tpsv.store.store import Store

ROUTES = {
    ("POST", "/v1/challenges"): {"verify"},
    ("GET", "/v1/challenges/{id}"): {"verify"},
    ("POST", "/v1/challenges/{id}/answer"): {"verify"},
    ("POST", "/v1/challenges/{id}/confirm"): {"confirm"},
    ("DELETE", "/v1/learned-takes/{id}"): {"confirm", "manage"},
    ("POST", "/v1/enrolments"): {"enrol", "manage"},
    ("GET", "/v1/enrolments/{id}"): {"enrol", "manage"},
    ("POST", "/v1/enrolments/{id}/takes"): {"enrol", "manage"},
    ("POST", "/v1/enrolments/{id}/finish"): {"enrol", "manage"},
    ("GET", "/v1/speakers"): {"support"},
    ("GET", "/v1/speakers/{speaker}"): {"support"},
    ("POST", "/v1/speakers/{speaker}/unlock"): {"support"},
    ("DELETE", "/v1/speakers/{speaker}"): {"manage"},
    ("GET", "/v1/audit"): {"support"},
    ("GET", "/v1/watchlist"): {"watchlist"},
    ("POST", "/v1/watchlist"): {"watchlist"},
    ("DELETE", "/v1/watchlist/{id}"): {"watchlist"},
    ("GET", "/metrics"): {"metrics"},
}


@pytest.fixture(scope="module")
def keys(server):
    with Store(server.store, server.key_file) as store:
        return {scope: store.api_keys.create(f"only-{scope}", [scope]) for scope in Scope}


def pages(server, path):
    while path:
        response = server.api.get(path)
        yield ok(response)
        path = response.links.get("next", {}).get("url")


def metric(server, series):
    return float(
        re.search(rf"^{re.escape(series)} (\S+)", server.api.get("/metrics").text, re.M)[1]
    )


def test_every_route_that_takes_a_key_asks_for_its_scope(server, keys):
    paths = ok(server.api.get("/openapi.json"))["paths"]
    guarded = {
        (method.upper(), path)
        for path, methods in paths.items()
        for method, described in methods.items()
        if {"ApiKey": []} in described.get("security", ())
    }
    assert guarded == set(ROUTES)
    for (method, path), expected in ROUTES.items():
        statuses = {
            scope: server.api.request(method, path, headers=bearer(key)).status_code
            for scope, key in keys.items()
        }
        assert {scope for scope, status in statuses.items() if status != 403} == expected, path


def test_a_login_server_cannot_change_a_voice(server, ada, keys):
    own = bearer(keys["enrol"])
    for option in "add", "replace":
        started = server.api.post(
            "/v1/enrolments", json={"speaker": ada, option: True}, headers=own
        )
        assert refusal(started) == (403, "wrong_scope")
    others = server.start("enrolments", ada, replace=True)
    taken = server.api.post(f"/v1/enrolments/{others['id']}/takes", content=b"x", headers=own)
    assert refusal(taken) == (403, "wrong_scope")
    for widened in f"{keys['enrol']}.manage", keys["enrol"].removesuffix(".enrol"):
        deleted = server.api.delete(f"/v1/speakers/{ada}", headers=bearer(widened))
        assert refusal(deleted) == (401, "bad_api_key")


def test_support_sees_why_a_call_failed(server, ada, name):
    before = time.time()
    challenge = server.start("challenges", ada, reference=f"call {name}")
    assert ok(server.answer(challenge, speech(IMPOSTOR)))["reference"] == f"call {name}"
    state = ok(server.api.get(f"/v1/speakers/{ada}"))
    last = state["attempts"][-1]
    assert (state["failures"], state["locked_until"]) == (1, None)
    assert (last["reason"], last["reference"]) == ("wrong_speaker", f"call {name}")

    def actions(**query):
        return [event["action"] for event in ok(server.api.get("/v1/audit", params=query))]

    assert actions(reference=f"call {name}") == ["reject", "answer", "challenge"]
    assert actions(speaker=ada, since=before, action="reject") == ["reject"]
    assert actions(until="2020-01-01") == actions(since="2999-01-01T00:00:00+02:00") == []


def test_a_challenge_can_only_be_stricter(server, ada, model):
    usual = server.attempt(ada, IMPOSTOR)["result"]["speaker_threshold"]
    strict = server.start("challenges", ada, far=0.001)
    needed, voice = ok(server.answer(strict, speech(IMPOSTOR)))["result"], model.voice_calibration
    assert needed["speaker_threshold"] == voice.threshold(0.001) + voice.unsure_range(0.001).above
    assert needed["speaker_threshold"] > usual
    for far in 0.02, 1e-9:
        asked = server.api.post("/v1/challenges", json={"speaker": ada, "far": far})
        assert refusal(asked) == (422, "bad_far")


@pytest.mark.slow
def test_a_strict_challenge_raises_the_clone_gate_and_the_browser_sees_no_score(server, ada, model):
    strict = server.start("challenges", ada, strict=True)
    shown = ok(server.as_browser(strict, "answer", speech(GENUINE)))
    result = server.read(strict)["result"]
    assert result["clone_threshold"] == model.voice_calibration.clones.strict_threshold
    assert result["clone_score"] is not None and "clone" not in str(shown)


@pytest.mark.parametrize("terms", [{"far": 0.001}, {"strict": True}])
def test_a_lax_login_does_not_pass_a_strict_one_in_another_tab(server, ada, terms):
    lax, strict = server.start("challenges", ada), server.start("challenges", ada, **terms)
    joined = server.browser.post(
        "/v1/recorder/join", json={"token": strict["token"]}, headers=bearer(lax["token"])
    )
    ok(joined)
    assert ok(server.answer(lax, speech(GENUINE)))["accepted"]
    assert not server.read(strict)["accepted"]


def test_an_answer_for_one_payment_does_not_pass_another(server, ada):
    small, large = (server.start("challenges", ada, reference=f"pay-{n}") for n in (10, 9000))
    headers = bearer(small["token"])
    ok(server.browser.post("/v1/recorder/join", json={"token": large["token"]}, headers=headers))
    ok(server.as_browser(small, "answer", speech(GENUINE)))
    assert [server.read(each)["accepted"] for each in (small, large)] == [True, False]


@pytest.mark.slow
def test_pages_hold_each_item_once(server, name):
    server.enrol(name, "cori")
    everyone = [each["name"] for each in ok(server.api.get("/v1/speakers"))]
    paged = [each["name"] for page in pages(server, "/v1/speakers?limit=1") for each in page]
    assert len(everyone) > 1 and sorted(paged) == sorted(everyone)
    ok(server.api.delete(f"/v1/speakers/{name}"))
    trail = [
        e["action"] for page in pages(server, f"/v1/audit?speaker={name}&limit=2") for e in page
    ]
    assert [each for each in trail if not each.endswith("-voice")] == [
        "delete",
        "enrol",
        "start-enrolment",
    ]


@pytest.mark.slow
def test_a_watched_voice_is_flagged_to_the_backend_and_never_to_the_browser(server, ada, name):
    def by_browser():
        challenge = server.start("challenges", ada)
        replies = [server.as_browser(challenge, "answer", speech(IMPOSTOR))]
        replies.append(server.as_browser(challenge, "task"))
        return server.read(challenge)["result"]["flags"], [ok(reply) for reply in replies]

    unflagged, before = by_browser(), metric(server, 'tpsv_flags_total{kind="watchlist"}')
    audio, label = speech("john-enrol-01"), {"label": "case 17"}
    voice = ok(server.api.post("/v1/watchlist", params=label, content=audio))
    again = server.api.post("/v1/watchlist", params=label, content=audio)
    assert refusal(again) == (409, "already_watched")
    assert [*pages(server, "/v1/watchlist?limit=1")] == [[voice]]
    [flag], shown = by_browser()
    assert (flag["kind"], flag["name"], unflagged) == ("watchlist", "case 17", ([], shown))
    assert server.attempt(name, IMPOSTOR)["result"]["flags"][0]["id"] == voice["id"]
    assert server.attempt(ada)["result"]["flags"] == []
    [event] = ok(server.api.get("/v1/audit", params={"speaker": name, "action": "watchlist-match"}))
    assert event["detail"] == voice["id"]
    assert metric(server, 'tpsv_flags_total{kind="watchlist"}') == before + 2
    ok(server.api.delete(f"/v1/watchlist/{voice['id']}"))
    assert by_browser()[0] == []


def test_reasons_and_scores_need_a_key(server, ada):
    server.attempt(ada, IMPOSTOR)
    assert metric(server, 'tpsv_reasons_total{reason="wrong_speaker"}') >= 1
    assert metric(server, 'tpsv_score_bucket{gate="speaker",le="0.0"}') >= 1
    assert not re.search("tpsv_(reasons|score_|flags)", server.browser.get("/metrics").text)
