"""Keeps all slow work off the event loop: scoring in processes, the rest in threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

from tpsv.errors import TpsvError
from tpsv.service import scoring
from tpsv.service.errors import overloaded
from tpsv.service.runtime import Settings
from tpsv.units import Seconds

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

QUEUE_PER_WORKER = 16
STORE_THREADS = 8
STORE_DEADLINE: Seconds = 10.0
SCORING_DEADLINE: Seconds = 60.0


class Job(NamedTuple):
    """`place` is the number of the process that has it."""

    place: int
    result: asyncio.Future[Any]


class Workers:
    """Scoring runs in processes: threads would compete with the event loop for the GIL, and a
    decoder's crash on an upload would end the server. Call this only from the event loop."""

    def __init__(self, settings: Settings, count: int, folder: Path | None = None) -> None:
        """The processes remove `folder` if the server is killed."""
        self._settings, self._folder = settings, folder
        self._threads = ThreadPoolExecutor(STORE_THREADS, "store")
        # A stream's steps are short and keep state, and must not wait behind a scoring job.
        self._listening = ThreadPoolExecutor(1, "listening", threadpool_limits, (1,))
        self._processes = [self._new_process() for _ in range(count)]
        # The longest idle comes first, which leaves one that has done early work free.
        self._idle, self._free = [*range(count)], asyncio.Semaphore(count)
        self.pending = 0
        """The number of scoring jobs that are running or queued."""

    def warm_up(self) -> None:
        """Start every process, and raise whatever would keep them from scoring."""
        for job in [each.submit(scoring.warm_up, self._settings) for each in self._processes]:
            job.result()

    def close(self) -> None:
        with ThreadPoolExecutor(len(self._processes)) as waiting:  # Each is slow to exit.
            list(waiting.map(lambda each: each.shutdown(), self._processes))
        self._threads.shutdown(cancel_futures=True)
        self._listening.shutdown(cancel_futures=True)

    async def call(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        try:
            async with asyncio.timeout(STORE_DEADLINE):
                return await asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))
        except TimeoutError as error:
            raise TpsvError(
                "store_unavailable", f"The store gave no answer within {STORE_DEADLINE:g} s."
            ) from error

    async def listen(
        self, step: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._listening, partial(step, *args, **kwargs))

    async def score(
        self, job: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await self.score_after(None, partial(job, *args, **kwargs))

    async def start_early(self, work: Callable[[], object]) -> Job | None:
        """Begin work whose fruit stays in its process, but only if one has nothing else to do."""
        return None if self._free.locked() else await self._start(work, None)

    async def score_after(self, early: Job | None, work: Callable[[], Result]) -> Result:
        """In the process that did the `early` work, unless that is busy again by then."""
        if self.pending >= QUEUE_PER_WORKER * len(self._processes):
            raise overloaded()
        self.pending += 1
        try:
            async with asyncio.timeout(SCORING_DEADLINE):
                if early:
                    await asyncio.wait([early.result])
                result: Result = await asyncio.shield((await self._start(work, early)).result)
                return result
        except TimeoutError as error:
            raise TpsvError(
                "scoring_timeout",
                f"A scoring job took over {SCORING_DEADLINE:g} s, with its wait. "
                "Check the machine's load, and then the store.",
            ) from error
        except BrokenExecutor as error:
            raise TpsvError("worker_failed", "A scoring process died, and is replaced.") from error
        finally:
            self.pending -= 1

    async def _start(self, work: Callable[[], object], early: Job | None) -> Job:
        """The process is busy until the job ends, even if nobody waits for it any longer."""

        def release(job: asyncio.Future[Any]) -> None:
            if not job.cancelled():
                job.exception()  # Or asyncio would log one that nobody waited for.
            self._idle.append(place)
            self._free.release()

        await self._free.acquire()
        place = early.place if early and early.place in self._idle else self._idle[0]
        try:
            submitted = self._submit(place, work)
        except BaseException:
            self._free.release()
            raise
        self._idle.remove(place)
        job = asyncio.wrap_future(submitted)
        job.add_done_callback(release)
        return Job(place, job)

    def _submit(self, place: int, work: Callable[[], object]) -> Future[object]:
        try:
            return self._processes[place].submit(work)
        except BrokenExecutor:  # It died before this job, which can so go to a new one.
            self._processes[place] = self._new_process()
            return self._processes[place].submit(work)

    def _new_process(self) -> ProcessPoolExecutor:
        """A pool of one, since a larger pool gives no choice of process."""
        context = scoring.ProcessContext()
        return ProcessPoolExecutor(1, context, scoring.start, (self._settings, self._folder))
