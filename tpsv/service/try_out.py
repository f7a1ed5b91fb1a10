"""The page on which a newcomer tries their own voice. These routes act as the backend for one
visitor, on a temporary store."""

import secrets
from typing import Annotated

from fastapi import APIRouter

from tpsv.errors import TpsvError
from tpsv.service.handlers import Handlers, bearer
from tpsv.service.recorder_api import recorder_api

TRY_PATH = "/try"

_SPEAKER = "visitor"
_ACTOR = "try-out"

_Secret = Annotated[str, bearer()]


class TryOut:
    """`code` goes in the link. It can be exchanged for a session only once."""

    def __init__(self, handlers: Handlers) -> None:
        self.code = secrets.token_urlsafe(16)
        self._session: str | None = None
        self._handlers = handlers

    def routers(self) -> list[APIRouter]:
        router = APIRouter(prefix=TRY_PATH)
        router.post("/session")(self.try_session)
        router.post("/enrolment")(self.try_enrolment)
        router.post("/challenge")(self.try_challenge)
        return [router, recorder_api(self._handlers, TRY_PATH)]

    async def try_session(self, secret: _Secret) -> dict[str, str]:
        _check(secret, None if self._session else self.code)
        self._session = secrets.token_urlsafe(32)
        return {"token": self._session}

    async def try_enrolment(self, secret: _Secret) -> dict[str, str]:
        _check(secret, self._session)
        issue = self._handlers.runtime.enrolments.issue
        return {"token": (await self._handlers.call(issue, _SPEAKER, _ACTOR, replace=True)).token}

    async def try_challenge(self, secret: _Secret) -> dict[str, str]:
        """The visitor is meant to try wrong answers too, and so is never locked out."""
        _check(secret, self._session)
        runtime, call = self._handlers.runtime, self._handlers.call
        await call(runtime.store.attempts.unlock, _SPEAKER, _ACTOR)
        return {"token": (await call(runtime.challenges.issue, _SPEAKER, None, _ACTOR)).token}


def _check(given: str, expected: str | None) -> None:
    if not expected or not secrets.compare_digest(given.encode(), expected.encode()):
        raise TpsvError(
            "bad_link", "This link works once, in one tab. Run tpsv serve again for a new one."
        )
