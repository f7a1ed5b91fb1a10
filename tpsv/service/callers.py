"""Who is calling the backend's API, and what their key allows."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fastapi import Depends
from starlette.requests import HTTPConnection

from tpsv.errors import TpsvError
from tpsv.login.challenges import ChallengeState
from tpsv.operations.stepwise import EnrolmentState
from tpsv.service.handlers import Bearer, Handlers
from tpsv.store.api_keys import Scope, scopes_of

State = TypeVar("State", ChallengeState, EnrolmentState)

# A flag's name is someone else's. These are the scopes that can list such names anyway.
_READS_NAMES = {
    "same_voice": Scope.SUPPORT,
    "watchlist": Scope.WATCHLIST,
    "synthetic_voice": Scope.SUPPORT,
}


@dataclass(frozen=True)
class Caller:
    name: str
    scopes: tuple[Scope, ...]

    def require(self, *any_of: Scope) -> None:
        if not set(any_of) & set(self.scopes):
            needed = " or ".join(f"`{scope}`" for scope in any_of)
            raise TpsvError("wrong_scope", f"This needs an API key with the scope {needed}.")

    def redact(self, state: State) -> State:
        """Empty the names in its flags that this key may not read."""
        if state.result is None:
            return state
        flags = tuple(
            flag if _READS_NAMES[flag.kind] in self.scopes else replace(flag, name="")
            for flag in state.result.flags
        )
        return replace(state, result=replace(state.result, flags=flags))


async def caller_of(handlers: Handlers, key: str) -> Caller:
    return Caller(await handlers.call(handlers.runtime.store.api_keys.name_of, key), scopes_of(key))


class _Allowed(Bearer):
    def __init__(self, handlers: Handlers, any_of: tuple[Scope, ...]) -> None:
        super().__init__("ApiKey")
        self._handlers, self._any_of = handlers, any_of

    async def __call__(self, request: HTTPConnection) -> Any:
        found = await caller_of(self._handlers, await super().__call__(request))
        found.require(*self._any_of)
        return found


def allowed(handlers: Handlers, *any_of: Scope) -> Any:
    """A dependency that gives the `Caller`, if their key has one of these scopes."""
    return Depends(_Allowed(handlers, any_of))
