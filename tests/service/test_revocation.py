"""What a key began ends when it is revoked."""

import pytest

from tests.service.calls import on_the_line, padded
from tests.service.carrier import finish, frames, open_stream, stream
from tests.service.servers import GENUINE, bearer, ok, refusal, speech, takes_of
from tpsv.store.store import Store


@pytest.fixture
def store(server):
    with Store(server.store, server.key_file) as opened:
        yield opened


@pytest.fixture
def start(server, store, name):
    """With a new key, which has the name `name`."""
    headers = bearer(store.api_keys.create(name))
    return lambda what, **body: ok(server.api.post(f"/v1/{what}", json=body, headers=headers))


def test_a_replacement_cannot_be_finished(server, store, start, ada, name):
    revision = store.speaker(ada).revision
    started = start("enrolments", speaker=ada, replace=True)
    path = f"/v1/enrolments/{started['id']}"
    for take in takes_of("cori")[:4]:
        audio = take.path.read_bytes()
        ok(server.api.post(f"{path}/takes", params={"text": take.text}, content=audio))
    store.api_keys.revoke(name)
    assert refusal(server.as_browser(started, "finish")) == (401, "bad_token")
    assert refusal(server.api.post(f"{path}/finish")) == (404, "unknown_id")
    assert store.speaker(ada).revision == revision


def test_a_login_ends_and_another_keys_goes_on(server, store, start, ada, name):
    started, other = start("challenges", speaker=ada), server.start("challenges", ada)
    store.api_keys.revoke(name)
    for step in "task", "renew", "answer":
        assert refusal(server.as_browser(started, step, speech(GENUINE))) == (401, "bad_token")
    assert ok(server.as_browser(other, "answer", speech(GENUINE)))["decision"] == "accept"


def test_a_stream_is_not_judged(server, store, start, ada, name, voices):
    token = start("challenges", speaker=ada)["token"]
    url = server.url.replace("http", "ws")
    url += f"/v1/recorder/stream?encoding=mulaw&sample_rate=8000&token={token}"
    first, *rest = frames(on_the_line(padded(voices.samples(GENUINE), 0.5, 1.2)))
    decisions = server.decisions()
    with open_stream(url) as socket:
        socket.send(first)
        store.api_keys.revoke(name)
        assert finish(socket, rest).code == 1008
    assert stream(url, [first]).reason == "bad_token"
    assert server.decisions() == decisions
