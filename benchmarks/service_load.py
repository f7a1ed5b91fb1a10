"""Loads a service that it starts on loopback, and compares it with the library on the same cores.

    python -m benchmarks.service_load [--model english-neural] [--store postgresql://EMPTY-DATABASE]

Run it from the project's root with the `test` extra. It borrows the tests' server, which draws the
one prompt that the demo speech says. There is one recording, which would be refused as a replay the
second time. So one voice is enrolled under many names, each logs in once a round, and their answers
are erased between rounds. The search of a full memory of answers is timed by heard_before.py.
The rates need a quiet machine. The CPU times do not, and leave out a database server's.
"""

import argparse
import io
import json
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import psutil
import soundfile
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from tests.service.launcher import SENTENCE
from tests.service.servers import GENUINE, Server, forget_answers, path_of, running, takes_of
from tpsv.engine.enrolment.takes import load_takes
from tpsv.units import Seconds
from tpsv.verifier import Verifier

CORES = cpu_count()
CLIENTS = 2 * CORES
OWN_PROMPT = "library, own prompt"

Opening = tuple[str, Path, str | None]
"""The store, its key and the model."""


@dataclass(frozen=True)
class Round:
    waits: list[Seconds]
    seconds: Seconds
    cpu: Seconds


@cache
def recording() -> bytes:
    file = io.BytesIO()
    soundfile.write(file, *soundfile.read(path_of(GENUINE)), format="WAV")
    return file.getvalue()


@cache
def verifier(store: str, key_file: Path, model: str | None) -> Verifier:
    threadpool_limits(1)
    return Verifier(store, key_file=key_file, model=model)


def each_once(attempt: Callable[[str], bool], speakers: Iterable[str]) -> list[Seconds]:
    """The time that each attempt took. Any that is not accepted ends the benchmark."""
    waits = []
    for speaker in speakers:
        start = time.perf_counter()
        if not attempt(speaker):
            raise SystemExit("A genuine attempt was not accepted.")
        waits.append(time.perf_counter() - start)
    return waits


def library_client(opening: Opening, challenges: bool, speakers: Sequence[str]) -> list[Seconds]:
    own = verifier(*opening)

    def attempt(speaker: str) -> bool:
        if challenges:
            own.store.attempts.challenge(speaker, SENTENCE, own.answers.limits)
        return own.verify(speaker, recording(), None if challenges else SENTENCE).accepted

    return each_once(attempt, speakers)


def service_client(server: Server, by_browser: bool, speakers: Sequence[str]) -> list[Seconds]:
    """It writes HTTP by hand, since a client library would take a share of the service's cores."""

    def call(method: str, path: str, body: bytes = b"", secret: str = server.api_key) -> Any:
        kind = "application/json" if path == "challenges" else "audio/wav"
        head = (
            f"{method} /v1/{path} HTTP/1.1\r\nHost: tpsv\r\nAuthorization: Bearer {secret}\r\n"
            f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        connection.sendall(head.encode() + body)
        status, *lines = iter(lambda: replies.readline().strip(), b"")
        reply = replies.read(int(dict(line.split(b": ", 1) for line in lines)[b"content-length"]))
        if not status.startswith(b"HTTP/1.1 2"):
            raise SystemExit(f"The service answered {status!r}: {reply!r}")
        return json.loads(reply)

    def attempt(speaker: str) -> bool:
        started = call("POST", "challenges", json.dumps({"speaker": speaker}).encode())
        path = f"challenges/{started['id']}"
        if not by_browser:
            return bool(call("POST", f"{path}/answer", recording())["accepted"])
        call("GET", "recorder/task", secret=started["token"])
        call("POST", "recorder/answer", recording(), started["token"])
        return bool(call("GET", path)["accepted"])

    address = "127.0.0.1", urlsplit(server.url).port
    with socket.create_connection(address) as connection, connection.makefile("rb") as replies:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return each_once(attempt, speakers)


def enrol(own: Verifier, speakers: Sequence[str]) -> None:
    rows = takes_of("ljspeech")[:9]
    takes = load_takes(own.model.language, [r.path for r in rows], [r.text for r in rows], None)
    new, _ = own.enrolling.prepare(speakers[0], takes, add=False, language=None, consent=None)
    for speaker in speakers:
        own.store.save_speaker(speaker, new, expected_revision=None)


def cpu_seconds() -> Seconds:
    """Of the library's processes and the service's. Only one kind is at work at a time."""
    return float(sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(True)))


def play(
    executor: Executor,
    client: Callable[[Sequence[str]], list[Seconds]],
    clients: int,
    speakers: Sequence[str],
) -> Round:
    cpu, start = cpu_seconds(), time.perf_counter()
    shares = executor.map(client, [speakers[first::clients] for first in range(clients)])
    waits = [wait for share in shares for wait in share]
    return Round(waits, time.perf_counter() - start, cpu_seconds() - cpu)


def compare(server: Server, model: str | None, logins: int, rounds: int) -> None:
    opening, speakers = (server.store, server.key_file, model), [f"n{n}" for n in range(logins)]
    enrol(own := verifier(*opening), speakers)
    played = defaultdict(list)
    with (
        ProcessPoolExecutor(CORES, get_context("spawn"), verifier, opening) as processes,
        ThreadPoolExecutor(CLIENTS) as threads,
    ):
        ways = {
            OWN_PROMPT: (processes, partial(library_client, opening, False), CORES),
            "library, challenges": (processes, partial(library_client, opening, True), CORES),
            "service, backend answers": (threads, partial(service_client, server, False), CLIENTS),
            "service, browser answers": (threads, partial(service_client, server, True), CLIENTS),
        }
        # The ways take turns, so that a busy moment costs them alike. A short round warms up.
        for names in (speakers[: 4 * CLIENTS], *[speakers] * rounds):
            for way, how in ways.items():
                played[way].append(play(*how, names))
                for name in names:
                    forget_answers(own.store, name)
    report({way: each[1:] for way, each in played.items()})
    parent = psutil.Process(server.process.pid)
    held = sum(each.memory_info().rss for each in (parent, *parent.children())) / 2**20
    print(f"No errors. The service's processes hold {held:.0f} MB.")


def report(played: dict[str, list[Round]]) -> None:
    def per_login(way: str) -> tuple[Seconds, Seconds]:
        seconds, cpu = np.median([(r.seconds, r.cpu) for r in played[way]], axis=0)
        return seconds / len(played[way][0].waits), cpu / len(played[way][0].waits)

    print("| way | a second | of own prompts | CPU ms | rate by CPU time | p50 ms | p99 ms |")
    least_seconds, least_cpu = per_login(OWN_PROMPT)
    for way, rounds in played.items():
        seconds, cpu = per_login(way)
        p50, p99 = 1000 * np.percentile([wait for r in rounds for wait in r.waits], [50, 99])
        print(
            f"| {way} | {1 / seconds:.1f} | {least_seconds / seconds:.0%} "
            f"| {1000 * cpu:.1f} | {least_cpu / cpu:.0%} | {p50:.0f} | {p99:.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model")
    parser.add_argument("--store", help="an empty PostgreSQL database; by default, SQLite")
    parser.add_argument("--logins", type=int, default=60 * CORES, help="in a round, for each way")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    parser.add_argument("--workers", type=int, default=CORES, help="of the service")
    options = parser.parse_args()
    if min(options.logins, options.rounds) < 1:
        parser.error("--logins and --rounds are at least 1")
    print(f"{CORES} cores, {psutil.cpu_percent(1):.0f} % busy at the start; {CLIENTS} clients.")
    named = [f"--model={options.model}"] if options.model else []
    with TemporaryDirectory() as folder:
        store = options.store or Path(folder, "voices.db")
        with running(store, Path(folder, "key"), *named, workers=options.workers) as server:
            compare(server, options.model, options.logins, options.rounds)


if __name__ == "__main__":
    main()
