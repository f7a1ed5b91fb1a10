import asyncio
import json
import os
import signal
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPResponse
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from fastapi import FastAPI, Request

from tests.service.servers import GENUINE, ok, refusal, running, speech
from tpsv.errors import TpsvError
from tpsv.service import connections, request_limits, workers
from tpsv.service.metrics import Metrics
from tpsv.service.runtime import Settings


@contextmanager
def begun_request(server, path, secret, length):
    """Headers alone, on a connection that waits to be told to go on."""
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        headers = f"Host: tpsv\r\nAuthorization: Bearer {secret}\r\nContent-Length: {length}\r\n"
        connection.sendall(
            f"POST {path} HTTP/1.1\r\n{headers}Expect: 100-continue\r\n\r\n".encode()
        )
        yield connection


def reply(connection):
    with closing(HTTPResponse(connection)) as response:
        response.begin()
        return response.status, json.load(response)["error"]["code"]


def scorers(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def test_a_body_is_refused_before_it_is_sent(server, name):
    token = server.start("challenges", name)["token"]
    for path, secret, length, expected in [
        ("/v1/recorder/answer", token, request_limits.MAX_UPLOAD_BYTES + 1, (413, "too_large")),
        ("/v1/recorder/answer", "guess", 1000, (401, "bad_token")),
        ("/v1/challenges", server.api_key, request_limits.MAX_JSON_BYTES + 1, (413, "too_large")),
    ]:
        with begun_request(server, path, secret, length) as connection:
            assert reply(connection) == expected


def test_a_body_of_unstated_length_is_cut_off(server, name):
    chunks = (bytes(2**20) for _ in range(request_limits.MAX_UPLOAD_BYTES // 2**20 + 1))
    assert refusal(server.answer(server.start("challenges", name), chunks)) == (413, "too_large")


def test_stalled_uploads_give_way_to_a_login(server, ada, name):
    with ExitStack() as stack:
        started = server.start("challenges", name)
        first = stack.enter_context(
            begun_request(server, "/v1/recorder/answer", started["token"], 99)
        )
        assert b" 100 " in first.recv(100)
        assert refusal(server.answer(started, speech(GENUINE))) == (409, "out_of_turn")
        for _ in range(request_limits.MAX_REQUESTS - 1):
            stalled = begun_request(server, "/v1/challenges", server.api_key, 99)
            assert b" 100 " in stack.enter_context(stalled).recv(100)
        assert server.attempt(ada)["accepted"]
        assert reply(first) == (503, "overloaded")


@pytest.mark.slow
def test_large_uploads_give_way_to_a_login(server, ada, name):
    size = request_limits.MAX_UPLOAD_BYTES
    with ExitStack() as stack:
        uploads = []
        for number in range(request_limits.MAX_HELD_BYTES // size + 1):
            token = server.start("challenges", f"{name}-{number}")["token"]
            uploads.append(
                stack.enter_context(begun_request(server, "/v1/recorder/answer", token, size))
            )
            assert b" 100 " in uploads[-1].recv(100)
            uploads[-1].sendall(bytes(size - 1 - number))
        assert reply(uploads[0]) == (503, "overloaded")
        assert server.attempt(ada)["accepted"]


@pytest.mark.slow
def test_connections_with_no_request_are_closed_and_never_fill_the_service(tmp_path):
    with running(tmp_path / "db", tmp_path / "key", open_files=200) as server, ExitStack() as stack:
        address = "127.0.0.1", urlsplit(server.url).port
        wait = 3 * connections.HEADER_DEADLINE
        idle = [stack.enter_context(socket.create_connection(address, wait)) for _ in range(300)]
        assert ok(server.browser.get("/healthz"))["status"] == "ok"
        idle[-1].sendall(b"GET /healthz HTTP/1.1\r\nHost: tpsv\r\n")
        for connection in idle:
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""


@pytest.mark.slow
def test_a_full_queue_refuses_spends_nothing_and_blocks_nothing_else(server, ada, name):
    queued = [server.start("challenges", f"{name}-{n}") for n in range(workers.QUEUE_PER_WORKER)]
    challenge = server.start("challenges", ada)
    [scorer] = scorers(server)
    with ThreadPoolExecutor(len(queued)) as threads:
        scorer.suspend()
        try:
            answers = [threads.submit(server.answer, each, speech(GENUINE)) for each in queued]
            while f"tpsv_scoring_jobs {len(queued)}" not in server.browser.get("/metrics").text:
                assert not any(answer.done() for answer in answers)
            refused = server.answer(challenge, speech(GENUINE))
            assert ok(server.browser.get("/healthz"))["status"] == "ok"
        finally:
            scorer.resume()
    assert (refusal(refused), refused.headers["Retry-After"]) == ((503, "overloaded"), "1")
    assert Counter(answer.result().status_code for answer in answers) == {200: len(queued)}
    assert ok(server.answer(challenge, speech(GENUINE)))["accepted"]


@pytest.mark.slow
def test_a_worker_that_dies_while_idle_costs_no_answer(server, ada):
    [scorer] = scorers(server)
    scorer.kill()
    scorer.wait(timeout=30)
    assert server.attempt(ada)["accepted"]


@pytest.mark.slow
def test_a_worker_that_dies_at_work_fails_its_job_and_is_replaced(server, ada):
    [scorer], challenge = scorers(server), server.start("challenges", ada)
    scorer.suspend()
    with ThreadPoolExecutor(1) as threads:
        answer = threads.submit(server.answer, challenge, speech(GENUINE))
        while "tpsv_scoring_jobs 1" not in server.browser.get("/metrics").text:
            assert not answer.done()
        scorer.kill()
    assert refusal(answer.result()) == (503, "worker_failed")
    assert ok(server.answer(challenge, speech(GENUINE)))["accepted"]


@pytest.mark.slow
def test_a_dead_worker_is_replaced_and_the_other_goes_on(tmp_path):
    with running(tmp_path / "db", tmp_path / "key", workers=2) as server:
        killed, other = scorers(server)
        killed.kill()
        killed.wait(timeout=30)
        for name in "nobody", "else":
            assert server.attempt(name)["status"] == "done"
        assert len(now := scorers(server)) == 2 and other in now


def test_work_follows_its_early_part_unless_that_process_is_busy(monkeypatch):
    monkeypatch.setattr(workers.Workers, "_new_process", lambda _: workers.ThreadPoolExecutor(1))

    async def check(pool):
        early, go = await pool.start_early(threading.get_ident), threading.Event()
        first = await early.result
        assert [await pool.score_after(early, threading.get_ident) for _ in "ab"] == [first] * 2
        assert await pool.score(threading.get_ident) != first
        busy = await pool.start_early(go.wait)
        assert busy.place == early.place
        assert await pool.score_after(early, threading.get_ident) != first
        assert await pool.start_early(go.wait) and not await pool.start_early(go.wait)
        go.set()
        await pool.score_after(busy, int)

    with closing(workers.Workers(Settings(), 2)) as pool:
        asyncio.run(check(pool))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_process_group_lets_the_answer_finish(tmp_path, number):
    with running(tmp_path / "db", tmp_path / "key") as server, ThreadPoolExecutor(1) as threads:
        server.enrol("ada")
        [scorer] = scorers(server)
        scorer.suspend()
        try:
            answer = threads.submit(server.attempt, "ada")
            while "tpsv_scoring_jobs 1" not in server.browser.get("/metrics").text:
                assert not answer.done()
            os.killpg(server.process.pid, number)
        finally:
            scorer.resume()
        assert answer.result()["accepted"]
        assert server.process.wait() == 0
        assert not scorer.is_running()


@pytest.mark.slow
def test_stopping_killing_and_starting_again(tmp_path):
    """The key lasts, no worker is left behind, and beyond loopback there is no try-out page."""
    with running(tmp_path / "db", tmp_path / "key") as first:
        children = scorers(first)
        first.process.terminate()
        assert first.process.wait() == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["db", "key"]
    with running(
        tmp_path / "db", tmp_path / "key", "--host=0.0.0.0", api_key=first.api_key
    ) as second:
        assert "API key" not in second.printed
        assert "/try" not in second.printed
        assert refusal(second.browser.post("/try/session")) == (404, "not_found")
        assert ok(second.api.get("/v1/speakers")) == []
        children += scorers(second)
        second.process.kill()
        # The pipe ends when the last process that holds it has.
        second.process.stdout.read()
    assert len(children) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["db", "key"]


def test_the_try_out_stores_key_is_on_no_disk(server):
    [folder] = server.key_file.parent.glob("tpsv-*")
    assert [path.name for path in folder.iterdir()] == ["try.db"]


def test_the_guard_bounds_requests_and_their_time(monkeypatch):
    monkeypatch.setattr(request_limits, "MAX_REQUESTS", 2)
    monkeypatch.setattr(request_limits, "BODY_DEADLINE", 0.05)
    app = FastAPI()

    @app.post("/")
    async def read(request: Request):
        await request.body()

    async def endless():
        yield b"a"
        await asyncio.Event().wait()

    async def statuses():
        transport = httpx.ASGITransport(request_limits.RequestLimits(app, Metrics(int)))
        async with httpx.AsyncClient(transport=transport, base_url="http://tpsv") as client:
            crowd = await asyncio.gather(*(client.post("/", content=endless()) for _ in range(3)))
            return [each.status_code for each in (*crowd, await client.post("/"))]

    assert asyncio.run(statuses()) == [503, 408, 408, 200]


def test_a_store_that_hangs_is_unavailable(monkeypatch):
    monkeypatch.setattr(workers, "STORE_DEADLINE", 0.05)
    with closing(workers.Workers(Settings(), 1)) as pool:
        one, other = socket.socketpair()
        with one, other, pytest.raises(TpsvError) as raised:
            asyncio.run(pool.call(one.recv, 1))
    assert raised.value.code == "store_unavailable"


def test_scoring_that_hangs_does_not_blame_the_store(monkeypatch):
    monkeypatch.setattr(workers, "SCORING_DEADLINE", 0.05)
    monkeypatch.setattr(workers.Workers, "_new_process", lambda _: workers.ThreadPoolExecutor(1))
    with closing(workers.Workers(Settings(), 1)) as pool:
        one, other = socket.socketpair()
        with one, other, pytest.raises(TpsvError) as raised:
            asyncio.run(pool.score(one.recv, 1))
    assert raised.value.code == "scoring_timeout"
