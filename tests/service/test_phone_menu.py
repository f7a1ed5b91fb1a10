"""The keys, the languages and the signature of examples/phone_login.py, in this process."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from fastapi.testclient import TestClient

from examples.phone_login import PhoneLogin, make_app, signature
from tests.conftest import require
from tests.service.calls import key_tone, on_the_line, padded
from tests.service.carrier import stream, twilio_messages
from tpsv.audio.decode import load_audio
from tpsv.text.language import built_in_messages

PUBLIC_URL = "https://calls.example.com"
AUTH_TOKEN = "12345"
SILENCE = b"\xff" * 8000 * 9


class Dialled:
    """One call. `verbs` are those of its latest reply."""

    def __init__(self, server, account, language="en", invitations=None):
        self._url = server.url.replace("http", "ws") + "/v1/recorder/stream"
        self._login = PhoneLogin(server.api, PUBLIC_URL, invitations or {}, language)
        self._respond("account", Digits=account)

    def send(self, sound):
        token = self.verbs.find(".//Parameter").get("value")
        outcome = stream(self._url, twilio_messages({"token": token}, sound)).reason
        self._respond("spoken")
        return outcome

    @property
    def heard(self):
        return [" ".join(say.itertext()) for say in self.verbs.iter("Say")]

    def _respond(self, step, **form):
        twiml = self._login.respond(step, {"CallSid": "CA1", **form})
        self.verbs = ElementTree.fromstring(f"<Response>{twiml}</Response>")


def pressed(key):
    return on_the_line(key_tone(key, 0.3))


@pytest.mark.parametrize("is_enrolling", [False, True])
def test_star_repeats_the_digits_and_zero_asks_for_an_agent(server, name, is_enrolling):
    call = Dialled(server, name, invitations={name: name} if is_enrolling else None)
    digits = call.heard[-1]
    for _ in range(3):
        call.send(pressed("*"))
        assert call.heard == ["Please repeat these digits.", digits]
    call.send(pressed("7"))
    assert call.heard[0].startswith("A key was pressed.")
    call.send(pressed("0"))
    assert call.verbs[-1].tag == "Enqueue"


def test_a_caller_who_only_presses_star_is_let_go(server, name):
    call = Dialled(server, name)
    for _ in range(6):
        call.send(pressed("*"))
    assert call.verbs[-1].tag == "Hangup"


@pytest.mark.slow
def test_the_whole_call_can_be_in_spanish(server, name, tmp_path):
    require(shutil.which("espeak-ng"), "needs the program espeak-ng")
    call, messages = Dialled(server, name, "es", {name: name}), built_in_messages("es")
    assert call.heard[-1] == "cuatro, ocho, uno, cinco. nueve, dos, cero, siete."
    assert {say.get("language") for say in call.verbs.iter("Say")} == {"es-US"}
    assert call.verbs.find(".//speak") is None
    call.send(SILENCE)
    assert call.heard[0] == f"{messages['silence']} Ahora estos."
    subprocess.run(["espeak-ng", "-ves+f2", "-w", tmp_path / "a.wav", call.heard[-1]], check=True)
    said = load_audio(tmp_path / "a.wav", max_seconds=60)
    assert call.send(on_the_line(padded(said))) == "finished"
    assert call.heard[0] == f"{messages['take_kept']} Ahora estos."


def test_twilio_signs_an_address_without_its_port():
    public_url, form = f"{PUBLIC_URL}:8443", {"CallSid": "CA1"}
    client = TestClient(make_app(PhoneLogin(None, public_url, {}), public_url, AUTH_TOKEN))
    for host, status in ("calls.example.com", 200), ("other.example.com", 403):
        signed = signature(AUTH_TOKEN, f"https://{host}/phone/call", form).decode()
        reply = client.post("/phone/call", data=form, headers={"X-Twilio-Signature": signed})
        assert reply.status_code == status
