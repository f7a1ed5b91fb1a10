"""What a finished training has to tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from tpsv.audio.spectrogram import Band
from tpsv.calibration.validation import HeldOut
from tpsv.corpus.problems import Problem
from tpsv.corpus.trials import Kind


class Way(StrEnum):
    """Where a model's phoneme models come from."""

    BORROWED = "borrowed"
    ADAPTED = "adapted"
    FROM_SCRATCH = "from scratch"
    BASE = "base"


@dataclass(frozen=True)
class Tried:
    """How many trials of the held-apart speakers passed the text gate, raised by `caution`."""

    way: Way
    passes: dict[Kind, int]
    caution: float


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
    """learnt: None if no phoneme model was changed; calibrated: None with no corpus"""

    bands: tuple[Band, ...]
    learnt: Learnt | None
    calibrated: Calibrated | None
    prompt_bits: float
    problems: list[Problem]
    way: Way
    tried: Sequence[Tried] = ()
    notes: Sequence[str] = ()
    alike_words: Sequence[tuple[str, str]] = ()
