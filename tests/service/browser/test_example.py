"""The web example in Chromium, run as the manual says."""

import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.conftest import require
from tests.docs.manual import LINES
from tests.service.browser.firefox import program, wait_until
from tests.service.browser.pages import (
    RATE,
    hear,
    hiss,
    press,
    reaches,
    shows,
    violations,
)
from tests.service.servers import ROOT
from tests.service.sites import is_listening
from tpsv.audio.decode import load_audio

pytestmark = pytest.mark.slow


def test_the_web_example_runs_in_spanish(page, server, example_port, tmp_path):
    def read_aloud():
        reaches(page, "ready")
        file, prompt = tmp_path / "said.wav", page.locator("#prompt").inner_text()
        subprocess.run(["espeak-ng", "-v", "es", "-s", "150", "-w", file, prompt], check=True)
        press(page, "Grabar")
        samples = np.pad(load_audio(file, max_seconds=30) / 2, (RATE // 2, 4 * RATE))
        hear(page, samples + hiss(len(samples) / RATE))

    require(shutil.which("espeak-ng"), "needs the program espeak-ng")
    [line] = [each for each in LINES if each.endswith("web_login.py --language es")]
    command = [sys.executable, *shlex.split(line)[1:], f"--port={example_port}"]
    settings = {"TPSV_URL": server.url, "TPSV_API_KEY": server.api_key, "NO_PROXY": "*"}
    with program(*command, cwd=ROOT, env=os.environ | settings):
        wait_until(lambda: is_listening(example_port))
        page.goto(f"http://127.0.0.1:{example_port}")
        page.get_by_label("Nombre").fill("Inés")
        page.get_by_label("Contraseña").fill("secreto")
        assert violations(page) == {}
        press(page, "Crear cuenta")
        reaches(page, "ready")
        press(page, "Continuar")
        expect(page.get_by_role("alert")).to_contain_text("no está registrada todavía")
        reaches(page, "ready")
        shows(page, "", "es-early")
        assert violations(page) == {}
        for _ in range(4):
            read_aloud()
            shows(page, "Ahora, la siguiente frase.", "es-enrolling")
        press(page, "Terminar")
        shows(page, "Su voz ha quedado registrada.")
        press(page, "Continuar")
        expect(page.get_by_role("heading")).to_have_text("Confirme con su voz")
        read_aloud()
        shows(page, "Aceptado.", "es-accepted")
        press(page, "Continuar")
        expect(page.get_by_role("heading")).to_have_text("Hola, Inés")
