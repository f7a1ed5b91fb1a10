"""What a finished training has to tell."""

from dataclasses import dataclass

from tpsv.audio.spectrogram import Band
from tpsv.calibration.validation import HeldOut
from tpsv.corpus.problems import Problem


@dataclass(frozen=True)
class Calibrated:
    """fitted_voice: false if the voice gate is the one that comes with the embedding"""

    speakers: int
    fitted_voice: bool
    held_out: list[HeldOut]


@dataclass(frozen=True)
class Trained:
    """A training that only calibrates has no `speakers` and no hours."""

    bands: tuple[Band, ...]
    calibrated: Calibrated
    prompt_bits: float
    problems: list[Problem]
    speakers: int = 0
    hours: float = 0.0
    transcribed_hours: float = 0.0
    rare_phonemes: tuple[str, ...] = ()
