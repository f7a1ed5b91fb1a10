"""What the long commands share: their model, their workers and their last lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Context

from tpsv.cli.terminal import progress_bars, say, tell
from tpsv.corpus.problems import Problem
from tpsv.corpus.records import Corpus, speaker_summary
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge, usual_settings
from tpsv.model.model import Model
from tpsv.parallel import Progress, workers

if TYPE_CHECKING:
    from tpsv.reports.study import StudyReport


def chosen_model(
    folder: Path | None, lexicons: Sequence[Path] | None, language: str | None
) -> Model:
    return chosen_judge(folder, None, None, lexicons or (), language).model


def chosen_judge(
    model: Path | None,
    config: Path | None,
    far: float | None,
    lexicons: Sequence[Path],
    language: str | None,
) -> Judge:
    """As `judge_like_store`, and it says when a store's settings are used."""
    if settings := usual_settings(model):
        tell(f"Using the store's settings, with {settings.model}. With --model, none are used.")
    return load_judge(model, config, far, lexicons, language, settings)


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


def show_report(
    report: "StudyReport", out: Path, skipped: Sequence[Problem] = (), corpus: Corpus | None = None
) -> None:
    import rich

    from tpsv.reports.page import Prose

    for prose in (each for each in report.sections if isinstance(each, Prose)):
        say(" ".join(prose.sentences))
    rich.print(*report.terminal_tables())
    point_to_report(out / report.page, skipped, corpus)


def run_facts(context: Context, model: Model | None) -> dict[str, object]:
    """What is needed to make a folder's results again."""
    from importlib.metadata import version

    options = {key: value for key, value in context.params.items() if key != "scheduler"}
    return {"tpsv": version("tpsv"), "model": model and model.id, "options": options}
