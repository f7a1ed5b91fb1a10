"""The files that browsers load."""

import json
import re
from pathlib import Path

from fastapi import APIRouter, Response

from tpsv.service.recorder_api import RECORDER_PATH
from tpsv.service.recorder_words import english
from tpsv.service.try_out import TRY_PATH

_STATIC = Path(__file__).parent / "static"
RECORDER_SOURCES = _STATIC / "recorder"
_TYPES = {
    ".js": "text/javascript",
    ".json": "application/json",
    ".css": "text/css",
    "": "text/html",
}
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
_IMPORT = re.compile(r'^import (.+) from "\./(.+)";\n', re.MULTILINE)


def recorder_pages() -> APIRouter:
    return _router(
        {
            "/recorder.js": recorder_script(),
            f"{RECORDER_PATH}/capture.js": _read(_STATIC / "capture.js"),
            f"{RECORDER_PATH}/words.json": json.dumps(english(), indent=2, ensure_ascii=False),
        }
    )


def try_pages() -> APIRouter:
    files = {TRY_PATH: "try.html", "/try.js": "try.js", "/try.css": "try.css"}
    return _router({path: _read(_STATIC / name) for path, name in files.items()})


def recorder_script() -> str:
    """Joins the modules into one plain script, which any site can load with one request.

    They then share a scope, so their top-level names must differ.
    """
    values = {"words.json": english(), "style.css": _read(RECORDER_SOURCES / "style.css")}
    parts: dict[str, str] = {}

    def add(module: str) -> None:
        source = _read(RECORDER_SOURCES / module)
        for name, imported in _IMPORT.findall(source):
            if imported in values:
                parts[imported] = f"const {name} = {json.dumps(values[imported])};\n"
            elif imported not in parts:
                add(imported)
        parts[module] = re.sub("^export ", "", _IMPORT.sub("", source), flags=re.MULTILINE)

    add("element.js")
    return "\n".join(['(() => {\n"use strict";', *parts.values(), "})();\n"])


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _router(contents: dict[str, str]) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    for path, content in contents.items():
        _add_file(router, path, content)
    return router


def _add_file(router: APIRouter, path: str, content: str) -> None:
    @router.get(path)
    async def static_file() -> Response:
        headers = {"Content-Security-Policy": _POLICY}
        return Response(content, headers=headers, media_type=_TYPES[Path(path).suffix])
