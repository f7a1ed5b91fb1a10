"""Fits a model's calibration to observed trials, and tests it on speakers held apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import msgspec
import numpy as np
from scipy.stats import nct, norm

from tpsv.audio.degrade import CLEAN
from tpsv.audio.spectrogram import Band
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Calibration, Linear, TextOffsets, TrainingCorpus, surroundings
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.policy import Policy
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.errors import TpsvError
from tpsv.evaluation.thresholds import MIN_FALSE_ACCEPTS, threshold_for
from tpsv.training.calibration.logistic import fit_linear
from tpsv.training.calibration.observations import Observations, evidence_of
from tpsv.units import Floats, Mask

Groups: TypeAlias = dict[tuple[str, str], Observations]
"""By trial list and condition."""

SAFE_SPEAKERS = 40
"""With fewer, thresholds are estimates with a margin, and not measured rates."""
_CONFIDENCE = 0.75

_VOICE_SCORES = ("speaker_term", "cosine", "normalised_cosine")
_VOICE_CONDITIONS = (
    "shared_phonemes",
    "shared_gaussians",
    "shared_echo",
    "enrolment_slowness",
    "enrolment_familiarity",
    "familiarity",
    "length",
    "snr",
    "enrolment_snr",
)
_SENTENCE_SCORES = ("network_mean", "network_median", "gaussian_mean", "unhurried")
_WORD_SCORES = ("network_word_phonemes", "network_window", "gaussian_word", "unhurried")
# No worst word or window, since those are worse the longer the take.
_USUAL = (
    "usual_network_mean",
    "usual_network_poor_window",
    "usual_gaussian_poor_window",
    "usual_voiced_words",
)

_RATES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
# Thresholds aim this far under the rate asked for, as new speakers may do worse than these.
# A degraded channel is allowed twice as much.
_CLEAN_ALLOWANCE = 0.8
_BALANCED_RATE = 0.01
_BALANCING_ROUNDS = 8
_BALANCING_STEP = 1.3
# Just under even odds: one wrong word costs less than turning an honest speaker away.
_TEXT_THRESHOLD = -1.0
_NOISY_TO_QUIET = (23.0, 33.0)
_ECHOING_TO_DRY = (11.0, 16.0)
_CLEAN_WEIGHT = 3.0
_SPEAKER_PRIOR = 0.2
# Every trial counts a little in the fit of all surroundings, in case some are scarce.
_LEAST_SHARE = 0.003
_FOLDS = 5
SPEAKERS_TO_CROSS_VALIDATE = 2 * _FOLDS


@dataclass(frozen=True)
class HeldOut:
    """The share of each kind, of the trials fit to judge, that the decision rule accepts."""

    trial_list: str
    condition: str
    accepted: dict[Kind, float]


@dataclass(frozen=True)
class Calibrator:
    bands: tuple[Band, ...]
    sexes_known: bool
    offsets: TextOffsets

    def fit(self, groups: Groups, fitted_on: tuple[TrainingCorpus, ...] = ()) -> Calibration:
        speakers = count_speakers(groups)
        trials = _joined(groups)
        weights = {key: _weights(each, key[1]) for key, each in groups.items()}
        even = np.concatenate(list(weights.values()))
        against = partial(_against, trials, even, speakers)
        channel = ("snr", "narrow", "entropy")
        calibration = Calibration(
            speaker=self._fit_voice(trials, even, speakers),
            other_sentence=against(
                Kind.TARGET_WRONG, (*_SENTENCE_SCORES, "quiet_pauses"), (*_USUAL, *channel)
            ),
            other_word=against(Kind.TARGET_NEAR, _WORD_SCORES, (*_USUAL, *channel, "phonemes")),
            take=against(Kind.TARGET_WRONG, _SENTENCE_SCORES, ("entropy",)),
            thresholds=(),
            text_threshold=_TEXT_THRESHOLD,
            offsets=self.offsets,
            noisy_to_quiet=_NOISY_TO_QUIET,
            echoing_to_dry=_ECHOING_TO_DRY,
            fitted_on=fitted_on,
            speakers=speakers,
        )
        # One threshold serves every channel, so a channel whose impostors would raise it for
        # everybody has them count for more, until its own scores are lower instead.
        for _ in range(_BALANCING_ROUNDS):
            needs = self._needs(calibration, groups, _BALANCED_RATE)
            clean = max((need for key, need in needs.items() if key[1] == CLEAN), default=np.inf)
            leaky = [key for key, need in needs.items() if need > clean]
            if not leaky:
                break
            for key in leaky:
                weights[key][_is(groups[key], Kind.IMPOSTOR_CORRECT)] *= _BALANCING_STEP
            speaker = self._fit_voice(trials, np.concatenate(list(weights.values())), speakers)
            calibration = msgspec.structs.replace(calibration, speaker=speaker)
        thresholds = self._thresholds(calibration, groups)
        return msgspec.structs.replace(calibration, thresholds=thresholds)

    def acceptance(self, groups: Groups, policy: Policy) -> list[HeldOut]:
        """Cross-validated by speaker, unless there are fewer than `SPEAKERS_TO_CROSS_VALIDATE`."""
        folds = _FOLDS if count_speakers(groups) >= SPEAKERS_TO_CROSS_VALIDATE else 1
        passed = {key: np.zeros(len(trials), bool) for key, trials in groups.items()}
        for fold in range(folds):
            # A fold's speakers are absent from its fit, as claimed speakers and as impostors.
            others = {
                key: own[(own["claimed"] % folds != fold) & (own["spoken_by"] % folds != fold)]
                for key, own in groups.items()
            }
            calibration = self.fit(others if folds > 1 else groups)
            thresholds = policy.thresholds("", calibration)
            for key, trials in groups.items():
                held = trials["claimed"] % folds == fold
                passed[key][held] = [
                    decide(evidence, policy, thresholds) is Reason.OK
                    for evidence in _scored(calibration, trials[held])
                ]
        return [
            HeldOut(
                *key,
                {k: float(passed[key][_is(own, k)].mean()) for k in Kind if _is(own, k).any()},
            )
            for key, own in groups.items()
        ]

    def _fit_voice(
        self, trials: Observations, weights: Floats, speakers: int
    ) -> dict[Band, tuple[Linear, ...]]:
        def fit(band: Band, membership: Floats) -> Linear:
            own = weights * np.maximum(membership, _LEAST_SHARE) * (trials["band"] == band.encode())
            terms = _VOICE_SCORES, _VOICE_CONDITIONS
            return _against(trials, own, speakers, Kind.IMPOSTOR_CORRECT, *terms, _SPEAKER_PRIOR)

        return {
            band: tuple(
                fit(band, each) for each in surroundings(trials, _NOISY_TO_QUIET, _ECHOING_TO_DRY)
            )
            for band in self.bands
        }

    def _needs(
        self, calibration: Calibration, groups: Groups, rate: float
    ) -> dict[tuple[str, str], float]:
        """The speaker threshold that each group needs for a false-accept rate."""
        needs = {}
        for key, trials in groups.items():
            scores = speaker_scores(calibration, trials[_is(trials, Kind.IMPOSTOR_CORRECT)])
            allowed = rate * _CLEAN_ALLOWANCE * (1 if key[1] == CLEAN else 2)
            # Half of the impostors are then of the other sex, and hardly ever get in.
            allowed /= 1 if self.sexes_known else 2
            if len(scores):
                needs[key] = threshold_for(scores, allowed)
                if calibration.speakers < SAFE_SPEAKERS:
                    bound = tolerance_limit(scores, calibration.speakers, allowed)
                    needs[key] = max(needs[key], bound)
        return needs

    def _thresholds(
        self, calibration: Calibration, groups: Groups
    ) -> tuple[tuple[float, float], ...]:
        """Each rate is held on every list by itself: an average would let one's impostors in."""
        largest = max(int(_is(trials, Kind.IMPOSTOR_CORRECT).sum()) for trials in groups.values())
        return tuple(
            (rate, max(self._needs(calibration, groups, rate).values()))
            for rate in _RATES
            if rate >= _BALANCED_RATE or rate * largest >= 2 * MIN_FALSE_ACCEPTS
        )


def count_speakers(groups: Groups) -> int:
    claimed = {(name, n) for (name, _), own in groups.items() for n in np.unique(own["claimed"])}
    return len(claimed)


def tolerance_limit(scores: Floats, speakers: int, rate: float) -> float:
    """What at most `rate` of normal scores exceed, if these came from so few independent speakers.

    A few speakers seldom include two who sound alike, so their own highest scores are too low.
    """
    root = np.sqrt(speakers)
    factor = nct.ppf(_CONFIDENCE, max(speakers - 1, 1), norm.isf(rate) * root) / root
    return float(scores.mean() + factor * scores.std(ddof=min(len(scores) - 1, 1)))


def speaker_scores(calibration: Calibration, trials: Observations) -> Floats:
    scores = np.empty(len(trials))
    for band in calibration.speaker:
        own = trials["band"] == band.encode()
        scores[own] = calibration.speaker_score(trials[own], band)
    return scores


def _scored(calibration: Calibration, trials: Observations) -> Iterator[Evidence]:
    text = calibration.text_score(trials)
    trials["evidence.has_swapped_words"] *= text < calibration.offsets.sure_of_words
    return evidence_of(trials, {Gate.TEXT: text, Gate.SPEAKER: speaker_scores(calibration, trials)})


def _joined(groups: Groups) -> Observations:
    if not groups:
        raise TpsvError("bad_corpus", "No recording is fit to set thresholds by. Add better ones.")
    return np.concatenate(list(groups.values()))


def _against(
    trials: Observations,
    weights: Floats,
    speakers: int,
    false: Kind,
    scores: tuple[str, ...],
    conditions: tuple[str, ...],
    prior: float = 0.5,
) -> Linear:
    genuine = _is(trials, Kind.TARGET_CORRECT)
    used = (genuine | _is(trials, false)) & (weights > 0)
    if genuine[used].all() or not genuine[used].any():
        raise TpsvError(
            "bad_trial_list",
            f"Thresholds need target-correct and {false} trials in each band, and there are none. "
            "Add speakers with transcribed speech, and keep a telephone among the conditions.",
        )
    scarcity = max(SAFE_SPEAKERS / speakers, 1)
    own = trials[used], genuine[used], weights[used]
    return fit_linear(*own, scores, conditions, prior, scarcity)


def _weights(trials: Observations, condition: str) -> Floats:
    """Each kind of each list counts alike, however many trials it has."""
    _, kind, counts = np.unique(trials["kind"], return_inverse=True, return_counts=True)
    return (_CLEAN_WEIGHT if condition == CLEAN else 1.0) / counts[kind]


def _is(trials: Observations, kind: Kind) -> Mask:
    matches: Mask = trials["kind"] == kind.encode()
    return matches
