"""`tpsv demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tpsv.cli.terminal import say
from tpsv.cli.verify import show_verification
from tpsv.engine.loading import load_judge
from tpsv.operations.self_check import judge_demo


def demo(
    model: Annotated[
        Path | None, Option(help="By default TPSV_MODEL, or else `english`, which works offline.")
    ] = None,
) -> None:
    """Try a genuine attempt, an impostor and a replay.

    The voices are synthetic. Your own store is left alone.

    Example: tpsv demo
    """
    judge = load_judge(model)
    say("The voices in this demo are synthetic. Every score is computed now.")
    say(f"The model is {judge.model.description.name}.")
    enrolment, attempts = judge_demo(judge)
    say()
    say(f"Enrolled {enrolment.speaker} from {enrolment.speech_seconds:.0f} s of speech.")
    say(f"The prompt: {attempts[0].result.prompt}")
    for attempt in attempts:
        say()
        say(attempt.story)
        show_verification(attempt.result)
    say()
    say("Now with your own voice: `tpsv init`, then `tpsv serve` or `tpsv enroll me`.")
