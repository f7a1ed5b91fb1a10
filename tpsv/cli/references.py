"""`tpsv references add`, `list`, `remove`, `clear` and `update`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from tpsv.cli import options
from tpsv.cli.settings import show_rebuilt
from tpsv.cli.terminal import moment, padded, print_json, progress_bars, say, tell
from tpsv.engine.loading import judge_of
from tpsv.enrolled.rebuilding import rebuild_all
from tpsv.store.store import Store
from tpsv.verifier import Verifier

app = Typer(
    name="references",
    help="Manage the other voices that scores are normalised against.",
    epilog="Example: tpsv references add other-callers",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def add(
    folder: Annotated[Path, Argument(help="A file or a folder for each person, or any corpus.")],
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Add recordings of other people on your channel. No transcripts are needed.

    Twenty people, men and women, with half a minute each, are enough.

    Example: tpsv references add other-callers
    """
    with Verifier(store, model=model, config=config) as verifier, progress_bars() as progress:
        report = verifier.references.add(folder, progress)
    for each in report.left_out:
        tell(f"Left out {each.take}: {each.why}")
    say(f"References added: {report.added}.")


@app.command("list")
def list_references(as_json: options.Json = False, store: options.Store = None) -> None:
    """List the added recordings. Enrolled speakers are references too.

    Example: tpsv references list
    """
    with Store(store) as opened:
        opened.refuse_missing()
        recordings = opened.references.recordings()
    if as_json:
        print_json([*recordings])
    elif not recordings:
        tell("No recordings were added. Start with `tpsv references add FOLDER`.")
    else:
        for name, each in zip(padded([each.name for each in recordings]), recordings, strict=True):
            say(f"{name}  {each.seconds:3.0f} s  added {moment(each.added)}")


@app.command()
def remove(
    name: Annotated[str, Argument(help="As `tpsv references list` shows it.")],
    store: options.Store = None,
) -> None:
    """Erase the recordings that were added under one name.

    They can be added again. To keep a person out for good, use `tpsv delete`.

    Example: tpsv references remove john
    """
    with Store(store) as opened:
        opened.refuse_missing()
        say(f"References erased: {opened.references.remove(name)}.")


@app.command()
def clear(store: options.Store = None) -> None:
    """Erase the added recordings. Enrolled speakers stay.

    Example: tpsv references clear
    """
    with Store(store) as opened:
        opened.refuse_missing()
        say(f"References erased: {opened.references.clear()}.")


@app.command()
def update(
    store: options.Store = None, model: options.Model = None, config: options.Config = None
) -> None:
    """After an upgrade, rebuild every voiceprint, reference and watched voice now.

    Example: tpsv references update
    """
    with Store(store) as opened:
        opened.refuse_missing()
        judge = judge_of(opened, model, config)
        with progress_bars() as progress:
            rebuilt = rebuild_all(judge, opened, progress)
    show_rebuilt(rebuilt)
