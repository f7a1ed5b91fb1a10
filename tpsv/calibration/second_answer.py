"""Fits, for each false-accept rate, the speaker scores at which a login asks again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.calibration.observations import UNNAMED, Group, Store
from tpsv.calibration.voice import FITTED_RATE, SAFE_SPEAKERS, SpeakerFitter
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Calibration
from tpsv.evaluation.logins import Logins, Pairs, fit_unsure, pair_trials
from tpsv.units import Floats

_USUAL_STORES = (Store.TWENTY, Store.WHOLE_LIST)
_LEAST_PAIRED_IMPOSTORS = 10 / FITTED_RATE


@dataclass(frozen=True, eq=False)
class _Paired:
    """One group's trials, scored in one store."""

    group: Group
    store: Store
    scores: Floats
    genuine: Pairs
    impostors: Pairs


def unsure_ranges(
    calibration: Calibration, fitter: SpeakerFitter, scored: Sequence[tuple[Group, Store, Floats]]
) -> Iterator[tuple[float, float, float]]:
    """The rows of `Calibration.unsure`, from each group's speaker scores in each store.

    Logins let in no more impostors than one answer does, on the clean lists together and on the
    simulated channels together, and each clean list keeps to its allowance. There are no rows with
    too few speakers, or too few impostors who spoke twice, to count on.
    """
    sets = [each for one in scored if len((each := _paired(calibration, *one)).impostors.first)]
    clean = [each for each in sets if each.group.is_clean]
    degraded = [each for each in sets if not each.group.is_clean]
    usual = [each for each in clean if each.store in _USUAL_STORES and len(each.genuine.first)]
    paired = sum(each.impostors.weights.sum() for each in usual) / len(_USUAL_STORES)
    if fitter.speakers < SAFE_SPEAKERS or paired < _LEAST_PAIRED_IMPOSTORS:
        return
    for rate, threshold in calibration.thresholds:
        genuine = Logins.joined([each.genuine.logins(each.scores - threshold) for each in usual])
        others = [
            (_impostors([s], threshold), fitter.allowed(s.group, s.store, rate)) for s in clean
        ]
        others += ((_impostors(each, threshold), 0.0) for each in (clean, degraded) if each)
        unsure = fit_unsure(genuine, _impostors(usual, threshold), others)
        yield rate, unsure.below, unsure.above


def _paired(calibration: Calibration, group: Group, store: Store, scores: Floats) -> _Paired:
    """A genuine answer may fail on its words. As for thresholds, an impostor's does not."""
    claimed, spoken_by = group.trials["claimed"], group.trials["spoken_by"]
    genuine, impostors = map(group.of_kind, (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT))
    has_words = calibration.text_score(group.measures()) >= calibration.text_threshold
    return _Paired(
        group,
        store,
        np.where(has_words | impostors, scores, -np.inf),
        pair_trials(genuine, claimed, claimed),
        pair_trials(impostors & (spoken_by != UNNAMED), claimed, spoken_by),
    )


def _impostors(sets: Sequence[_Paired], threshold: float) -> Logins:
    return Logins.joined([each.impostors.logins(each.scores - threshold) for each in sets])
