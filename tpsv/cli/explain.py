"""`tpsv explain`. Its slow imports wait until it is run."""

from pathlib import Path
from typing import Annotated

from threadpoolctl import threadpool_limits
from typer import Argument, Context, Option

from tpsv.cli import options
from tpsv.cli.jobs import chosen_judge, long_job
from tpsv.cli.recordings import BareEncoding, BareRate, audio_argument
from tpsv.cli.terminal import say
from tpsv.cli.verify import refuse_recording_as_name
from tpsv.corpus.pairs import read_any_trials
from tpsv.errors import TpsvError
from tpsv.reports.output import Output
from tpsv.verifier import Verifier

_EITHER = (
    "Give either SPEAKER, AUDIO and --prompt, or --list and --trial. --enroll-from, --degrade, "
    "--references and --learn are for a list, and --store, --names and the recording's options "
    "are not."
)


def explain(
    context: Context,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write, ending in .html.")],
    speaker: Annotated[str | None, Argument(help="The speaker's name.")] = None,
    audio: Annotated[str | None, Argument(help="The answer, or - for standard input.")] = None,
    prompt: Annotated[str | None, Option(metavar="TEXT", help="What was to be said.")] = None,
    encoding: BareEncoding = None,
    sample_rate: BareRate = None,
    channel: Annotated[
        int | None, Option(metavar="N", help="The recording's channel, from 0.")
    ] = None,
    names: Annotated[
        bool, Option("--names", help="Name another speaker of the store who is closer.")
    ] = False,
    store: options.Store = None,
    trial_list: Annotated[
        Path | None, Option("--list", metavar="LIST", help="A trial list, in place of the store.")
    ] = None,
    trial: Annotated[
        int | None, Option(metavar="N", help="The list's trial, as numbered in scores.tsv.")
    ] = None,
    enroll_from: options.EnrollFrom = None,
    degrade: options.Degrade = "clean",
    references: options.References = None,
    learn: options.Learn = 0,
    far: options.Far = None,
    strict: options.Strict = False,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: options.Language = None,
) -> None:
    """Show why an answer is accepted or not, word by word.

    Nothing is spent, counted or recorded. Never show the page to the person who spoke. With --list
    and --trial, it explains a row of `tpsv evaluate`, given the same options.

    Example: tpsv explain ada answer.wav --prompt "The captain gave Margaret thirty" --out why.html
    """
    from tpsv.evaluation.one_trial import Unscored, explain_trial
    from tpsv.operations import explanation
    from tpsv.reports.explanation.report import figures_of, summary, write_explanation

    if speaker is not None:
        refuse_recording_as_name(speaker, "explain")
    if out.suffix.lower() not in (".html", ".htm"):
        raise TpsvError(
            "bad_request", "Give --out a name that ends in .html. Its figures go beside it."
        )
    of_answer = speaker, audio, prompt, encoding, sample_rate, channel, store, names or None
    of_list = trial_list, trial, enroll_from, references, learn or None
    has_answer = any(each is not None for each in of_answer)
    has_list = any(each is not None for each in of_list) or degrade != "clean"
    found: explanation.Explanation | Unscored
    if trial_list and trial is not None and not has_answer:
        judge = chosen_judge(model, config, far, lexicons or (), language)
        listed = read_any_trials(trial_list, enroll_from)
        with long_job(None, trial_list, judge.model) as progress:
            found = explain_trial(
                judge,
                listed,
                trial,
                degrade=degrade,
                references=references,
                learn=learn,
                strict=strict,
                progress=progress,
            )
        setting = {"trial": f"{trial} of {listed.folder.name}", "degradation": degrade}
    elif speaker is not None and audio is not None and prompt is not None and not has_list:
        recording, setting = audio_argument(audio, encoding, sample_rate), {}
        with (
            threadpool_limits(1),
            Verifier(
                store,
                model=model,
                config=config,
                far=far,
                lexicons=lexicons or (),
                language=language,
            ) as verifier,
        ):
            found = explanation.explain(
                verifier,
                speaker,
                recording,
                prompt,
                channel=channel,
                strict=strict,
                language=language,
                names=names,
            )
    else:
        raise TpsvError("bad_request", _EITHER)
    output = Output(out.parent, context.command_path, f"{figures_of(out).name}/run.json")
    output.prepare(out.name)
    # The options are not recorded, since a store's URL may hold a password.
    with output.replacing({"model": found.model}) as new:
        write_explanation(found, new / out.name, setting)
    for line in summary(found):
        say(line)
    if explanation.UNNAMED in found.cause and not names:
        say("To see who is closer, add --names.")
    say(f"The page is {out}.")
