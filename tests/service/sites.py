"""An integrator's site on loopback, made of the code in the manual of release 0.1.0."""

import os
import secrets
import socket
from collections import defaultdict
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

# Sites have copied this, so it never changes.
RELEASED_SNIPPET = """
import os, httpx

URL = os.environ["TPSV_URL"]
tpsv = httpx.Client(base_url=URL, headers={"Authorization": f"Bearer {os.environ['TPSV_API_KEY']}"})


def voice_form(session, user):
    started = tpsv.post("/v1/challenges", json={"speaker": user}).raise_for_status().json()
    session["challenge"] = started["id"]
    recorder = f'<script src="{URL}/recorder.js" data-token="{started["token"]}"></script>'
    return f'<form method="post">{recorder}<button>Continue</button></form>'


def voice_passed(session, user):
    state = tpsv.get(f"/v1/challenges/{session.pop('challenge')}").raise_for_status().json()
    return state["accepted"] and state["speaker"] == user
"""


@contextmanager
def reserved_port():
    """A socket that is bound but not listening keeps its port for a server that names it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Site(ThreadingHTTPServer):
    """`/login?user=` and `/enrol?user=` under a strict content policy. An error gives a 500 page.

    `started` has the id and token of each load, and `forms` the user of each form that was sent.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Page)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.sessions = defaultdict(dict)
        self.started, self.forms = [], []

    @contextmanager
    def using(self, server):
        self.service, self.login, self.enrol = server.url, {}, {}
        settings = {"TPSV_URL": server.url, "TPSV_API_KEY": server.api_key, "NO_PROXY": "*"}
        with patch.dict(os.environ, settings):
            exec(RELEASED_SNIPPET, self.login)
            exec(RELEASED_SNIPPET.replace("/v1/challenges", "/v1/enrolments"), self.enrol)
        with closing(self.login["tpsv"]), closing(self.enrol["tpsv"]):
            self.login["tpsv"].timeout = self.enrol["tpsv"].timeout = 60
            yield


class _Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(self._form)

    def do_POST(self):
        self._reply(self._result)

    def _form(self, snippet, session, user, data=""):
        form = snippet["voice_form"](session, user)
        token = form.split('data-token="')[1].split('"')[0]
        self.server.started.append({"id": session["challenge"], "token": token})
        return form.replace("></script>", f" {data}></script>")

    def _result(self, snippet, session, user, data=""):
        self.server.forms.append(user)
        has_passed = snippet["voice_passed"](session, user)
        return f"<h1>{'Welcome' if has_passed else 'Denied'}</h1>"

    def _reply(self, make):
        site, address = self.server, urlsplit(self.path)
        snippet = {"/login": site.login, "/enrol": site.enrol}.get(address.path)
        if snippet is None:
            return self.send_error(404)
        cookie = self.headers["Cookie"] or f"session={secrets.token_hex()}"
        try:
            status, body = (
                200,
                make(snippet, site.sessions[cookie], **dict(parse_qsl(address.query))),
            )
        except Exception as error:
            status, body = 500, f"<h1>Error 500: {type(error).__name__}</h1>"
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Security-Policy", f"default-src {site.service}")
            self.send_header("Set-Cookie", cookie)
            self.end_headers()
            self.wfile.write(f"<!doctype html><body>{body}".encode())
        return None

    def log_message(self, *arguments):
        pass
