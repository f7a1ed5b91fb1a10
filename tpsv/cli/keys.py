"""`tpsv keys create`, `list` and `revoke`."""

from typing import Annotated

from typer import Argument, Typer

from tpsv.cli import options
from tpsv.cli.terminal import padded, print_json, say, tell
from tpsv.cli.upkeep import moment
from tpsv.store.store import Store

app = Typer(
    name="keys",
    help="Manage the service's API keys.",
    epilog="Example: tpsv keys create web-shop",
    no_args_is_help=True,
)

_Name = Annotated[str, Argument(help="The key's name, which the audit trail shows.")]


@app.command()
def create(name: _Name, store: options.Store = None) -> None:
    """Make a key and print it. Only its hash is kept.

    Example: tpsv keys create web-shop
    """
    with Store(store) as opened:
        say(opened.api_keys.create(name))
    tell("Keep it now: it cannot be shown again.")


@app.command("list")
def list_keys(as_json: options.Json = False, store: options.Store = None) -> None:
    """List the keys' names.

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
            say(f"{name}  created {moment(key.created)}{revoked}")


@app.command()
def revoke(name: _Name, store: options.Store = None) -> None:
    """Stop a key from working, on every instance at once.

    Example: tpsv keys revoke web-shop
    """
    with Store(store) as opened:
        opened.refuse_missing()
        opened.api_keys.revoke(name)
    say(f"Revoked {name}.")
