"""How large the phoneme models may be, for the speech that there is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.training.data.survey import UsableUtterance, hours_of, transcribed
from tpsv.training.recipe import Sizes
from tpsv.units import FRAME_RATE

_FRAMES_A_PHONEME_GAUSSIAN = 300
_HOURS_OF_COPIES = 14


@dataclass(frozen=True)
class ModelSizes:
    """The fields of `Sizes` that may be left to choose."""

    phoneme_gaussians: int
    hidden: tuple[int, ...]
    steps: int
    copies: int


def choose_sizes(stated: Sizes, speech: Sequence[UsableUtterance], phonemes: int) -> ModelSizes:
    hours = max(hours_of(transcribed(speech)), 0.01)
    gaussians = 3600 * FRAME_RATE * hours / phonemes / _FRAMES_A_PHONEME_GAUSSIAN
    return ModelSizes(
        phoneme_gaussians=stated.phoneme_gaussians
        or STATES_PER_PHONEME * _power_of_two(gaussians / STATES_PER_PHONEME, 4, 32),
        hidden=stated.hidden or ((144,) * 5 + (256,) if hours >= 1 else (128,) * 3),
        steps=stated.steps or _within(3000 * math.sqrt(hours), 1000, 18_000),
        copies=stated.copies or _within(_HOURS_OF_COPIES / hours, 2, 10),
    )


def adaptation_steps(stated: Sizes, speech: Sequence[UsableUtterance]) -> int:
    return stated.adaptation_steps or _within(500 * math.sqrt(hours_of(speech)), 100, 4000)


def _within(value: float, least: int, most: int) -> int:
    return min(max(round(value), least), most)


def _power_of_two(value: float, least: int, most: int) -> int:
    """The largest that is no more than `value`."""
    return 1 << _within(value, least, most).bit_length() - 1
