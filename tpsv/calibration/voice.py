"""Fits an embedding's back end: three weights, a bias for each band, and thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product

import msgspec
import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.calibration.clones import fit_clones
from tpsv.calibration.logistic import NEWTON_STEPS, Regression
from tpsv.calibration.observations import Group, Groups, count_speakers
from tpsv.calibration.second_answer import unsure_ranges
from tpsv.calibration.thresholds import MIN_FALSE_ACCEPTS, threshold_for, tolerance_limit
from tpsv.cohort.lead import Leads
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Linear, Term, TrainingCorpus, VoiceCalibration
from tpsv.errors import TpsvError
from tpsv.units import Floats

SAFE_SPEAKERS = 40
"""With fewer, thresholds are estimates with a margin, and not measured rates."""

_LEADS = tuple(field.name for field in fields(Leads))
# Every way to share twenty parts among the leads. None is ever switched off.
_SHARES = np.array([each for each in product(range(1, 20), repeat=len(_LEADS)) if sum(each) == 20])
# The very best is partly chance, so the best few are averaged.
_AVERAGED = 5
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
        linear = self._joined(in_band, speakers)
        impostors = {
            band: [linear(_of(Kind.IMPOSTOR_CORRECT, group).measures()) for group in own]
            for band, own in in_band.items()
        }
        # Each band is shifted, so that one threshold holds the usual rate in all of them.
        needs = {band: self._needed(own, _USUAL_RATE, speakers) for band, own in impostors.items()}
        shifts = {band: needs[Band.WIDE] - need for band, need in needs.items()}
        regressions = {b: Linear(linear.bias + shift, linear.terms) for b, shift in shifts.items()}
        scores = [each + shifts[band] for band, own in impostors.items() for each in own]
        least = min(MIN_FALSE_ACCEPTS / max(map(len, scores)), _USUAL_RATE)
        thresholds = {
            rate: self._needed(scores, rate, speakers) for rate in _RATES if rate >= least
        }
        clones = fit_clones(
            groups, lambda g: g.speaker_scores(regressions) >= thresholds[_USUAL_RATE]
        )
        calibration = VoiceCalibration(regressions, tuple(thresholds.items()), clones, fitted_on)
        unsure = unsure_ranges(calibration, groups) if speakers >= SAFE_SPEAKERS else ()
        return msgspec.structs.replace(calibration, unsure=tuple(unsure))

    def _joined(self, in_band: Mapping[Band, Groups], speakers: int) -> Linear:
        """The weights that pass the most honest people while the hard channels hold the rate.

        Logistic regression suits the average channel, and would lean on a lead that a hard one
        fools. It only sets the scale here.
        """
        kinds = Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT
        bands = [[[_leads(_of(k, g)) for k in kinds] for g in own] for own in in_band.values()]
        parts = [part for own in bands for pair in own for part in pair]
        leads = np.vstack(parts)

        def merit(weights: Floats) -> tuple[float, float]:
            """Where as many pass, as when none does, their mean margin decides."""
            margins: list[Floats] = []
            for own in bands:
                need = self._needed([false @ weights for _, false in own], _USUAL_RATE, speakers)
                margins += [true @ weights - need for true, _ in own]
            passed, margin = np.mean([(np.mean(m >= 0), m.mean()) for m in margins], axis=0)
            return passed, margin

        ranked = sorted(_SHARES / (leads.std(axis=0) + 1e-6), key=merit)
        best = np.mean(ranked[-_AVERAGED:], axis=0)
        sizes = np.array([len(part) for part in parts])
        genuine = np.repeat(np.arange(len(parts)) % 2 == 0, sizes)
        scale = Regression(
            {"sum": leads @ best}, genuine, ["sum"], (), max(SAFE_SPEAKERS / speakers, 1)
        )
        scale.improve(np.repeat(1 / sizes, sizes), NEWTON_STEPS)
        fitted = scale.linear()
        weights, highest = (fitted.terms["sum"].weight * best).tolist(), leads.max(axis=0).tolist()
        return Linear(fitted.bias, dict(zip(_LEADS, map(Term, weights, highest), strict=True)))

    def _needed(self, impostors: Sequence[Floats], rate: float, speakers: int) -> float:
        """Each group has its own need, since an average would let one channel's impostors in."""
        # Half of the impostors are otherwise of the other sex, and hardly ever get in.
        rate /= 1 if self.sexes_known else 2
        needs = [threshold_for(each, rate) for each in impostors]
        if speakers < SAFE_SPEAKERS:
            needs = [*map(max, needs, (tolerance_limit(own, speakers, rate) for own in impostors))]
        return float(np.quantile(needs, self.channels_held))


def _of(kind: Kind, group: Group) -> Group:
    return group.where(group.of_kind(kind))


def _leads(group: Group) -> Floats:
    return np.column_stack([group.trials[name] for name in _LEADS])


def _groups_in(groups: Groups, band: Band) -> list[Group]:
    parts = (g.where(own) for g in groups if (own := g.in_band(band)).mean() > _LEAST_SHARE_IN_BAND)
    return [part for part in parts if part.has(Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)]
