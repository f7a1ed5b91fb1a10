"""Fits an embedding's back end: a regression for each band, and one threshold for each rate."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import msgspec
import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.calibration.logistic import fit_against
from tpsv.calibration.observations import Group, Groups, count_speakers
from tpsv.calibration.second_answer import unsure_ranges
from tpsv.calibration.thresholds import MIN_FALSE_ACCEPTS, threshold_for, tolerance_limit
from tpsv.cohort.lead import Leads
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Linear, TrainingCorpus, VoiceCalibration
from tpsv.errors import TpsvError
from tpsv.units import Floats

SAFE_SPEAKERS = 40
"""With fewer, thresholds are estimates with a margin, and not measured rates."""

_SCORES = tuple(field.name for field in fields(Leads))
_USUAL_RATE = 0.01
_RATES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, _USUAL_RATE, 0.02, 0.05, 0.1, 0.2)
# A group's few strays in another band say little about their rate.
_LEAST_SHARE_IN_BAND = 0.25


@dataclass(frozen=True)
class VoiceFitter:
    """It sees an empty store, since no other can give a higher score.

    channels_held: the share of the groups in which each rate is held
    """

    channels_held: float
    sexes_known: bool

    def fit(self, groups: Groups, fitted_on: tuple[TrainingCorpus, ...] = ()) -> VoiceCalibration:
        speakers = count_speakers(groups)
        in_band = {band: _groups_in(groups, band) for band in Band}
        if not in_band[Band.HANDSET] and not in_band[Band.NARROW]:
            raise TpsvError(
                "bad_trial_list",
                "Thresholds need genuine and impostor trials by telephone, and there are none. Add "
                "speakers with transcribed speech, and keep a telephone among the conditions.",
            )
        # A band with no trials takes those of the nearest that has some.
        in_band = {
            band: next(filter(None, (in_band[b] for b in (*band.among(tuple(Band)), Band.NARROW))))
            for band in Band
        }
        regressions = {band: _regression(own, speakers) for band, own in in_band.items()}
        impostors = {
            band: [regressions[band](_impostors(group).measures()) for group in own]
            for band, own in in_band.items()
        }
        # Each band is shifted, so that one threshold holds the usual rate in all of them.
        needs = {band: self._needed(own, _USUAL_RATE, speakers) for band, own in impostors.items()}
        shifts = {band: needs[Band.WIDE] - need for band, need in needs.items()}
        scores = [each + shifts[band] for band, own in impostors.items() for each in own]
        least = min(MIN_FALSE_ACCEPTS / max(map(len, scores)), _USUAL_RATE)
        calibration = VoiceCalibration(
            {band: Linear(own.bias + shifts[band], own.terms) for band, own in regressions.items()},
            tuple((rate, self._needed(scores, rate, speakers)) for rate in _RATES if rate >= least),
            fitted_on,
        )
        unsure = unsure_ranges(calibration, groups) if speakers >= SAFE_SPEAKERS else ()
        return msgspec.structs.replace(calibration, unsure=tuple(unsure))

    def _needed(self, impostors: Sequence[Floats], rate: float, speakers: int) -> float:
        """Each group has its own need, since an average would let one channel's impostors in."""
        # Half of the impostors are otherwise of the other sex, and hardly ever get in.
        rate /= 1 if self.sexes_known else 2
        needs = [threshold_for(each, rate) for each in impostors]
        if speakers < SAFE_SPEAKERS:
            needs = [*map(max, needs, (tolerance_limit(own, speakers, rate) for own in impostors))]
        return float(np.quantile(needs, self.channels_held))


def _impostors(group: Group) -> Group:
    return group.where(group.of_kind(Kind.IMPOSTOR_CORRECT))


def _groups_in(groups: Groups, band: Band) -> list[Group]:
    parts = (g.where(own) for g in groups if (own := g.in_band(band)).mean() > _LEAST_SHARE_IN_BAND)
    return [part for part in parts if part.has(Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)]


def _regression(groups: Groups, speakers: int) -> Linear:
    scarcity = max(SAFE_SPEAKERS / speakers, 1)
    return fit_against(Kind.IMPOSTOR_CORRECT, groups, _SCORES, (), scarcity)
