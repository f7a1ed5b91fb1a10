"""What runs in a scoring process."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from functools import cache

from threadpoolctl import threadpool_limits

from tpsv.errors import TpsvError
from tpsv.service.runtime import Runtime, Settings
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket
from tpsv.verifier.results import Verification
from tpsv.verifier.stepwise import EnrolmentState, Progress

_runtime = cache(Runtime)


def start(settings: Settings) -> None:
    # Ctrl-C reaches the whole process group, and the server lets the jobs in hand finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, daemon=True).start()
    threadpool_limits(1)
    with suppress(TpsvError):  # If the store is away, each job tries it again.
        warm_up(settings)


def warm_up(settings: Settings) -> None:
    _runtime(settings).challenges.warm_up()


def answer(settings: Settings, ticket: ChallengeTicket, audio: bytes) -> Verification:
    return _runtime(settings).challenges.answer(ticket, audio)


def add_take(
    settings: Settings, ticket: EnrolmentTicket, audio: bytes, text: str | None
) -> Progress:
    return _runtime(settings).enrolments.add_take(ticket, audio, text)


def finish(settings: Settings, ticket: EnrolmentTicket) -> EnrolmentState:
    return _runtime(settings).enrolments.finish(ticket)


def _exit_with_server() -> None:
    """A server that is killed cannot tell its workers to stop."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
