"""What an operator's own tools call, with an API key: speakers, the audit trail, the watchlist."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from tpsv.service.callers import Caller, allowed
from tpsv.service.handlers import AUDIO_BODY, Audio, Handlers
from tpsv.store.api_keys import Scope
from tpsv.store.records import History, LearnedTake, Recording, SpeakerInfo
from tpsv.store.tables.audit import Event

MAX_PAGE = 1000
MAX_REFERENCE_CHARACTERS = 128
USUAL_PAGE = 100
REFERENCE_PATTERN = f"^[ -~]{{1,{MAX_REFERENCE_CHARACTERS}}}$"

_Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
_After = Annotated[str, Query(pattern="^[0-9a-f]*$", description="From the `Link` header.")]
_Time = Annotated[
    datetime | None, Query(description="Seconds since the epoch, or ISO 8601; UTC by default.")
]


@dataclass(frozen=True)
class SpeakerState(History, SpeakerInfo):
    """With their failures in a row, their lockout, their last attempts and their learned takes."""

    learned: tuple[LearnedTake, ...]


def support_api(handlers: Handlers) -> APIRouter:
    router = APIRouter(prefix="/v1")
    for add_routes in (_speakers, _audit, _watchlist):
        add_routes(router, handlers)
    return router


def _speakers(router: APIRouter, handlers: Handlers) -> None:
    store, limits = handlers.runtime.store, handlers.runtime.verifier.answers.limits
    supporter, manager = allowed(handlers, Scope.SUPPORT), allowed(handlers, Scope.MANAGE)
    forgetter = allowed(handlers, Scope.CONFIRM, Scope.MANAGE)

    @router.get("/speakers", dependencies=[supporter])
    async def list_speakers(
        request: Request,
        response: Response,
        limit: Annotated[int | None, Query(ge=1, le=MAX_PAGE)] = None,
        after: _After = "",
    ) -> list[SpeakerInfo]:
        """A page of `limit` speakers, in a fixed order. With no `limit`, all of them by name."""
        if limit is None and not after:
            return await handlers.call(store.speakers)
        page, last = await handlers.call(store.speakers_page, limit or USUAL_PAGE, after)
        _link_next(request, response, "after", last)
        return page

    @router.get("/speakers/{speaker:path}", dependencies=[supporter])
    async def read_speaker(speaker: str) -> SpeakerState:
        info = await handlers.call(store.speaker, speaker)
        history = await handlers.call(store.attempts.history, speaker, limits)
        learned = await handlers.call(store.learned.described, speaker)
        return SpeakerState(**vars(info), **vars(history), learned=tuple(learned))

    @router.delete("/learned-takes/{id}", status_code=204)
    async def forget_take(id: str, speaker: str, caller: Caller = forgetter) -> None:
        await handlers.call(store.learned.forget, speaker, id, caller.name)

    @router.delete("/speakers/{speaker:path}", status_code=204)
    async def delete_speaker(speaker: str, caller: Caller = manager) -> None:
        await handlers.call(store.delete, speaker, caller.name)

    @router.post("/speakers/{speaker:path}/unlock", status_code=204)
    async def unlock_speaker(speaker: str, caller: Caller = supporter) -> None:
        await handlers.call(store.attempts.unlock, speaker, caller.name)


def _audit(router: APIRouter, handlers: Handlers) -> None:
    @router.get("/audit", dependencies=[allowed(handlers, Scope.SUPPORT)])
    async def read_audit(
        request: Request,
        response: Response,
        speaker: str | None = None,
        since: _Time = None,
        until: _Time = None,
        action: Annotated[str | None, Query(pattern="^[a-z-]+$")] = None,
        reference: Annotated[str | None, Query(pattern=REFERENCE_PATTERN)] = None,
        limit: _Limit = USUAL_PAGE,
        before: Annotated[
            int | None, Query(ge=0, lt=2**63, description="An event's number.")
        ] = None,
    ) -> list[Event]:
        """A page of events, the latest first."""
        events = await handlers.call(
            handlers.runtime.store.events,
            limit,
            speaker,
            since=_seconds(since),
            until=_seconds(until),
            actions=(action,) if action else (),
            reference=reference,
            before=before,
        )
        _link_next(request, response, "before", events[0].number if len(events) == limit else None)
        return events[::-1]


def _watchlist(router: APIRouter, handlers: Handlers) -> None:
    watchlist, watcher = handlers.runtime.store.watchlist, allowed(handlers, Scope.WATCHLIST)

    @router.post("/watchlist", status_code=201, openapi_extra=AUDIO_BODY)
    async def watch_voice(label: str, audio: Audio, caller: Caller = watcher) -> Recording:
        """Add a recording of one person, saying anything."""
        return await handlers.watch(label, audio, caller.name)

    @router.get("/watchlist", dependencies=[watcher])
    async def list_watched(
        request: Request, response: Response, limit: _Limit = USUAL_PAGE, after: _After = ""
    ) -> list[Recording]:
        """A page of voices, in a fixed order."""
        voices = await handlers.call(watchlist.voices)
        rest = sorted((each for each in voices if each.id > after), key=lambda each: each.id)
        _link_next(request, response, "after", rest[limit - 1].id if len(rest) > limit else None)
        return rest[:limit]

    @router.delete("/watchlist/{id}", status_code=204)
    async def unwatch_voice(id: str, caller: Caller = watcher) -> None:
        await handlers.call(watchlist.remove, id, caller.name)


def _link_next(request: Request, response: Response, name: str, value: str | int | None) -> None:
    if value is not None:
        query = urlencode({**request.query_params, name: value})
        response.headers["Link"] = f'<{request.scope["path"]}?{query}>; rel="next"'


def _seconds(time: datetime | None) -> float | None:
    return None if time is None else time.replace(tzinfo=time.tzinfo or UTC).timestamp()
