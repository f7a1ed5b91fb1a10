"""The request handlers that score audio, shared by the backend's and the recorder's routes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Protocol

from fastapi import Depends, Query, Request
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param
from starlette.requests import ClientDisconnect, HTTPConnection

from tpsv.audio.headerless import Encoding, as_wav
from tpsv.decision.reasons import Reason
from tpsv.engine.results import Verification
from tpsv.errors import TpsvError
from tpsv.login.learning import Confirmation
from tpsv.operations.stepwise import EnrolmentState, Progress
from tpsv.service import scoring
from tpsv.service.metrics import Metrics
from tpsv.service.runtime import Runtime
from tpsv.service.workers import Job, Workers
from tpsv.store.names import speaker_name
from tpsv.store.records import Recording
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket, StreamEnd, Ticket

AUDIO_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "An audio file's bytes, or bare samples of one channel.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class AudioBody(Protocol):
    @property
    def end(self) -> StreamEnd | None:
        """How it ended, if it was a stream."""

    async def read(self) -> bytes:
        """An audio file's bytes."""


@dataclass(frozen=True)
class Upload:
    """A request's body, which is read only after its key or token has been checked."""

    request: Request
    encoding: Encoding | None
    sample_rate: int | None
    end: None = None

    async def read(self) -> bytes:
        if (self.encoding is None) != (self.sample_rate is None):
            raise TpsvError(
                "bad_request",
                "Give bare samples both `encoding` and `sample_rate`, a file neither.",
            )
        if self.request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise TpsvError("bad_request", "Send the audio itself as the body, not in a form.")
        try:
            body = await self.request.body()
        except ClientDisconnect:
            raise TpsvError("bad_request", "The upload broke off. Send it again.") from None
        if self.encoding is None or self.sample_rate is None:
            return body
        return as_wav(body, self.encoding, self.sample_rate)


async def _upload(
    request: Request,
    encoding: Annotated[Encoding | None, Query(description="Of bare samples.")] = None,
    sample_rate: Annotated[int | None, Query(description="Of bare samples.")] = None,
) -> Upload:
    return Upload(request, encoding, sample_rate)


Audio = Annotated[Upload, Depends(_upload)]


class Handlers:
    def __init__(self, runtime: Runtime, workers: Workers, metrics: Metrics) -> None:
        self.runtime = runtime
        self.call = workers.call
        self.listen = workers.listen
        self._workers, self._score = workers, workers.score
        self._metrics = metrics
        self._busy: set[str] = set()
        self._early: dict[str, Job | None] = {}

    async def prepare(self, ticket: ChallengeTicket, audio: bytes) -> None:
        """While `answer` reads a stream, begin on what it will likely get. Once for each stream."""
        if ticket.id not in self._early:
            work = partial(scoring.prepare, self.runtime.settings, ticket, audio)
            self._early[ticket.id] = await self._workers.start_early(work)

    async def answer(self, ticket: ChallengeTicket, upload: AudioBody) -> Verification:
        if not ticket.prompt:  # It was issued while the name had to wait.
            login = await self.call(self.runtime.challenges.login, ticket.id)
            raise login.wait or ticket.closed_error()
        with self._one_at_a_time(ticket):
            audio = await upload.read()
            work = partial(scoring.answer, self.runtime.settings, ticket, audio, upload.end)
            result = await self._workers.score_after(self._early.get(ticket.id), work)
        self._metrics.count(result)
        if not result.accepted and result.reason is not Reason.SECOND_ANSWER:
            with suppress(TpsvError):  # The result is settled, and a metric must not hide it.
                if wait := (await self.call(self.runtime.challenges.login, ticket.id)).wait:
                    self._metrics.count_lockout(wait.code)
        return result

    async def confirm(self, challenge_id: str, actor: str) -> Confirmation:
        return await self._score(scoring.confirm, self.runtime.settings, challenge_id, actor)

    async def add_take(
        self, ticket: EnrolmentTicket, upload: AudioBody, text: str | None
    ) -> Progress:
        with self._one_at_a_time(ticket):
            audio = await upload.read()
            return await self._score(scoring.add_take, self.runtime.settings, ticket, audio, text)

    async def add_call(self, ticket: EnrolmentTicket, upload: AudioBody) -> Progress:
        with self._one_at_a_time(ticket):
            audio = await upload.read()
            return await self._score(scoring.add_call, self.runtime.settings, ticket, audio)

    async def finish(self, ticket: EnrolmentTicket) -> EnrolmentState:
        if ticket.status == "done":  # The caller may have missed the first reply.
            return self.runtime.enrolments.state(ticket)
        with self._one_at_a_time(ticket):
            state = await self._score(scoring.finish, self.runtime.settings, ticket)
        self._metrics.count_flags(state.result.flags if state.result else ())
        return state

    async def watch(self, label: str, upload: AudioBody, actor: str) -> Recording:
        label = speaker_name(label)
        return await self._score(
            scoring.watch, self.runtime.settings, label, await upload.read(), actor
        )

    @contextmanager
    def _one_at_a_time(self, ticket: Ticket) -> Iterator[None]:
        """Keep one token from filling the queue. The store settles races between instances."""
        if ticket.status != "open":
            raise ticket.closed_error()
        if ticket.id in self._busy:
            raise TpsvError(
                "out_of_turn", "Another recording is being checked. Send one at a time."
            )
        self._busy.add(ticket.id)
        try:
            yield
        finally:
            self._busy.remove(ticket.id)
            self._early.pop(ticket.id, None)


class Bearer(HTTPBearer):
    """A dependency that gives the secret in the Authorization header, or else an empty string.

    One class serves the OpenAPI page too, as each nested dependency costs every request.
    """

    def __init__(self, scheme_name: str) -> None:
        super().__init__(scheme_name=scheme_name, auto_error=False)

    async def __call__(self, request: HTTPConnection) -> Any:
        scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
        return secret if scheme.lower() == "bearer" else ""


def bearer(scheme_name: str = "HTTPBearer") -> Any:
    return Depends(Bearer(scheme_name))
