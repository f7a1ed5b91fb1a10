"""tpsv as users install it: into a new environment, away from the checkout, with no compiler."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.service.carrier import stream
from tests.store.databases import lacking

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]


@dataclass
class Environment:
    folder: Path

    def start(self, program, *arguments, **options):
        variables = os.environ | {"PYTHONPATH": "", "CC": "false", "CXX": "false"}
        command = [self.folder / "bin" / program, *arguments]
        options |= {"cwd": self.folder, "env": variables, "text": True}
        return subprocess.Popen(command, stdout=subprocess.PIPE, **options)

    def run(self, *command, status=0):
        with self.start(*command, stderr=subprocess.STDOUT) as process:
            printed = process.communicate()[0]
        assert status in (None, process.returncode), printed
        return printed

    def install(self, requirement):
        self.run("pip", "install", "--no-compile", "--only-binary=:all:", requirement)

    def check_demo(self):
        assert "accept (ok)" in self.run("tpsv", "demo")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new one, which reaches a package index."""
    environment = Environment(tmp_path_factory.mktemp("installed"))
    subprocess.run([sys.executable, "-m", "venv", environment.folder], check=True)
    probe = "pip", "download", "--retries=0", "--no-deps", "--dest=probe", "hatchling"
    if "Successfully downloaded" not in environment.run(*probe, status=None):
        lacking("needs a package index")
    return environment


@pytest.fixture(scope="module")
def installed(environment):
    """From a wheel, with no extra."""
    environment.run("pip", "wheel", "--no-deps", ROOT)
    environment.install(*environment.folder.glob("tpsv-*-py3-none-any.whl"))
    return environment


@pytest.mark.usefixtures("environment")
@pytest.mark.parametrize("python", PYTHONS)
def test_every_dependency_has_a_wheel_on_every_platform(python):
    extras = [f"--extra={name}" for name in ("service", "postgres", "cluster", "test")]
    resolve = sys.executable, "-m", "uv", "pip", "compile", "--only-binary=:all:"

    def resolve_for(platform):
        target = f"--python-version={python}", f"--python-platform={platform}"
        command = [*resolve, *target, *extras, ROOT / "pyproject.toml"]
        return subprocess.run(command, capture_output=True, text=True)

    with ThreadPoolExecutor() as pool:
        for platform, resolved in zip(PLATFORMS, pool.map(resolve_for, PLATFORMS), strict=True):
            assert resolved.returncode == 0, f"{platform}: {resolved.stderr}"


def test_a_wheel_runs_the_demo_and_an_evaluation(installed):
    installed.check_demo()
    [demo] = installed.folder.glob("lib/*/site-packages/tpsv/demo")
    for file in ROOT.glob("lexicon/*/*"):
        assert (demo.parent / file.relative_to(ROOT)).is_file()
    installed.run("tpsv", "evaluate", demo, "--out", "results")
    metrics = json.loads((installed.folder / "results" / "metrics.json").read_bytes())
    assert metrics["groups"]["all"]["kinds"]["target-correct"]["accepted"] > 0
    assert "<svg" in (installed.folder / "results" / "report.html").read_text(encoding="utf-8")


def test_each_extra_is_asked_for_and_a_git_url_with_one_runs_the_service(installed, demo):
    for extra, command in {
        "service": ["serve", "--port=0"],
        "postgres": ["speakers", "--store", "postgresql:///unused"],
        "neural": ["prompt", "--model", "english-neural"],
        "cluster": ["corpus", "check", demo, "--scheduler", "unused"],
    }.items():
        [line] = installed.run("tpsv", *command, status=2).splitlines()
        assert f"pip install 'tpsv[{extra}]'" in line

    if not (ROOT / ".git").exists():
        lacking("needs a git clone")
    installed.run("pip", "uninstall", "--yes", "tpsv")
    # Older pips refuse this form of requirement unless the URL has a host.
    installed.install(f"tpsv[service] @ git+{ROOT.as_uri().replace('://', '://localhost')}")
    installed.check_demo()
    with installed.start("tpsv", "serve", "--port=0", "--workers=1") as server:
        try:
            url = next(line for line in server.stdout if "Listening on" in line).split()[2]
            with httpx.Client(base_url=url.rstrip("."), trust_env=False, timeout=60) as browser:
                assert browser.get("/healthz").json()["status"] == "ok"
                assert "tpsv-recorder" in browser.get("/recorder.js").text
            route = url.rstrip(".").replace("http", "ws") + "/v1/recorder/stream"
            assert stream(route, [bytes(160)]).reason == "bad_token"
        finally:
            server.terminate()
