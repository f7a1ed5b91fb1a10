"""Steady lines are taken out, and all other sound is left as it is."""

import numpy as np
import pytest

from tests.audio.faults import RATE, in_a_room, with_lines
from tpsv.audio.degrade import degradation
from tpsv.audio.interference import without_interference


@pytest.fixture(scope="module")
def said(voices):
    return in_a_room(voices.samples("john-prompt-1"), 50)


def left_over(said, spoilt):
    """In decibels, of what was added."""
    return 10 * np.log10(np.var(without_interference(spoilt) - said) / np.var(spoilt - said))


@pytest.mark.parametrize(
    ("hertz", "drift", "most"),
    [
        ([6800], 0, -30),
        ([233.3], 0, -20),
        ([700, 1900, 3100], 0, -25),
        (60 * np.arange(1, 60), 0, -20),
        ([5000], 0.005, -15),
        (50 * np.arange(1, 40), 0.0005, -10),
    ],
    ids=["whine", "among the harmonics", "tones", "buzz", "drifting whine", "drifting buzz"],
)
def test_lines_are_taken_out(said, hertz, drift, most):
    assert left_over(said, with_lines(said, hertz, drift=drift)) < most


def test_a_buzz_of_short_pulses_is_taken_out(said):
    pulses = np.float32(np.arange(len(said)) % 320 == 0)
    pulses -= pulses.mean()
    assert left_over(said, said + pulses * said.std() / pulses.std() / 6) < -15


def test_digital_silence_stays_silent(said):
    padded = np.pad(with_lines(said, [3000]), 3 * RATE)
    assert left_over(np.pad(said, 3 * RATE), padded) < -20
    assert not without_interference(padded)[: 2 * RATE].any()


@pytest.mark.parametrize("channel", ["clean", "handset", "pink-15", "reverb", "beep"])
def test_other_sound_is_untouched(said, channel):
    heard = degradation(channel).test(said)
    assert without_interference(heard) is heard


def test_a_line_that_is_too_faint_to_matter_is_left(said):
    heard = with_lines(said, [1000], 38)
    assert without_interference(heard) is heard


def test_a_held_vowel_and_a_monotone_voice_are_untouched():
    times = np.arange(4 * RATE) / RATE
    vowel = np.float32(sum(np.sin(2 * np.pi * 120 * k * times) / k for k in range(1, 30)))
    # The pauses between these syllables are too short to show in a long spectrum.
    for heard in (
        vowel,
        in_a_room(vowel),
        np.float32(in_a_room(vowel * (times % 0.5 < 0.42)))[8000:-8000],
    ):
        assert without_interference(heard) is heard


@pytest.mark.parametrize("length", [0, 1, 700, 3000, 13_000])
@pytest.mark.parametrize("level", [0, 1e-30, 1])
def test_any_length_and_level_gives_finite_samples(said, length, level):
    heard = with_lines(said, [3000])[RATE:][:length] * np.float32(level)
    restored = without_interference(heard)
    assert (restored.shape, restored.dtype) == (heard.shape, np.float32)
    assert np.isfinite(restored).all()
