"""The web example in Firefox, with it and the service behind the manual's nginx, over TLS."""

import os
import shlex
import ssl
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.docs.manual import LINES, blocks
from tests.service.browser.firefox import firefox, program, wait_until
from tests.service.browser.pages import HARNESS, encoded, spoken
from tests.service.servers import GENUINE, IMPOSTOR, ROOT, ok, takes_of
from tests.service.sites import is_listening, reserved_port

pytestmark = pytest.mark.slow

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    %s
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate tls.pem; ssl_certificate_key tls.key;
        location / { proxy_pass http://127.0.0.1:%d; proxy_set_header X-Forwarded-Proto https; }
    }
}
"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tpsv "
    "-addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem"
)


def manuals_proxy(port, service):
    [config] = [block for block in blocks("nginx") if "listen" in block]
    for manuals, own in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/voice.example": "tls",
        "http://127.0.0.1:8000": service,
        "rate=2r/s": "rate=200r/s",  # The test's reader takes no time.
    }.items():
        assert manuals in config
        config = config.replace(manuals, own)
    return config


@pytest.fixture
def deployment(tmp_path, server, secure_site_port):
    """Gives the example's process, and the public addresses of the site and the service."""
    subprocess.run(CERTIFICATE.split(), cwd=tmp_path, check=True, capture_output=True)
    with ExitStack() as stack:
        site_port, proxy_port = (stack.enter_context(reserved_port()) for _ in range(2))
        public = f"https://127.0.0.1:{proxy_port}"
        config = NGINX % (manuals_proxy(proxy_port, server.url), secure_site_port, site_port)
        (tmp_path / "nginx.conf").write_text(config)
        stack.enter_context(program("/usr/sbin/nginx", "-p", tmp_path, "-c", "nginx.conf"))

        line = next(line for line in LINES if line == "python examples/web_login.py")
        settings = {"TPSV_URL": server.url, "TPSV_API_KEY": server.api_key, "NO_PROXY": "*"}
        environment = os.environ | settings | {"TPSV_PUBLIC_URL": public}
        command = [sys.executable, *shlex.split(line, comments=True)[1:], f"--port={site_port}"]
        example = stack.enter_context(program(*command, cwd=ROOT, env=environment))
        wait_until(lambda: is_listening(site_port) and is_listening(proxy_port))
        yield example, f"https://127.0.0.1:{secure_site_port}", public


def test_signing_up_and_logging_in(deployment, server, tmp_path, tmp_path_factory):
    example, site, service = deployment
    trusting = ssl.create_default_context(cafile=tmp_path / "tls.pem")
    assert httpx.get(f"{service}/v1/speakers", verify=trusting, trust_env=False).status_code == 404

    def press(part, state):
        browser.shows("part('frame').dataset.state", state)
        browser.evaluate(f"part('{part}').click()")

    def say(name, answer):
        press("press", "ready")
        browser.shows("part('frame').dataset.state", "recording")
        browser.evaluate(f"speak('{encoded(spoken(name))}')")
        browser.shows("part('status').textContent", answer)

    def send(button, heading):
        browser.evaluate(f"document.querySelector('{button}').click(); window.isOld = true")
        shown = "document.readyState == 'complete' && !window.isOld && document.body.innerText"
        browser.shows(shown, heading)

    def give_password(password, action, heading):
        browser.evaluate("document.forms[0].elements.name.value = 'Zoë'")
        browser.evaluate(f"document.forms[0].elements.password.value = '{password}'")
        send(f"[value={action}]", heading)

    with firefox(tmp_path_factory.mktemp("firefox")) as browser:
        browser.add_init_script(HARNESS)
        browser.goto(site)
        give_password("secret", "sign-up", "Enrol your voice")
        for take in takes_of("ljspeech")[:3]:
            say(take.path.stem, "next sentence")
        send("button", "Enrol your voice")
        press("other", "ready")
        browser.shows("part('status').textContent", "Your voice is enrolled.")
        send("button", "Confirm with your voice")

        # Firefox's own microphone, which plays a tone, goes through the real audio worklet.
        browser.evaluate("isLive = true")
        press("press", "ready")
        browser.shows("String(part('level').value > 0.5)", "true")
        browser.goto(site)
        give_password("guess", "log-in", "do not match")
        give_password("secret", "log-in", "Confirm with your voice")

        say(IMPOSTOR, "Not accepted.")
        send("button", "Confirm with your voice")
        say(IMPOSTOR, "Not accepted.")
        press("press", "refused")
        say(GENUINE, "Accepted.")
        send("button", "Welcome, Zoë")

    def voices():
        return [s for s in ok(server.api.get("/v1/speakers")) if s["name"].startswith("web-")]

    assert len(voices()) == 1
    example.terminate()
    example.wait()
    assert voices() == []
