"""Which sites' pages may call the recorder's routes. No page may call any other.

Any page may ask whether its site is listed, since a browser does not say why it refused a call.
"""

import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tpsv.errors import TpsvError
from tpsv.service.recorder_api import RECORDER_PATH

_ORIGIN = re.compile(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": "80", "https": "443"}


def origin(typed: str) -> str:
    """Normalise an origin to the form of a browser's Origin header."""
    match = _ORIGIN.fullmatch(typed.strip().lower())
    if match is None:
        raise TpsvError(
            "bad_origin",
            f"{typed!r} is not one site's origin. "
            "Give --allow-origin once for each site, as https://example.com.",
        )
    scheme, host, port = match.groups()
    return f"{scheme}://{host}" + ("" if port in (None, _USUAL_PORTS[scheme]) else f":{port}")


class RecorderOrigins:
    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        self._origins = origins
        self._shared = CORSMiddleware(
            app, origins, allow_methods=["GET", "POST"], allow_headers=["Authorization"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, app = scope.get("path", ""), self._app
        if path == f"{RECORDER_PATH}/origin" and scope["type"] == "http":
            app = self._whether_listed(Headers(scope=scope).get("origin"))
        elif path.startswith(f"{RECORDER_PATH}/"):
            app = self._shared
        await app(scope, receive, send)

    def _whether_listed(self, sender: str | None) -> Response:
        """A page on the service's own origin sends none, and needs no listing."""
        headers = {"Access-Control-Allow-Origin": "*", "Cache-Control": "no-store"}
        return JSONResponse({"is_listed": sender in (None, *self._origins)}, headers=headers)
