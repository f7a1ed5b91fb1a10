"""One WebSocket connection: its messages in, within their limits, and its reply out."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from fastapi import WebSocket, WebSocketDisconnect
from fastapi.security.utils import get_authorization_scheme_param

from tpsv.login.challenges import Verdict
from tpsv.login.listener import Ending
from tpsv.operations.stepwise import Progress
from tpsv.service.streams.messages import Frame, MessageReader, Sender, bad_stream
from tpsv.units import Seconds

MAX_MESSAGE_BYTES = 256 * 2**10
MAX_MESSAGES = 20_000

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
        self.setup = self._reader.setup

    async def accept(self) -> None:
        socket = self._socket
        offered = ",".join(socket.headers.getlist("sec-websocket-protocol")).replace(",", " ")
        await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in offered.split() else None)
        self._reader.set_up(socket.query_params)
        scheme, secret = get_authorization_scheme_param(socket.headers.get("authorization"))
        if scheme.lower() == "bearer":
            self._reader.set_up({"token": secret})

    async def next(self, within: Seconds) -> Frame | Ending | None:
        """None if neither comes in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                while (event := await self._receive()) is None:
                    pass
                return event
        return None

    async def close(self, reply: Reply, code: int) -> None:
        """The other side may have gone at any moment, which the servers report in several ways."""
        with suppress(WebSocketDisconnect, RuntimeError):
            if self._is_open and self._reader.sender is Sender.PLAIN:
                await self._socket.send_text(msgspec.json.encode(reply).decode())
            if self._is_open:
                await self._socket.close(code, reply.outcome)

    async def _receive(self) -> Frame | Ending | None:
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
