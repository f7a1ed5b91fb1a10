"""Builds the FastAPI application from its routes and middleware."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from tpsv.errors import TpsvError
from tpsv.service.backend_api import backend_api
from tpsv.service.callers import caller_of
from tpsv.service.errors import ErrorBody, error_response
from tpsv.service.handlers import Handlers, bearer
from tpsv.service.metrics import Metrics
from tpsv.service.origins import RecorderOrigins
from tpsv.service.pages import recorder_pages, try_pages
from tpsv.service.recorder_api import recorder_api
from tpsv.service.request_limits import RequestLimits
from tpsv.service.streams.connection import Connections
from tpsv.service.streams.route import stream_api
from tpsv.service.support_api import support_api
from tpsv.service.try_out import TryOut
from tpsv.store.api_keys import Scope
from tpsv.store.retention import sweep
from tpsv.units import Seconds

SWEEP_INTERVAL: Seconds = 60.0

_log = logging.getLogger("tpsv.service")


def make_app(
    handlers: Handlers,
    metrics: Metrics,
    origins: Sequence[str],
    try_out: TryOut | None,
    streams: Connections,
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(_keep_sweeping(handlers))
        yield
        sweeping.cancel()

    app = FastAPI(
        title="tpsv",
        summary="Text-prompted speaker verification. Times are seconds since the Unix epoch.",
        version="1",
        lifespan=lifespan,
        responses={"default": {"model": ErrorBody, "description": "A refusal or a failure."}},
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # FastAPI's documentation pages load scripts from other sites.
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(backend_api(handlers), tags=["backend"])
    app.include_router(support_api(handlers), tags=["support"])
    app.include_router(recorder_api(handlers), tags=["recorder"])
    app.include_router(stream_api(handlers, metrics, streams))
    app.include_router(_operations(handlers, metrics), tags=["operations"])
    app.include_router(recorder_pages())
    if try_out:
        for router in (*try_out.routers(), try_pages()):
            app.include_router(router, include_in_schema=False)
    for kind in (TpsvError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, lambda _, error: error_response(error))
    app.add_middleware(RequestLimits, metrics=metrics)
    # Outermost, so that a page can read even the refusals of RequestLimits.
    app.add_middleware(RecorderOrigins, origins=origins)
    return app


def _operations(handlers: Handlers, metrics: Metrics) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        """503 unless the store answers and the key opens it."""
        await handlers.call(handlers.runtime.store.check)
        return {"status": "ok", "model": handlers.runtime.verifier.model.id}

    @router.get("/metrics", response_class=Response)
    async def read_metrics(key: Annotated[str, bearer("ApiKey")]) -> Response:
        """In Prometheus's text format. Reasons, scores and flags need a key, and the rest none."""
        if key:
            (await caller_of(handlers, key)).require(Scope.METRICS)
        return Response(metrics.text(with_private=bool(key)), media_type=CONTENT_TYPE_LATEST)

    return router


async def _keep_sweeping(handlers: Handlers) -> None:
    while True:
        try:
            await handlers.call(sweep, handlers.runtime.store)
        except TpsvError as error:
            _log.warning("Expired challenges and takes were not erased: %s", error.message)
        await asyncio.sleep(SWEEP_INTERVAL)
