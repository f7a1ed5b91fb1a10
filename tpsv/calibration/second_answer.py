"""Fits the speaker scores at which a login asks again."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from tpsv.calibration.observations import UNNAMED, Groups
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import VoiceCalibration
from tpsv.decision.unsure import Unsure
from tpsv.evaluation.logins import Logins, pair_trials

_LEAST_PAIRED_IMPOSTORS = 1000
# More are asked again only at a threshold so strict that one answer would turn more away.
_MAX_GENUINE_ASKED = 0.2
# An impostor who is asked again learns that their voice is close.
_MAX_IMPOSTORS_ASKED = 0.1
# Asking an honest speaker again costs this much of turning them away.
_ASKING_COST = 0.05
_STEPS_BELOW = 16
_STEPS_ABOVE = 256


def unsure_ranges(
    calibration: VoiceCalibration, groups: Groups
) -> Iterator[tuple[float, float, float]]:
    """The rows of `VoiceCalibration.unsure`, or none if too few impostors spoke twice.

    Logins let in no more impostors than one answer does, on the clean lists and on all together.
    """
    genuine, impostors, clean = [], [], []
    for group in groups:
        scores, claimed = group.speaker_scores(calibration.regressions), group.trials["claimed"]
        spoken_by = group.trials["spoken_by"]
        is_impostor = group.of_kind(Kind.IMPOSTOR_CORRECT) & (spoken_by != UNNAMED)
        genuine.append(
            pair_trials(group.of_kind(Kind.TARGET_CORRECT), claimed, claimed).logins(scores)
        )
        impostors.append(pair_trials(is_impostor, claimed, spoken_by).logins(scores))
        clean += impostors[-1:] * group.is_clean
    sets = [Logins.joined(each) for each in (genuine, impostors, clean or impostors)]
    if sets[0].count and sets[2].count >= _LEAST_PAIRED_IMPOSTORS:
        for rate, threshold in calibration.thresholds:
            unsure = fit_unsure(*(each.above(threshold) for each in sets))
            yield rate, unsure.below, unsure.above


def fit_unsure(genuine: Logins, impostors: Logins, *others: Logins) -> Unsure:
    """The range that fails the fewest genuine logins, and lets in no more impostors than none does.

    others: more sets of impostors, each of which is held by itself
    """
    failing = impostors.first[np.isfinite(impostors.first) & (impostors.first < 0)]
    if not len(failing):
        return Unsure()
    widest = -np.quantile(failing, 1 - _MAX_IMPOSTORS_ASKED)
    belows = np.linspace(0, widest, _STEPS_BELOW + 1)[1:].tolist()
    ranges = [Unsure(), *safe_ranges(belows, impostors, *others)]
    most_asked = max(_MAX_GENUINE_ASKED, 1 - genuine.accepted(Unsure()))
    return max(
        (each for each in ranges if genuine.asked(each) <= most_asked),
        key=lambda each: genuine.accepted(each) - _ASKING_COST * genuine.asked(each),
    )


def safe_ranges(belows: Iterable[float], *impostors: Logins) -> Iterator[Unsure]:
    """Each `below` with the least `above`, if any, that lets in no more than one answer does."""
    sets = [each.with_a_chance() for each in impostors]
    limits = [(each, each.accepted(Unsure())) for each in sets]
    passing = np.concatenate([each.first[each.first >= 0] for each in sets])

    def is_safe(below: float, above: float) -> bool:
        return all(each.accepted(Unsure(below, above)) <= limit for each, limit in limits)

    # The steps follow the impostors' scores, and so suit a score of any spread.
    aboves = np.quantile(passing, np.linspace(0, 1, _STEPS_ABOVE)).tolist() if len(passing) else []
    for below in belows:
        if (least := bisect_left(aboves, True, key=partial(is_safe, below))) < len(aboves):
            yield Unsure(below, aboves[least])
