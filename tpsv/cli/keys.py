"""`tpsv keys create`, `list` and `revoke`."""

from typing import Annotated

from typer import Argument, Option, Typer

from tpsv.cli import options
from tpsv.cli.terminal import moment, padded, print_json, say, tell
from tpsv.store.api_keys import Scope
from tpsv.store.store import Store

app = Typer(
    name="keys",
    help="Manage the service's API keys.",
    epilog="Example: tpsv keys create web-shop",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_Name = Annotated[str, Argument(help="The key's name, which the audit trail shows.")]


@app.command()
def create(
    name: _Name,
    scopes: Annotated[
        list[Scope] | None,
        Option(
            "--scope",
            case_sensitive=False,
            help="What the key may do. Give one for each; with none it may do everything.",
        ),
    ] = None,
    store: options.Store = None,
) -> None:
    """Make a key and print it. Only its hash is kept.

    A login server needs the scope verify, and enrol if it signs people up. Only manage can change
    or delete an enrolled voice.

    Example: tpsv keys create web-shop --scope verify --scope enrol
    """
    with Store(store) as opened:
        say(opened.api_keys.create(name, scopes or ()))
    tell("Keep it now: it cannot be shown again.")


@app.command("list")
def list_keys(as_json: options.Json = False, store: options.Store = None) -> None:
    """List the keys' names and scopes.

    Example: tpsv keys list
    """
    with Store(store) as opened:
        opened.refuse_missing()
        keys = opened.api_keys.all()
    if as_json:
        print_json([*keys])
    elif not keys:
        tell("There are no keys. Start with `tpsv keys create NAME`.")
    else:
        for name, key in zip(padded([key.name for key in keys]), keys, strict=True):
            revoked = "" if key.revoked is None else f", revoked {moment(key.revoked)}"
            say(f"{name}  created {moment(key.created)}{revoked}  {' '.join(key.scopes)}")


@app.command()
def revoke(name: _Name, store: options.Store = None) -> None:
    """Stop a key, and the enrolments and logins that it began, on every instance at once.

    Example: tpsv keys revoke web-shop
    """
    with Store(store) as opened:
        opened.refuse_missing()
        opened.api_keys.revoke(name)
    say(f"Revoked {name}.")
