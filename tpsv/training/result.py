"""What a finished training has to tell."""

from dataclasses import dataclass

from tpsv.audio.spectrogram import Band
from tpsv.calibration.validation import HeldOut
from tpsv.corpus.problems import Problem


@dataclass(frozen=True)
class Trained:
    """A training that only calibrates has no `speakers` and no hours."""

    bands: tuple[Band, ...]
    calibration_speakers: int
    held_out: list[HeldOut]
    prompt_bits: float
    problems: list[Problem]
    speakers: int = 0
    hours: float = 0.0
    transcribed_hours: float = 0.0
    rare_phonemes: tuple[str, ...] = ()
