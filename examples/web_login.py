"""A small site whose login has a password and a voice. docs/service.md says how to run it.

Its key needs the scopes `verify` and `enrol`. Accounts and sessions are in memory, so it deletes
its voices from tpsv when it stops, if the key also has `manage`.
"""

import argparse
import hashlib
import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qs

import httpx
import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

URL = os.environ.get("TPSV_URL", "http://127.0.0.1:8000")
PUBLIC_URL = os.environ.get("TPSV_PUBLIC_URL", URL)
KEY = os.environ.get("TPSV_API_KEY") or sys.exit("Set TPSV_API_KEY to the key from tpsv init.")

PAGE = """<!doctype html><html lang="{lang}"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<style>
  body {{ max-width: 36rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.4 system-ui; }}
  form, label {{ display: grid; gap: .5rem; }}
  input, button {{ padding: .75rem; font: inherit; min-width: 0; }}
  form + form {{ margin-top: .5rem; }}
  p {{ overflow-wrap: anywhere; }}
  [role="alert"] {{ padding: .75rem; background: #fef3c7; color: #713f12; }}
</style><main><h1>{title}</h1>{notice}{body}</main>"""
PASSWORD_FORM = """<form method="post" action="/">
<label>{name} <input name="name" autocomplete="username" required></label>
<label>{password} <input name="password" type="password" autocomplete="current-password"
  required></label>
<button name="action" value="log-in">{log_in}</button>
<button name="action" value="sign-up">{sign_up}</button></form>"""
LOG_OUT_FORM = '<form method="post" action="/log-out"><button>{log_out}</button></form>'
TRY_AGAIN_FORM = '<form method="post" action="/voice"><button>{try_again}</button></form>'
# The site's own words. tpsv brings the sentences and the recorder's.
TEXTS = {
    "en": {
        "lang": "en",
        "name": "Name",
        "password": "Password",
        "log_in": "Log in",
        "sign_up": "Sign up",
        "log_out": "Log out",
        "welcome": "Welcome",
        "wrong": "That name and password do not match.",
        "incomplete": "Give both a name and a password.",
        "taken": "That name is taken. Log in, or sign up with another.",
        "whose": "Logging in as <b>{name}</b>.",
        "not_enrolled": "Your voice is not enrolled yet. Read the sentences, then press Continue.",
        "not_confirmed": "Your voice is not confirmed yet. Read the sentence, then press Continue.",
        "expired": "That took too long, so it has to be done again.",
        "enrol": "Enrol your voice",
        "confirm": "Confirm with your voice",
        "continue": "Continue",
        "wait": "Please wait",
        "down": "The voice service is not answering.",
        "try_again": "Try again",
    },
    "es": {
        "lang": "es",
        "name": "Nombre",
        "password": "Contraseña",
        "log_in": "Iniciar sesión",
        "sign_up": "Crear cuenta",
        "log_out": "Cerrar sesión",
        "welcome": "Hola",
        "wrong": "El nombre y la contraseña no coinciden.",
        "incomplete": "Indique un nombre y una contraseña.",
        "taken": "Ese nombre ya está en uso. Inicie sesión o elija otro.",
        "whose": "Iniciando sesión como <b>{name}</b>.",
        "not_enrolled": "Su voz no está registrada todavía. Lea las frases y pulse Continuar.",
        "not_confirmed": "Su voz no está confirmada todavía. Lea la frase y pulse Continuar.",
        "expired": "Ha pasado demasiado tiempo y hay que repetirlo.",
        "enrol": "Registre su voz",
        "confirm": "Confirme con su voz",
        "continue": "Continuar",
        "wait": "Espere, por favor",
        "down": "El servicio de voz no responde.",
        "try_again": "Reintentar",
    },
}


@dataclass
class Account:
    """tpsv knows the account only by `speaker`, which says nothing of the person."""

    name: str
    salt: bytes
    password_hash: bytes
    speaker: str = field(default_factory=lambda: f"web-example-{secrets.token_hex(8)}")


@dataclass
class Session:
    """It begins with a right password. `pending` is the path of what the recorder is working on.

    `notice` says why that has to be done again.
    """

    account: Account
    pending: str = ""
    notice: str = ""
    is_logged_in: bool = False


tpsv = httpx.Client(base_url=URL, headers={"Authorization": f"Bearer {KEY}"}, timeout=30)
accounts: dict[str, Account] = {}
sessions: dict[str, Session] = {}
texts = dict(TEXTS["en"])


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    for account in accounts.values():
        if tpsv.delete(f"/v1/speakers/{account.speaker}").status_code == httpx.codes.FORBIDDEN:
            print(f"The key may not delete voices. Run: tpsv delete {account.speaker}")


async def session_of(request: Request) -> Session | None:
    return sessions.get(request.cookies.get("session", ""))


async def form_of(request: Request) -> dict[str, str]:
    return {name: values[0] for name, values in parse_qs((await request.body()).decode()).items()}


app = FastAPI(lifespan=lifespan, openapi_url=None)
Visitor = Annotated[Session | None, Depends(session_of)]
Form = Annotated[dict[str, str], Depends(form_of)]


def page(title: str, body: str, notice: str = "", status: int = 200) -> Response:
    alert = f'<p role="alert">{texts[notice]}</p>' if notice else ""
    html = PAGE.format(lang=texts["lang"], title=escape(title), notice=alert, body=body)
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


def password_page(notice: str = "", status: int = 200) -> Response:
    return page(texts["log_in"], PASSWORD_FORM.format_map(texts), notice, status)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def hashed(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)


@app.get("/")
def home(session: Visitor) -> Response:
    if session and session.is_logged_in:
        return page(f"{texts['welcome']}, {session.account.name}", LOG_OUT_FORM.format_map(texts))
    return password_page()


@app.post("/")
def check_password(form: Form, request: Request) -> Response:
    name, password = form.get("name", "").strip(), form.get("password", "")
    if not (name and password):
        return password_page("incomplete", 400)
    if form.get("action") == "sign-up":
        salt = secrets.token_bytes(16)
        new = Account(name, salt, hashed(password, salt))
        if accounts.setdefault(name, new) is not new:
            return password_page("taken", 409)
    account = accounts.get(name)
    given = hashed(password, account.salt if account else b"")
    if not account or not secrets.compare_digest(given, account.password_hash):
        return password_page("wrong", 401)
    key, response = secrets.token_urlsafe(), go_to("/voice")
    sessions[key] = Session(account)
    is_secure = request.url.scheme == "https"
    response.set_cookie("session", key, httponly=True, samesite="lax", secure=is_secure)
    return response


@app.get("/voice")
def voice_form(session: Visitor) -> Response:
    if not session or session.is_logged_in:
        return go_to("/")
    body = {"speaker": session.account.speaker, "language": app.state.language}
    title, path = "enrol", "/v1/enrolments"
    reply = tpsv.post(path, json=body)
    if reply.status_code == httpx.codes.CONFLICT:  # The voice is enrolled already.
        title, path = "confirm", "/v1/challenges"
        reply = tpsv.post(path, json=body)
    started = reply.raise_for_status().json()
    notice = session.notice if session.pending.startswith(path) else ""
    session.pending, session.notice = f"{path}/{started['id']}", ""
    data = f'data-token="{started["token"]}" data-words="{escape(app.state.words)}"'
    recorder = f'<script src="{PUBLIC_URL}/recorder.js" {data}></script>'
    form = f'<form method="post">{recorder}<button>{texts["continue"]}</button></form>'
    whose = texts["whose"].format(name=escape(session.account.name))
    return page(texts[title], f"<p>{whose}</p>{form}{LOG_OUT_FORM.format_map(texts)}", notice)


@app.post("/voice")
def check_voice(session: Visitor) -> Response:
    """Only tpsv's own word counts. If the form comes early or late, the next page says so."""
    if not session:
        return password_page("expired", 401)
    if session.pending:
        reply = tpsv.get(session.pending)
        is_forgotten = reply.status_code == httpx.codes.NOT_FOUND
        state = {"status": "expired"} if is_forgotten else reply.raise_for_status().json()
        if state.get("accepted"):
            session.pending, session.is_logged_in = "", True
        elif state["status"] == "expired" and state.get("prompt") != "":  # A lockout has none.
            session.notice = "expired"
        else:
            session.notice = "not_confirmed" if "accepted" in state else "not_enrolled"
    return go_to("/voice")


@app.post("/log-out")
def log_out(request: Request) -> Response:
    sessions.pop(request.cookies.get("session", ""), None)
    return go_to("/")


@app.exception_handler(httpx.HTTPError)
def tpsv_failed(request: Request, error: Exception) -> Response:
    print(f"tpsv at {URL} failed: {error}")
    return page(texts["wait"], TRY_AGAIN_FORM.format_map(texts), "down", 503)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--language", help="such as es; by default, the service's")
    parser.add_argument("--words", type=Path, help="a JSON file of the recorder's words")
    arguments = parser.parse_args()
    app.state.language = arguments.language
    texts.update(TEXTS.get(arguments.language, {}))
    app.state.words = arguments.words.read_text(encoding="utf-8") if arguments.words else "{}"
    uvicorn.run(app, port=arguments.port)
