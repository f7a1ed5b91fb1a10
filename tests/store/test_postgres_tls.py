"""TLS to a PostgreSQL that also takes plain text, from a user who cannot read their home."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.store.databases import lacking

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
IS_ROOT = os.geteuid() == 0
REPORT_TLS = """
import sys
from tpsv.store.store import Store
with Store(sys.argv[1]) as store, store.database.backend.engine.connect() as sql:
    print(sql.exec_driver_sql("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").scalar())
"""


@pytest.fixture(scope="module")
def server():
    """Its URL and its folder. The database `template1` takes only a client certificate."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not (programs and shutil.which("openssl")):
        lacking("needs PostgreSQL's programs and openssl: source .ci/services")
    user, password = "postgres" if IS_ROOT else None, secrets.token_hex()
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port, data = free.getsockname()[1], Path(folder, "data")
        environment = {"PATH": f"{programs.parent}:{os.environ['PATH']}"}

        def run(command):
            subprocess.run(command.split(), cwd=folder, env=environment, user=user, check=True)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(password)
        run("initdb -D data -U tpsv --pwfile password -A scram-sha-256 --no-locale --no-sync")
        run(
            "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=tpsv "
            "-addext subjectAltName=IP:127.0.0.1 -keyout data/server.key -out data/server.crt"
        )
        (data / "postgresql.conf").write_text(
            f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n"
            "ssl = on\nssl_ca_file = 'server.crt'\n"
        )
        (data / "pg_hba.conf").write_text(
            "hostssl template1 all 127.0.0.1/32 cert\n"
            "host postgres all 127.0.0.1/32 scram-sha-256\n"
        )
        free.close()
        run("pg_ctl start -D data -l log")
        try:
            yield f"postgresql://tpsv:{password}@127.0.0.1:{port}", data
        finally:
            run("pg_ctl stop -D data -m immediate")


@pytest.fixture
def home(server, tmp_path):
    """It holds a client certificate where libpq looks for one."""
    folder = tmp_path / "home" / ".postgresql"
    folder.mkdir(parents=True)
    for suffix in "crt", "key":
        shutil.copy(server[1] / f"server.{suffix}", folder / f"postgresql.{suffix}")
    yield folder.parent
    folder.parent.chmod(0o700)


@pytest.fixture
def certificate(home, tmp_path):
    """A copy that is outside the home, with its key beside it."""
    return shutil.copytree(home / ".postgresql", tmp_path / "etc") / "postgresql.crt"


def connect(url, home, **variables):
    """`True` if it is encrypted, `False` if it is not, or else the error."""
    # Like the unit, this gives up the capabilities with which root reads any folder.
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if IS_ROOT else []
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    done = subprocess.run(
        [*unprivileged, sys.executable, "-c", REPORT_TLS, url],
        env=environment | {"HOME": str(home)} | variables,
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    return (done.stdout or done.stderr).splitlines()[-1]


@pytest.mark.parametrize("query", ["", "?sslmode=prefer", "?sslmode=require"])
def test_an_unreadable_home_does_not_stop_tls(server, home, query):
    home.chmod(0)
    assert connect(f"{server[0]}/postgres{query}", home) == "True"


def test_the_manuals_url_checks_the_server(server, home, certificate):
    home.chmod(0)
    query = re.search(r"postgresql://\S+(\?[^']+)'", (ROOT / "docs/deployment.md").read_text())[1]
    url = f"{server[0]}/postgres" + re.sub("(?<=sslrootcert=)[^&]+", str(certificate), query)
    assert connect(url, home) == "True"
    other_name = url.replace("@127.0.0.1", "@other.invalid") + "&hostaddr=127.0.0.1"
    assert "does not match host name" in connect(other_name, home)


def test_a_named_certificate_or_key_that_is_unreadable_is_an_error(server, home, certificate):
    home.chmod(0)
    url, hidden = f"{server[0]}/postgres", home / ".postgresql" / "postgresql.crt"
    assert "could not open certificate file" in connect(f"{url}?sslcert={hidden}", home)
    assert "private key file" in connect(url, home, PGSSLCERT=str(certificate))


def test_client_certificates_still_log_in(server, home, certificate):
    url, key = f"{server[0]}/template1", certificate.with_suffix(".key")
    assert connect(url, home) == "True"
    home.chmod(0)
    assert connect(url, home, PGSSLCERT=str(certificate), PGSSLKEY=str(key)) == "True"


def test_the_units_home_is_a_folder_that_it_can_read():
    unit = (ROOT / "deploy/tpsv.service").read_text()
    [state] = re.findall("^StateDirectory=(.+)", unit, re.MULTILINE)
    assert re.findall(r"^Environment=.*\bHOME=(\S+)", unit, re.MULTILINE) == [f"/var/lib/{state}"]
