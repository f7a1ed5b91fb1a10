"""Fingerprints and their memory, with noise for words: two draws are an honest repeat."""

import numpy as np
import pytest
from scipy import signal

from tpsv.scoring.freshness import memory
from tpsv.scoring.freshness.fingerprint import fingerprint
from tpsv.scoring.freshness.memory import (
    REUSED,
    HeardWord,
    is_heard_before,
    likenesses,
    memory_of,
    remember,
)
from tpsv.text.transcript import Token, Word

FRAMES = slice(10, 40)
EXACT = np.sqrt(30 * 64)


def sound(seed):
    return np.random.default_rng(seed).normal(0, 0.1, 8000).astype(np.float32)


def token(spelling, sounds):
    return Token(spelling, ((Word(spelling, (tuple(sounds.split()),)),),))


SIX = token("six", "S IH K S")


def word(seed, said=SIX):
    return HeardWord(said, fingerprint(sound(seed), FRAMES))


def likeness(samples, frames=FRAMES):
    return fingerprint(samples, frames).likeness(word(0).fingerprint.to_bytes())


def test_a_copy_agrees_in_every_bit_at_any_level_and_another_sound_by_chance():
    assert len(word(0).fingerprint.to_bytes()) == 30 * 8
    assert likeness(sound(0)) == likeness(sound(0) / -(2**20)) == pytest.approx(EXACT)
    assert max(likeness(sound(seed)) for seed in range(1, 50)) < 5


def test_a_copy_is_found_wherever_it_was_cut():
    assert min(likeness(sound(0)[shift:]) for shift in range(0, 800, 10)) > 2 * REUSED
    for frames in slice(0, 50), slice(20, 28), slice(25, 55):
        assert likeness(sound(0), frames) > 2 * REUSED


def at_speed(samples, speed):
    """With the frames to which the word has moved."""
    changed = signal.resample(samples, round(len(samples) / speed))
    return changed, slice(round(FRAMES.start / speed), round(FRAMES.stop / speed))


def test_a_copy_is_found_at_any_speed_from_90_to_110_per_cent():
    speeds = np.linspace(0.9, 1.1, 81)
    assert min(likeness(*at_speed(sound(0), speed)) for speed in speeds) > REUSED


def test_each_word_may_have_a_speed_of_its_own():
    earlier = memory_of(map(word, range(100)))
    speeds = {11: 0.915, 57: 1.03, 80: 1.085}
    words = [HeardWord(SIX, fingerprint(*at_speed(sound(n), s))) for n, s in speeds.items()]
    assert min(likenesses(words, earlier)) > 1.5 * REUSED


def test_trying_many_speeds_does_not_raise_the_likeness_of_other_sounds():
    """A full search at one speed gives 2.6 on average. All would give 3.3 with no handicap."""
    assert np.mean([likeness(sound(seed)) for seed in range(1, 100)]) < 2.6


def test_a_click_does_not_hide_the_rest_of_a_word():
    clicked = sound(0)
    clicked[4000] = 500
    assert likeness(clicked) > 0.7 * EXACT


@pytest.mark.parametrize("level", [0, 0.1])
def test_digital_silence_is_no_copy_of_itself(level):
    silence = fingerprint(np.full(8000, level, np.float32), FRAMES)
    assert silence.likeness(silence.to_bytes()) == 0


def test_the_silence_in_a_gated_word_is_no_copy_at_any_speed():
    gated = np.tile(sound(0), 3) * (np.arange(24000) % 4800 < 800)
    assert fingerprint(gated, slice(0, 140)).likeness(bytes(8 * 200)) < REUSED / 2


def test_one_copied_word_among_fresh_ones_is_enough():
    earlier, fresh = memory_of(map(word, range(100))), [word(seed) for seed in range(100, 108)]
    assert not is_heard_before(fresh, earlier)
    assert is_heard_before([*fresh, word(57)], earlier)
    assert not is_heard_before(fresh, [])
    assert not is_heard_before([], earlier)


@pytest.mark.parametrize(
    ("source", "is_compared"),
    [
        (token("sicks", "S IH K S"), True),
        (token("sixty", "S IH K S T IY"), True),
        (token("six", "s ɪ k s"), True),
        (token("sick", "S IH K"), False),
        (token("essex", "S IH K SH"), False),
    ],
)
def test_a_word_is_compared_with_those_that_could_hold_it(source, is_compared):
    found = likenesses([word(0)], memory_of([word(0, source)]))
    assert found == [pytest.approx(EXACT if is_compared else 0)]


def test_a_digit_is_found_in_its_word(model):
    [eight], [ate] = map(model.language.transcribe, ("8", "ate"))
    assert is_heard_before([word(0, eight)], memory_of([word(0, ate)]))


def test_a_full_memory_forgets_the_oldest(monkeypatch):
    monkeypatch.setattr(memory, "MAX_REMEMBERED_SECONDS", 3)
    kept = []
    for seed in range(12):
        kept = remember(kept, [word(seed)])
    assert [is_heard_before([word(seed)], kept) for seed in range(12)] == [False] * 2 + [True] * 10
