"""The recorder in headless Chromium, on a site that runs the released manual's code."""

import json
from html import escape

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.service.browser.pages import (
    RATE,
    button,
    hear,
    hiss,
    hold_enter,
    lose_reply,
    outcomes,
    pass_time,
    press,
    reaches,
    say,
    shows,
    spoken,
    violations,
)
from tests.service.launcher import SENTENCE
from tests.service.servers import GENUINE, IMPOSTOR, ok, path_of, takes_of
from tpsv.model.model import load_model
from tpsv.service.recorder_words import translated
from tpsv.store.records import Form
from tpsv.store.store import Store
from tpsv.store.tables import challenges, tickets
from tpsv.text.language import built_in_languages, built_in_messages

pytestmark = pytest.mark.slow

TAKES = takes_of("ljspeech")
FRENCH = json.dumps(translated(load_model(language="fr").language))
OTHER_LANGUAGES = set(built_in_languages()) - {"en"}
BUTTONS = "record stop finish try_again next_sentence send_again record_again restart"
# With a label on both buttons, no word is cut and nothing sticks out.
LABELS_THAT_BREAK = """(labels) => labels.filter((label) => {
    part("press").textContent = part("other").textContent = label;
    const range = new Range();
    range.selectNodeContents(part("other"));
    const isCut = range.getClientRects().length > label.split(" ").length;
    return isCut || part("frame").scrollWidth > part("frame").clientWidth;
})"""


@pytest.fixture(scope="module")
def store(server):
    with Store(server.store, server.key_file) as store:
        yield store


def continues_to(page, heading):
    press(page, "Continue")
    expect(page.get_by_role("heading")).to_have_text(heading)


def supply(server, started, takes):
    for take in takes:
        path = f"/v1/enrolments/{started['id']}/takes"
        ok(server.api.post(path, params={"text": take.text}, content=take.path.read_bytes()))


def test_the_browsers_own_microphone_is_heard(page, visit, server, microphone, ada):
    """A busy machine drops some sound, so only the words are checked, and not the voice."""
    soundfile.write(microphone, spoken(GENUINE), RATE)
    started = visit("login", ada)
    page.evaluate("isLive = true")
    reaches(page, "ready")
    shows(page, "", "ready")
    press(page, "Record")
    page.wait_for_function("() => outcomes.length")
    result = server.read(started)["result"]
    assert result["text_score"] > result["text_threshold"]
    settings = page.evaluate("[track.getSettings(), track.readyState]")
    for effect in ("noiseSuppression", "echoCancellation", "autoGainControl"):
        assert settings[0][effect] is False
    assert settings[1] == "ended"


def test_it_waits_through_a_hesitation_and_stops_after_the_sentence(page, visit, ada):
    speech, cut = soundfile.read(path_of(GENUINE))[0] / 2, RATE
    visit("login", ada)
    press(page, "Record")
    sentence = np.r_[hiss(2), speech[:cut], hiss(2), speech[cut:]]
    assert 1 < hear(page, np.r_[sentence, hiss(4)]) - len(sentence) / RATE < 1.7
    page.wait_for_function("() => outcomes.length")


def test_silence_and_a_rejection_each_get_another_try(page, visit, server, ada):
    started = visit("login", ada)
    press(page, "Record")
    assert round(hear(page, hiss(12))) == 10
    shows(page, "No speech was heard.", "silent")
    assert server.read(started)["status"] == "open"

    press(page, "Record")
    hear(page, hiss(2))
    press(page, "Stop")
    reaches(page, "ready")
    shows(page, "No speech was heard.")
    assert server.read(started)["status"] == "open"

    press(page, "Record")
    hear(page, spoken(GENUINE)[: round(1.4 * RATE)])
    press(page, "Stop")
    shows(page, "Please try again.", "retry")

    press(page, "Try again")
    say(page, IMPOSTOR)
    shows(page, "Not accepted. That did not match.", "rejected")
    expect(page.get_by_role("status")).not_to_contain_text("noise")
    assert server.read(started)["result"]["reason"] == "wrong_speaker"
    expect(button(page, "Try again")).to_be_focused()
    press(page, "Try again")
    expect(page.locator("#prompt")).to_have_text(SENTENCE)
    shows(page, "That did not match.", "another-try")
    say(page, GENUINE)
    shows(page, "Accepted.", "accepted")
    assert outcomes(page) == [("retry", False), ("reject", False), ("accept", True)]
    continues_to(page, "Welcome")


def test_a_second_answer_is_asked_for_in_place(page, visit, ada):
    def make_unsure(route):
        task = (response := route.fetch()).json()
        if task["status"] == "refused":
            task["verdict"] |= {"decision": "retry", "advice": "second_answer"}
        route.fulfill(response=response, json=task)

    page.route("**/task", make_unsure)
    visit("login", ada)
    say(page, IMPOSTOR)
    shows(page, "One more sentence is needed to be sure.", "second-answer")
    press(page, "Next sentence")
    reaches(page, "ready")


def test_a_sentence_is_replaced_before_it_runs_out(page, visit, server, store, ada):
    def leave(seconds):
        with store.database.transaction("write") as tx:
            return challenges.add(tx, ada, "Nobody has time to read this", seconds, Form())

    ending = leave(29)
    started = visit("login", ada)
    expect(page.locator("#prompt")).to_have_text(SENTENCE)
    assert server.read(started)["expires"] > ending.expires + 60

    pass_time(page, 90)
    shows(page, "That sentence has run out of time.", "expired")
    expect(page.locator("#prompt")).to_be_hidden()
    press(page, "Try again")
    reaches(page, "ready")

    leave(0)  # The computer has slept, and the page's timer with it.
    press(page, "Record")
    shows(page, "Here is a new one.", "new-sentence")
    assert page.evaluate("track.readyState") == "ended"
    say(page, GENUINE)
    shows(page, "Accepted.")


def test_a_page_whose_token_has_died_starts_again(page, visit, site, store, name):
    started = visit("login", name)
    reaches(page, "ready")
    with store.database.transaction("write") as tx:
        tickets.remove_all(tx, name, tickets.ChallengeTicket)
    press(page, "Record")
    shows(page, "This page has timed out.", "timed-out")
    assert outcomes(page) == [("error", True)]
    press(page, "Start again")
    reaches(page, "ready")
    assert site.started[-1] != started


def test_a_lockout_is_told_in_words_and_ends_in_place(page, visit, server, store, ada):
    for _ in range(4):
        server.attempt(ada, IMPOSTOR)
    visit("login", ada)
    say(page, IMPOSTOR)
    shows(page, "Not accepted. There have been too many tries. You can try again in", "wait")
    visit("login", ada)
    shows(page, "seconds.")
    expect(button(page, "Try again")).to_be_disabled()

    store.attempts.unlock(ada)
    pass_time(page, 60)
    shows(page, "You can try again now.")
    press(page, "Try again")
    say(page, GENUINE)
    shows(page, "Accepted.")
    continues_to(page, "Welcome")


def test_a_double_click_records_and_an_empty_take_is_not_sent(page, visit, server, ada):
    started = visit("login", ada)
    reaches(page, "ready")
    button(page, "Record").dblclick()
    hear(page, hiss(0.3))
    press(page, "Stop")  # A slow second click is too early as well.
    shows(page, "Recording.", "recording")
    pass_time(page, 2)
    press(page, "Stop")
    shows(page, "No speech was heard.")

    press(page, "Record")
    hear(page, np.zeros(2 * RATE))
    press(page, "Stop")
    reaches(page, "ready")
    assert server.read(started)["status"] == "open"


def test_a_held_enter_key_presses_once(page, visit, name):
    visit("login", name)
    reaches(page, "ready")
    button(page, "Record").focus()
    hold_enter(page)
    hear(page, spoken(IMPOSTOR)[: 2 * RATE])
    hold_enter(page)
    assert page.evaluate("track.readyState") == "live"
    hear(page, spoken(IMPOSTOR)[2 * RATE :])
    reaches(page, "refused")
    hold_enter(page)
    assert page.evaluate("part('frame').dataset.state") == "refused"
    page.keyboard.up("Enter")
    page.keyboard.press("Enter")
    reaches(page, "ready")


def test_a_microphone_that_is_lost_is_not_called_silence(page, visit, server, name):
    started = visit("login", name)
    press(page, "Record")
    hear(page, spoken(GENUINE)[: 2 * RATE])
    page.evaluate("track.dispatchEvent(new Event('ended'))")
    reaches(page, "ready")
    assert "The microphone stopped" in page.get_by_role("status").inner_text()
    shows(page, "", "unplugged")

    press(page, "Record")
    reaches(page, "recording")
    pass_time(page, 60)  # No samples come, and no event either.
    shows(page, "The microphone stopped")
    assert server.read(started)["status"] == "open"


def test_an_unanswered_permission_prompt_is_pointed_out(page, visit, name):
    visit("login", name)
    page.evaluate("void (window.permission = new Promise((resolve) => (window.allow = resolve)))")
    press(page, "Record")
    shows(page, "Waiting for the microphone…")
    pass_time(page, 2)
    assert "press Allow" in page.get_by_role("status").inner_text()
    shows(page, "", "asking")
    pass_time(page, 60)
    page.evaluate("allow()")
    shows(page, "Recording.")


def test_a_form_that_is_sent_during_the_check_waits_for_it(page, visit, site, ada):
    def continue_while_checking(recording):
        held = []
        page.route("**/answer*", lambda route: held.append(route), times=1)
        with page.expect_request("**/answer*"):
            say(page, recording)
        press(page, "Continue")
        assert page.evaluate("part('frame')?.dataset.state") == "sending"
        held[0].continue_()

    visit("login", ada)
    site.forms.clear()
    continue_while_checking(IMPOSTOR)
    press(page, "Try again")
    reaches(page, "ready")
    assert site.forms == []
    continue_while_checking(GENUINE)
    expect(page.get_by_role("heading")).to_have_text("Welcome")
    assert site.forms == [ada]


def test_axe_finds_no_fault_in_any_tone(page, visit, ada):
    visit("login", ada)
    press(page, "Record")
    reaches(page, "recording")
    assert violations(page, "tpsv-recorder") == {}
    hear(page, hiss(12))
    for recording, words in [(GENUINE, "No speech"), (None, "Accepted.")]:
        shows(page, words)
        assert violations(page, "tpsv-recorder") == {}
        if recording:
            say(page, recording)
    page.evaluate("part('status').style.color = '#9c9'")
    assert "color-contrast" in violations(page, "tpsv-recorder")


def test_an_upload_that_hangs_times_out_and_is_sent_again(page, visit, ada):
    visit("login", ada)
    page.route("**/answer*", lambda route: None, times=1)
    with page.expect_request("**/answer*"):
        say(page, GENUINE)
    shows(page, "Checking…", "checking")
    pass_time(page, 30)
    shows(page, "has not been checked yet", "unsent")
    press(page, "Send again")
    shows(page, "Accepted.")


def test_a_lost_reply_and_a_lost_connection_lose_no_login(page, visit, ada):
    visit("login", ada)
    press(page, "Record")
    reaches(page, "recording")
    page.context.set_offline(True)
    hear(page, spoken(GENUINE))
    shows(page, "You are offline.", "offline")
    page.context.set_offline(False)
    lose_reply(page, "answer")
    press(page, "Send again")
    shows(page, "Accepted.")
    continues_to(page, "Welcome")


def test_the_earlier_of_two_tabs_logs_in(page, visit, ada):
    visit("login", ada)
    reaches(page, "ready")
    visit("login", ada, later := page.context.new_page())
    reaches(later, "ready")
    say(page, GENUINE)
    shows(page, "Accepted.")
    continues_to(page, "Welcome")
    shows(later, "This page has already been sent.", "other-tab")
    press(later, "Continue")
    reaches(later, "ready")


def test_a_later_tab_gets_no_login_without_speaking(page, visit, ada):
    visit("login", ada)
    say(page, GENUINE)
    shows(page, "Accepted.")
    visit("login", ada, later := page.context.new_page())
    shows(page, "opened again in another tab")
    reaches(later, "ready")
    continues_to(later, "Denied")


def test_the_form_is_sent_once(page, visit, site, ada):
    visit("login", ada)
    say(page, GENUINE)
    shows(page, "Accepted.")
    site.forms.clear()
    twice = """() => [0, 1].map(() => {
        let isStopped;
        addEventListener("submit", (event) => (isStopped = event.defaultPrevented), { once: true });
        document.forms[0].requestSubmit();
        return isStopped;
    })"""
    assert page.evaluate(twice) == [False, True]
    expect(page.get_by_role("heading")).to_have_text("Welcome")
    assert site.forms == [ada]


def test_a_copy_of_the_page_from_the_back_button_logs_in(page, visit, site, ada):
    visit("login", ada)
    reaches(page, "ready")
    latest = visit("login", ada, data="id=again")
    reaches(page, "ready")
    page.go_back()
    say(page, GENUINE)
    shows(page, "Accepted.")
    assert site.started[-1] == latest
    continues_to(page, "Welcome")


def test_a_context_at_384_khz_works(page, visit, ada):
    visit("login", ada)
    page.evaluate("""() => {
        AudioContext = class extends AudioContext {
            constructor() { super({ sampleRate: 384000 }); }
        };
    }""")
    with page.expect_request("**/answer*sample_rate=48000"):
        say(page, GENUINE)
    shows(page, "Accepted.")


def test_an_enrolment_outlasts_lost_replies_and_a_reload(page, visit, server, name):
    first = visit("enrol", name)
    lose_reply(page, "takes")
    say(page, TAKES[0].path.stem)
    shows(page, "Good. Now the next sentence.", "enrolling")
    supply(server, first, TAKES[1:-1])

    second = visit("enrol", name)
    shows(page, "Your earlier recordings were kept.", "resumed")
    expect(page.locator("#prompt")).to_have_text(TAKES[-1].text)
    lose_reply(page, "finish")
    say(page, TAKES[-1].path.stem)
    shows(page, "Your voice is enrolled.", "enrolled")
    done = ok(server.api.get(f"/v1/enrolments/{second['id']}"))
    assert (done["status"], done["result"]["takes"]) == ("done", len(TAKES))


def test_an_enrolment_says_what_to_do(page, visit, server, name):
    started = visit("enrol", name)
    say(page, GENUINE)
    shows(page, "That one was not kept. Read the whole sentence exactly as it is", "not-kept")
    say(page, TAKES[1].path.stem, noise=0.004)
    shows(page, "There is noise around you. Move somewhere quieter", "noisy")

    supply(server, started, [*TAKES[4:7], *takes_of("john")[:3]])
    visit("enrol", name)
    press(page, "Finish now")
    shows(page, "do not sound like one person. Start again, and read every", "two-people")
    press(page, "Start again")
    expect(page.locator("#amount")).to_have_text("0 of 30 seconds of speech")


def test_an_enrolment_that_another_tab_has_finished_ends_unread(page, visit, server, name):
    visit("enrol", name)
    reaches(page, "ready")
    server.enrol(name, count=3)
    press(page, "Record")
    expect(page.locator("#frame")).not_to_have_attribute("data-state", "starting")
    assert outcomes(page) == [("error", True)]
    shows(page, "perhaps in another tab", "enrolled-elsewhere")


def test_a_site_gives_its_own_words(page, visit, server, ada):
    for _ in range(4):
        server.attempt(ada, IMPOSTOR)
    visit("login", ada, data=f'data-words="{escape(FRENCH)}"')
    press(page, "Enregistrer")
    shows(page, "Lisez maintenant.", "french")
    hear(page, spoken(IMPOSTOR))
    shows(page, "Refusé. Il y a eu trop d’essais. Vous pourrez réessayer dans")
    expect(page.locator("#frame")).to_have_attribute("lang", "fr")

    recorder = page.locator("tpsv-recorder")
    recorder.evaluate("(it, words) => it.setAttribute('words', words)", '{"wait": "<b>{when}"}')
    shows(page, "Not accepted. <b>in ")
    recorder.evaluate("(it) => it.setAttribute('words', '{not JSON')")
    shows(page, "too many tries")


@pytest.mark.parametrize(("code", "label"), [("de", "Aufnehmen"), ("zh", "录音")])
def test_it_speaks_the_tickets_language(page, visit, server, name, code, label):
    def allow_finishing(route):
        task = (response := route.fetch()).json()
        task["progress"]["can_finish"] = True
        route.fulfill(response=response, json=task)

    page.route("**/{task,join}", allow_finishing)
    visit("enrol", name)
    recorder = page.locator("tpsv-recorder")
    started = server.start("enrolments", name, language=code)
    recorder.evaluate("(it, token) => it.setAttribute('token', token)", started["token"])
    expect(button(page, label)).to_be_visible()
    for part in ("#frame", "#prompt"):
        expect(page.locator(part)).to_have_attribute("lang", code)
    shows(page, "", code)
    labels = {built_in_messages(code)[key] for code in OTHER_LANGUAGES for key in BUTTONS.split()}
    assert page.evaluate(LABELS_THAT_BREAK, [*labels, 40 * "x"]) == [40 * "x"]

    recorder.evaluate("""(it) => it.setAttribute("words", '{"record": "Go"}')""")
    press(page, "Go")
    hear(page, hiss(12))
    shows(page, built_in_messages(code)["no_speech"], f"{code}-silent")


@pytest.mark.parametrize(
    ("sentence", "direction"),
    [("صبح بخیر، می\u200cروم.", "rtl"), ("4 8 1 5", "ltr"), ("<b>雨</b>が降る", "ltr")],
)
def test_a_prompt_stays_text_and_runs_its_own_way(page, visit, name, sentence, direction):
    def replace_prompt(route):
        response = route.fetch()
        route.fulfill(response=response, json=response.json() | {"prompt": sentence})

    page.route("**/task", replace_prompt)
    other = "ltr" if direction == "rtl" else "rtl"
    visit("login", name, data=f'data-words="{escape(json.dumps({"dir": other}))}"')
    expect(page.locator("#prompt")).to_have_text(sentence)
    expect(page.locator("#prompt")).to_have_css("direction", direction)
    expect(page.locator("#lead")).to_have_css("direction", other)


def test_a_site_that_is_not_listed_gets_nothing(page, site, server, name):
    page.goto(f"http://localhost:{site.server_port}/login?user={name}")
    page.wait_for_function("() => outcomes.length")
    assert outcomes(page) == [("error", True)]
    shows(page, f"--allow-origin http://localhost:{site.server_port}", "not-listed")
    expect(button(page, "Record")).to_be_hidden()


def test_a_listed_site_that_gets_no_reply_may_try_again(page, visit, name):
    page.route("**/task", lambda route: route.abort(), times=1)
    visit("login", name)
    shows(page, "cannot be reached", "unreachable")
    press(page, "Try again")
    reaches(page, "ready")


def test_a_denied_microphone_is_explained_and_spends_nothing(page, visit, server, name):
    page.context.clear_permissions()
    page.context.grant_permissions([])
    started = visit("login", name)
    press(page, "Record")
    shows(page, "The microphone is blocked. Allow it", "denied")
    expect(button(page, "Record")).to_be_enabled()
    assert server.read(started)["status"] == "open"
