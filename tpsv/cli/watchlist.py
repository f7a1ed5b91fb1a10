"""`tpsv watchlist add`, `list` and `remove`."""

from typing import Annotated

from typer import Argument, Typer

from tpsv.cli import options
from tpsv.cli.recordings import BareEncoding, BareRate, audio_argument
from tpsv.cli.terminal import moment, padded, print_json, say, tell
from tpsv.cli.verify import refuse_recording_as_name
from tpsv.errors import TpsvError
from tpsv.store.names import speaker_name
from tpsv.store.store import Store
from tpsv.verifier import Verifier

app = Typer(
    name="watchlist",
    help="Manage the voices that are flagged when they are heard.",
    epilog="Example: tpsv watchlist add case-17 voicemail.wav",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def add(
    label: Annotated[str, Argument(help="What a flag will call this voice.")],
    audio: Annotated[list[str], Argument(help="Recordings in which that person speaks most.")],
    encoding: BareEncoding = None,
    sample_rate: BareRate = None,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Flag every enrolment and answer in this voice from now on.

    Half a minute of their speech is best. `tpsv check` finds the voice among those enrolled.

    Example: tpsv watchlist add case-17 voicemail.wav
    """
    refuse_recording_as_name(label, "watchlist add")
    sources = [audio_argument(name, encoding, sample_rate) for name in audio]
    with Verifier(store, model=model, config=config) as verifier:
        added = verifier.watchlist.add(label, sources)
    say(f"Watching for {added.name}, from {added.seconds:.0f} s of sound. Its id is {added.id}.")


@app.command("list")
def list_voices(as_json: options.Json = False, store: options.Store = None) -> None:
    """List the watched voices.

    Example: tpsv watchlist list
    """
    with Store(store) as opened:
        opened.refuse_missing()
        voices = opened.watchlist.voices()
    if as_json:
        print_json([*voices])
    elif not voices:
        tell("No voice is watched for. Start with `tpsv watchlist add LABEL AUDIO`.")
    else:
        for label, each in zip(padded([each.name for each in voices]), voices, strict=True):
            say(f"{label}  {each.seconds:3.0f} s  added {moment(each.added)}  {each.id}")


@app.command()
def remove(
    label: Annotated[str, Argument(help="A label, for all voices that have it, or one's id.")],
    store: options.Store = None,
) -> None:
    """Erase a watched voice.

    Example: tpsv watchlist remove case-17
    """
    with Store(store) as opened:
        opened.refuse_missing()
        wanted = speaker_name(label)
        found = [each for each in opened.watchlist.voices() if wanted in (each.name, each.id)]
        if not found:
            raise TpsvError(
                "unknown_id", f"{label!r} is not watched for. Run `tpsv watchlist list`."
            )
        for each in found:
            opened.watchlist.remove(each.id)
            say(f"Removed {each.name} ({each.id}).")
