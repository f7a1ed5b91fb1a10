"""The try-out page in Chromium. Its link works once, so one test makes the whole visit."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.service.browser.pages import (
    button,
    hear,
    hold_enter,
    press,
    reaches,
    shows,
    spoken,
    violations,
)
from tests.service.launcher import SENTENCE
from tests.service.servers import GENUINE, IMPOSTOR, ok, takes_of

pytestmark = pytest.mark.slow

TAKES = takes_of("ljspeech")


def test_a_newcomer_tries_it_out_by_keyboard(page, chromium, server):
    def enter(label):
        expect(button(page, label)).to_be_focused()
        expect(button(page, label)).to_be_enabled()
        page.keyboard.press("Enter")

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.try_link)
    page.get_by_label("Language").select_option(label="Deutsch")
    expect(button(page, "Aufnehmen")).to_be_visible()
    page.reload()
    expect(button(page, "Aufnehmen")).to_be_visible()
    shows(page, "", "try-de")
    page.get_by_label("Language").select_option(label="English")
    for number, take in enumerate(TAKES[:3]):
        if number == 2:
            page.reload()
        expect(page.locator("#prompt")).to_have_text(take.text)
        enter("Record")
        hear(page, spoken(take.path.stem))
        shows(page, "next sentence", f"try-{number}")
    expect(button(page, "Keep the enrolled voice")).to_be_hidden()
    assert violations(page) == {}
    page.keyboard.press("Tab")
    enter("Finish now")
    shows(page, "Your voice is enrolled.")

    page.context.set_offline(True)
    enter("Verify")
    expect(page.get_by_role("alert")).to_contain_text("Your browser is offline. Nothing is lost")
    shows(page, "", "try-offline")
    page.context.set_offline(False)
    press(page, "Try again")
    enter("Record")
    hear(page, spoken(IMPOSTOR))
    expect(page.locator("#result")).to_contain_text("wrong_speaker")
    shows(page, "Not accepted.", "try-rejected")
    assert violations(page) == {}

    press(page, "Enrol again")
    expect(page.get_by_role("heading", name="1. Enrol")).to_be_visible()
    expect(page.locator("#result")).to_be_hidden()
    page.reload()
    reaches(page, "ready")
    shows(page, "", "try-again")
    press(page, "Keep the enrolled voice")
    expect(page.locator("#prompt")).to_have_text(SENTENCE)
    enter("Record")
    reaches(page, "recording")
    hold_enter(page)  # It is too early to stop, and the key stays down.
    hear(page, spoken(GENUINE))
    expect(page.locator("#result")).to_contain_text("accept")
    shows(page, "Accepted.", "try-accepted")
    expect(button(page, "Verify again")).to_be_focused()
    page.evaluate("void (document.activeElement.onclick = () => (window.isClicked = true))")
    hold_enter(page)
    page.keyboard.up("Enter")
    assert not page.evaluate("window.isClicked")
    assert all(url.startswith(f"{server.url}/") for url in requested)
    assert "visitor" not in [each["name"] for each in ok(server.api.get("/v1/speakers"))]

    again = page.context.new_page()
    again.goto(server.try_link)
    expect(again.get_by_role("heading", name="2. Verify")).to_be_visible()
    with closing(chromium.new_page()) as stranger:
        stranger.goto(server.try_link)
        expect(stranger.get_by_role("alert")).to_contain_text("opened in another browser")
