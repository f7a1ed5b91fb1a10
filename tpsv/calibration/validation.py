"""Tests a calibration on corpora, channels or speakers that were left out of its fit."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tpsv.calibration.fitting import Calibrator, count_speakers, speaker_scores
from tpsv.calibration.observations import Group, Groups, Store
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Calibration
from tpsv.decision.evidence import Gate
from tpsv.decision.policy import Policy
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.errors import TpsvError
from tpsv.parallel import Progress

_FOLDS = 5
SPEAKERS_TO_CROSS_VALIDATE = 2 * _FOLDS
_REPORTED_STORES = (Store.WHOLE_LIST, Store.ALONE)


@dataclass(frozen=True)
class HeldOut:
    """The share of each kind, of the trials fit to judge, that the decision rule accepts."""

    trial_list: str
    condition: str
    accepted: dict[tuple[Store, Kind], float]


def held_out_rates(
    calibrator: Calibrator, groups: Groups, policy: Policy, progress: Progress
) -> list[HeldOut]:
    passed: dict[tuple[str, str], dict[tuple[Store, Kind], list[bool]]] = {
        (group.trial_list, group.channel.name): defaultdict(list) for group in groups
    }
    splits = list(_splits(groups))
    for done, (fitted_to, tested) in enumerate(splits):
        progress("Testing the calibration", done, len(splits))
        with suppress(TpsvError):  # What is left may lack a band, and its rates are then unknown.
            calibration = calibrator.fit([group for group in fitted_to if len(group.trials)])
            for group in tested:
                for store, kind, is_accepted in _decisions(calibration, policy, group):
                    passed[group.trial_list, group.channel.name][store, kind].append(is_accepted)
    return [
        HeldOut(*key, {what: float(np.mean(each)) for what, each in own.items()})
        for key, own in passed.items()
    ]


def _splits(groups: Groups) -> Iterator[tuple[Groups, Groups]]:
    """Several lists are left out by family of channels and by list; a single one, by speaker.

    Telephone lines go with their lists, since only they fill the narrow bands.
    """
    lists = dict.fromkeys(group.trial_list for group in groups)
    if len(lists) > 1:
        by_list = [group for group in groups if group.is_clean or group.channel.family == "line"]
        for name in lists:
            others = [group for group in groups if group.trial_list != name]
            yield others, [group for group in by_list if group.trial_list == name]
        for family in dict.fromkeys(g.channel.family for g in groups if g not in by_list):
            others = [group for group in groups if group.channel.family != family]
            yield others, [group for group in groups if group not in others]
    elif count_speakers(groups) >= SPEAKERS_TO_CROSS_VALIDATE:
        for fold in range(_FOLDS):
            # A fold's speakers are absent from its fit, as claimed speakers and as impostors.
            claimed = [group.trials["claimed"] % _FOLDS == fold for group in groups]
            speaking = [group.trials["spoken_by"] % _FOLDS == fold for group in groups]
            masks = list(zip(groups, claimed, speaking, strict=True))
            yield [g.where(~c & ~s) for g, c, s in masks], [g.where(c) for g, c, _ in masks]
    else:
        yield groups, groups


def _decisions(
    calibration: Calibration, policy: Policy, group: Group
) -> Iterator[tuple[Store, Kind, bool]]:
    thresholds, text = policy.thresholds("", calibration), calibration.text_score(group.measures())
    group = Group(group.trial_list, group.channel, group.trials.copy())
    group.trials["evidence.has_swapped_words"] = calibration.has_swapped_words(group.measures())
    for store in _REPORTED_STORES:
        for band, regressions in calibration.speaker.items():
            own = group.in_band(band)
            are_like = regressions.has_like_references(group.where(own).measures(store))
            group.trials["evidence.has_like_references"][own] = are_like
        scores = {Gate.TEXT: text, Gate.SPEAKER: speaker_scores(calibration, group, store)}
        for kind, evidence in zip(group.trials["kind"], group.evidence(scores), strict=True):
            yield store, Kind(kind.decode()), decide(evidence, policy, thresholds) is Reason.OK
