"""The limits that a real server would take too long to reach, set low in an app of its own."""

import time
from contextlib import closing

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from tests.service.calls import on_the_line, padded
from tpsv.service.handlers import Handlers
from tpsv.service.metrics import Metrics
from tpsv.service.runtime import Runtime, Settings
from tpsv.service.streams import route
from tpsv.service.streams.connection import Connections
from tpsv.service.workers import Workers
from tpsv.text.language import Language


@pytest.fixture
def connect(voices, monkeypatch):
    """The prompt is the one that the demo says, so that a part of that is a part of the answer."""
    monkeypatch.setattr(Language, "digits", lambda *_: voices.text("ljspeech-digits"))
    with closing(Runtime(Settings())) as runtime, closing(Workers(Settings(), 1)) as workers:
        app, metrics = FastAPI(), Metrics(lambda: 0)
        app.include_router(
            route.stream_api(Handlers(runtime, workers, metrics), metrics, Connections())
        )
        token = runtime.challenges.issue("ada", 8, "test").token
        path = f"/v1/recorder/stream?token={token}&encoding=mulaw&sample_rate=8000"
        with TestClient(app) as client:
            yield lambda: client.websocket_connect(path)


@pytest.mark.slow
def test_a_connection_too_many_is_refused_until_one_has_ended(connect, monkeypatch):
    monkeypatch.setattr(route, "MAX_STREAMS", 1)
    with connect() as first, connect() as second:
        assert second.receive_json()["outcome"] == "overloaded"
        assert second.receive()["code"] == 1013
        first.send_json({"event": "stop"})
        assert first.receive_json()["outcome"] == "silence"
    with connect() as third:
        third.send_json({"event": "stop"})
        assert third.receive_json()["outcome"] == "silence"


def test_a_stream_that_drips_is_ended_by_the_clock(connect, monkeypatch):
    monkeypatch.setattr(route, "STREAM_DEADLINE", 0)
    with connect() as socket:
        socket.send_bytes(b"\xff")
        assert socket.receive_json()["outcome"] == "too_long"


def test_a_pause_is_waited_out_though_no_frames_come_in_it(connect, voices, monkeypatch):
    monkeypatch.setattr(route, "_LULL", 0.01)
    monkeypatch.setattr(route, "STALL_DEADLINE", 0.3)
    start = on_the_line(padded(voices.samples("ljspeech-digits")))[:16_000]
    with connect() as socket:
        socket.send_bytes(start)
        time.sleep(0.8)
        socket.send_json({"event": "dtmf", "dtmf": {"digit": "0"}})
        assert socket.receive_json()["outcome"] == "key_pressed"
