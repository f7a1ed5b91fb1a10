"""What runs in a scoring process."""

import multiprocessing
import os
import shutil
import signal
import threading
from contextlib import suppress
from functools import cache
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path

from threadpoolctl import threadpool_limits

from tpsv.engine.results import Verification
from tpsv.errors import TpsvError
from tpsv.login.learning import Confirmation
from tpsv.operations.stepwise import EnrolmentState, Progress
from tpsv.service.runtime import Runtime, Settings
from tpsv.store.records import Recording
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket, StreamEnd

_runtime = cache(Runtime)


class _Process(SpawnProcess):
    # A pool that breaks terminates its process, which ignores SIGTERM.
    terminate = SpawnProcess.kill


class ProcessContext(SpawnContext):
    """Spawns, as a fork would copy the server's thread locks and database connections."""

    Process = _Process


def start(settings: Settings, folder: Path | None) -> None:
    # Ctrl-C and systemd signal the whole process group. The server lets running jobs finish first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, args=(folder,), daemon=True).start()
    threadpool_limits(1)
    with suppress(TpsvError):  # If the store is unavailable now, each job tries again.
        warm_up(settings)


def warm_up(settings: Settings) -> None:
    _runtime(settings).challenges.warm_up()


def prepare(settings: Settings, ticket: ChallengeTicket, audio: bytes) -> None:
    _runtime(settings).challenges.prepare(ticket, audio)


def answer(
    settings: Settings, ticket: ChallengeTicket, audio: bytes, stream: StreamEnd | None
) -> Verification:
    return _runtime(settings).challenges.answer(ticket, audio, stream)


def confirm(settings: Settings, challenge_id: str, actor: str) -> Confirmation:
    return _runtime(settings).verifier.learning.confirm(challenge_id, actor)


def add_take(
    settings: Settings, ticket: EnrolmentTicket, audio: bytes, text: str | None
) -> Progress:
    return _runtime(settings).enrolments.add_take(ticket, audio, text)


def add_call(settings: Settings, ticket: EnrolmentTicket, audio: bytes) -> Progress:
    return _runtime(settings).enrolments.add_call(ticket, audio)


def finish(settings: Settings, ticket: EnrolmentTicket) -> EnrolmentState:
    return _runtime(settings).enrolments.finish(ticket)


def watch(settings: Settings, label: str, audio: bytes, actor: str) -> Recording:
    return _runtime(settings).verifier.watchlist.add(label, audio, actor=actor)


def _exit_with_server(folder: Path | None) -> None:
    """A server that is killed cannot tell its workers to stop, nor remove its temporary folder."""
    if server := multiprocessing.parent_process():
        server.join()
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)
