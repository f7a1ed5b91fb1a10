"""Checks a stream's token, listens until it ends, and has the recording judged as an upload is."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from fastapi import APIRouter, WebSocket, status

from tpsv.errors import TpsvError
from tpsv.login.challenges import verdict
from tpsv.login.listener import Ending, Listener
from tpsv.model.model import Model
from tpsv.service.errors import for_browser, is_temporary, overloaded
from tpsv.service.handlers import Handlers
from tpsv.service.metrics import Metrics
from tpsv.service.recorder_api import RECORDER_PATH
from tpsv.service.streams.connection import Connection, Connections, Reply
from tpsv.service.streams.messages import Event, Frame, KeyPress, bad_stream
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket, StreamEnd, Ticket
from tpsv.units import Seconds

MAX_STREAMS = 256
MAX_HEARD_STREAMS = 64
"""Of those, the ones whose token is good. One thread listens to them all."""
STALL_DEADLINE: Seconds = 5.0
STREAM_DEADLINE: Seconds = 110.0

# Frames are late by less than this. After it, the carrier may be suppressing silence.
_LULL: Seconds = 0.5
# The search can miss a sentence's end, and would miss it again. A take's own check then decides.
_TRIED_AS_TAKES = (Ending.UNFINISHED, Ending.OTHER_WORDS)
_SET_UP_WRONGLY = ("bad_stream", "bad_sample_rate", "bad_audio", "wrong_encoding")
# A language's messages have these keys too, beside the outcomes and the reasons.
OWN_MESSAGES = {
    "take_kept": "Thank you.",
    "cannot_hear": "Something is wrong with the connection. Try again later.",
}

_log = logging.getLogger("tpsv.service")


def stream_api(handlers: Handlers, metrics: Metrics, connections: Connections) -> APIRouter:
    router = APIRouter()
    heard: set[Connection] = set()

    @router.websocket(f"{RECORDER_PATH}/stream")
    async def recorder_stream(socket: WebSocket) -> None:
        with connections.open(socket) as connection:
            try:
                await connection.accept()
                if len(connections) > MAX_STREAMS:
                    raise overloaded()
                reply, code = await _serve(handlers, connection, heard)
            except TpsvError as error:
                reply, code = _refusal(error, OWN_MESSAGES)
            finally:
                heard.discard(connection)
            metrics.count_stream(reply.outcome)
            await connection.close(reply, code)

    return router


async def _serve(
    handlers: Handlers, connection: Connection, heard: set[Connection]
) -> tuple[Reply, int]:
    first = await connection.first(STALL_DEADLINE)
    store = handlers.runtime.store
    ticket = await handlers.call(store.ticket_for, connection.setup.token or "")
    if len(heard) >= MAX_HEARD_STREAMS:
        raise overloaded()
    heard.add(connection)
    model = await handlers.listen(handlers.runtime.verifier.model.speaking, ticket.language)
    messages = OWN_MESSAGES | await handlers.listen(lambda: model.language.messages)
    speech = _Speech(handlers, connection, ticket, model, first)
    try:
        reply = await _judge(handlers, ticket, speech, messages)
        code = status.WS_1000_NORMAL_CLOSURE
    except TpsvError as error:
        reply, code = _refusal(error, messages)
    if speech.has_turn and not reply.verdict:  # A verdict is saved together with the end.
        # A carrier passes no reply on, so the backend reads this once the connection has closed.
        end = StreamEnd(reply.outcome, reply.message, reply.detail, speech.key)
        await handlers.call(store.note_stream, ticket, end)
    return reply, code


async def _judge(
    handlers: Handlers, ticket: Ticket, speech: "_Speech", messages: Mapping[str, str]
) -> Reply:
    if isinstance(ticket, ChallengeTicket):
        told = verdict(await handlers.answer(ticket, speech))
        return Reply(speech.ending, told.message, verdict=told)
    progress = await handlers.add_take(ticket, speech, None)
    message = messages.get(progress.left_out_reason or "take_kept", progress.left_out or "")
    return Reply(speech.ending, message, progress=progress)


def _refusal(error: TpsvError, messages: Mapping[str, str]) -> tuple[Reply, int]:
    if error.code in tuple(Ending):
        message = messages.get(error.code, error.message)
        return Reply(error.code, message), status.WS_1000_NORMAL_CLOSURE
    cannot_hear = messages["cannot_hear"]
    if error.code in _SET_UP_WRONGLY:
        return Reply(error.code, cannot_hear, error.message), status.WS_1008_POLICY_VIOLATION
    if is_temporary(error):
        if error.code != "overloaded":
            _log.error("%s: %s", error.code, error.message)
        return Reply(error.code, cannot_hear), status.WS_1013_TRY_AGAIN_LATER
    told = for_browser(error)
    return Reply(told.code, messages.get(told.code, told.message)), status.WS_1008_POLICY_VIOLATION


@dataclass
class _Speech:
    """A stream in the place of an upload. `has_turn` once the handlers have begun to read it."""

    handlers: Handlers
    connection: Connection
    ticket: Ticket
    model: Model
    first: Event
    has_turn: bool = False
    ending: Ending = Ending.STALLED
    key: str | None = field(default=None, repr=False)

    @property
    def end(self) -> StreamEnd:
        return StreamEnd(self.ending, "", key=self.key)

    async def read(self) -> bytes:
        self.has_turn = True
        if not isinstance(self.first, Frame):
            cause = self._cause(self.first)
            self.ending = cause if cause.advice else Ending.SILENCE
            raise TpsvError(self.ending, self.ending.advice or "")
        listener = await self.handlers.listen(self._new_listener)
        self.ending = await self._follow(listener, self.first)
        self.key = listener.key or self.key
        # This comes first, as sound in the wrong encoding would explain any ending.
        recording = await self.handlers.listen(listener.recording)
        is_take = isinstance(self.ticket, EnrolmentTicket)
        if self.ending.advice and not (is_take and self.ending in _TRIED_AS_TAKES):
            raise TpsvError(self.ending, self.ending.advice)
        return recording

    def _new_listener(self) -> Listener:
        setup, runtime, ticket = self.connection.setup, self.handlers.runtime, self.ticket
        if setup.encoding is None or setup.sample_rate is None:
            raise bad_stream("Give `encoding` and `sample_rate`, in the query or before the audio.")
        if isinstance(ticket, ChallengeTicket):
            prompt = ticket.prompt
        else:
            prompt = runtime.enrolments.progress(ticket).sentence
        return Listener(self.model, prompt, setup.encoding, setup.sample_rate, ticket.pause_seconds)

    async def _follow(self, listener: Listener, event: Event) -> Ending:
        deadline = time.monotonic() + STREAM_DEADLINE
        while isinstance(event, Frame):
            listener.audio.add(event.samples, event.time)
            while listener.is_due:
                if ending := await self.handlers.listen(listener.listen):
                    return ending
                if listener.closing and isinstance(self.ticket, ChallengeTicket):
                    await self.handlers.prepare(self.ticket, listener.closing)
            event = await self._next(listener) if time.monotonic() < deadline else Ending.TOO_LONG
        return await self.handlers.listen(listener.end, self._cause(event))

    async def _next(self, listener: Listener) -> Event:
        if event := await self.connection.next(_LULL):
            return event
        if ending := await self.handlers.listen(listener.listen_to_lull):
            return ending
        within = max(STALL_DEADLINE, listener.seconds_left) - _LULL
        return await self.connection.next(within) or Ending.STALLED

    def _cause(self, event: KeyPress | Ending) -> Ending:
        """The first key ends the stream, so the rest of a PIN is never heard."""
        if isinstance(event, Ending):
            return event
        self.key = event.digit
        return Ending.KEY_PRESSED
