"""`tpsv trials`, `compare` and `explain`. Their slow imports wait until they are run."""

from pathlib import Path
from typing import Annotated

from threadpoolctl import threadpool_limits
from typer import Argument, Context, Option

from tpsv.cli import options
from tpsv.cli.jobs import chosen_model, run_facts, show_report
from tpsv.cli.recordings import BareEncoding, BareRate, audio_argument
from tpsv.cli.terminal import say, tell
from tpsv.cli.verify import refuse_recording_as_name
from tpsv.corpus.problems import MAX_PROBLEMS_SHOWN
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.trials import Kind
from tpsv.errors import TpsvError
from tpsv.reports.output import Output
from tpsv.verifier import Verifier


def trials(
    context: Context,
    corpus: options.CorpusPath,
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder for the list.")],
    seed: Annotated[int, Option(min=0, help="Seeds the takes, the impostors and the prompts.")] = 0,
    no_text: Annotated[bool, Option("--no-text", help="Make trials of the voice alone.")] = False,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
) -> None:
    """Make a trial list of a corpus.

    It has trials of every kind but spoofs, across sessions where the corpus has any.

    Example: tpsv trials my-corpus --out my-list
    """
    from tpsv.evaluation.list_folder import write_trial_list

    loaded, listed = chosen_model(model, lexicons, language), read_corpus(corpus)
    for problem in listed.problems[:MAX_PROBLEMS_SHOWN]:
        tell(f"Skipped {problem}")
    made = write_trial_list(listed, loaded.language, out, seed, no_text=no_text)
    Output(out, context.command_path).record_run(run_facts(context, loaded))
    say(
        f"Speakers: {made.speakers:,}, of whom {made.across_sessions:,} are tested across sessions."
    )
    for kind, count in made.trials.items():
        say(f"  {kind:<17}{count:>8,}")
    if made.unused_texts:
        say(f"Recordings left out for a missing text or an unknown word: {made.unused_texts:,}.")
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


def explain(
    context: Context,
    speaker: options.Speaker,
    audio: Annotated[str, Argument(help="The answer, or - for standard input.")],
    prompt: Annotated[str, Option(metavar="TEXT", help="What was to be said.")],
    out: Annotated[Path, Option(metavar="FILE", help="The page to write, ending in .html.")],
    encoding: BareEncoding = None,
    sample_rate: BareRate = None,
    channel: Annotated[
        int | None, Option(metavar="N", help="The recording's channel, from 0.")
    ] = None,
    far: options.Far = None,
    strict: options.Strict = False,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
) -> None:
    """Show why an answer is accepted or not, word by word.

    Nothing is spent, counted or recorded. Never show the page to the person who spoke.

    Example: tpsv explain ada answer.wav --prompt "The captain gave Margaret thirty" --out why.html
    """
    from tpsv.operations import explanation
    from tpsv.reports.explanation.report import figures_of, summary, write_explanation

    refuse_recording_as_name(speaker, "explain")
    if out.suffix.lower() not in (".html", ".htm"):
        raise TpsvError(
            "bad_request", "Give --out a name that ends in .html. Its figures go beside it."
        )
    recording = audio_argument(audio, encoding, sample_rate)
    with (
        threadpool_limits(1),
        Verifier(
            store, model=model, config=config, far=far, lexicons=lexicons or (), language=language
        ) as verifier,
    ):
        found = explanation.explain(
            verifier, speaker, recording, prompt, channel=channel, strict=strict, language=language
        )
    output = Output(out.parent, context.command_path, f"{figures_of(out).name}/run.json")
    output.prepare(out.name)
    # The options are not recorded, since a store's URL may hold a password.
    with output.replacing({"model": found.model}) as new:
        write_explanation(found, new / out.name)
    say(f"{found.result.decision} ({found.result.reason}): {' '.join(summary(found))}")
    say(f"The page is {out}.")
