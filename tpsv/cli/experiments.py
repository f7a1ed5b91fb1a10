"""`tpsv trials` and `tpsv compare`. Their slow imports wait until they are run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from tpsv.cli import options
from tpsv.cli.jobs import chosen_judge, run_facts, show_report
from tpsv.cli.terminal import progress_bars, say, tell
from tpsv.corpus.problems import MAX_PROBLEMS_SHOWN
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.trials import Kind
from tpsv.reports.output import Output


def trials(
    context: Context,
    corpus: options.CorpusPath,
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder for the list.")],
    seed: Annotated[int, Option(min=0, help="Seeds the takes, the impostors and the prompts.")] = 0,
    no_text: Annotated[bool, Option("--no-text", help="Make trials of the voice alone.")] = False,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
) -> None:
    """Make a trial list of a corpus.

    It has trials of every kind but spoofs, across sessions where the corpus has any. A recording
    that is too short or too long ever to pass is no test.

    Example: tpsv trials my-corpus --out my-list
    """
    from tpsv.evaluation.list_folder import write_trial_list

    judge = chosen_judge(model, config, None, lexicons or (), language)
    listed = read_corpus(corpus)
    for problem in listed.problems[:MAX_PROBLEMS_SHOWN]:
        tell(f"Skipped {problem}")
    with progress_bars() as progress:
        made = write_trial_list(listed, judge, out, seed, no_text=no_text, progress=progress)
    Output(out, context.command_path).record_run(run_facts(context, judge.model))
    say(
        f"Speakers: {made.speakers:,}, of whom {made.across_sessions:,} are tested across sessions."
    )
    for kind, count in made.trials.items():
        say(f"  {kind:<17}{count:>8,}")
    if made.unused_texts:
        say(f"Recordings left out for a missing text or an unknown word: {made.unused_texts:,}.")
    for why, count in made.hopeless.items():
        say(f"Tests left out, as no answer {why} can pass: {count:,}.")
    if made.spoofs:
        say(f"Recordings left out as spoofs: {made.spoofs:,}.")
    if not made.has_text:
        say("The list has no texts, so it tests the voice alone.")
    say(f"Next: tpsv evaluate {out} --out results")


def compare(
    context: Context,
    files: Annotated[
        list[Path], Argument(metavar="SCORES...", help="A table of scores for each system.")
    ],
    out: options.Out,
    kind: Annotated[
        Kind,
        Option(case_sensitive=False, metavar="KIND", help="The trials to tell from genuine ones."),
    ] = Kind.IMPOSTOR_CORRECT,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The column of scores, in each file that has it.")
    ] = None,
) -> None:
    """Compare systems by their scores on the same trials.

    It draws their DET curves together, and tests each difference in EER by a paired bootstrap.

    Example: tpsv compare results/scores.tsv telephone/scores.tsv --out comparison
    """
    from tpsv.evaluation.systems import compare_systems
    from tpsv.reports.systems.report import systems_report

    report = systems_report(compare_systems(files, kind, column))
    output = Output(out, context.command_path)
    output.prepare(report.page, *(sheet.name for sheet in report.sheets))
    with output.replacing(run_facts(context, None)) as new:
        report.write(new)
    show_report(report, out)
