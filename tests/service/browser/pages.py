"""A person at the recorder, in Chromium.

Set TPSV_TEST_SCREENSHOTS to a folder to keep a picture of each state, at two widths, and to run axe
on each of them.
"""

import base64
import io
import os
from pathlib import Path

import numpy as np
import soundfile
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.service.servers import path_of

HARNESS = Path(__file__).with_name("harness.js")
DESKTOP, PHONE = {"width": 760, "height": 640}, {"width": 320, "height": 680}
RATE = 16_000


def hiss(seconds, level=1e-4):
    return level * np.random.default_rng(0).standard_normal(round(seconds * RATE))


def spoken(name, noise=1e-4):
    """A demo recording in a quiet room, with time after it for the recorder to stop."""
    samples = np.pad(soundfile.read(path_of(name))[0] / 2, (RATE // 2, 4 * RATE))
    return samples + hiss(len(samples) / RATE, noise)


def encoded(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="WAV")
    return base64.b64encode(file.getvalue()).decode()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows(page, words, picture=None):
    expect(page.get_by_role("status")).to_contain_text(words)
    if picture and (folder := os.environ.get("TPSV_TEST_SCREENSHOTS")):
        page.set_viewport_size(DESKTOP)
        page.screenshot(path=Path(folder, f"desktop-{picture}.png"))
        page.set_viewport_size(PHONE)
        page.screenshot(path=Path(folder, f"phone-{picture}.png"))
        assert violations(page, "tpsv-recorder") == {}
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def violations(page, part="html"):
    """The elements that break each of axe's rules of accessibility."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    run = "(part) => axe.run(part, { preload: false }).then((found) => found.violations)"
    return {rule["id"]: [n["html"] for n in rule["nodes"]] for rule in page.evaluate(run, part)}


def reaches(page, state):
    expect(page.locator("#frame")).to_have_attribute("data-state", state)


def press(page, name):
    """By keyboard, which is much quicker than the mouse."""
    expect(button(page, name)).to_be_enabled()
    button(page, name).press("Enter")


def hold_enter(page):
    """Each call after the first is one of a held key's repeats."""
    page.keyboard.down("Enter")


def hear(page, samples):
    """Gives the seconds after which the recorder stopped listening, or else their length."""
    reaches(page, "recording")
    return page.evaluate("(sound) => speak(sound)", encoded(samples))


def say(page, name, **room):
    press(page, "Record")
    return hear(page, spoken(name, **room))


def pass_time(page, seconds):
    page.evaluate("(seconds) => passTime(seconds)", seconds)


def outcomes(page):
    return [(each["outcome"], each["final"]) for each in page.evaluate("outcomes")]


def lose_reply(page, path):
    """The next such request reaches the service, and nothing comes back."""
    page.route(f"**/{path}*", lambda route: (route.fetch(), route.abort()), times=1)
