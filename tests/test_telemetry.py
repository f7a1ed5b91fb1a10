"""No test here starts a library with its telemetry on, even when it fails."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.networks import small_network
from tpsv.scoring.voice.onnx_embedding import OnnxEmbedder

ROOT = Path(__file__).parents[1]
SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")
# It prints the switches at the first import of a compiled library, and goes no further.
WATCHER = f"""
import os, runpy, sys

def watch(event, arguments):
    if event == "import" and arguments[0] in ("numpy", "soundfile", "onnxruntime"):
        print(*map(os.environ.get, {SWITCHES}), flush=True)
        os._exit(0)

sys.addaudithook(watch)
runpy.run_path(sys.argv[1])
"""


@pytest.mark.parametrize(
    "program", ["tpsv/__init__.py", "tpsv/demo/make_speech.py", "benchmarks/peer.py"]
)
def test_it_is_turned_off_first_whatever_the_environment_says(program):
    command, environment = [sys.executable, "-c", WATCHER, program], dict.fromkeys(SWITCHES, "0")
    said = subprocess.check_output(command, cwd=ROOT, env=os.environ | environment, text=True)
    assert said.split() == ["1", "1"]


def test_a_runtime_that_a_host_started_is_silenced_before_a_network_is_opened(monkeypatch):
    runtime, calls = pytest.importorskip("onnxruntime"), []
    session = runtime.InferenceSession

    def opened(*arguments, **options):
        calls.append("opened")
        return session(*arguments, **options)

    monkeypatch.setattr(runtime, "disable_telemetry_events", lambda: calls.append("silenced"))
    monkeypatch.setattr(runtime, "InferenceSession", opened)
    OnnxEmbedder(small_network(), Path("small.onnx"))
    assert calls == ["silenced", "opened"]
