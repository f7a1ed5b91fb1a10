"""The workers of a Dask cluster, for `tpsv.parallel`."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits

from tpsv.errors import TpsvError

try:
    import dask
    from distributed import Client, KilledWorker
except ImportError as error:
    raise TpsvError(
        "missing_extra", "--scheduler needs Dask. Install it with: pip install 'tpsv[cluster]'"
    ) from error

CONNECT_SECONDS = 5


@contextmanager
def connect(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TpsvError(
            "no_scheduler",
            f"No Dask scheduler answers at {address!r}. "
            "Start one with `dask scheduler`, and give the address that it prints.",
        ) from error
    try:
        yield client
    finally:
        client.close()


@contextmanager
def cluster_crew(client: Client, work: bytes) -> Iterator[tuple[int, Callable[[bytes], Any]]]:
    """Function and items travel as bytes, since Dask would walk through and rebuild records."""
    size = sum(client.nthreads().values())
    if not size:
        raise TpsvError(
            "no_workers", "The scheduler has no workers. Start some with `dask worker ADDRESS`."
        )
    # A task, which the scheduler can run again. Scattered data would die with its worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        held = client.submit(bytes, work, pure=False)
    try:
        yield size, partial(client.submit, _run, uuid4().hex, held, pure=False)
    except KilledWorker as error:
        raise TpsvError(
            "worker_died",
            "Several workers died on the same work, perhaps for want of memory. "
            "Read their logs, or raise their --memory-limit.",
        ) from error
    except CancelledError as error:
        raise TpsvError(
            "no_scheduler", "The Dask scheduler is gone. Start it, and run the command again."
        ) from error


def _run(job: str, work: bytes, item: bytes) -> object:
    function, argument = _read_work(job, work), pickle.loads(item)
    # Sums depend on the number of threads. It is not set back: other threads may be at work.
    threadpool_limits(1)
    return function(argument)


@lru_cache(maxsize=1)
def _read_work(job: str, work: bytes) -> Any:
    """Once for each job: workers outlive a job, and the files that it reads may change."""
    return pickle.loads(work)
