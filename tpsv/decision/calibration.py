"""Turns an attempt's measures into log-likelihood ratios, and error rates into thresholds."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from tpsv.audio.spectrogram import Band
from tpsv.decision.evidence import Gate
from tpsv.decision.unsure import Unsure
from tpsv.errors import TpsvError
from tpsv.files import Settings
from tpsv.units import Decibels, Floats, Mask

Columns: TypeAlias = Mapping[str, float] | Mapping[str, Floats]
"""One attempt's measures by name, or a column of many attempts' for each name."""

_Distance = Annotated[float, Meta(ge=0)]

ENOUGH_REFERENCES = (8, 18)
"""Between these counts, scores move from the `few` regressions to the `many`."""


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


def surroundings(
    measures: Columns, noisy_to_quiet: tuple[float, float], echoing_to_dry: tuple[float, float]
) -> tuple[Floats, ...]:
    """How far an attempt is in quiet, in noise, and in an echo that the enrolment shares.

    The weights add up to 1 and change gradually, so that no score jumps at a boundary.
    """
    snr = np.minimum(measures["snr"], measures["enrolment_snr"])
    noise = np.interp(snr, noisy_to_quiet, (1, 0))
    decay = np.maximum(measures["decay_db"], measures["enrolment_decay_db"])
    echo = (1 - noise) * np.interp(decay, echoing_to_dry, (1, 0))
    return tuple(map(np.asarray, (1 - noise - echo, noise, echo)))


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


class SpeakerRegressions(Settings, frozen=True):
    """The claimed speaker against another of the same sex. Each has one for each `surroundings`.

    alone: with no references
    few: with few references, or with some that may be on other channels
    many: with enough references that are like the speaker
    mismatch: 0 or less if the speaker is like one of their references, 1 or more if not at all
    """

    alone: tuple[Linear, ...]
    few: tuple[Linear, ...] = ()
    many: tuple[Linear, ...] = ()
    mismatch: Linear | None = None

    def has_like_references(self, measures: Columns) -> Mask:
        """Whether the score is mostly that of `many`."""
        mismatch = self.mismatch(measures) if self.mismatch else np.inf
        is_enough = np.asarray(measures["references"]) >= np.mean(ENOUGH_REFERENCES)
        return np.asarray(is_enough & (mismatch < 0.5))

    def __call__(self, measures: Columns, weights: Sequence[Floats]) -> Floats:
        def score(regressions: Sequence[Linear]) -> Floats:
            parts = zip(weights, regressions, strict=True)
            return np.asarray(sum(weight * linear(measures) for weight, linear in parts))

        alone = score(self.alone)
        if not (self.few and np.any(measures["references"])):
            return alone
        # A few references may all be on other channels, so they can only lower the score.
        normalised = few = np.minimum(score(self.few), alone)
        if self.many and self.mismatch:
            enough = np.interp(measures["references"], ENOUGH_REFERENCES, (0, 1))
            trusted = few + enough * (score(self.many) - few)
            # References that are unlike the speaker, as junk is, can only lower the score.
            normalised = trusted + self.mismatch(measures).clip(0, 1) * (few - trusted)
        return np.where(measures["references"], normalised, alone)


class Calibration(Settings, frozen=True):
    speaker: dict[Band, SpeakerRegressions]
    other_sentence: Linear
    """The prompt against another sentence."""
    other_word: Linear
    """The prompt against itself with one word changed."""
    take: Linear
    """As `other_sentence`, for a speaker of whom nothing is known yet."""
    thresholds: tuple[tuple[float, float], ...]
    """Rising false-accept rates, each with its speaker threshold."""
    text_threshold: float
    offsets: TextOffsets
    noisy_to_quiet: tuple[Decibels, Decibels]
    echoing_to_dry: tuple[Decibels, Decibels]
    fitted_on: tuple[TrainingCorpus, ...]
    speakers: int
    """How many it was fitted to."""
    unsure: tuple[tuple[float, _Distance, _Distance], ...] = ()
    """The same rates, each with its `Unsure` range. With none, no login asks twice."""

    def scores(self, measures: Columns, band: Band | None) -> dict[Gate, float]:
        """One attempt's score for each gate, less any that is not finite."""
        scores = {Gate.TEXT: self.text_score(measures)}
        if band:
            scores[Gate.SPEAKER] = self.speaker_score(measures, band)
        return {gate: float(score) for gate, score in scores.items() if np.isfinite(score)}

    def speaker_score(self, measures: Columns, band: Band) -> Floats:
        weights = surroundings(measures, self.noisy_to_quiet, self.echoing_to_dry)
        return self.speaker[band](measures, weights)

    def text_score(self, measures: Columns) -> Floats:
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

    def matches_text(self, wording: Columns) -> bool:
        return bool(self.take(wording) >= self.offsets.take_threshold)

    def speaker_threshold(self, far: float) -> float:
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
