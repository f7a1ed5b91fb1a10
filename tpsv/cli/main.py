"""Gathers the commands, and makes every failure exit 2: exit 1 means a rejection or a finding."""

import gc
import io
import signal
import sys
import traceback
from typing import Annotated

import typer

from tpsv.cli import (
    check,
    copies,
    corpus,
    demo,
    evaluate,
    experiments,
    explain,
    identify,
    keys,
    references,
    serve,
    settings,
    speakers,
    study,
    train,
    upkeep,
    verify,
    watchlist,
)
from tpsv.cli.groups import CommandsByTask
from tpsv.cli.hints import with_hint
from tpsv.cli.terminal import Status, say, tell
from tpsv.errors import TpsvError

ERROR = 2

app = typer.Typer(
    cls=CommandsByTask,
    help="Text-prompted speaker verification: did this speaker say this fresh sentence?",
    epilog="Example: tpsv demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    settings.init,
    speakers.enroll,
    verify.prompt,
    verify.verify,
    identify.identify,
    speakers.speakers,
    speakers.show,
    speakers.forget,
    speakers.delete,
    evaluate.evaluate,
    evaluate.calibrate,
    experiments.trials,
    experiments.compare,
    explain.explain,
    train.train,
    corpus.align,
    study.phonemes,
    serve.serve,
    upkeep.unlock,
    upkeep.audit,
    upkeep.purge,
    upkeep.export,
    check.check,
    copies.backup,
    copies.restore,
    copies.rotate_key,
):
    app.command()(command)
app.add_typer(corpus.app)
app.add_typer(keys.app)
app.add_typer(references.app)
app.add_typer(settings.app)
app.add_typer(study.app)
app.add_typer(watchlist.app)


@app.callback(invoke_without_command=True)
def _show_version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib.metadata import version as installed

        say(f"tpsv {installed('tpsv')}")


def main() -> None:
    # Redirected output on Windows has a code page, which cannot encode every name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # As after Ctrl-C, a command then stops its workers and removes what it has half written.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.freeze()  # Or the collector walks through every imported module again, and at the exit.
    sys.exit(run(None))


def run(arguments: list[str] | None) -> int:
    try:
        app(arguments, prog_name="tpsv")
    except Status as finished:
        return finished.status
    except SystemExit as stop:
        # Typer itself exits 1 on a closed pipe or an aborted input.
        return ERROR if stop.code else 0
    except TpsvError as error:
        tell(f"Error: {with_hint(error)}")
    except Exception:
        traceback.print_exc()
    return ERROR
