"""Turns an attempt's measures into log-likelihood ratios, and error rates into thresholds."""

from collections.abc import Mapping
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tpsv.audio.recording import Band
from tpsv.errors import TpsvError
from tpsv.files import Settings
from tpsv.units import Decibels, Floats

Evidence: TypeAlias = Mapping[str, float] | NDArray[np.void]
"""One attempt's measures by name, or a record array of many attempts."""

# Honest speakers do stumble on a word, so one bad word is only this much evidence against them.
_ONE_WORD_FLOOR = -2.0
# A replay is an attack and a wrong word is a slip, so the first needs stronger evidence against it.
_REPLAY_CAUTION = 2.5
_TAKE_THRESHOLD = -1.5
_NOISY_TO_QUIET: tuple[Decibels, Decibels] = (23, 33)
_ECHOING_TO_DRY: tuple[Decibels, Decibels] = (11, 16)


def surroundings(evidence: Evidence) -> tuple[Floats, ...]:
    """How far an attempt is in quiet, in noise, and in an echo that the enrolment shares.

    The shares add up to 1 and change gradually, so that no score jumps at a boundary.
    """
    noise = np.interp(
        np.minimum(evidence["snr"], evidence["enrolment_snr"]), _NOISY_TO_QUIET, (1, 0)
    )
    fall = np.maximum(evidence["fall"], evidence["enrolment_fall"])
    echo = (1 - noise) * np.interp(fall, _ECHOING_TO_DRY, (1, 0))
    return tuple(map(np.asarray, (1 - noise - echo, noise, echo)))


class Term(Settings, frozen=True):
    """A measure is held within what calibration saw, so that no odd value earns a high score."""

    weight: float
    high: float
    low: float | None = None


class Linear(Settings, frozen=True, dict=True):
    bias: float
    terms: dict[str, Term]

    def __call__(self, evidence: Evidence) -> Floats:
        """NaN if any measure is not finite."""
        weights, low, high = self._columns
        measures = np.array([evidence[name] for name in self.terms]).T
        held = np.minimum(np.maximum(measures, low), high)
        return np.where(np.isfinite(measures).all(axis=-1), held @ weights + self.bias, np.nan)

    @cached_property
    def _columns(self) -> Floats:
        terms = self.terms.values()
        return np.array([(t.weight, -np.inf if t.low is None else t.low, t.high) for t in terms]).T


class Calibration(Settings, frozen=True):
    speaker: dict[Band, tuple[Linear, ...]]
    """The claimed speaker against another of the same sex: in each of the `surroundings`."""
    other_sentence: Linear
    """The prompt against another sentence."""
    other_word: Linear
    """The prompt against itself with one word changed."""
    take: Linear
    """As `other_sentence`, for a speaker of whom nothing is known yet."""
    thresholds: tuple[tuple[float, float], ...]
    """Rising false-accept rates, each with its speaker threshold."""
    text_threshold: float
    fitted_on: tuple[str, ...]
    speakers: int
    """How many it was fitted to."""

    def speaker_score(self, evidence: Evidence, band: Band) -> Floats:
        parts = zip(surroundings(evidence), self.speaker[band], strict=True)
        return np.asarray(sum(share * linear(evidence) for share, linear in parts))

    def text_score(self, evidence: Evidence) -> Floats:
        """The prompt against either kind of wrong text."""
        sentence, word = self.other_sentence(evidence) - _REPLAY_CAUTION, self.other_word(evidence)
        with np.errstate(invalid="ignore"):
            return np.asarray(-np.logaddexp(-sentence, -np.logaddexp(word, _ONE_WORD_FLOOR)))

    def matches_text(self, wording: Evidence) -> bool:
        return bool(self.take(wording) >= _TAKE_THRESHOLD)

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
