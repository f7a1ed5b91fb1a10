"""`tpsv init`, and `tpsv settings show` and `change`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import msgspec
from threadpoolctl import threadpool_limits
from typer import Option, Typer

from tpsv.cli import options
from tpsv.cli.serve import SERVICE_PACKAGES
from tpsv.cli.terminal import progress_bars, say, tell
from tpsv.decision.policy import changed_policy
from tpsv.engine.loading import BUILT_IN_MODELS, lexicon_paths, named_model
from tpsv.enrolled.rebuilding import Rebuilt
from tpsv.errors import TpsvError
from tpsv.model.model import NEURAL_MODEL
from tpsv.operations.setting_up import Changes, prepare, switch
from tpsv.store.api_keys import Scope
from tpsv.store.settings import StoreSettings
from tpsv.store.store import Store

app = Typer(
    name="settings",
    help="Show or change the store's model, languages and policy.",
    epilog="Example: tpsv settings show",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_MODELS = "`english-neural`, `english`, which works offline, or a folder from `tpsv train`"
_Embedding = Annotated[
    Path | None,
    Option(metavar="FILE", help="Your copy of the file that english-neural would download."),
]
_Language = Annotated[
    str | None, Option(metavar="CODE", help="That of new speakers: en, es, fr, de, pt or zh.")
]
_Lexicons = Annotated[
    list[Path] | None,
    Option("--lexicon", help="A file of `word PH ON EMES` lines. Give one for each."),
]
_Config = Annotated[Path | None, Option(help="A policy file. The store keeps what it says.")]


def init(
    model: Annotated[Path | None, Option(help=f"{_MODELS}; by default the first.")] = None,
    embedding: _Embedding = None,
    language: _Language = None,
    lexicons: _Lexicons = None,
    config: _Config = None,
    store: options.Store = None,
) -> None:
    """Set up a store, its model and an API key.

    The store remembers the model, the languages and the policy, so no later command needs them.
    Nothing is made until the model is ready. Running it again loses nothing: on a store that is
    set up, it only prepares that store's model on this machine.

    Example: tpsv init --model english
    """
    changes = Changes(named_model(model), embedding, language, lexicons or None, config)
    with Store(store) as opened:
        old = opened.settings.read()
        new = changes.applied_to(old or _from_environment())
        if old and new != old:
            raise TpsvError(
                "other_settings",
                f"{opened.database.name} is set up already, with other settings. See them with "
                "`tpsv settings show`, and change them with `tpsv settings change`.",
            )
        try:
            _set_up(opened, old, new)
        except TpsvError as error:
            raise _with_way_out(error, is_new=not old) from error
        say(f"Store: {opened.database.name}")
        say(f"Its key: {opened.key_file}. Back it up: without it, everyone must enrol again.")
        if key := opened.api_keys.create_first((Scope.VERIFY, Scope.ENROL)):
            say(f"API key for your backend, to verify and enrol, shown only now: {key}")
        else:
            say("Its API keys stay as they are. `tpsv keys create` makes another.")
    say()
    serve = "tpsv serve" + " (with the same --store)" * bool(store)
    if not all(map(find_spec, SERVICE_PACKAGES)):
        serve = f"pip install 'tpsv[service]' && {serve}"
    say(f"Next, for a web login that you can try with your own voice: {serve}")


@app.command()
def show(as_json: options.Json = False, store: options.Store = None) -> None:
    """Show what the store remembers.

    Example: tpsv settings show
    """
    with Store(store) as opened:
        settings = opened.settings.required()
    if as_json:
        whole = msgspec.structs.asdict(settings) | {"policy": changed_policy(settings.policy)}
        print(msgspec.json.format(msgspec.json.encode(whole)).decode())
    else:
        _show(settings)


@app.command()
def change(
    model: Annotated[Path | None, Option(help=f"{_MODELS}.")] = None,
    embedding: _Embedding = None,
    language: _Language = None,
    lexicons: _Lexicons = None,
    no_lexicons: Annotated[bool, Option("--no-lexicons", help="Forget the lexicons.")] = False,
    config: _Config = None,
    store: options.Store = None,
) -> None:
    """Change the model, the languages or the policy. What is not named stays.

    For a new model, every voiceprint, reference and watched voice is rebuilt first, while logins
    carry on with the old one. If it is interrupted, run it again: it goes on where it stopped.
    --lexicon replaces the earlier lexicons, and --config the whole policy.

    Example: tpsv settings change --language es
    """
    changes = Changes(model, embedding, language, lexicons or ([] if no_lexicons else None), config)
    if changes == Changes():
        raise TpsvError("bad_request", "Say what to change, such as --model or --config.")
    with Store(store) as opened:
        old = opened.settings.required()
        new = changes.applied_to(old)
        _set_up(opened, old, new)
    if "model" in old.policy and "model" not in new.policy:
        tell("The calibrated thresholds are dropped. Run `tpsv calibrate --save` again.")


def show_rebuilt(rebuilt: Rebuilt) -> None:
    say(f"Voices rebuilt: {rebuilt.count:,}.")
    for name in rebuilt.unusable:
        tell(f"The model cannot use {name}. Enrol or add that voice again.")


def _from_environment() -> StoreSettings:
    """So that no later shell needs these variables."""
    lexicons = tuple(map(str, lexicon_paths(())))
    return StoreSettings(NEURAL_MODEL.name, os.environ.get("TPSV_EMBEDDING"), None, lexicons)


def _set_up(store: Store, old: StoreSettings | None, new: StoreSettings) -> None:
    tell(f"Preparing {new.model} …")
    with threadpool_limits(1):
        judge = prepare(new)
    if new.model in BUILT_IN_MODELS:
        tell("Checked: it accepts the demo's speaker, and refuses an impostor and a replay.")
    try:
        with progress_bars() as progress:
            rebuilt = switch(store, old, new, judge, progress)
    except KeyboardInterrupt:
        tell("Interrupted, and nothing is lost. The same command goes on where this stopped.")
        raise
    if rebuilt.count or rebuilt.unusable:
        show_rebuilt(rebuilt)
    _show(new)


def _with_way_out(error: TpsvError, *, is_new: bool) -> TpsvError:
    if error.code not in ("missing_package", "download_failed"):
        return error
    message = error.message.removesuffix(".") + "."
    if not all(map(find_spec, SERVICE_PACKAGES)):
        message = message.replace("tpsv[neural]", "tpsv[neural,service]")
    if is_new:
        message += " Nothing was set up. For the less accurate model: tpsv init --model english"
    return TpsvError(error.code, message)


def _show(settings: StoreSettings) -> None:
    say(f"Model: {settings.model}")
    if settings.embedding:
        say(f"Its embedding: {settings.embedding}")
    say(f"Language of new speakers: {settings.language or 'that of the model'}")
    for lexicon in settings.lexicons:
        say(f"Lexicon: {lexicon}")
    say(f"Policy: the default{', but for' if settings.policy else ''}")
    for key, value in settings.policy.items():
        say(f"  {key} = {msgspec.json.encode(value).decode()}")
