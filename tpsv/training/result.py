"""What a finished training has to tell."""

from dataclasses import dataclass

from tpsv.audio.spectrogram import Band
from tpsv.calibration.validation import HeldOut
from tpsv.corpus.problems import Problem


@dataclass(frozen=True)
class Learnt:
    """The speech that new phoneme models were trained on."""

    speakers: int
    hours: float
    transcribed_hours: float
    rare_phonemes: tuple[str, ...]


@dataclass(frozen=True)
class Calibrated:
    """A gate that was not fitted is the base's, or for the voice the embedding's own."""

    speakers: int
    fitted_text: bool
    fitted_voice: bool
    held_out: list[HeldOut]


@dataclass(frozen=True)
class Trained:
    """learnt: None if a base's phoneme models were kept"""

    bands: tuple[Band, ...]
    learnt: Learnt | None
    calibrated: Calibrated
    prompt_bits: float
    problems: list[Problem]
