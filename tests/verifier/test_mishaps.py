"""The prompt is found among restarts and other sounds, and never made out of them."""

import json

import numpy as np
import pytest

from tests.audio.formats import saved
from tests.enrolments import enrol_once
from tests.verifier.changes import RATE, room_noise
from tpsv import TpsvError
from tpsv.cli.main import run
from tpsv.engine import answer
from tpsv.engine.answer import analyse_answer
from tpsv.login.challenges import Challenges
from tpsv.scoring.utterance import analyse_utterance

GENUINE = "ljspeech-prompt-3"


def joined(*parts):
    """A number is a pause."""
    pieces = (each if np.ndim(each) else room_noise(each, 1e-4) for each in parts)
    return np.concatenate(list(pieces)).astype(np.float32)


class Said:
    def __init__(self, verifier, voices, name):
        self.verifier, self.samples, self.text = verifier, voices.samples(name), voices.text(name)
        self.clean = self.verify(self.samples)
        words = self.clean.words
        self.bounds = [round(t * RATE) for t in (*(word.start for word in words), words[-1].end)]

    def words(self, first, stop=-1):
        return self.samples[self.bounds[first] : self.bounds[stop]]

    def verify(self, samples, prompt=None, **options):
        prompt = prompt or self.text
        return self.verifier.verify("ada", samples, prompt, sample_rate=RATE, **options)

    def analysed(self, samples):
        model = self.verifier.model
        return next(analyse_answer(model, samples, [model.language.transcribe(self.text)]))


@pytest.fixture(scope="module")
def said(enrolled, voices):
    return Said(enrolled, voices, GENUINE)


@pytest.fixture(scope="module")
def digits(enrolled, voices):
    return Said(enrolled, voices, "ljspeech-digits")


@pytest.fixture(scope="module")
def talk(voices):
    return voices.samples("john-enrol-01")[RATE // 4 : -RATE // 4]


def under_talk(samples, talk):
    padded = joined(1.5, samples, 1.5)
    return padded + np.resize(talk, len(padded)) * samples.std() / talk.std() / 10


MISHAPS = {
    "restart": lambda s, talk: joined(s.words(0, 4), 0.4, s.samples),
    "repeated word": lambda s, talk: joined(s.words(0, 5), 0.2, s.words(4)),
    "repeated last word": lambda s, talk: joined(s.samples, 0.2, s.words(-2), 0.2),
    "twice": lambda s, talk: joined(s.samples, 0.3, s.samples),
    "speech before": lambda s, talk: joined(talk[:RATE], 0.1, s.samples),
    "speech after": lambda s, talk: joined(s.samples, 0.2, talk[:RATE]),
    "the prompt's end before": lambda s, talk: joined(s.words(-4), 0.2, s.samples),
    "background talk": lambda s, talk: under_talk(s.samples, talk),
}


@pytest.mark.slow
@pytest.mark.parametrize("mishap", MISHAPS)
def test_an_answer_passes_after_a_mishap(said, digits, talk, mishap):
    for each in said, digits:
        assert each.verify(MISHAPS[mishap](each, talk)).reason == "ok"


def test_a_clean_answer_is_aligned_as_if_there_were_no_search(said, enrolled):
    found = said.analysed(said.samples)
    [plain] = analyse_utterance(enrolled.model.aligner, said.samples, [found.transcript])
    assert found.set_aside is None
    assert np.array_equal(found.alignment.fit, plain.alignment.fit)


def test_only_the_last_reading_is_scored_and_it_keeps_the_callers_times(said, talk):
    before = joined(talk[:RATE], 0.3, said.words(0, 3), 0.4)
    samples = joined(before, said.samples)
    found, shift = said.analysed(samples), len(before) / RATE

    expected = [word.start + shift for word in said.clean.words]
    assert [word.start for word in found.words] == pytest.approx(expected, abs=0.05)
    scored = np.flatnonzero(found.in_words | found.voice_frames) + found.spectrogram.first_frame
    assert scored.min() / 100 > shift - 0.05
    inner = slice(len(before) + said.bounds[1], len(before) + said.bounds[-2])
    assert np.array_equal(found.samples[inner], samples[inner])
    assert np.abs(found.samples[: len(before) - RATE // 5]).max() < samples.std() / 10
    assert said.verify(samples).speaker_score == pytest.approx(said.clean.speaker_score, abs=1)


def test_what_cannot_be_judged_is_a_retry_that_names_its_cause(said, talk):
    stumbling = said.verify(joined(*[said.words(0, 3), 0.3] * 4, said.samples))
    assert (stumbling.decision, stumbling.reason) == ("retry", "interrupted")
    chatting = said.verify(joined(talk, 0.3, said.samples))
    assert (chatting.decision, chatting.reason) == ("retry", "extra_speech")
    assert said.analysed(under_talk(said.samples, talk)).has_background_talk


def test_the_arcs_make_no_prompt_out_of_its_parts(said, talk):
    for parts in (
        (said.words(0, 4), 0.3, said.words(0, 4)),
        (said.words(4), 0.3, said.words(0, 4)),
        (talk[:RATE], 0.3, said.words(4)),
        (said.words(0, -2), 0.3, talk[:RATE]),
    ):
        assert not said.verify(joined(0.2, *parts, 0.2))


def test_a_filler_does_not_hide_a_wrong_word(said):
    samples = joined(said.words(0, -2), 0.2, said.words(-2), 0.2)
    assert said.verify(samples).reason == "ok"
    assert said.verify(samples, said.text.replace("class", "noon")).reason == "wrong_text"


@pytest.mark.slow
@pytest.mark.parametrize("left_out", [0, 3, -1])
def test_digits_are_not_picked_out_of_a_longer_run(digits, left_out):
    names = digits.text.split()
    spaced = joined(0.2, *(p for n in range(len(names)) for p in (digits.words(n, n + 1), 0.2)))
    del names[left_out]
    assert not digits.verify(spaced, " ".join(names))


def test_a_long_text_gets_no_search(said, monkeypatch):
    monkeypatch.setattr(answer, "MAX_SEARCHED_WORDS", len(said.text.split()) - 1)
    assert not said.verify(joined(said.samples, 0.3, said.samples))


def call(agent, caller):
    """The agent speaks first, and louder, on channel 0."""
    return np.c_[joined(2 * agent, len(caller) / RATE), joined(len(agent) / RATE, caller)] / 2


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["john-enrol-01", "john-prompt-3"], ids=["chats", "reads it out"])
def test_the_callers_channel_is_chosen(said, voices, agent):
    both = call(voices.samples(agent), said.samples)
    assert said.verify(both).reason == said.verify(both[:, ::-1]).reason == "ok"
    assert said.verify(both, channel=1) and not said.verify(both, channel=0)


def test_a_channel_is_never_chosen_by_its_voice(said, voices):
    assert not said.verify(call(said.samples, voices.samples("cori-prompt-3")))


@pytest.mark.parametrize("channel", [2, -1, "left", 0.0, True])
def test_a_channel_that_is_not_there_is_refused(said, channel):
    with pytest.raises(TpsvError, match="from 0"):
        said.verify(np.c_[said.samples, said.samples], channel=channel)


@pytest.mark.slow
def test_the_service_chooses_the_channel_too(empty, voices, said, talk, monkeypatch):
    enrol_once(empty, "ada", *voices.takes("ljspeech"))
    monkeypatch.setattr(empty.answers, "draw_challenge", lambda *_: said.text)
    challenges = Challenges(empty.answers)
    ticket = challenges.issue("ada", None, "test").ticket
    result = challenges.answer(ticket, saved(call(talk, said.samples)))
    assert result.speaker_score == pytest.approx(said.clean.speaker_score, abs=1)


@pytest.mark.slow
def test_the_command_takes_a_channel(enrolled, said, talk, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TPSV_STORE", str(enrolled.store.location))
    monkeypatch.setenv("TPSV_KEY_FILE", str(enrolled.store.key_file))
    path = tmp_path / "call.wav"
    path.write_bytes(saved(call(talk, said.samples)))

    def reason(channel):
        run(["verify", "ada", str(path), "--prompt", said.text, "--channel", channel, "--json"])
        return json.loads(capsys.readouterr().out)["reason"]

    assert reason("1") == "ok" != reason("0")
    assert run(["verify", "ada", "--channel", "1"]) == 2
    assert "not for the microphone" in capsys.readouterr().err
