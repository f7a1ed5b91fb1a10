"""Fits a model's whole calibration to observed trials: text scores, speaker scores, thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.calibration.observations import Group, Groups, Store
from tpsv.calibration.policy import MIN_FALSE_ACCEPTS
from tpsv.calibration.second_answer import unsure_ranges
from tpsv.calibration.text import TEXT_THRESHOLD, fit_text
from tpsv.calibration.voice import (
    ECHOING_TO_DRY,
    FITTED_RATE,
    NOISY_TO_QUIET,
    SAFE_SPEAKERS,
    SpeakerFitter,
)
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Calibration, TextOffsets, TrainingCorpus
from tpsv.errors import TpsvError
from tpsv.units import Floats

_RATES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_THRESHOLD_STORES = (Store.ALONE, Store.FIVE, Store.TWENTY, Store.WHOLE_LIST)
# A rate is held on every clean list, and on this share of the simulated channels. The worst of so
# many would be worst partly by chance.
_CHANNELS_HELD = 0.9


@dataclass(frozen=True)
class Calibrator:
    bands: tuple[Band, ...]
    sexes_known: bool
    offsets: TextOffsets
    text_from: Calibration | None = None

    def fit(self, groups: Groups, fitted_on: tuple[TrainingCorpus, ...] = ()) -> Calibration:
        if not groups:
            raise TpsvError(
                "bad_corpus", "No recording is fit to set thresholds by. Add better ones."
            )
        fitter = SpeakerFitter(count_speakers(groups), self.sexes_known)
        text = self.text_from or fit_text(groups, max(SAFE_SPEAKERS / fitter.speakers, 1))
        calibration = Calibration(
            speaker={band: fitter.fit(groups, band) for band in self.bands},
            other_sentence=text.other_sentence,
            other_word=text.other_word,
            take=text.take,
            thresholds=(),
            text_threshold=TEXT_THRESHOLD,
            offsets=self.offsets,
            noisy_to_quiet=NOISY_TO_QUIET,
            echoing_to_dry=ECHOING_TO_DRY,
            fitted_on=fitted_on,
            speakers=fitter.speakers,
        )
        thresholds = tuple(_thresholds(calibration, fitter, groups))
        return with_unsure_ranges(
            msgspec.structs.replace(calibration, thresholds=thresholds), fitter, groups
        )


def with_unsure_ranges(
    calibration: Calibration, fitter: SpeakerFitter, groups: Groups
) -> Calibration:
    """They are distances from the thresholds, and must be fitted again whenever those are."""
    scored = [
        (g, st, speaker_scores(calibration, g, st)) for g in groups for st in _THRESHOLD_STORES
    ]
    unsure = tuple(unsure_ranges(calibration, fitter, scored))
    return msgspec.structs.replace(calibration, unsure=unsure)


def count_speakers(groups: Groups) -> int:
    return len({(each.trial_list, n) for each in groups for n in np.unique(each.trials["claimed"])})


def speaker_scores(calibration: Calibration, group: Group, store: Store) -> Floats:
    scores = np.empty(len(group.trials))
    for band in calibration.speaker:
        if (own := group.in_band(band)).any():
            scores[own] = calibration.speaker_score(group.where(own).measures(store), band)
    return scores


def _thresholds(
    calibration: Calibration, fitter: SpeakerFitter, groups: Groups
) -> Iterator[tuple[float, float]]:
    """Each rate is held on every list by itself: an average would let one list's impostors in."""
    impostors = [group.where(group.of_kind(Kind.IMPOSTOR_CORRECT)) for group in groups]
    scored = [
        (group, store, speaker_scores(calibration, group, store))
        for group in impostors
        for store in _THRESHOLD_STORES
        if len(group.trials)
    ]
    largest, higher = max(len(group.trials) for group in impostors), np.inf
    for rate in _RATES:
        if rate >= FITTED_RATE or rate * largest >= 2 * MIN_FALSE_ACCEPTS:
            needs = np.array([fitter.needed(s, fitter.allowed(g, st, rate)) for g, st, s in scored])
            is_clean = np.array([group.is_clean for group, _, _ in scored])
            most = np.quantile(needs, _CHANNELS_HELD, method="higher")
            higher = min(higher, float(needs[is_clean].max(initial=most)))
            yield rate, higher
