"""Makes the simulated cohort of an ONNX embedding once, and keeps it in the user's cache."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from tpsv.cohort.simulated import COHORT_VERSION, SimulatedCohort
from tpsv.errors import TpsvError
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.folder import read_cohort, write_cohort
from tpsv.scoring.voice.embedding import Embedder

_log = logging.getLogger("tpsv.model")


def cohort_path(described: EmbeddingDescription) -> Path:
    identity = msgspec.json.encode([described.demo_cosines, described.toolkit, COHORT_VERSION])
    return user_cache_path("tpsv") / f"cohort-{hashlib.sha256(identity).hexdigest()[:12]}.npz"


def cached_cohort(network: Embedder, described: EmbeddingDescription) -> SimulatedCohort:
    """One that is missing or damaged is made again."""
    path = cohort_path(described)
    with suppress(TpsvError):
        return read_cohort(path)
    cohort = _with_progress_bar(network)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_cohort(path, cohort)
    except OSError as error:
        _log.warning(
            "Cannot write %s (%s), so every process makes it again. Set XDG_CACHE_HOME.",
            path,
            error,
        )
    return cohort


def _with_progress_bar(network: Embedder) -> SimulatedCohort:
    from rich.console import Console
    from rich.progress import Progress
    from threadpoolctl import threadpool_limits

    with Progress(console=Console(stderr=True)) as bar, threadpool_limits(1):
        task = bar.add_task("Preparing the model, once")
        return SimulatedCohort.of(
            network, lambda _, done, total: bar.update(task, completed=done, total=total)
        )
