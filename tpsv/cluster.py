"""The workers of a Dask cluster, for `tpsv.parallel`."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from cloudpickle import dumps
from threadpoolctl import threadpool_limits

from tpsv.errors import TpsvError

try:
    import dask
    from distributed import Client, KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm.addressing import resolve_address
except ImportError as error:
    raise TpsvError(
        "missing_package", "--scheduler needs an extra: pip install 'tpsv[cluster]'"
    ) from error

CONNECT_SECONDS = 5


@contextmanager
def connect(address: str, shared: Sequence[Path]) -> Iterator[Client]:
    try:
        resolve_address(address)  # A client that fails at this step hangs when it is dropped.
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TpsvError(
            "no_scheduler",
            f"No Dask scheduler answers at {address!r}. "
            "Start one with `dask scheduler`, and give the address that it prints.",
        ) from error
    try:
        _check_machines(client, [path.absolute() for path in shared])
        yield client
    finally:
        client.close()


@contextmanager
def cluster_pool(client: Client, work: object) -> Iterator[tuple[int, Callable[[bytes], Any]]]:
    """Function and items travel as bytes, since Dask would walk through and rebuild records."""
    size = sum(client.nthreads().values())
    if not size:
        raise TpsvError(
            "no_workers", "The scheduler has no workers. Start some with `dask worker ADDRESS`."
        )
    # Send the function as a task, which can be run again. Scattered data is lost with its worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        held = client.submit(bytes, dumps(work), pure=False)
    try:
        yield size, partial(client.submit, _run, uuid4().hex, held, pure=False)
    except KilledWorker as error:
        raise TpsvError(
            "worker_died",
            "Several workers died on the same work, perhaps for want of memory. "
            "Read their logs, or raise their --memory-limit.",
        ) from error
    except (CancelledError, ClosedClientError) as error:
        raise TpsvError(
            "no_scheduler", "The Dask scheduler is gone. Start it, and run the command again."
        ) from error


def _check_machines(client: Client, shared: list[Path]) -> None:
    """A worker without the files would not fail: it would report its recordings as bad."""
    try:
        client.run_on_scheduler(_unseen, [])  # It unpickles each task, so it too needs tpsv.
        unseen = client.run(_unseen, shared)
    except ImportError as error:
        raise TpsvError(
            "bad_cluster",
            f"The cluster lacks {error.name}. Install this tpsv on its scheduler and its workers.",
        ) from error
    for worker, paths in unseen.items():
        if paths:
            raise TpsvError(
                "bad_cluster",
                f"The worker {worker} does not see {paths[0]}. Mount it there at the same path.",
            )


def _unseen(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]


def _run(job: str, work: bytes, item: bytes) -> object:
    function, argument = _read_work(job, work), pickle.loads(item)
    # Sums depend on the number of threads. The limit stays, as other tasks may be running.
    threadpool_limits(1)
    return function(argument)


@lru_cache(maxsize=1)
def _read_work(job: str, work: bytes) -> Any:
    """Unpickle anew for each job, as the files that the function reads may change between jobs."""
    return pickle.loads(work)
