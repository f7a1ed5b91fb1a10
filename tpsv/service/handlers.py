"""The request handlers that score audio, shared by the backend's and the recorder's routes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from tpsv.audio.headerless import Encoding, as_wav
from tpsv.engine.results import Verification
from tpsv.errors import TpsvError
from tpsv.login.learning import Confirmation
from tpsv.operations.stepwise import EnrolmentState, Progress
from tpsv.service import scoring
from tpsv.service.metrics import Metrics
from tpsv.service.runtime import Runtime
from tpsv.service.workers import Workers
from tpsv.store.names import speaker_name
from tpsv.store.records import Recording
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket, Ticket

AUDIO_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "An audio file's bytes, or bare samples of one channel.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class AudioBody(Protocol):
    async def read(self) -> bytes:
        """An audio file's bytes."""


@dataclass(frozen=True)
class Upload:
    """A request's body, which is read only after its key or token has been checked."""

    request: Request
    encoding: Encoding | None
    sample_rate: int | None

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
        self._score = workers.score
        self._metrics = metrics
        self._busy: set[str] = set()

    async def answer(self, ticket: ChallengeTicket, upload: AudioBody) -> Verification:
        if not ticket.prompt:  # It was issued while the name had to wait.
            login = await self.call(self.runtime.challenges.login, ticket.id)
            raise login.wait or ticket.closed_error()
        with self._one_at_a_time(ticket):
            result = await self._score(
                scoring.answer, self.runtime.settings, ticket, await upload.read()
            )
        self._metrics.count(result)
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


def bearer(scheme_name: str | None = None) -> Any:
    """A dependency that gives the secret in the Authorization header, or else an empty string."""
    scheme = Depends(HTTPBearer(scheme_name=scheme_name, auto_error=False))

    async def secret(credentials: Annotated[HTTPAuthorizationCredentials | None, scheme]) -> str:
        return credentials.credentials if credentials else ""

    return Depends(secret)
