"""What the recorder calls, with a token for one enrolment or one challenge."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends

from tpsv.errors import TpsvError
from tpsv.service.errors import for_browser
from tpsv.service.handlers import AUDIO_BODY, Audio, Handlers, bearer
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket, Kind, Ticket
from tpsv.verifier.challenges import Verdict, verdict
from tpsv.verifier.enrolment.stepwise import Progress

RECORDER_PATH = "/v1/recorder"


@dataclass(frozen=True)
class Task:
    kind: Literal["enrolment", "challenge"]
    prompt: str
    progress: Progress | None = None


def recorder_api(handlers: Handlers, prefix: str = "") -> APIRouter:
    async def ticket_of_token(token: Annotated[str, bearer("Token")]) -> AsyncIterator[Ticket]:
        """The route's own errors also pass through here, and are reworded for a browser."""
        try:
            yield await handlers.call(handlers.runtime.store.ticket_for, token)
        except TpsvError as error:
            raise for_browser(error) from None

    from_token = Depends(ticket_of_token)
    router = APIRouter(prefix=prefix + RECORDER_PATH)

    @router.get("/task")
    async def recorder_task(ticket: Ticket = from_token) -> Task:
        if ticket.status != "open":
            raise ticket.closed_error()
        if isinstance(ticket, ChallengeTicket):
            return Task("challenge", ticket.prompt)
        progress = handlers.runtime.enrolments.progress(ticket)
        return Task("enrolment", progress.sentence, progress)

    @router.post("/answer", openapi_extra=AUDIO_BODY)
    async def recorder_answer(audio: Audio, ticket: Ticket = from_token) -> Verdict:
        return verdict(await handlers.answer(_only(ChallengeTicket, ticket), audio))

    @router.post("/takes", openapi_extra=AUDIO_BODY)
    async def recorder_take(audio: Audio, ticket: Ticket = from_token) -> Progress:
        return await handlers.add_take(_only(EnrolmentTicket, ticket), audio, None)

    @router.post("/finish", status_code=204)
    async def recorder_finish(ticket: Ticket = from_token) -> None:
        await handlers.finish(_only(EnrolmentTicket, ticket))

    return router


def _only(kind: type[Kind], ticket: Ticket) -> Kind:
    if not isinstance(ticket, kind):
        raise TpsvError("bad_token", "This token is for another step.")
    return ticket
