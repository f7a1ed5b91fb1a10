import secrets
import threading

import pytest

from tests.service.servers import running
from tests.service.sites import Site, reserved_port
from tpsv.cli.main import run


@pytest.fixture(scope="session")
def site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="session")
def secure_site_port():
    """Reserved before the service starts, since that must be told the site's origin."""
    with reserved_port() as port:
        yield port


@pytest.fixture(scope="session")
def example_port():
    with reserved_port() as port:
        yield port


@pytest.fixture(scope="session")
def server(tmp_path_factory, site, secure_site_port, example_port):
    """On SQLite, with ljspeech enrolled as `ada`."""
    folder = tmp_path_factory.mktemp("service")
    secure, example = f"https://127.0.0.1:{secure_site_port}", f"http://127.0.0.1:{example_port}"
    origins = f"{site.origin}/", secure, example
    options = [f"--allow-origin={origin}" for origin in origins]
    with running(folder / "db", folder / "key", *options) as server, site.using(server):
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
