import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.service.servers import running
from tpsv.cli.main import run


class Site(BaseHTTPRequestHandler):
    """An integrator's page, under a strict content policy. Its path is the token."""

    def do_GET(self):
        service = self.server.service
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Security-Policy", f"default-src {service}")
        self.end_headers()
        tag = f'<script src="{service}/recorder.js" data-token="{self.path[1:]}"></script>'
        self.wfile.write(f"<!doctype html><body>{tag}".encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        site.origin = f"http://127.0.0.1:{site.server_port}"
        yield site
        site.shutdown()


@pytest.fixture(scope="session")
def server(tmp_path_factory, site):
    """On SQLite, with ljspeech enrolled as `ada`."""
    folder = tmp_path_factory.mktemp("service")
    with running(folder / "db", folder / "key", "--allow-origin", f"{site.origin}/") as server:
        site.service = server.url
        server.enrol("ada", count=9)
        yield server


@pytest.fixture
def ada(server):
    """With no failures to her name, and no answers from other tests."""
    server.forget_answers("ada")
    server.api.post("/v1/speakers/ada/unlock").raise_for_status()
    return "ada"


@pytest.fixture
def name():
    """One that the shared server has never heard."""
    return f"user-{secrets.token_hex(4)}"


@pytest.fixture
def tpsv(capsys):
    """Runs the command, and gives its status and all that it printed."""

    def command(*arguments):
        status = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return command


@pytest.fixture
def on_servers_store(server, monkeypatch):
    monkeypatch.setenv("TPSV_STORE", server.store)
    monkeypatch.setenv("TPSV_KEY_FILE", str(server.key_file))
