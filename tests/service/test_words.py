"""The recorder's words, and the script that is joined from its modules."""

import re

import pytest

from tests.service.servers import ok
from tpsv.decision.reasons import Reason
from tpsv.login.listener import Ending
from tpsv.service.pages import recorder_script
from tpsv.service.recorder_words import english
from tpsv.text.language import built_in_languages, built_in_messages

# Besides its endings, a stream tells a caller of these.
STREAM_KEYS = "take_kept cannot_hear challenge_closed enrolment_closed out_of_turn too_many_takes"


@pytest.mark.parametrize("code", sorted(set(built_in_languages()) - {"en"}))
def test_a_language_has_every_message_with_its_places(code):
    def places(messages):
        return {key: sorted(re.findall(r"\{\w*\}", text)) for key, text in messages.items()}

    needed = dict.fromkeys(["#", *STREAM_KEYS.split()], "") | english()
    needed |= {each.value: each.message for each in Reason}
    needed |= {each.value: each.advice for each in Ending if each.advice}
    messages = built_in_messages(code)
    assert places(messages) == places(needed)
    assert all(messages.values()) and messages["lang"] == code


def test_a_task_brings_the_words_of_its_language(server, name):
    keys = ok(server.browser.get("/v1/recorder/words.json")).keys()
    for what in ("enrolments", "challenges"):
        task = ok(server.as_browser(server.start(what, name, language="de"), "task"))
        assert (task["language"], task["words"]["record"]) == ("de", "Aufnehmen")
        assert task["words"].keys() == keys and task["phonemes"] > 30
    assert ok(server.as_browser(server.start("enrolments", name), "task"))["words"] == {}


def test_the_modules_share_no_name():
    names = re.findall(r"^(?:const|class|function) (\w+)", recorder_script(), re.MULTILINE)
    assert "Machine" in names and len(names) == len(set(names))


def test_no_words_tell_which_gate_refused():
    assert not {"wrong_speaker", "wrong_text", "heard_before"} & set(english())
