"""What the recorder calls, with a token for one enrolment or one login."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query

from tpsv.errors import TpsvError
from tpsv.login.challenges import Verdict, verdict
from tpsv.operations.stepwise import Progress
from tpsv.service.errors import for_browser
from tpsv.service.handlers import AUDIO_BODY, Audio, Handlers, bearer
from tpsv.service.recorder_tasks import Task, read_task
from tpsv.store.store import Store
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket, Kind, Ticket

RECORDER_PATH = "/v1/recorder"

_OtherToken = Annotated[str, Body(embed=True, pattern=r"^[!-~]*$")]
_Turn = Annotated[int | None, Query(description="The task's, when the take was recorded.")]


def recorder_api(handlers: Handlers, prefix: str = "") -> APIRouter:
    runtime = handlers.runtime

    async def ticket_of_token(token: Annotated[str, bearer("Token")]) -> AsyncIterator[Ticket]:
        """The route's own errors also pass through here, and are reworded for a browser."""
        try:
            yield await handlers.call(runtime.store.ticket_for, token)
        except TpsvError as error:
            raise for_browser(error) from None

    from_token = Depends(ticket_of_token)
    router = APIRouter(prefix=prefix + RECORDER_PATH)

    @router.get("/task")
    async def recorder_task(ticket: Ticket = from_token) -> Task:
        """Where things stand. It changes nothing, so it is how a lost reply is made good."""
        return await handlers.call(read_task, runtime, ticket)

    @router.post("/renew")
    async def recorder_renew(ticket: Ticket = from_token) -> Task:
        """Get a prompt for another try, under the same limits as a new challenge."""
        if isinstance(ticket, ChallengeTicket):
            await handlers.call(runtime.challenges.renew, ticket)
        return await recorder_task(ticket)

    @router.post("/join")
    async def recorder_join(token: _OtherToken, ticket: Ticket = from_token) -> Task:
        """Show the token of another load of the page, for the same speaker. Any other is ignored.

        An enrolment takes over the other's takes. A challenge's acceptance counts for both, if they
        have the same `reference`, `far`, `strict` and `digits`.
        """
        await handlers.call(_join, runtime.store, ticket, token)
        return await recorder_task(ticket)

    @router.post("/answer", openapi_extra=AUDIO_BODY)
    async def recorder_answer(audio: Audio, ticket: Ticket = from_token) -> Verdict:
        return verdict(await handlers.answer(_only(ChallengeTicket, ticket), audio))

    @router.post("/takes", openapi_extra=AUDIO_BODY)
    async def recorder_take(
        audio: Audio, turn: _Turn = None, ticket: Ticket = from_token
    ) -> Progress:
        enrolment = _only(EnrolmentTicket, ticket)
        if turn not in (None, enrolment.tries):
            raise TpsvError("out_of_turn", "That sentence has been read already.")
        return await handlers.add_take(enrolment, audio, None)

    @router.post("/finish", status_code=204)
    async def recorder_finish(ticket: Ticket = from_token) -> None:
        await handlers.finish(_only(EnrolmentTicket, ticket))

    return router


def _join(store: Store, ticket: Ticket, other_token: str) -> None:
    try:
        other = store.ticket_for(other_token)
    except TpsvError as error:
        if error.code == "bad_token":
            return
        raise
    if isinstance(ticket, ChallengeTicket) and isinstance(other, ChallengeTicket):
        store.attempts.join(ticket, other)
    elif isinstance(ticket, EnrolmentTicket) and isinstance(other, EnrolmentTicket):
        store.drafts.resume(ticket, other)


def _only(kind: type[Kind], ticket: Ticket) -> Kind:
    if not isinstance(ticket, kind):
        raise TpsvError("bad_token", "This token is for another step.")
    return ticket
