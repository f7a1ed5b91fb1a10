"""Tests a calibration on corpora, channels or speakers that were left out of its fit."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tpsv.calibration.observations import Group, Groups, count_speakers
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import Calibration
from tpsv.decision.policy import Policy
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.engine.evidence import with_scores
from tpsv.errors import TpsvError
from tpsv.parallel import Progress

_FOLDS = 5
SPEAKERS_TO_CROSS_VALIDATE = 2 * _FOLDS


@dataclass(frozen=True)
class HeldOut:
    """The share of each kind, of the trials fit to judge, that an empty store accepts."""

    trial_list: str
    condition: str
    accepted: dict[Kind, float]


def held_out_rates(
    fit: Callable[[Groups], Calibration], groups: Groups, policy: Policy, progress: Progress
) -> list[HeldOut]:
    passed: dict[tuple[str, str], dict[Kind, list[bool]]] = {
        (group.trial_list, group.channel.name): defaultdict(list) for group in groups
    }
    splits = list(_splits(groups))
    for done, (fitted_to, tested) in enumerate(splits):
        progress("Testing the calibration", done, len(splits))
        with suppress(TpsvError):  # What is left may lack a band, and its rates are then unknown.
            calibration = fit([group for group in fitted_to if len(group.trials)])
            for group in tested:
                for kind, is_accepted in _decisions(calibration, policy, group):
                    passed[group.trial_list, group.channel.name][kind].append(is_accepted)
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
) -> Iterator[tuple[Kind, bool]]:
    thresholds = policy.thresholds("", calibration)
    for kind, band, evidence, measures in group.rows():
        scored = with_scores(calibration, evidence, measures, band)
        yield kind, decide(scored, policy, thresholds) is Reason.OK
