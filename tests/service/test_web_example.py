"""What the web example tells its visitors. tests/service/browser has it with the recorder."""

import os
import re
import runpy
from unittest.mock import patch

import httpx
import pytest
from fastapi.testclient import TestClient

from tests.service.servers import GENUINE, IMPOSTOR, ROOT, ok, speech, takes_of
from tpsv.store.api_keys import Scope
from tpsv.store.store import Store
from tpsv.store.tables import tickets

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def store(server):
    with Store(server.store, server.key_file) as store:
        yield store


@pytest.fixture(scope="module")
def example(server, store):
    """Its key has only the scopes that a login server needs."""
    key = store.api_keys.create("example-login", [Scope.VERIFY, Scope.ENROL])
    with patch.dict(os.environ, {"TPSV_URL": server.url, "TPSV_API_KEY": key, "NO_PROXY": "*"}):
        example = runpy.run_path(str(ROOT / "examples" / "web_login.py"))
    example["app"].state.language, example["app"].state.words = None, "{}"
    with example["tpsv"]:
        yield example
    for account in example["accounts"].values():
        server.api.delete(f"/v1/speakers/{account.speaker}")


@pytest.fixture
def visitor(example):
    return TestClient(example["app"])


def sign_up(visitor, name, password="secret"):
    return visitor.post("/", data={"name": name, "password": password, "action": "sign-up"})


def notice(page):
    return "".join(re.findall(r'role="alert">(.*?)<', page.text))


def test_a_taken_name_is_called_taken(visitor, name):
    sign_up(visitor, name)
    for password in ("secret", "other"):
        reply = sign_up(visitor, name, password)
        assert reply.status_code == 409 and "name is taken" in notice(reply)
    assert "name and a password" in notice(sign_up(visitor, " "))


def test_the_page_says_whose_login_it_is(visitor):
    assert "Logging in as <b>&lt;i&gt;{Zoë}</b>" in sign_up(visitor, "<i>{Zoë}").text
    visitor.post("/log-out")
    assert "took too long" in notice(visitor.post("/voice"))


def test_continuing_early_or_late_is_explained(visitor, example, server, store, name):
    def started(page):
        token = re.search(r'data-token="(.*?)"', page.text)[1]
        return {"id": token.split(".")[0], "token": token}

    assert notice(sign_up(visitor, name)) == ""
    page = visitor.post("/voice")
    assert "not enrolled yet" in notice(page)
    for take in takes_of("ljspeech")[:4]:
        ok(server.as_browser(started(page), "takes", take.path.read_bytes()))
    ok(server.as_browser(started(page), "finish"))
    page = visitor.post("/voice")
    assert notice(page) == "" and "Confirm with your voice" in page.text

    ok(server.as_browser(started(page), "answer", speech(IMPOSTOR)))
    assert "not confirmed yet" in notice(visitor.post("/voice"))
    assert notice(visitor.get("/voice")) == ""
    with store.database.transaction("write") as tx:
        tickets.remove_all(tx, example["accounts"][name].speaker, tickets.ChallengeTicket)
    page = visitor.post("/voice")
    assert "took too long" in notice(page)
    ok(server.as_browser(started(page), "answer", speech(GENUINE)))
    with patch.object(example["tpsv"], "get", side_effect=httpx.ConnectError("down")):
        assert "not answering" in notice(visitor.post("/voice"))
    assert f"Welcome, {name}" in visitor.post("/voice").text


def test_a_lockout_is_not_called_lateness(visitor, example, server, name):
    sign_up(visitor, name)
    server.enrol(speaker := example["accounts"][name].speaker, count=3)
    for _ in range(5):
        server.attempt(speaker, IMPOSTOR)
    visitor.get("/voice")
    assert "not confirmed yet" in notice(visitor.post("/voice"))


def test_each_language_has_all_the_sites_words(example):
    assert example["TEXTS"]["es"].keys() == example["TEXTS"]["en"].keys()
