"""What an integrator's backend calls to enrol and to verify, with an API key."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, ConfigDict, Field

from tpsv.errors import TpsvError
from tpsv.login.challenges import ChallengeState, challenge_state
from tpsv.login.learning import Confirmation
from tpsv.operations.stepwise import EnrolmentState, Progress
from tpsv.service.callers import Caller, allowed
from tpsv.service.handlers import AUDIO_BODY, Audio, Handlers
from tpsv.service.support_api import REFERENCE_PATTERN
from tpsv.store.api_keys import Scope
from tpsv.store.tables.tickets import ChallengeTicket, EnrolmentTicket, Issued
from tpsv.text.spoken import SpokenPrompt, spoken
from tpsv.units import Seconds

MAX_TEXT_CHARACTERS = 4000
MAX_PAUSE_SECONDS = 20


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Body(_Strict):
    speaker: str
    language: Annotated[
        str | None, Field(description="Such as `es`. By default the speaker's, or the service's.")
    ] = None
    pause_seconds: Annotated[
        float | None,
        Field(ge=1, le=MAX_PAUSE_SECONDS, description="How long a stream waits inside a prompt."),
    ] = None


class NewConsent(_Strict):
    """Your own record that the person agreed. `time` is in seconds or ISO 8601; by default, now."""

    reference: str
    time: float | str | None = None


class NewEnrolment(_Body):
    """An enrolled speaker needs `add`, for more takes, or `replace`, to start again.

    `digits` asks for strings of that many digits instead of sentences.
    """

    add: bool = False
    replace: bool = False
    digits: int | None = None
    consent: NewConsent | None = None


class NewChallenge(_Body):
    """`digits` asks for that many digits instead of a sentence. The server chooses the prompt.

    With `may_wait`, a name that must wait is not refused: it gets a token and no prompt, and the
    recorder tells of the wait. That is the default unless `digits` is given.

    `reference` is the caller's own, such as a call's id, for the result and the audit trail.
    An answer never counts for a login with another.
    `far` is a lower false-accept rate than the service's, for this login. `strict` is for a large
    payment: it lets in fewer clones and impostors, and fewer honest people too.
    With `learn`, the answer is kept until the token expires, so that you can confirm it.
    """

    digits: int | None = None
    may_wait: bool | None = None
    reference: Annotated[str, Field(pattern=REFERENCE_PATTERN)] | None = None
    far: Annotated[float, Field(gt=0, lt=1)] | None = None
    strict: bool = False
    learn: bool = False


@dataclass(frozen=True)
class Started:
    """Keep `id` in the user's session, and give `token` to their browser or their call."""

    id: str
    token: str
    prompt: str
    spoken: SpokenPrompt
    expires: Seconds
    language: str | None

    @classmethod
    def of(cls, issued: Issued[ChallengeTicket] | Issued[EnrolmentTicket]) -> Self:
        ticket = issued.ticket
        prompt = ticket.prompt if isinstance(ticket, ChallengeTicket) else ticket.sentences[0]
        return cls(
            ticket.id,
            issued.token,
            prompt,
            spoken(prompt, ticket.language),
            ticket.expires,
            ticket.language,
        )


def backend_api(handlers: Handlers) -> APIRouter:
    router = APIRouter(prefix="/v1")
    _enrolments(router, handlers)
    _challenges(router, handlers)
    return router


def _enrolments(router: APIRouter, handlers: Handlers) -> None:
    enrolments, enroller = handlers.runtime.enrolments, allowed(handlers, Scope.ENROL, Scope.MANAGE)

    async def permitted(id: str, caller: Caller = enroller) -> EnrolmentTicket:
        ticket = await handlers.call(handlers.runtime.store.drafts.ticket, id)
        if ticket.revision is not None:
            caller.require(Scope.MANAGE)
        return ticket

    by_id = Depends(permitted)

    @router.post("/enrolments", status_code=201)
    async def start_enrolment(body: NewEnrolment, caller: Caller = enroller) -> Started:
        """Start an enrolment, which changes nothing until it is finished."""
        if body.add or body.replace:
            caller.require(Scope.MANAGE)
        issue = partial(enrolments.issue, **body.model_dump(exclude={"speaker"}))
        return Started.of(await handlers.call(issue, body.speaker, caller.name))

    @router.get("/enrolments/{id}")
    async def read_enrolment(
        ticket: EnrolmentTicket = by_id, caller: Caller = enroller
    ) -> EnrolmentState:
        return caller.redact(enrolments.state(ticket))

    @router.post("/enrolments/{id}/takes", openapi_extra=AUDIO_BODY)
    async def add_take(
        audio: Audio,
        text: Annotated[str | None, Query(max_length=MAX_TEXT_CHARACTERS)] = None,
        no_text: Annotated[bool, Query(description="Its words are not known.")] = False,
        ticket: EnrolmentTicket = by_id,
    ) -> Progress:
        """Add a recording of `text`, or else of the sentence that is next, or an old call."""
        if no_text and text is not None:
            raise TpsvError("bad_request", "Give either `text` or `no_text`, not both.")
        if no_text:
            return await handlers.add_call(ticket, audio)
        return await handlers.add_take(ticket, audio, text)

    @router.post("/enrolments/{id}/finish")
    async def finish_enrolment(
        ticket: EnrolmentTicket = by_id, caller: Caller = enroller
    ) -> EnrolmentState:
        """Too little speech leaves it open. A second person's voice ends it as `failed`."""
        return caller.redact(await handlers.finish(ticket))


def _challenges(router: APIRouter, handlers: Handlers) -> None:
    challenges, verifier = handlers.runtime.challenges, allowed(handlers, Scope.VERIFY)
    confirmer = allowed(handlers, Scope.CONFIRM)

    @router.post("/challenges", status_code=201)
    async def issue_challenge(body: NewChallenge, caller: Caller = verifier) -> Started:
        """A name that is not enrolled gets one too, which cannot be passed.

        Digits beside a sentence, more digits, or another language are a new prompt.
        """
        may_wait = body.digits is None if body.may_wait is None else body.may_wait
        terms = body.model_dump(exclude={"speaker", "digits", "may_wait"})
        issue = partial(challenges.issue, may_wait=may_wait, **terms)
        return Started.of(await handlers.call(issue, body.speaker, body.digits, caller.name))

    @router.get("/challenges/{id}")
    async def read_challenge(id: str, caller: Caller = verifier) -> ChallengeState:
        """The state of its latest try. It is `expired` too once another id's answer has spent it.

        If its scoring process crashed, it stays `scoring` until the next try, and counts as failed.
        A flag's `name` is empty unless the key has the scope to read it.
        """
        return caller.redact(await handlers.call(challenges.state, id))

    @router.post("/challenges/{id}/answer", openapi_extra=AUDIO_BODY)
    async def answer_challenge(id: str, audio: Audio, caller: Caller = verifier) -> ChallengeState:
        """The first answer spends the challenge, whatever the decision."""
        ticket = await handlers.call(handlers.runtime.store.attempts.ticket, id)
        return caller.redact(challenge_state(ticket, await handlers.answer(ticket, audio)))

    @router.post("/challenges/{id}/confirm")
    async def confirm_challenge(id: str, caller: Caller = confirmer) -> Confirmation:
        """You have checked in another way that the speaker gave the answer. It is learned."""
        return await handlers.confirm(id, caller.name)
