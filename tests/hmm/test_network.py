import numpy as np
import pytest

from tpsv.audio.spectrogram import analyse

TIMES = np.arange(32000) / 16000
HISS = np.random.default_rng(0).standard_normal(len(TIMES))
IS_ON = np.sin(2 * np.pi * 3 * TIMES) > 0
SOUNDS = {
    "hiss": HISS,
    "bursts": HISS * (IS_ON + 0.05),
    "bursts in digital silence": HISS * IS_ON,
    "beeps": np.sin(2 * np.pi * 1000 * TIMES) * IS_ON + 0.003 * HISS,
}


@pytest.mark.parametrize("name", SOUNDS)
def test_noise_and_tones_are_not_speech(model, name):
    sound = analyse(SOUNDS[name].astype(np.float32))
    assert model.aligner.score(sound, []).speech.mean() < 0.05
