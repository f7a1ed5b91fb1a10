"""The demo's three synthetic voices, which at other speeds sound like more people."""

from functools import cache
from pathlib import Path

import numpy as np

from tpsv.audio.decode import load_audio
from tpsv.units import Samples

VOICES = ("cori", "john", "ljspeech")
_SENTENCES = ("enrol-01", "enrol-02", "enrol-03", "enrol-04", "prompt-1", "prompt-2", "prompt-3")
_FOLDER = Path(__file__).parents[1] / "demo" / "audio"


@cache
def _recording(voice: str, sentence: str) -> Samples:
    return load_audio(_FOLDER / f"{voice}-{sentence}.ogg", max_seconds=30)


def demo_clip(voice: str, number: int, speed: float = 1.0) -> Samples:
    """The voice's sentences come in turn, for any `number`."""
    samples = _recording(voice, _SENTENCES[number % len(_SENTENCES)])
    size = 2 ** len(samples).bit_length()
    # A length with small factors keeps the transform quick.
    played = np.fft.irfft(np.fft.rfft(samples, size), size // 64 * round(64 / speed))
    return np.asarray(played[: round(len(samples) / speed)], np.float32)
