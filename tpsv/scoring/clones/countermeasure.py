"""A user's own detector of synthesis: an ONNX network of the waveform, such as AASIST."""

import hashlib
import math
from pathlib import Path
from typing import ClassVar

import numpy as np

from tpsv.audio.features import HOP
from tpsv.audio.spectrogram import Band
from tpsv.errors import TpsvError
from tpsv.scoring.onnx_session import open_session
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import SAMPLE_RATE, Floats

# For a network that takes any length.
_USUAL_SAMPLES = 4 * SAMPLE_RATE
_PEAK = 0.5


class Countermeasure:
    """A `Detector` that threads may share.

    Its last output is a score that rises with bona fide speech, or the logits of spoof and bona
    fide. `spread` is that score's standard deviation over one person's recordings.
    """

    SYNTHETIC: ClassVar[float] = 0.0

    def __init__(self, content: bytes, path: Path, spread: float) -> None:
        self.digest, self._spread = f"{hashlib.sha256(content).hexdigest()}/{spread}", spread
        try:
            self._session = open_session(content)
            [self._input] = self._session.get_inputs()
            size = self._input.shape[-1]
            self._size = size if isinstance(size, int) else _USUAL_SAMPLES
            if not math.isfinite(self._run(np.random.default_rng(0).normal(size=self._size))):
                raise ValueError("its score is not a number")
        except Exception as error:  # The errors of onnxruntime have no other class in common.
            raise TpsvError(
                "bad_countermeasure",
                f"{path} is not a countermeasure ({' '.join(str(error).split())[:200]}). Give an "
                "ONNX file that takes 16 kHz samples, and gives one score or two logits.",
            ) from error

    def naturalness(self, utterance: AlignedUtterance, band: Band) -> float:
        return utterance.cached(self, lambda: self._of_words(utterance) / self._spread)

    def _of_words(self, utterance: AlignedUtterance) -> float:
        """It hears all of the words and nothing around them, where real sound could be added."""
        first, last = (
            utterance.spectrogram.first_frame + np.flatnonzero(utterance.in_words)[[0, -1]]
        )
        words = utterance.samples[first * HOP : (last + 1) * HOP]
        pieces = np.array_split(words, math.ceil(len(words) / self._size))
        return float(np.mean([self._run(np.resize(each, self._size)) for each in pieces]))

    def _run(self, samples: Floats) -> float:
        scaled = (samples * _PEAK / np.abs(samples).max(initial=1e-9)).astype(np.float32)
        batch = scaled.reshape(*[1] * (len(self._input.shape) - 1), -1)
        scores = self._session.run(None, {self._input.name: batch})[-1].ravel()
        return float(scores[1] - scores[0] if len(scores) == 2 else scores.item())
