"""When the listener ends a stream, on the demo's speech over a telephone line."""

from collections import Counter

import numpy as np
import pytest

from tests.engine.test_grouping import PROMPTS, speech
from tests.service.calls import key_tone, on_the_line, padded, room, with_pause
from tests.service.carrier import frames
from tpsv.audio.decode import load_audio
from tpsv.audio.headerless import Encoding
from tpsv.audio.stream import AudioStream
from tpsv.engine.answer import analyse_prompted
from tpsv.hmm.network import PhonemeNetwork
from tpsv.login.listener import (
    DEFAULT_PAUSE_SECONDS,
    MAX_PAUSE_AFTER_OTHER_WORDS,
    MAX_SILENCE_SECONDS,
    Ending,
    Listener,
)
from tpsv.operations.stepwise import Enrolments
from tpsv.scoring.utterance import analyse_utterance
from tpsv.verifier import Verifier

DIGITS = "4 8 1 5 9 2 0 7"
LEAD = 0.7


@pytest.fixture(scope="module")
def answer(model, voices):
    """The samples, and the time at which each digit ends."""
    samples = voices.samples("ljspeech-digits")
    [said] = analyse_utterance(model.aligner, samples, [model.language.transcribe(DIGITS)])
    return samples, [word.end for word in said.words]


def run(model, samples, size=160, prompt=DIGITS, pause=None):
    listener = Listener(model, prompt, Encoding.MULAW, 8000, pause)
    for frame in frames(on_the_line(samples), size):
        listener.audio.add(frame)
        while listener.is_due:
            if ending := listener.listen():
                return ending, listener
    return None, listener


def listen(*arguments, **options):
    ending, listener = run(*arguments, **options)
    return ending, listener.audio.seconds_read


def until(answer, digits):
    samples, ends = answer
    return samples[: round(ends[digits - 1] * 16000)]


def test_the_recording_is_known_a_step_early_unless_more_is_said(model, answer):
    call = padded(answer[0], LEAD)
    ending, quiet = run(model, call)
    assert ending is Ending.FINISHED and quiet.recording() == quiet.closing
    assert len(quiet.audio.wav()) - len(quiet.closing) == 0.2 * 8000
    at = round((quiet.audio.seconds_read - 0.25) * 16000)
    word = until(answer, 1)[-5000:]
    call[at : at + len(word)] += word
    _, more = run(model, call)
    assert len(more.recording()) >= len(quiet.audio.wav())


@pytest.mark.parametrize("after_digit", [1, 4, 7])
def test_it_waits_through_a_pause_and_not_after_the_last_digit(model, answer, after_digit):
    samples, ends = answer
    ending, time = listen(model, padded(with_pause(samples, ends[after_digit - 1], 2.0), LEAD))
    assert ending is Ending.FINISHED
    assert 0.2 < time - (LEAD + 2.0 + ends[-1]) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", PROMPTS)
def test_digits_in_groups_are_waited_for_and_no_longer(model, name):
    samples = speech(name)
    words = analyse_prompted(model, samples, PROMPTS[name]).words
    paused = padded(with_pause(samples, words[3 if name == "hundreds" else 1].end, 2.0), LEAD)
    ending, time = listen(model, paused, prompt=PROMPTS[name])
    assert ending is Ending.FINISHED and 0.2 < time - (LEAD + 2.0 + words[-1].end) <= 1


def test_a_group_said_twice_is_not_the_whole_prompt(model, answer):
    samples, ends = answer
    group = samples[: round(ends[3] * 16000)]
    twice = np.concatenate([group, room(samples, 0.5), with_pause(samples, ends[3], 1.5)])
    ending, time = listen(model, padded(twice, LEAD))
    assert ending is Ending.FINISHED and time > LEAD + ends[3] + 2.0 + ends[-1]


def test_background_talk_does_not_keep_it_waiting(model, answer, voices):
    samples, ends = answer
    call, talk = padded(samples, LEAD), voices.samples("john-enrol-01")
    ending, time = listen(
        model, call + np.resize(talk, len(call)) * samples.std() / talk.std() / 10
    )
    assert ending is Ending.FINISHED and 0.2 < time - (LEAD + ends[-1]) <= 1


@pytest.mark.slow
def test_long_pauses_are_waited_out_and_shortened(model, answer):
    samples, ends = answer
    slow = with_pause(with_pause(samples, ends[6], 9.0), ends[2], 4.0)
    ending, listener = run(model, padded(slow, LEAD))
    assert ending is Ending.FINISHED
    assert 0.2 < listener.audio.seconds_read - (LEAD + 13 + ends[-1]) <= 1
    kept = load_audio(listener.audio.wav(), max_seconds=LEAD + ends[-1] + 5.5)
    whole = AudioStream(Encoding.MULAW, 8000, 40)
    whole.add(on_the_line(padded(slow, LEAD)))
    assert np.square(kept).sum() == pytest.approx(np.square(whole.read(40)).sum(), rel=0.005)


def test_faint_talk_in_a_long_pause_does_not_finish_the_prompt(model, answer):
    samples = answer[0]
    faint = np.resize(samples, 6 * 16000) / 10
    call = np.concatenate([room(samples, LEAD), until(answer, 6), faint + room(samples, 6)])
    assert listen(model, call, pause=5)[0] is Ending.UNFINISHED


@pytest.mark.slow
@pytest.mark.parametrize(("digits", "pause"), [(7, None), (6, 2.0), (2, 12.0)])
def test_part_of_an_answer_ends_unjudged_after_the_longest_pause(model, answer, digits, pause):
    ends = answer[1]
    ending, time = listen(model, padded(until(answer, digits), LEAD, 13), pause=pause)
    assert ending is Ending.UNFINISHED and ending.advice
    assert time - LEAD - ends[digits - 1] == pytest.approx(pause or DEFAULT_PAUSE_SECONDS, abs=0.5)


def test_other_words_are_not_waited_for(model, answer):
    samples, ends = answer
    ending, time = listen(model, padded(samples, LEAD), prompt="6 3 6 6 3 3 6")
    assert ending is Ending.OTHER_WORDS and ending.advice
    assert time - LEAD - ends[-1] == pytest.approx(MAX_PAUSE_AFTER_OTHER_WORDS, abs=0.5)


@pytest.mark.parametrize(("digits", "expected"), [(7, Ending.KEY_PRESSED), (8, Ending.FINISHED)])
def test_a_keys_tone_ends_it_at_once_and_is_not_recorded(model, answer, digits, expected):
    said = np.concatenate([room(answer[0], LEAD), until(answer, digits), room(answer[0], 0.15)])
    ending, listener = run(model, np.concatenate([said, key_tone("#", 0.6), key_tone("1")]))
    start = len(said) / 16000
    assert (ending, listener.key) == (expected, "#")
    assert listener.audio.seconds_read < start + 0.3
    assert start - 0.05 < listener.audio.seconds_kept <= start


def test_a_beep_and_the_prompts_echo_do_not_begin_the_answer(model, answer):
    samples, ends = answer
    beep = np.sin(np.arange(4800) * 2 * np.pi / 16) * np.abs(samples).max()
    echo = samples[round(ends[5] * 16000) :] / 4
    call = np.concatenate([echo, beep, padded(samples, 4.5)])
    assert listen(model, call)[0] is Ending.FINISHED


@pytest.mark.parametrize("level", [0, 1])
def test_an_idle_line_ends_as_silence(model, level):
    hiss = level * np.random.default_rng(0).standard_normal(10 * 16000)
    assert listen(model, hiss) == (Ending.SILENCE, MAX_SILENCE_SECONDS)


def test_the_size_of_the_frames_changes_nothing(model, answer):
    call = padded(answer[0])
    assert listen(model, call, 37) == listen(model, call) == listen(model, call, 10**6)


def test_no_frame_is_scored_twice_and_each_step_looks_at_a_bounded_past(model, voices, monkeypatch):
    calls, score = [], PhonemeNetwork.log_posteriors_of

    def counted(network, inputs, wanted):
        calls.append((len(inputs), len(wanted)))
        return score(network, inputs, wanted)

    monkeypatch.setattr(PhonemeNetwork, "log_posteriors_of", counted)
    talk = np.resize(voices.samples("john-enrol-01"), 15 * 16000)
    _, time = listen(model, talk, prompt=" ".join(["strawberries"] * 99))
    assert time == 15
    assert max(seen for seen, _ in calls) <= 600 and sum(n for _, n in calls) <= 15 * 50


def test_only_a_gap_in_speech_is_a_loss(answer):
    def share(lost):
        stream = AudioStream(Encoding.MULAW, 8000, 40)
        for number, frame in enumerate(frames(on_the_line(padded(answer[0], 2, 2)))):
            if number not in lost:
                stream.add(frame, 7 + number * 0.02 + number % 2 * 0.004)
        stream.read(40)
        return stream.loss().share

    assert share(()) == share(range(10, 90)) == 0
    assert share(range(0, 999, 5)) == pytest.approx(0.2, abs=0.03)


def test_a_loss_is_found_after_a_pause_has_been_cut(answer):
    stream = AudioStream(Encoding.MULAW, 8000, 40)
    for number, frame in enumerate(frames(on_the_line(padded(answer[0], 9, 1)))):
        if number % 5:
            stream.add(frame, number * 0.02)
    stream.read(40)
    share = stream.loss().share
    stream.cut(6, before=stream.seconds_kept - 7)
    assert stream.loss().share == share > 0.15


def test_a_leap_in_the_timestamps_takes_no_more_than_the_limit():
    stream = AudioStream(Encoding.S16LE, 8000, 2)
    stream.add(bytes(320), 0)
    stream.add(bytes(320), 1e12)
    assert stream.holds(2) and not stream.holds(2.01)


def test_an_enrolment_by_digits_asks_for_each_as_often_as_the_rest():
    with Verifier() as verifier:
        takes = Enrolments(verifier).issue("ada", "test", digits=8).ticket.sentences
    assert {len(take.split()) for take in takes} == {8} and len(set(takes)) > 50
    assert Counter(" ".join(takes[:5]).split()) == dict.fromkeys("0123456789", 4)
