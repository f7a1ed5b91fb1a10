"""The page on which a newcomer tries their own voice. It plays the backend for its one visitor,
on a temporary store that holds nobody else."""

import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from tpsv.errors import TpsvError
from tpsv.service.handlers import Handlers, secret_of
from tpsv.service.recorder_api import recorder_api

TRY_PATH = "/try"

_SPEAKER = "visitor"
_ACTOR = "try-out"

_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@dataclass(frozen=True)
class Token:
    token: str


class TryOut:
    """`code` goes in the link. The first visitor trades it for a session, and it is then void."""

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

    async def try_session(self, credentials: _Credentials) -> Token:
        _check(credentials, None if self._session else self.code)
        self._session = secrets.token_urlsafe(32)
        return Token(self._session)

    async def try_enrolment(self, credentials: _Credentials) -> Token:
        _check(credentials, self._session)
        issue = self._handlers.runtime.enrolments.issue
        return Token((await self._handlers.call(issue, _SPEAKER, _ACTOR, replace=True)).token)

    async def try_challenge(self, credentials: _Credentials) -> Token:
        """Failing on purpose is the point of the page, so its visitor is never locked out."""
        _check(credentials, self._session)
        runtime, call = self._handlers.runtime, self._handlers.call
        await call(runtime.store.attempts.unlock, _SPEAKER, _ACTOR)
        return Token((await call(runtime.challenges.issue, _SPEAKER, None, _ACTOR)).token)


def _check(credentials: HTTPAuthorizationCredentials | None, expected: str | None) -> None:
    if not (
        expected and secrets.compare_digest(secret_of(credentials).encode(), expected.encode())
    ):
        raise TpsvError(
            "bad_link", "This link works once, in one tab. Run tpsv serve again for a new one."
        )
