"""One WebSocket connection: its messages in, within their limits, and its reply out."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import msgspec
from fastapi import WebSocket, WebSocketDisconnect
from fastapi.security.utils import get_authorization_scheme_param

from tpsv.login.challenges import Verdict
from tpsv.login.listener import Ending
from tpsv.operations.stepwise import Progress
from tpsv.service.streams.messages import Event, Frame, MessageReader, Sender, bad_stream
from tpsv.units import Seconds

MAX_MESSAGE_BYTES = 256 * 2**10
MAX_MESSAGES = 20_000
MAX_EARLY_BYTES = 64 * 2**10
SETUP_DEADLINE: Seconds = 1.0

# Asterisk asks for this one, and a client drops a connection that does not grant what it asks.
_SUBPROTOCOL = "media"


@dataclass(frozen=True)
class Reply:
    """`message` is for the speaker. `detail` is for whoever set the stream up wrongly."""

    outcome: str
    message: str
    detail: str | None = None
    verdict: Verdict | None = None
    progress: Progress | None = None


class Connection:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._reader = MessageReader()
        self._messages = 0
        self._is_open = True
        self._is_interrupted = False
        self._waiting: asyncio.Timeout | None = None
        self._early: deque[Event] = deque()
        self.setup = self._reader.setup

    async def accept(self) -> None:
        socket = self._socket
        offered = ",".join(socket.headers.getlist("sec-websocket-protocol")).replace(",", " ")
        await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in offered.split() else None)
        self._reader.set_up(socket.query_params)
        scheme, secret = get_authorization_scheme_param(socket.headers.get("authorization"))
        if scheme.lower() == "bearer":
            self._reader.set_up({"token": secret})

    async def first(self, within: Seconds) -> Event:
        """It waits a little for `setup` too, since FreeSWITCH may send frames ahead of that."""
        event, size = await self._wait(within), 0
        deadline = time.monotonic() + SETUP_DEADLINE
        while event:
            self._early.append(event)
            if not isinstance(event, Frame) or self.setup.is_complete:
                break
            size += len(event.samples)
            left = deadline - time.monotonic()
            event = await self._wait(left) if size <= MAX_EARLY_BYTES and left > 0 else None
        return self._early.popleft() if self._early else Ending.STALLED

    async def next(self, within: Seconds) -> Event | None:
        """None if nothing comes in time."""
        return self._early.popleft() if self._early else await self._wait(within)

    def interrupt(self) -> None:
        """From now on it is as if the caller had hung up, but the reply can still be sent."""
        self._is_interrupted = True
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    async def close(self, reply: Reply, code: int) -> None:
        """The other side may have gone at any moment, which the servers report in several ways."""
        with suppress(WebSocketDisconnect, RuntimeError):
            if self._is_open and self._reader.sender is Sender.PLAIN:
                await self._socket.send_text(msgspec.json.encode(reply).decode())
            if self._is_open:
                await self._socket.close(code, reply.outcome)

    async def _wait(self, within: Seconds) -> Event | None:
        event = None
        with suppress(TimeoutError):
            try:
                async with asyncio.timeout(within) as self._waiting:
                    while event is None and not self._is_interrupted:
                        event = await self._receive()
            finally:
                self._waiting = None
        return event or (Ending.HUNG_UP if self._is_interrupted else None)

    async def _receive(self) -> Event | None:
        await asyncio.sleep(0)  # Messages that are waiting would never let another task run.
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            self._is_open = False
            return Ending.HUNG_UP
        self._messages += 1
        if self._messages > MAX_MESSAGES:
            raise bad_stream(f"That is over {MAX_MESSAGES} messages. Send frames of about 20 ms.")
        text = message.get("text")
        return self._reader.read(message["bytes"] if text is None else text)


class Connections:
    """One instance's open streams."""

    def __init__(self) -> None:
        self._open: set[Connection] = set()
        self._are_ending = False

    def __len__(self) -> int:
        return len(self._open)

    @contextmanager
    def open(self, socket: WebSocket) -> Iterator[Connection]:
        connection = Connection(socket)
        if self._are_ending:
            connection.interrupt()
        self._open.add(connection)
        try:
            yield connection
        finally:
            self._open.remove(connection)

    async def end(self, within: Seconds) -> None:
        """Let each close with an outcome, and have any finished answer judged."""
        self._are_ending = True
        for connection in self._open:
            connection.interrupt()
        deadline = time.monotonic() + within
        while self._open and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
