"""Fits one band's speaker scores, so that one threshold holds the impostors of every channel."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import nct, norm

from tpsv.audio.spectrogram import Band
from tpsv.calibration.logistic import Regression
from tpsv.calibration.observations import Group, Groups, Store
from tpsv.calibration.policy import threshold_for
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import (
    ENOUGH_REFERENCES,
    Linear,
    SpeakerRegressions,
    Term,
    surroundings,
)
from tpsv.errors import TpsvError
from tpsv.units import Floats, Mask

SAFE_SPEAKERS = 40
"""With fewer, thresholds are estimates with a margin, and not measured rates."""
NOISY_TO_QUIET = (23.0, 33.0)
ECHOING_TO_DRY = (11.0, 16.0)
FITTED_RATE = 0.01

# The share of impostors that each store may let in on a clean list, in multiples of the rate asked
# for. References that are few or on other channels cannot hold the rate, and would cost too many
# genuine attempts if they had to.
_ALLOWANCES = {
    Store.ALONE: 2.6,
    Store.TWO: 1.7,
    Store.FIVE: 1.7,
    Store.TWENTY: 1.2,
    Store.WHOLE_LIST: 1.2,
    Store.MIXED: 1.7,
    Store.STRANGERS: 9.0,
}
_DEGRADED_ALLOWANCE = 1.3

_CONDITIONS = ("log_consistency", "length", "snr", "enrolment_snr", "shared_echo")
# These reward speech that is unlike the background's, as it is on any new channel. Only many
# references can make up for that.
_FINER_CONDITIONS = (
    *("shared_gaussians", "familiarity", "enrolment_familiarity"),
    *("cohort_mean", "cohort_deviation", "enrolment_cohort_mean", "enrolment_cohort_deviation"),
    *("best_lead", "reference_spread", "enrolment_best_lead"),
)
_MISMATCHES = (
    *("consistency_excess", "channel_excess", "channel_gap", "occupancy_excess", "nearest_excess"),
)
# Each measure counts 0 up to the first of these percentiles, and 1 at the second, among speakers
# who share a channel. Their sum is ignored up to a point, and is a full mismatch a width beyond it.
_MISMATCH_PERCENTILES = (75, 97)
_MISMATCH_IGNORED = 1.4
_MISMATCH_WIDTH = 1.5

_CLEAN_WEIGHT = 8.0
_UNNOTICED_WEIGHT = 0.2
_IMPOSTOR_ODDS = 4.0
_IMPOSTORS_FITTED = 2500
_BALANCING_ROUNDS = 20
# A set that cannot be held must not bend the weights for all the others.
_PRESSURE_RANGE = (0.05, 6)
_CONFIDENCE = 0.75


@dataclass(frozen=True)
class _Design:
    """Where there are references, each cosine is taken less theirs, which a channel raises too."""

    stores: tuple[Store, ...]
    least_references: int
    scores: tuple[str, ...]
    conditions: tuple[str, ...]


_ALONE = _Design((Store.ALONE,), 0, ("relative_cosine", "relative_speaker_term"), _CONDITIONS)
_FEW = _Design(
    (Store.TWO, Store.FIVE, Store.MIXED, Store.STRANGERS),
    1,
    ("lead_over_best", "relative_speaker_term"),
    _CONDITIONS,
)
_MANY = _Design(
    (Store.TWENTY, Store.WHOLE_LIST),
    ENOUGH_REFERENCES[1] - 2,
    ("t_norm", "lead_over_mean", "speaker_term"),
    (*_CONDITIONS, *_FINER_CONDITIONS, *_MISMATCHES),
)
_BUILT_IN = (_ALONE, _FEW, _MANY)

# The embedding hears each recording's whole band, so a narrower answer lowers its cosine.
_EMBEDDING_CONDITIONS = (*_CONDITIONS, "narrower")
_EMBEDDING_LEADS = ("embedding_lead", "embedding_test_lead", "embedding_projected")
_FINER_EMBEDDING_CONDITIONS = ("embedding_best", "embedding_enrolment_best", "embedding_excess")
_NEURAL = (
    replace(_ALONE, scores=(*_ALONE.scores, "embedding_cosine"), conditions=_EMBEDDING_CONDITIONS),
    replace(_FEW, scores=(*_FEW.scores, *_EMBEDDING_LEADS), conditions=_EMBEDDING_CONDITIONS),
    replace(
        _MANY,
        scores=("t_norm", "relative_speaker_term", "embedding_cosine", *_EMBEDDING_LEADS),
        conditions=(*_EMBEDDING_CONDITIONS, *_FINER_EMBEDDING_CONDITIONS),
    ),
)


@dataclass(frozen=True, eq=False)
class _Trials:
    """The genuine and impostor trials of one group, in one store and one band."""

    measures: Mapping[str, Floats]
    genuine: Mask
    weight: float
    allowed: float


@dataclass(frozen=True)
class SpeakerFitter:
    speakers: int
    sexes_known: bool

    def fit(self, groups: Groups, band: Band) -> SpeakerRegressions:
        designs = _NEURAL if "embedding_cosine" in groups[0].measures() else _BUILT_IN
        alone, few, many = (list(self._trials(groups, band, design)) for design in designs)
        if not alone:
            raise TpsvError(
                "bad_trial_list",
                f"Thresholds need genuine and impostor trials in the {band} band, and there are "
                "none. Add speakers with transcribed speech, and keep a telephone among the "
                "conditions.",
            )
        mismatch = _mismatch(many) if many else None
        if mismatch:
            among_strangers = replace(_MANY, stores=(Store.MIXED, Store.STRANGERS))
            many += _unnoticed(self._trials(groups, band, among_strangers), mismatch)
        fitted = zip((alone, few, many), designs, strict=True)
        for_alone, for_few, for_many = (self._balanced(s, d) if s else () for s, d in fitted)
        return SpeakerRegressions(for_alone, for_few, for_many, mismatch)

    def allowed(self, group: Group, store: Store, rate: float) -> float:
        """The share of this group's impostors who may get in, if `rate` is asked for."""
        allowance = _ALLOWANCES[store] * (1 if group.is_clean else _DEGRADED_ALLOWANCE)
        # Half of the impostors are otherwise of the other sex, and hardly ever get in.
        return min(rate * allowance / (1 if self.sexes_known else 2), 0.49)

    def needed(self, impostors: Floats, allowed: float) -> float:
        """The threshold that these impostors' scores need."""
        measured = threshold_for(impostors, allowed)
        if self.speakers >= SAFE_SPEAKERS:
            return measured
        return max(measured, tolerance_limit(impostors, self.speakers, allowed))

    def _trials(self, groups: Groups, band: Band, design: _Design) -> Iterator[_Trials]:
        for group in groups:
            genuine, impostors = map(group.of_kind, (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT))
            in_band = group.in_band(band)
            step = math.ceil((impostors & in_band).sum() / _IMPOSTORS_FITTED) or 1
            used = in_band & (genuine | (impostors & (np.cumsum(impostors & in_band) % step == 0)))
            for store in design.stores:
                measures = group.measures(store)
                own = used & (measures["references"] >= design.least_references)
                if genuine[own].any() and not genuine[own].all():
                    yield _Trials(
                        {name: column[own] for name, column in measures.items()},
                        genuine[own],
                        genuine[own].sum() * (_CLEAN_WEIGHT if group.is_clean else 1),
                        self.allowed(group, store, FITTED_RATE),
                    )

    def _balanced(self, sets: Sequence[_Trials], design: _Design) -> tuple[Linear, ...]:
        """Each set's impostors are weighted up or down until about its allowance of them pass.

        A plain likelihood ratio would let in far more on the channels that tell voices apart worst.
        """
        names = {*design.scores, *design.conditions, "decay_db", "enrolment_decay_db"}
        measures = {name: np.concatenate([each.measures[name] for each in sets]) for name in names}
        genuine = np.concatenate([each.genuine for each in sets])
        memberships = np.array(surroundings(measures, NOISY_TO_QUIET, ECHOING_TO_DRY))
        terms, scarcity = (design.scores, design.conditions), max(SAFE_SPEAKERS / self.speakers, 1)
        regression = Regression(measures, genuine, *terms, memberships, scarcity)

        owner = np.repeat(np.arange(len(sets)), [len(each.genuine) for each in sets])
        impostors, allowed = np.bincount(owner, ~genuine), np.array([s.allowed for s in sets])
        set_weights = np.array([each.weight for each in sets], float)
        genuine_weights = set_weights / np.bincount(owner, genuine)
        pressure = np.ones(len(sets))
        for done in range(_BALANCING_ROUNDS):
            impostor_weights = _IMPOSTOR_ODDS * pressure * set_weights / impostors
            weights = np.where(genuine, genuine_weights[owner], impostor_weights[owner])
            regression.improve(weights, 1 if done else 8)
            passed = np.bincount(owner, ~genuine & (regression.logits() > 0))
            # The added counts keep a set of few trials from being pressed for one chance impostor.
            excess = (passed + 2) / (allowed * impostors + 2)
            pressure = (pressure * excess.clip(0.5, 2) ** 0.6).clip(*_PRESSURE_RANGE)
        return regression.linears(math.log(_IMPOSTOR_ODDS))


def _mismatch(sets: Sequence[_Trials]) -> Linear:
    """The sum of how far each measure is beyond what speakers who share a channel usually have."""
    terms, bias = {}, -_MISMATCH_IGNORED / _MISMATCH_WIDTH
    for name in _MISMATCHES:
        values = np.concatenate([each.measures[name][each.genuine] for each in sets])
        usual, rare = np.percentile(values, _MISMATCH_PERCENTILES).tolist()
        terms[name] = Term(1 / (rare - usual + 1e-6) / _MISMATCH_WIDTH, low=usual)
        bias -= terms[name].weight * usual
    return Linear(bias, terms)


def _unnoticed(sets: Iterable[_Trials], mismatch: Linear) -> Iterator[_Trials]:
    """The trials whose references are on other channels, but seem to be like the speaker."""
    for each in sets:
        kept = mismatch(each.measures) < 0.5
        if each.genuine[kept].any() and not each.genuine[kept].all():
            measures = {name: column[kept] for name, column in each.measures.items()}
            weight = _UNNOTICED_WEIGHT * each.weight * kept.mean()
            yield _Trials(measures, each.genuine[kept], weight, each.allowed)


def tolerance_limit(scores: Floats, speakers: int, rate: float) -> float:
    """What at most `rate` of normal scores exceed, if these came from so few independent speakers.

    A few speakers seldom include two who sound alike, so their own highest scores are too low.
    """
    root = np.sqrt(speakers)
    factor = nct.ppf(_CONFIDENCE, max(speakers - 1, 1), norm.isf(rate) * root) / root
    return float(scores.mean() + factor * scores.std(ddof=min(len(scores) - 1, 1)))
