"""Middleware that limits requests' number, size and upload time, before authentication."""

import asyncio
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tpsv.service.errors import error_response, overloaded
from tpsv.service.metrics import Metrics
from tpsv.units import Seconds

MAX_UPLOAD_BYTES = 16 * 2**20
MAX_JSON_BYTES = 16 * 2**10
MAX_REQUESTS = 256
BODY_DEADLINE: Seconds = 30.0

_AUDIO_PATHS = ("/takes", "/answer")
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class RequestLimits:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start = time.perf_counter()

        async def send_counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                route = getattr(scope.get("route"), "name", "none")
                self._metrics.observe(route, message["status"], time.perf_counter() - start)
            await send(message)

        if self._requests >= MAX_REQUESTS:
            return await error_response(overloaded())(scope, receive, send_counted)
        self._requests += 1
        try:
            return await self._app(scope, _bounded(scope, receive), send_counted)
        finally:
            self._requests -= 1


def _bounded(scope: Scope, receive: Receive) -> Receive:
    """Raises `HTTPException`, as FastAPI hides other exceptions raised while it reads a body."""
    limit = MAX_UPLOAD_BYTES if scope["path"].endswith(_AUDIO_PATHS) else MAX_JSON_BYTES
    too_large = f"The body is over the limit of {limit // 2**10} kB. Send less."
    stated = int(Headers(scope=scope).get("content-length", 0))
    deadline = asyncio.get_running_loop().time() + BODY_DEADLINE
    received = 0

    async def receive_bounded() -> Message:
        nonlocal received
        if stated > limit:
            raise HTTPException(413, too_large)
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"Send the body within {BODY_DEADLINE:g} s.") from None
        received += len(message.get("body", b""))
        if received > limit:
            raise HTTPException(413, too_large)
        return message

    return receive_bounded
