"""`tpsv serve`. Its slow imports wait until it is run."""

import sys
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from tpsv.cli import options
from tpsv.cli.terminal import say
from tpsv.errors import TpsvError

MAX_WORKERS = 64
SERVICE_PACKAGES = ("fastapi", "uvicorn", "prometheus_client", "websockets")
_MAX_DEFAULT_WORKERS = 8


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    host: Annotated[
        str, Option(help="Beyond loopback, put a TLS proxy in front: tpsv speaks plain HTTP.")
    ] = "127.0.0.1",
    origins: Annotated[
        list[str] | None,
        Option("--allow-origin", help="A site that may embed the recorder. Give one for each."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(min=1, max=MAX_WORKERS, help="Scoring processes; by default one a core, up to 8."),
    ] = None,
    try_out: Annotated[
        bool, Option(help="On loopback, whether to print a link to the page for your own voice.")
    ] = True,
    far: options.Far = None,
    store: options.Store = None,
    model: options.Model = None,
    config: options.Config = None,
    lexicons: options.Lexicons = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="That of new speakers, where a request names none.")
    ] = None,
) -> None:
    """Run the HTTP service.

    It also prints a link to a page on which to try your own voice.

    Example: tpsv serve --allow-origin https://example.com
    """
    if not all(map(find_spec, SERVICE_PACKAGES)):
        raise TpsvError("missing_package", "The service is an extra: pip install 'tpsv[service]'.")
    from joblib import cpu_count

    from tpsv.service import server
    from tpsv.service.runtime import Settings

    settings = Settings(store, None, model, config, far, tuple(lexicons or ()), language)
    count = workers or min(cpu_count(), _MAX_DEFAULT_WORKERS)
    server.serve(settings, (host, port), count, origins or (), _announce, offers_try_out=try_out)


def _announce(text: str) -> None:
    say(text)
    sys.stdout.flush()
