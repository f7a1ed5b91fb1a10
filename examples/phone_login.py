"""A login by telephone, as the webhook of a Twilio number. docs/phone.md says how to run it.

A caller keys in their account number, hears eight digits and says them back. Twilio streams the
answer straight to tpsv, and this program then reads the result. It never handles sound.
While answering, the caller may press * to hear the digits again, or 0 for an agent.
"""

import argparse
import base64
import hmac
import os
import re
import secrets
import socket
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape, quoteattr

import httpx
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

DIGITS = 8
TRIES = 3
CALL_SECONDS = 900
AGENT_KEY, REPEAT_KEY = "0", "*"

VOICES = {"en": 'voice="Polly.Joanna"', "es": 'voice="Polly.Lupe" language="es-US"'}
# A model wrote the Spanish, and no native speaker has checked it.
WORDS = {
    "en": {
        "account": "Key in your account number or your invitation code, then the hash key.",
        "keys": "Press star to hear the digits again, or zero for an agent.",
        "enrol": "To enrol your voice, repeat these digits.",
        "repeat": "Please repeat these digits.",
        "next": "Now these.",
        "unheard": "We could not hear you.",
        "agent": "Please hold for an agent.",
        "logged_in": "Thank you. You are logged in.",
        "refused": "Sorry, we could not confirm your voice.",
        "enrolled": "Your voice is enrolled.",
        "not_enrolled": "Sorry, we could not enrol your voice. Please call again.",
        "must_wait": "There have been too many attempts. Please call again later.",
        "failed": "Sorry, that could not be completed. Please call again later.",
        "goodbye": "Goodbye.",
    },
    "es": {
        "account": "Marque su número de cuenta o código de invitación, y luego la tecla numeral.",
        "keys": "Marque asterisco para oír los dígitos de nuevo, o cero para hablar con un agente.",
        "enrol": "Para registrar su voz, repita estos dígitos.",
        "repeat": "Por favor, repita estos dígitos.",
        "next": "Ahora estos.",
        "unheard": "No hemos podido oírle.",
        "agent": "Espere, por favor. Le atenderá un agente.",
        "logged_in": "Gracias. Ha iniciado sesión.",
        "refused": "Lo sentimos, no hemos podido confirmar su voz.",
        "enrolled": "Su voz ha quedado registrada.",
        "not_enrolled": "Lo sentimos, no hemos podido registrar su voz. Vuelva a llamar.",
        "must_wait": "Ha habido demasiados intentos. Vuelva a llamar más tarde.",
        "failed": "Lo sentimos, no se ha podido completar. Vuelva a llamar más tarde.",
        "goodbye": "Adiós.",
    },
}


@dataclass
class Call:
    """`id` and `token` are those of its challenge or enrolment."""

    account: str
    started: float
    is_enrolling: bool
    id: str = ""
    token: str = ""
    failures: int = 0
    takes: int = 0
    repeats: int = 0


class PhoneLogin:
    """Each step returns TwiML. `invitations` gives the account that each code may enrol."""

    def __init__(
        self, tpsv: httpx.Client, public_url: str, invitations: dict[str, str], language: str = "en"
    ) -> None:
        self._tpsv = tpsv
        self._stream_url = "wss" + public_url.removeprefix("https") + "/v1/recorder/stream"
        self._invitations = invitations
        self._language = language
        self._calls: dict[str, Call] = {}

    def respond(self, step: str, form: dict[str, str]) -> str:
        sid, keyed = form["CallSid"], form.get("Digits", "")
        try:
            if step == "account" and keyed:
                return self._begin(sid, keyed)
            if step == "spoken" and (call := self._calls.get(sid)):
                return self._after_take(call) if call.is_enrolling else self._after_answer(call)
        except httpx.HTTPError as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 429:
                return self._goodbye("must_wait")
            print(f"tpsv failed: {error}", flush=True)
            return self._goodbye("failed")
        ask = f'<Gather action="/phone/account" timeout="10">{self._say("account")}</Gather>'
        return ask + self._goodbye("goodbye")

    def _begin(self, sid: str, keyed: str) -> str:
        """Voice is a second factor. A real service checks a PIN or the like here."""
        now = time.monotonic()
        for old, call in list(self._calls.items()):
            if now - call.started > CALL_SECONDS:
                self._calls.pop(old, None)
        invited = self._invitations.get(keyed)
        call = self._calls[sid] = Call(invited or keyed, now, is_enrolling=invited is not None)
        if call.is_enrolling:
            return self._say("keys", "enrol") + self._start(call, "enrolments")
        return self._say("keys", "repeat") + self._start(call, "challenges")

    def _start(self, call: Call, what: str) -> str:
        """A challenge that was not judged comes again, with the same digits."""
        body = {"speaker": call.account, "digits": DIGITS, "language": self._language}
        started = self._api("POST", what, body)
        call.id, call.token = started["id"], started["token"]
        return self._ask(call, started["spoken"])

    def _ask(self, call: Call, spoken: dict[str, str]) -> str:
        """Twilio goes on to the Redirect when tpsv closes the stream."""
        # <Say> stands in the place of SSML's root. A stream's URL cannot have a query.
        ssml = spoken["ssml"].partition(">")[2].removesuffix("</speak>")
        token = f'<Parameter name="token" value={quoteattr(call.token)}/>'
        stream = f"<Connect><Stream url={quoteattr(self._stream_url)}>{token}</Stream></Connect>"
        return self._say_ssml(ssml) + stream + "<Redirect>/phone/spoken</Redirect>"

    def _after_answer(self, call: Call) -> str:
        state = self._api("GET", f"challenges/{call.id}")
        if state["accepted"] and state["speaker"] == call.account:
            print(f"Account {call.account} is logged in.", flush=True)
            return self._goodbye("logged_in")  # A real service carries on from here.
        if key_of(state) == AGENT_KEY:
            return self._to_agent()
        if may_repeat(call, state):
            return self._say("repeat") + self._start(call, "challenges")
        call.failures += (state["result"] or {}).get("reason") != "second_answer"
        if call.failures >= TRIES:
            return self._goodbye("refused")
        return self._advise(state, "repeat") + self._start(call, "challenges")

    def _after_take(self, call: Call) -> str:
        state = self._api("GET", f"enrolments/{call.id}")
        progress = state["progress"]
        if key_of(state) == AGENT_KEY:
            return self._to_agent()
        if may_repeat(call, state):
            return self._say("repeat") + self._ask(call, progress["spoken"])
        call.failures = 0 if progress["takes"] > call.takes else call.failures + 1
        call.takes = progress["takes"]
        is_enough = progress["speech_seconds"] >= progress["advised_seconds"]
        if not is_enough and call.failures < TRIES:
            return self._advise(state, "next") + self._ask(call, progress["spoken"])
        if not progress["can_finish"]:
            return self._goodbye("not_enrolled")
        self._api("POST", f"enrolments/{call.id}/finish")
        return self._goodbye("enrolled")

    def _api(self, method: str, path: str, body: object = None) -> Any:
        return self._tpsv.request(method, f"/v1/{path}", json=body).raise_for_status().json()

    def _to_agent(self) -> str:
        """The caller is not logged in. An agent takes them from this queue."""
        return self._say("agent") + "<Enqueue>agents</Enqueue>"

    def _advise(self, state: dict[str, Any], then: str) -> str:
        """Never `result.message`, which would tell an impostor which check they failed."""
        words = WORDS[self._language]
        advice = state["stream"]["message"] if state["stream"] else words["unheard"]
        return self._say_ssml(escape(f"{advice} {words[then]}"))

    def _goodbye(self, name: str) -> str:
        return self._say(name) + "<Hangup/>"

    def _say(self, *names: str) -> str:
        return self._say_ssml(escape(" ".join(WORDS[self._language][name] for name in names)))

    def _say_ssml(self, ssml: str) -> str:
        return f"<Say {VOICES[self._language]}>{ssml}</Say>"


def key_of(state: dict[str, Any]) -> str | None:
    """Never log it: it may be the start of a PIN."""
    return state["stream"]["key"] if state["stream"] else None


def may_repeat(call: Call, state: dict[str, Any]) -> bool:
    """Asking to hear the digits again costs no try, unless it goes on and on."""
    is_asked = key_of(state) == REPEAT_KEY and state["stream"]["outcome"] == "key_pressed"
    call.repeats = call.repeats + 1 if is_asked else 0
    return 0 < call.repeats <= TRIES


def signature(auth_token: str, url: str, form: dict[str, str]) -> bytes:
    """What Twilio sends as X-Twilio-Signature."""
    signed = url + "".join(name + form[name] for name in sorted(form))
    return base64.b64encode(hmac.digest(auth_token.encode(), signed.encode(), "sha1"))


def make_app(login: PhoneLogin, public_url: str, auth_token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    # Twilio signs an HTTPS address without its port. Its own libraries allow for either.
    signed_urls = public_url, re.sub(r":\d+(?=/|$)", "", public_url)

    @app.post("/phone/{step}")
    async def webhook(step: str, request: Request) -> Response:
        body = (await request.body()).decode(errors="replace")
        form = dict(parse_qsl(body, keep_blank_values=True))
        expected = (signature(auth_token, f"{url}/phone/{step}", form) for url in signed_urls)
        given = request.headers.get("x-twilio-signature", "").encode()
        if not any(hmac.compare_digest(given, each) for each in expected):
            raise HTTPException(403, "Only Twilio may call this.")
        twiml = await run_in_threadpool(login.respond, step, form)
        return Response(f"<Response>{twiml}</Response>", media_type="text/xml")

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_url", help="your proxy's address, as https://calls.example.com")
    parser.add_argument("--invite", action="append", default=[], metavar="ACCOUNT")
    parser.add_argument("--language", choices=WORDS, default="en")
    parser.add_argument("--port", type=int, default=8001)
    options = parser.parse_args()
    names = "TPSV_URL", "TPSV_API_KEY", "TWILIO_AUTH_TOKEN"
    if missing := [name for name in names if not os.environ.get(name)]:
        parser.error(f"set {' and '.join(missing)} in the environment")
    if not options.public_url.startswith("https://"):
        parser.error("Twilio streams only over TLS, so give an https:// address")
    tpsv_url, api_key, auth_token = (os.environ[name] for name in names)
    public_url = options.public_url.rstrip("/")

    # A code works until its account is enrolled, since tpsv then refuses to enrol it again.
    invitations = {f"{secrets.randbelow(10**10):010}": account for account in options.invite}
    for code, account in invitations.items():
        print(f"The invitation code for account {account} is {code}")
    # Finishing an enrolment takes some seconds, and Twilio waits for 15.
    headers = {"Authorization": f"Bearer {api_key}"}
    tpsv = httpx.Client(base_url=tpsv_url, headers=headers, timeout=14)
    login = PhoneLogin(tpsv, public_url, invitations, options.language)
    app = make_app(login, public_url, auth_token)
    listener = socket.create_server(("127.0.0.1", options.port))
    port = listener.getsockname()[1]
    print(f"Listening on port {port}. The webhook is {public_url}/phone/call", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
