"""The page on which a newcomer tries their own voice. These routes act as the backend for one
visitor, on a temporary store."""

import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter

from tpsv.errors import TpsvError
from tpsv.login.challenges import ChallengeState
from tpsv.service.handlers import Handlers, bearer
from tpsv.service.recorder_api import recorder_api

TRY_PATH = "/try"

_SPEAKER = "visitor"
_ACTOR = "try-out"
_USED = (
    "This link has been opened in another browser, or in a private window. Carry on there. "
    "Restarting tpsv serve gives a new link, but erases the voice that was enrolled here."
)
_UNKNOWN = "Open the link that tpsv serve printed when it last started. Earlier links do not work."

_Secret = Annotated[str, bearer()]


@dataclass(frozen=True)
class Visitor:
    """`language` is the service's own, and `languages` are those that can be chosen."""

    enrolled: bool
    model: str
    language: str | None
    languages: tuple[str, ...]


class TryOut:
    """`code` goes in the link. It can be exchanged for a session only once."""

    def __init__(self, handlers: Handlers) -> None:
        self.code = secrets.token_urlsafe(16)
        self._session: str | None = None
        self._handlers = handlers

    def routers(self) -> list[APIRouter]:
        router = APIRouter(prefix=TRY_PATH)
        router.post("/session")(self.try_session)
        router.post("/visitor")(self.try_visitor)
        router.post("/enrolment")(self.try_enrolment)
        router.post("/challenge")(self.try_challenge)
        router.post("/result")(self.try_result)
        return [router, recorder_api(self._handlers, TRY_PATH)]

    async def try_session(self, secret: _Secret) -> dict[str, str]:
        _check(secret, self.code)
        if self._session:
            raise TpsvError("bad_link", _USED)
        self._session = secrets.token_urlsafe(32)
        return {"token": self._session}

    async def try_visitor(self, secret: _Secret) -> Visitor:
        """The visitor is meant to try wrong answers too, so this also clears their failures."""
        _check(secret, self._session)
        store, call = self._handlers.runtime.store, self._handlers.call
        if is_enrolled := await call(store.find, _SPEAKER) is not None:
            await call(store.attempts.unlock, _SPEAKER, _ACTOR)
        model = self._handlers.runtime.verifier.model
        name = model.description.name
        return await call(lambda: Visitor(is_enrolled, name, model.language.code, model.languages))

    async def try_enrolment(self, secret: _Secret, language: str | None = None) -> dict[str, str]:
        _check(secret, self._session)
        issue = self._handlers.runtime.enrolments.issue
        issued = await self._handlers.call(issue, _SPEAKER, _ACTOR, replace=True, language=language)
        return {"token": issued.token}

    async def try_challenge(self, secret: _Secret) -> dict[str, str]:
        await self.try_visitor(secret)
        issue = self._handlers.runtime.challenges.issue
        issued = await self._handlers.call(issue, _SPEAKER, None, _ACTOR)
        return {"id": issued.ticket.id, "token": issued.token}

    async def try_result(self, secret: _Secret, id: str) -> ChallengeState:
        """What only a backend would learn, such as whether the voice or the words failed."""
        _check(secret, self._session)
        return await self._handlers.call(self._handlers.runtime.challenges.state, id)


def _check(given: str, expected: str | None) -> None:
    if not expected or not secrets.compare_digest(given.encode(), expected.encode()):
        raise TpsvError("bad_link", _UNKNOWN)
