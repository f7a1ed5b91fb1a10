"""Turns an attempt's measures into log-likelihood ratios, and error rates into thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from tpsv.audio.spectrogram import Band
from tpsv.decision.unsure import Unsure
from tpsv.errors import TpsvError
from tpsv.files import Settings
from tpsv.units import Floats, Mask

Columns: TypeAlias = Mapping[str, float] | Mapping[str, Floats]
"""One attempt's measures by name, or a column of many attempts' for each name."""

_Distance = Annotated[float, Meta(ge=0)]

# Neither cue can make up for much of the other, or added noise would hide a distant clone.
_MOST_CLOSENESS, _MOST_NATURALNESS = 1.0, 0.5
_NATURALNESS_WEIGHT = 0.8
# Noise, or a line that the enrolment did not have, hides synthesis. So it costs what it would gain.
_MASKED_COST, _MASKING_SNRS = 1.0, (22.0, 30.0)
# A stranger lies so many times further below the usual threshold than the laxest one does.
_REACH, _USUAL_FAR = 2.0, 0.01


class TrainingCorpus(Settings, frozen=True):
    """A model of format 1 did not record its `speakers`."""

    credit: str
    speakers: tuple[str, ...] = ()


class TextOffsets(Settings, frozen=True):
    """In log-likelihood ratios. configs/training.toml explains them."""

    one_word_floor: float
    one_word_caution: float
    replay_caution: float
    swap_threshold: float
    take_threshold: float
    accent_allowance: float = 0.0


class Term(Settings, frozen=True):
    """A measure is held within these bounds, so that no odd value earns a high score."""

    weight: float
    high: float | None = None
    low: float | None = None


class Linear(Settings, frozen=True, dict=True):
    bias: float
    terms: dict[str, Term]

    def __call__(self, measures: Columns) -> Floats:
        """NaN if any measure is not finite."""
        weights, low, high = self._columns
        values = np.array([measures[name] for name in self.terms]).T
        held = np.minimum(np.maximum(values, low), high)
        return np.where(np.isfinite(values).all(axis=-1), held @ weights + self.bias, np.nan)

    @cached_property
    def _columns(self) -> Floats:
        terms = self.terms.values()
        weights, low, high = np.array([(t.weight, t.low, t.high) for t in terms], float).T
        return np.array([weights, np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf)])


class TextCalibration(Settings, frozen=True):
    """It belongs to one language's phoneme models."""

    other_sentence: Linear
    """The prompt against another sentence."""
    other_word: Linear
    """The prompt against itself with one word changed."""
    take: Linear
    """As `other_sentence`, for a speaker of whom nothing is known yet."""
    threshold: float
    offsets: TextOffsets
    fitted_on: tuple[TrainingCorpus, ...]

    def score(self, measures: Columns) -> Floats:
        """The prompt against either kind of wrong text."""
        sentence, word = (
            self.other_sentence(measures) - self.offsets.replay_caution,
            self.other_word(measures) - self.offsets.one_word_caution,
        )
        with np.errstate(invalid="ignore"):
            return np.asarray(
                -np.logaddexp(-sentence, -np.logaddexp(word, self.offsets.one_word_floor))
            )

    def has_swapped_words(self, measures: Columns) -> Mask:
        return ~(np.asarray(measures["swap_gain"]) <= self.offsets.swap_threshold)

    def matches(self, wording: Columns) -> bool:
        return bool(self.take(wording) >= self.offsets.take_threshold)


class CloneCalibration(Settings, frozen=True):
    """Each cue is in standard deviations of honest answers, and is about 0 for those."""

    usual_cosine: Linear
    spread: Annotated[float, Meta(gt=0)]
    threshold: float
    strict_threshold: float

    def closeness(self, measures: Columns) -> Floats:
        return np.asarray((measures["cosine"] - self.usual_cosine(measures)) / self.spread)

    def naturalness(self, measures: Columns) -> Floats:
        """Beside the enrolment's, so that a voice that was synthetic from the start still passes.

        Where that was more natural than most, the room or the day did half of it.
        """
        enrolled = measures["enrolled_naturalness"]
        return np.asarray(measures["naturalness"] - (enrolled + np.minimum(enrolled, 0)) / 2)

    def score(self, measures: Columns, least_closeness: float = -np.inf) -> Floats:
        """NaN if any measure is not finite."""
        closeness, naturalness = self.closeness(measures), self.naturalness(measures)
        score = np.clip(closeness, least_closeness, _MOST_CLOSENESS)
        score = score + _NATURALNESS_WEIGHT * np.minimum(naturalness, _MOST_NATURALNESS)
        unlike = measures["on_unlike_channel"]
        masked = np.maximum(np.interp(measures["snr"], _MASKING_SNRS, (1, 0)), unlike)
        is_known = np.isfinite(closeness + naturalness + measures["snr"] + unlike)
        return np.where(is_known, score - _MASKED_COST * masked, np.nan)


class VoiceCalibration(Settings, frozen=True):
    """It belongs to one embedding, and serves every language."""

    regressions: dict[Band, Linear]
    """The claimed speaker against another of the same sex."""
    thresholds: tuple[tuple[float, float], ...]
    """Rising false-accept rates, each with its speaker threshold."""
    clones: CloneCalibration
    fitted_on: tuple[TrainingCorpus, ...]
    unsure: tuple[tuple[float, _Distance, _Distance], ...] = ()
    """The same rates, each with its `Unsure` range. With none, no login asks twice."""

    @property
    def lowest_far(self) -> float:
        return self.thresholds[0][0]

    @property
    def reach(self) -> float:
        """The most that learned takes add to a speaker score.

        An answer that is further below its threshold is a plain stranger's, and is never learned.
        """
        usual = self.threshold(max(_USUAL_FAR, self.lowest_far))
        return _REACH * (usual - self.thresholds[-1][1])

    def threshold(self, far: float) -> float:
        rates: Floats
        rates, thresholds = np.transpose(self.thresholds)
        if not rates[0] <= far <= rates[-1]:
            raise TpsvError(
                "bad_far",
                f"The model's calibration supports false-accept rates from {rates[0]:g} to "
                f"{rates[-1]:g} (0.01 is 1 %), not {far:g}. Choose one of those, or run "
                "`tpsv calibrate` on a larger list.",
            )
        return float(np.interp(np.log(far), np.log(rates), thresholds))

    def unsure_range(self, far: float) -> Unsure:
        if not self.unsure:
            return Unsure()
        rates, *distances = np.array(self.unsure).T
        return Unsure(*(float(np.interp(np.log(far), np.log(rates), each)) for each in distances))


@dataclass(frozen=True)
class Calibration:
    text: TextCalibration
    voice: VoiceCalibration
