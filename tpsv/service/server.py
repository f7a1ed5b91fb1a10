"""Starts the service, and runs it until it is told to stop."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from tpsv.errors import TpsvError
from tpsv.service.app import make_app
from tpsv.service.connections import MAX_CONNECTIONS, TimedConnection, claim_open_files
from tpsv.service.handlers import Handlers
from tpsv.service.metrics import Metrics
from tpsv.service.origins import origin
from tpsv.service.runtime import Runtime, Settings
from tpsv.service.streams.connection import MAX_MESSAGE_BYTES, Connections
from tpsv.service.try_out import TRY_PATH, TryOut
from tpsv.service.workers import Workers
from tpsv.store.encryption.key_file import KeyInMemory
from tpsv.store.store import Store

_SHUTDOWN_SECONDS = 20
_STREAM_SHUTDOWN_SECONDS = 5
# Longer than proxies keep an idle connection, so that none is closed just as it is reused.
_KEEP_ALIVE_SECONDS = 75


def serve(
    settings: Settings,
    address: tuple[str, int],
    worker_count: int,
    allowed_origins: Sequence[str],
    announce: Callable[[str], None],
    *,
    offers_try_out: bool,
) -> None:
    origins = [origin(typed) for typed in allowed_origins]
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # uvicorn raises the signal again after it stops. As an exception, it lets the clean-up run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _listen(*address) as listener:
        # The socket stays open in between, so new connections wait and are not refused.
        while _serve_until_changed(
            settings, listener, worker_count, origins, announce, offers_try_out=offers_try_out
        ):
            announce("The store's settings have changed. Starting again with them.")


def _serve_until_changed(
    settings: Settings,
    listener: socket.socket,
    worker_count: int,
    origins: Sequence[str],
    announce: Callable[[str], None],
    *,
    offers_try_out: bool,
) -> bool:
    """Whether it stopped because the store's settings changed."""
    with ExitStack() as stack:
        host, port = listener.getsockname()[:2]
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="tpsv-")))
        runtime = stack.enter_context(closing(Runtime(settings)))
        workers = stack.enter_context(closing(Workers(settings, worker_count, folder)))
        workers.warm_up()
        metrics = Metrics(lambda: workers.pending)

        remembered, try_out = runtime.store.settings.read(), None
        if offers_try_out and ipaddress.ip_address(host).is_loopback:
            throwaway = replace(settings, store=str(folder / "try.db"), key_file=KeyInMemory())
            if remembered:
                with Store(throwaway.store, throwaway.key_file) as store:
                    store.settings.save(remembered, replacing=None)
            try_runtime = stack.enter_context(closing(Runtime(throwaway)))
            try_runtime.store.database.create()
            try_out = TryOut(Handlers(try_runtime, workers, metrics))

        streams = Connections()
        app = make_app(Handlers(runtime, workers, metrics), metrics, origins, try_out, streams)
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        announce(f"Store: {runtime.store.database.name}")
        announce(f"Model: {runtime.verifier.model.description.name}")
        if not remembered:
            announce("The store remembers no model. `tpsv init` gives it the more accurate one.")
        if first_key := runtime.store.api_keys.create_first():
            announce(f"API key, shown only now: {first_key}")
        if try_out:
            announce(f"Try your voice (the link works once): {url}{TRY_PATH}#{try_out.code}")
        announce(f"The API is at {url}/v1, and {url}/openapi.json describes it.")
        announce(f"Listening on {url}. Ctrl-C stops.")
        # The rest of the files are for the store and the workers, and for the connections that
        # are accepted at once, before any can be closed.
        files = claim_open_files()
        TimedConnection.most = min(MAX_CONNECTIONS, files // 3)
        config = uvicorn.Config(
            app,
            http=TimedConnection,
            backlog=files // 16,
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            log_config=None,
            access_log=False,  # Some paths hold speakers' names.
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        _Server(config, streams, runtime.store).run([stack.enter_context(listener.dup())])
        return runtime.store.database.is_outdated


class _Server(uvicorn.Server):
    """Ends the streams first, since uvicorn would close them at once, with no outcome."""

    def __init__(self, config: uvicorn.Config, streams: Connections, store: Store) -> None:
        super().__init__(config)
        self._streams, self._store = streams, store

    async def on_tick(self, counter: int) -> bool:
        """Whether to stop."""
        return await super().on_tick(counter) or self._store.database.is_outdated

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._streams.end(_STREAM_SHUTDOWN_SECONDS)
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise TpsvError(
            "cannot_listen", f"Cannot listen on {host} port {port}: {error}. Try another --port."
        ) from error
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
