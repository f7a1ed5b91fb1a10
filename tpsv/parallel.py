"""The one way in which long jobs map work over recordings: on local cores, or on a cluster."""

import os
import pickle
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tpsv.errors import TpsvError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[str, int, int], None]
"""A callback that takes a stage's name, the number of items done, and their total."""

PREFETCH_PER_WORKER = 4
"""Items submitted and not yet read, for each worker: enough that one slow item stalls no others."""

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_Pool: TypeAlias = tuple[int, Callable[[bytes], Any]]
"""The number of workers, and a function that submits a pickled item and returns a future."""
_PoolFactory: TypeAlias = Callable[[object], AbstractContextManager[_Pool]]
_cluster: ContextVar[_PoolFactory | None] = ContextVar("cluster", default=None)
_executors: set[Executor] = set()


def no_progress(stage: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


@contextmanager
def workers(scheduler: str | None, shared: Sequence[Path] = ()) -> Iterator[None]:
    """Within this, `map_work` runs on that Dask scheduler's cluster; with None, on local cores.

    A cluster is refused unless all its workers see the `shared` paths.
    """
    if not scheduler:
        yield
        return
    from tpsv.cluster import cluster_pool, connect

    with connect(scheduler, shared) as client:
        token = _cluster.set(partial(cluster_pool, client))
        try:
            yield
        finally:
            _cluster.reset(token)


def map_work(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str,
    progress: Progress = no_progress,
) -> Iterator[Result]:
    """Yield `work(item)` in order. Memory does not grow with the number of items.

    `work` is sent to each worker once. Paths must be absolute, since workers have a folder of
    their own. Under `joblib.parallel_config("sequential")` local work stays in this process.
    """
    from joblib import effective_n_jobs

    cores, open_pool = effective_n_jobs(-1), _cluster.get()
    results: Iterator[Result]
    if open_pool is None and cores == 1:
        results = (_on_one_thread(work, item) for item in items)
    else:
        results = _in_order(open_pool or partial(_local_pool, cores), work, items)
    progress(stage, 0, len(items))
    for done, result in enumerate(results, start=1):
        progress(stage, done, len(items))
        yield result


def stop_workers() -> None:
    """Frees the memory of local workers, which otherwise wait some minutes for more work."""
    while _executors:
        _executors.pop().shutdown()


def map_batched(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str,
    progress: Progress = no_progress,
    size: int = 24,
) -> Iterator[Result]:
    """Like `map_work`, but the items travel in `batches`, and `progress` counts those."""
    parts = map_work(lambda batch: [*map(work, batch)], batches(items, size), stage, progress)
    return chain.from_iterable(parts)


def batches(items: Sequence[Item], size: int = 24) -> list[Sequence[Item]]:
    """Group items that are too quick to be worth sending to a worker one by one."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def named(progress: Progress, job: str) -> Progress:
    """Add the job's name to each stage's name, to tell apart jobs that share stages."""
    return lambda stage, done, total: progress(f"{stage}: {job}", done, total)


def _in_order(
    open_pool: _PoolFactory, work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    # joblib.Parallel starts an item whenever one ends, read or not, so its results pile up
    # behind a slow reader or a slow item.
    from cloudpickle import dumps

    with open_pool(work) as (size, submit):
        ahead: deque[Any] = deque()
        for item in items:
            ahead.append(submit(dumps(item)))
            if len(ahead) >= PREFETCH_PER_WORKER * size:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


@contextmanager
def _local_pool(cores: int, work: object) -> Iterator[_Pool]:
    from cloudpickle import dump
    from joblib.externals.loky import get_reusable_executor

    # A worker that has grown by 300 MB is replaced, which loses no work.
    warnings.filterwarnings("ignore", "A worker stopped while", UserWarning)
    executor = get_reusable_executor(
        cores, timeout=300, initializer=_start_worker, initargs=(_lifeline()[0],), env=_ONE_THREAD
    )
    _executors.add(executor)
    with TemporaryDirectory(prefix="tpsv-") as folder:
        path = Path(folder, "work")
        with path.open("wb") as file:
            dump(work, file)
        try:
            yield cores, partial(executor.submit, _run_from_file, path)
        except KeyboardInterrupt:
            _kill(executor)
            raise
        except BrokenExecutor as error:
            raise TpsvError(
                "worker_died",
                "A worker process died, perhaps for want of memory. Run the command again, "
                "with fewer workers if need be: LOKY_MAX_CPU_COUNT=2.",
            ) from error


def _kill(executor: Any) -> None:
    """loky's thread kills the workers, and may then trip over the queued items that it dropped."""
    usual = threading.excepthook
    threading.excepthook = lambda raised: None if raised.exc_type is KeyError else usual(raised)
    try:
        executor.shutdown(kill_workers=True)
    finally:
        threading.excepthook = usual


@cache
def _lifeline() -> "tuple[Connection, Connection]":
    """A pipe that only this process can write to. It closes however this process ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _start_worker(lifeline: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()


def _exit_with_parent(lifeline: "Connection") -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def _on_one_thread(work: Callable[[Item], Result], item: Item) -> Result:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return work(item)


def _run_from_file(path: Path, item: bytes) -> object:
    # The file is deleted when the job is abandoned, so queued items then return at once.
    return _read_work(path)(pickle.loads(item)) if path.exists() else None


@lru_cache(maxsize=1)
def _read_work(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
