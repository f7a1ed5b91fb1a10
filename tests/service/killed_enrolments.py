"""Finishes enrolments in child processes that are killed, and prints what each one left.

A server takes seconds to start, so the children are forks of one process that has the model.
"""

import json
import os
import signal
import sys
from itertools import count

from sqlalchemy import Engine, event

from tests.service.servers import takes_of
from tpsv.service.runtime import Runtime, Settings
from tpsv.store.database.compiled import Compiled
from tpsv.store.drafts import DraftTake
from tpsv.store.records import NewSpeaker

ROUNDS = 50


def finish_or_die(runtime, ticket, fatal_step):
    """Die at one of the statements or commits, or just after the last of them."""
    steps = count()

    def step(*_, **__):
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    runtime.store.close()  # A child must not share its parent's connections.
    child = os.fork()
    if child == 0:
        event.listen(Engine, "after_cursor_execute", step)
        event.listen(Engine, "commit", step)
        run = Compiled.run
        Compiled.run = lambda *call: (run(*call), step())[0]
        runtime.enrolments.finish(ticket)
        os.kill(os.getpid(), signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def whole(runtime, name):
    info = runtime.store.find(name)
    return info and (
        info.takes,
        runtime.store.takes(name),
        runtime.store.voiceprint(name, runtime.verifier.model.voiceprint_id),
    )


def main(store):
    runtime = Runtime(Settings(store))
    verifier, takes = runtime.verifier, takes_of("ljspeech")[:4]
    learnt = []

    def learn_once(*arguments, prepare=verifier.enrolling.prepare, **options):
        """The arithmetic writes nothing, and would take nearly all of the time."""
        learnt[:] = learnt or [prepare(*arguments, **options)]
        return learnt[0]

    verifier.enrolling.prepare = learn_once
    ticket = runtime.enrolments.issue("new", "test").ticket
    for take in takes:
        runtime.enrolments.add_take(ticket, take.path.read_bytes(), take.text)
        ticket = runtime.store.drafts.ticket(ticket.id)
    runtime.enrolments.finish(ticket)
    new = whole(runtime, "new")
    old = NewSpeaker(runtime.store.takes("new")[:1], 3, verifier.model.voiceprint_id, b"old print")

    for number in range(ROUNDS):
        name, is_replaced = f"speaker {number}", number % 2 == 1
        if is_replaced:
            runtime.store.save_speaker(name, old, expected_revision=None)
        before = whole(runtime, name)
        ticket = runtime.enrolments.issue(name, "test", replace=is_replaced).ticket
        ticket = runtime.store.drafts.record_try(ticket, DraftTake("hello", 9, b""))
        status = finish_or_die(runtime, ticket, number)
        after = whole(runtime, name)
        left = "new" if after == new else "as before" if after == before else "torn"
        print(json.dumps([status, left, runtime.store.drafts.ticket(ticket.id).status]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
