"""The recorder in headless Chromium, with a file as its microphone.

Set TPSV_TEST_SCREENSHOTS to a folder to keep the pictures.
"""

import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.service.launcher import SENTENCE
from tests.service.servers import GENUINE, IMPOSTOR, ok, path_of, takes_of
from tests.store.databases import lacking

pytestmark = pytest.mark.slow

DESKTOP, PHONE = {"width": 760, "height": 640}, {"width": 320, "height": 680}
PATIENCE_MS = 30_000
ALLOW_ORIGIN = "Access-Control-Allow-Origin"

# Keeps the microphone's track, and counts the samples that the recorder has been handed.
SPY = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wish) => {
  const stream = await open(wish);
  window.track = stream.getAudioTracks()[0];
  window.heard = 0;
  return stream;
};
window.AudioWorkletNode = class extends AudioWorkletNode {
  constructor(context, ...rest) {
    super(context, ...rest);
    const count = ({ data }) => (window.heard += data.length / context.sampleRate);
    this.port.addEventListener("message", count);
  }
};
addEventListener("tpsv-done", ({ detail }) => (window.done = detail));
"""


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    """Chromium reads this file anew each time that the microphone is opened."""
    return tmp_path_factory.mktemp("microphone") / "sound.wav"


@pytest.fixture(scope="module")
def chromium(microphone):
    program = shutil.which("chromium") or lacking("needs Chromium: source .ci/services")
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}%noloop",
        "--disable-audio-output",
    ]
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=flags)) as browser,
    ):
        yield browser


@contextmanager
def visit(chromium, url, viewport=DESKTOP, permissions=("microphone",)):
    with closing(chromium.new_context(viewport=viewport, permissions=permissions)) as context:
        page, faults = context.new_page(), []
        page.requested = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: page.requested.append(request.url))
        page.add_init_script(SPY)
        page.goto(url)
        yield page
        assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def picture(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("TPSV_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def say(page, microphone, recording, meanwhile=lambda: None):
    """By keyboard alone: the button must already have the focus."""
    samples, rate = soundfile.read(recording)
    # The microphone opens a moment before the recorder says to read.
    samples = np.pad(samples, (rate // 2, 0))
    soundfile.write(microphone, samples, rate)
    expect(button(page, "Record")).to_be_focused()
    expect(button(page, "Record")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(button(page, "Stop")).to_be_focused()
    page.wait_for_function(
        "(meter) => meter.value > 0.5", arg=page.locator("meter").element_handle()
    )
    meanwhile()
    page.wait_for_function("(seconds) => heard > seconds", arg=len(samples) / rate)
    page.keyboard.press("Space")


def test_a_newcomer_enrols_and_verifies_by_keyboard(chromium, microphone, server):
    with visit(chromium, server.try_link) as page:
        status = page.get_by_role("status")
        for number, take in enumerate(takes_of("ljspeech")[:3]):
            expect(page.locator("#prompt")).to_have_text(take.text)
            say(page, microphone, take.path, lambda n=number: picture(page, f"enrolling-{n}"))
            expect(status).to_contain_text("next sentence")
        settings = page.evaluate("track.getSettings()")
        for effect in ("noiseSuppression", "echoCancellation", "autoGainControl"):
            assert settings[effect] is False
        assert page.evaluate("track.readyState") == "ended"

        page.set_viewport_size(PHONE)
        picture(page, "phone-enrolling")
        page.keyboard.press("Tab")
        expect(button(page, "Finish now")).to_be_focused()
        page.keyboard.press("Enter")
        expect(status).to_have_text("Your voice is enrolled.")
        for label, recording, outcome in [
            ("Verify", GENUINE, "Accepted."),
            ("Verify again", IMPOSTOR, "Not accepted."),
        ]:
            expect(button(page, label)).to_be_focused()
            page.keyboard.press("Enter")
            expect(page.locator("#prompt")).to_have_text(SENTENCE)
            say(page, microphone, path_of(recording))
            expect(status).to_contain_text(outcome)
            picture(page, f"phone-{recording}")

        page.reload()
        expect(page.get_by_role("heading", name="2. Verify")).to_be_visible()
        assert all(url.startswith(f"{server.url}/") for url in page.requested)
    assert "visitor" not in [each["name"] for each in ok(server.api.get("/v1/speakers"))]
    with visit(chromium, server.try_link) as page:
        expect(page.get_by_role("alert")).to_contain_text("works once")


def test_one_script_tag_embeds_it_in_another_site(chromium, microphone, server, site, ada):
    challenge = server.start("challenges", ada)
    with visit(chromium, f"{site.origin}/{challenge['token']}") as page:
        button(page, "Record").focus()
        say(page, microphone, path_of(GENUINE), lambda: picture(page, "embedded"))
        expect(page.get_by_role("status")).to_contain_text("Accepted.")
        assert page.evaluate("done") == {"kind": "challenge", "outcome": "accept"}
    assert server.read(challenge)["accepted"]


def test_an_enrolment_finishes_by_itself_with_enough_speech(
    chromium, microphone, server, site, name
):
    started, takes = server.start("enrolments", name), takes_of("ljspeech")
    for take in takes[:-1]:
        ok(server.as_browser(started, "takes", take.path.read_bytes()))
    with visit(chromium, f"{site.origin}/{started['token']}") as page:
        button(page, "Record").focus()
        say(page, microphone, takes[-1].path)
        expect(page.get_by_role("status")).to_have_text("Your voice is enrolled.")
    assert ok(server.api.get(f"/v1/speakers/{name}"))["takes"] == len(takes)


@pytest.mark.parametrize(
    ("sentence", "direction"),
    [("صبح بخیر، می\u200cروم.", "rtl"), ("4 8 1 5", "ltr"), ("<b>雨</b>が降る", "ltr")],
)
def test_a_prompt_stays_text_and_runs_its_own_way(chromium, server, site, sentence, direction):
    with visit(chromium, f"{site.origin}/unused", PHONE) as page:
        task, headers = {"kind": "challenge", "prompt": sentence}, {ALLOW_ORIGIN: site.origin}
        page.route("**/task", lambda route: route.fulfill(json=task, headers=headers))
        page.evaluate("(way) => document.dir = way", "ltr" if direction == "rtl" else "rtl")
        page.locator("tpsv-recorder").evaluate("(it) => it.setAttribute('token', 'next')")
        expect(page.locator("#prompt")).to_have_text(sentence)
        expect(page.locator("#prompt")).to_have_css("direction", direction)
        expect(page.locator("#lead")).to_have_css("direction", "ltr")
        picture(page, f"prompt-{len(sentence)}")


def test_a_site_that_is_not_listed_gets_nothing(chromium, server, site, name):
    token = server.start("challenges", name)["token"]
    with visit(chromium, f"http://localhost:{site.server_port}/{token}") as page:
        expect(page.get_by_role("status")).to_contain_text("cannot be reached")
        expect(button(page, "Record")).to_be_hidden()


def test_a_denied_microphone_is_explained_and_spends_nothing(chromium, server, site, name):
    challenge = server.start("challenges", name)
    with visit(chromium, f"{site.origin}/{challenge['token']}", PHONE, permissions=[]) as page:
        button(page, "Record").click()
        expect(page.get_by_role("status")).to_contain_text("The microphone is blocked. Allow it")
        expect(button(page, "Record")).to_be_enabled()
        picture(page, "phone-denied")
    assert server.read(challenge)["status"] == "open"
