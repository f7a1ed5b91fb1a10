"""What the long commands share: their model, their workers and their last lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tpsv.cli.terminal import progress_bars, say
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Corpus, speaker_summary
from tpsv.model.model import Model
from tpsv.parallel import Progress, workers
from tpsv.verifier.loading import load_judge


def chosen_model(folder: Path | None, lexicons: Sequence[Path] | None) -> Model:
    return load_judge(folder, lexicons=lexicons or ()).model


@contextmanager
def long_job(scheduler: str | None, recordings: Path, model: Model | None) -> Iterator[Progress]:
    """`recordings` is the corpus or trial list."""
    shared = [model.folder, *model.lexicons] if model else []
    with workers(scheduler, [recordings, *shared]), progress_bars() as progress:
        yield progress


def point_to_report(
    page: Path, skipped: Sequence[Problem] = (), corpus: Corpus | None = None
) -> None:
    say()
    if corpus:
        say(f"Speakers in the corpus: {speaker_summary(corpus.speakers)}.")
    if skipped:
        say(f"Skipped: {len(skipped):,}, all in {page.with_name('skipped.tsv')}. The first:")
        say(f"  {skipped[0]}")
    say(f"The report is {page}.")
