"""Loads a service that it starts on loopback, and compares it with the library on the same cores.

    python -m benchmarks.service_load [--store postgresql://EMPTY-DATABASE]

Run it from the project's root with the `test` extra. It borrows the tests' server, which draws the
one prompt that the demo speech says. The clients, and a local database, share the cores too.
There is one recording, so a client erases its speaker's accepted answers before each attempt. That
counts in a challenge's time, and the search of a full memory does not: heard_before.py times that.
"""

import argparse
import io
import json
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import soundfile
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from tests.service.launcher import SENTENCE
from tests.service.servers import GENUINE, Server, bearer, forget_answers, path_of, running
from tpsv.store.store import Store
from tpsv.verifier import Verifier

CORES = cpu_count()
CLIENTS = 2 * CORES
ROUNDS = 3
MAX_SECONDS = 120


@cache
def recording() -> bytes:
    file = io.BytesIO()
    soundfile.write(file, *soundfile.read(path_of(GENUINE)), format="WAV")
    return file.getvalue()


def repeat(attempt: Callable[[], bool], seconds: float) -> list[float]:
    """The time that each attempt took. Any that is not accepted ends the benchmark."""
    times, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        if not attempt():
            raise SystemExit("A genuine attempt was not accepted.")
        times.append(time.perf_counter() - start)
    return times


@cache
def verifier(store: str, key_file: Path) -> Verifier:
    threadpool_limits(1)
    return Verifier(store, key_file=key_file)


def library_client(store: str, key_file: Path, seconds: float, speaker: str) -> list[float]:
    verify = verifier(store, key_file).verify
    return repeat(lambda: verify(speaker, recording(), SENTENCE).accepted, seconds)


def login_client(store: str, key_file: Path, seconds: float, speaker: str) -> list[float]:
    """The library doing all that the service does for an attempt."""
    own = verifier(store, key_file)

    def attempt() -> bool:
        forget_answers(own.store, speaker)
        own.store.attempts.challenge(speaker, SENTENCE, own.answers.limits)
        return own.verify(speaker, recording()).accepted

    return repeat(attempt, seconds)


def service_client(server: Server, by_browser: bool, seconds: float, speaker: str) -> list[float]:
    def call(
        method: str, path: str, body: bytes | None = None, secret: str = server.api_key
    ) -> Any:
        kind = "application/json" if path == "challenges" else "audio/wav"
        connection.request(method, f"/v1/{path}", body, bearer(secret) | {"Content-Type": kind})
        response = connection.getresponse()
        if response.status >= 300:
            raise SystemExit(f"The service answered {response.status}: {response.read()!r}")
        return json.load(response)

    def attempt() -> bool:
        forget_answers(store, speaker)
        started = call("POST", "challenges", json.dumps({"speaker": speaker}).encode())
        path = f"challenges/{started['id']}"
        if not by_browser:
            return bool(call("POST", f"{path}/answer", recording())["accepted"])
        call("GET", "recorder/task", secret=started["token"])
        call("POST", "recorder/answer", recording(), started["token"])
        return bool(call("GET", path)["accepted"])

    with (
        closing(HTTPConnection(server.url.removeprefix("http://"))) as connection,
        Store(server.store, server.key_file) as store,
    ):
        return repeat(attempt, seconds)


def megabytes(server: Server) -> float:
    parent = psutil.Process(server.process.pid)
    return float(sum(each.memory_info().rss for each in (parent, *parent.children())) / 2**20)


def compare(server: Server, seconds: float) -> None:
    speakers = [f"load-{number}" for number in range(CLIENTS)]
    for speaker in speakers:
        server.enrol(speaker, count=9)
    library = partial(library_client, server.store, server.key_file)
    with (
        ProcessPoolExecutor(CORES, get_context("spawn")) as processes,
        ThreadPoolExecutor(CLIENTS) as threads,
    ):
        ways = {
            "library, own prompt": (processes, library, CORES),
            "library, challenges": (
                processes,
                partial(login_client, server.store, server.key_file),
                CORES,
            ),
            "service, backend answers": (threads, partial(service_client, server, False), CLIENTS),
            "service, browser answers": (threads, partial(service_client, server, True), CLIENTS),
        }
        times: dict[str, list[list[float]]] = {way: [] for way in ways}
        memory = []
        # The ways take turns, so that a busy moment costs them alike. The first round warms up.
        for warm in (False, *[True] * ROUNDS):
            for way, (executor, client, count) in ways.items():
                work = partial(client, seconds / ROUNDS if warm else 3.0)
                measured = list(executor.map(work, speakers[:count]))
                times[way] += measured if warm else []
            memory.append(f"{megabytes(server):.0f}")
    report(times)
    print(f"No errors. The service's memory after each round: {', '.join(memory)} MB.")


def report(times: dict[str, list[list[float]]]) -> None:
    rates = {way: sum(len(t) / sum(t) for t in runs) / ROUNDS for way, runs in times.items()}
    print("| way | attempts | a second | of own prompts | of challenges | p50 ms | p99 ms |")
    for way, runs in times.items():
        every, rate = np.concatenate(runs), rates[way]
        shares = (f"{rate / rates[f'library, {own}']:.0%}" for own in ("own prompt", "challenges"))
        waits = (f"{each:.0f}" for each in 1000 * np.percentile(every, [50, 99]))
        print(f"| {way} | {len(every)} | {rate:.1f} | {' | '.join([*shares, *waits])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--store", help="an empty PostgreSQL database; by default a new SQLite file"
    )
    parser.add_argument("--seconds", type=float, default=15, help="for each way of verifying")
    options = parser.parse_args()
    if not 1 <= options.seconds <= MAX_SECONDS:
        parser.error(f"--seconds is from 1 to {MAX_SECONDS}")
    print(f"{CORES} cores, {psutil.cpu_percent(1):.0f} % busy at the start; {CLIENTS} clients.")
    with TemporaryDirectory() as folder:
        store = options.store or Path(folder, "voices.db")
        with running(store, Path(folder, "key"), workers=CORES) as server:
            compare(server, options.seconds)


if __name__ == "__main__":
    main()
