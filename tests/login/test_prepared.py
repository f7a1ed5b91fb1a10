"""An answer that was analysed before its challenge was spent, as a stream's is."""

import pytest

from tests.enrolments import enrol_once
from tests.service.servers import GENUINE, IMPOSTOR, forget_answers
from tpsv.login import challenges
from tpsv.login.challenges import Challenges
from tpsv.scoring.voice import embedding

pytestmark = pytest.mark.slow


@pytest.fixture
def issue(empty, voices, monkeypatch):
    enrol_once(empty, "ada", *voices.takes("ljspeech"))
    monkeypatch.setattr(empty.answers, "draw_prompt", lambda *_: voices.text(GENUINE))
    return lambda: Challenges(empty.answers).issue("ada", None, "test").ticket


def test_it_is_judged_as_one_that_was_sent_whole(empty, issue, voices, monkeypatch):
    service, audio = Challenges(empty.answers), voices.path(GENUINE).read_bytes()
    whole = service.answer(issue(), audio)
    forget_answers(empty.store, "ada")
    ticket = issue()
    with monkeypatch.context() as patch:
        patch.setattr(empty.store.database, "transaction", None)
        service.prepare(ticket, audio)
    monkeypatch.setattr(challenges, "load_channels", None)
    monkeypatch.setattr(embedding, "_embed_pieces", None)
    assert service.answer(ticket, audio) == whole and whole.accepted


def test_it_serves_no_other_sound_and_few_are_kept(empty, issue, voices, monkeypatch):
    monkeypatch.setattr(challenges, "MAX_PREPARED", 1)
    service, ticket = Challenges(empty.answers), issue()
    for name in "cori-prompt-3", GENUINE:
        service.prepare(ticket, voices.path(name).read_bytes())
    assert len(service._prepared) == 1
    assert service.answer(ticket, voices.path(IMPOSTOR).read_bytes()).reason == "wrong_speaker"
