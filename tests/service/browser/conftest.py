import shutil
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require
from tests.service.browser.pages import HARNESS, PHONE


@pytest.fixture(scope="session")
def microphone(tmp_path_factory):
    """Chromium reads this file anew each time that the microphone is opened."""
    return tmp_path_factory.mktemp("microphone") / "sound.wav"


# Playwright keeps an event loop running, so it must end before other tests start theirs.
@pytest.fixture(scope="package")
def chromium(microphone):
    require(program := shutil.which("chromium"), "needs Chromium: source .ci/services")
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}%noloop",
        "--disable-audio-output",
    ]
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=flags)) as browser,
    ):
        yield browser


@pytest.fixture(scope="package")
def profile(chromium):
    with closing(chromium.new_context(viewport=PHONE)) as context:
        context.set_default_timeout(60_000)
        context.add_init_script(path=HARNESS)
        context.faults = []
        context.on("weberror", lambda fault: context.faults.append(fault.error))
        context.new_page()
        yield context


@pytest.fixture
def page(profile):
    """One tab serves every test, since a new one takes a new process."""
    page = profile.pages[0]
    profile.grant_permissions(["microphone"])
    yield page
    page.keyboard.up("Enter")
    for other in profile.pages[1:]:
        other.close()
    page.unroute_all(behavior="ignoreErrors")
    profile.set_offline(False)
    page.evaluate("origin === 'null' || (localStorage.clear(), sessionStorage.clear())")
    faults, profile.faults = profile.faults, []
    assert faults == []


@pytest.fixture
def visit(page, site, server):
    """Loads a page of the site, and gives the id and token that it was started with."""

    def load(path, user, tab=page, **query):
        assert tab.goto(f"{site.origin}/{path}?{urlencode({'user': user, **query})}").ok
        return site.started[-1]

    return load
