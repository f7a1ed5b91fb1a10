"""Keys that are heard as tones on a telephone line."""

import numpy as np
import pytest

from tests.service.calls import key_tone, on_the_line, padded
from tpsv.audio.headerless import Encoding
from tpsv.audio.keypad import KEYS, Keypad
from tpsv.audio.stream import AudioStream


def heard(samples, gain=1.0):
    """The key, and the time at which its tone is said to begin."""
    stream, keypad = AudioStream(Encoding.MULAW, 8000, 60), Keypad()
    stream.add(on_the_line(samples))
    while stream.holds(0.2):
        if tone := keypad.add(gain * stream.read(0.2)):
            return tone.key, stream.seconds_read - tone.seconds
    return None


def alone(tone, at=0.3):
    call = np.concatenate([np.zeros(round(at * 16000)), tone, np.zeros(8000)])
    return call + 0.002 * np.random.default_rng(0).standard_normal(len(call))


@pytest.mark.parametrize("tuning", [0.985, 1, 1.015])
def test_each_key_is_known_by_a_short_tone_wherever_the_steps_fall(tuning):
    for key, at in zip(KEYS, np.linspace(0.32, 0.41, len(KEYS)), strict=True):
        found, start = heard(alone(key_tone(key, 0.045, tuning), at))
        assert found == key and at - 0.05 < start <= at


def test_other_tones_are_no_keys():
    def tones(*hertz):
        return 0.1 * np.sin(2 * np.pi * np.outer(hertz, np.arange(8000) / 16000)).sum(axis=0)

    assert heard(alone(tones(770, 1336)))[0] == "5"
    assert heard(alone(tones(770, 1336)), gain=0.005) is None
    for other in tones(770), tones(350, 440), tones(770, 1336, 2100), key_tone("5", 0.5, 1.04):
        assert heard(alone(other)) is None
    assert heard(alone(key_tone("5", 0.015))) is None


@pytest.mark.parametrize("voice", ["ljspeech", "cori", "john"])
def test_speech_is_no_key(voices, voice):
    assert heard(padded(voices.samples(f"{voice}-enrol-01"), after=0.3)) is None
