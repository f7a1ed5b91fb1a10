"""`tpsv corpus check` and `tpsv align`. Their slow imports wait until they are run."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from tpsv.cli import options
from tpsv.cli.jobs import chosen_model, long_job, run_facts
from tpsv.cli.terminal import say, tell
from tpsv.corpus.reader import read_corpus
from tpsv.corpus.records import is_file, speaker_summary
from tpsv.errors import TpsvError
from tpsv.files import write_text
from tpsv.text.transcriber import LEXICON_ADVICE

app = Typer(
    name="corpus",
    help="Look over a corpus.",
    epilog="Example: tpsv corpus check my-corpus",
    no_args_is_help=True,
)


@app.command()
def check(
    corpus: options.CorpusPath,
    listen: Annotated[
        bool, Option("--listen", help="Also check that each recording holds its words. Slower.")
    ] = False,
    tier: options.Tier = None,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
    scheduler: options.Scheduler = None,
) -> None:
    """List every problem of a corpus: its tables, audio, words and TextGrids.

    Example: tpsv corpus check LibriSpeech/dev-clean
    """
    from tpsv.studies.inspection import inspect_corpus
    from tpsv.studies.segments import Segmenter

    segmenter = Segmenter(chosen_model(model, lexicons, language), tier=tier)
    listed = read_corpus(corpus)
    with long_job(scheduler, corpus, segmenter.model) as progress:
        found = inspect_corpus(listed, segmenter, listen, progress)
    for problem in found.problems:
        say(str(problem))
    say(
        f"Recordings: {found.recordings:,} ({found.seconds / 60:,.1f} min). "
        f"Speakers: {speaker_summary(listed.speakers)}, "
        f"{found.speakers_with_sessions:,} with several sessions. "
        f"TextGrids: {found.textgrids:,}."
    )
    if found.unknown_words:
        counted = ", ".join(f"{word} ({count:,})" for word, count in found.unknown_words.items())
        say(f"Unknown words, and how many recordings hold each: {counted}.")
        say(LEXICON_ADVICE)
    if found.problems:
        raise TpsvError(
            "bad_corpus",
            f"Problems found: {len(found.problems):,}. Mend them, or the studies leave them out.",
        )
    say("No problems.")


def align(
    context: Context,
    corpus: options.CorpusPath,
    out: Annotated[Path, Option(metavar="FOLDER", help="The folder for the TextGrids.")],
    replace: Annotated[
        bool, Option("--replace", help="Write over TextGrids that are there already.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Also align recordings that fit their text badly.")
    ] = False,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write Praat TextGrids of a corpus's words and phonemes.

    Example: tpsv align my-corpus --out textgrids
    """
    from tpsv.reports.output import Output
    from tpsv.studies.labelling import make_textgrids, plan_textgrids

    loaded = chosen_model(model, lexicons, language)
    listed = read_corpus(corpus)
    skipped = list(listed.problems)
    planned = plan_textgrids(listed, out, skipped.append)
    jobs = {target: own for target, own in planned.items() if replace or not is_file(target)}
    output = Output(out, context.command_path)
    output.prepare()
    written, kept = 0, len(planned) - len(jobs)
    with long_job(scheduler, corpus, loaded) as progress:
        for target, text in make_textgrids(loaded, jobs, skipped.append, progress, force=force):
            write_text(target, text)
            written += 1
    for problem in skipped:
        tell(f"Skipped {problem}")
    if not force and any("does not match" in problem.what for problem in skipped):
        tell("To align a recording that fits its text badly, add --force.")
    if not written and not kept:
        raise TpsvError("nothing_aligned", "No recording could be aligned. Mend what is above.")
    output.record_run(run_facts(context, loaded))
    say(f"TextGrids written to {out}: {written:,}. Skipped: {len(skipped):,}.")
    if kept:
        say(f"Already there, and kept: {kept:,}. To write over them, add --replace.")
