"""Makes the simulated cohort of an ONNX embedding once, and keeps it in the user's cache."""

from contextlib import suppress
from pathlib import Path

from tpsv.cohort.simulated import COHORT_VERSION, SimulatedCohort
from tpsv.errors import TpsvError
from tpsv.model.cache import cache_path, keep
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.folder import read_cohort
from tpsv.scoring.voice.embedding import Embedder


def cohort_path(described: EmbeddingDescription) -> Path:
    return cache_path("cohort", described.demo_cosines, described.toolkit, COHORT_VERSION)


def cached_cohort(network: Embedder, described: EmbeddingDescription) -> SimulatedCohort:
    """One that is missing or damaged is made again."""
    path = cohort_path(described)
    with suppress(TpsvError):
        return read_cohort(path)
    cohort = _with_progress_bar(network)
    keep(path, vars(cohort))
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
