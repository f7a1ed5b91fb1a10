"""Fits the clone gate to honest speech alone: how close a person usually is to their voiceprint."""

import math
from collections.abc import Callable
from typing import TypeAlias

import msgspec
import numpy as np
from scipy.optimize import lsq_linear

from tpsv.calibration.observations import Group, Groups
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import CloneCalibration, Linear, Term
from tpsv.units import Mask

Passes: TypeAlias = Callable[[Group], Mask]

# The sign that each weight must have.
_PREDICTORS = {"attenuation": 1, "brevity": -1, "by_telephone": -1, "on_unlike_channel": -1}
# The shares of the honest answers that pass the voice gate, which this gate may then refuse.
_COST, _STRICT_COST = 0.04, 0.17
# A corpus of one session a speaker shows too little of how a voice varies from day to day.
# What its cosines lack of the usual spread lowers the thresholds, so many times over.
_USUAL_SPREAD, _UNSEEN_DAYS = 0.09, 2.5


def fit_clones(groups: Groups, passes_voice_gate: Passes) -> CloneCalibration:
    """On the list whose honest answers are furthest off, since real logins are on other days."""
    honest = [group.where(group.of_kind(Kind.TARGET_CORRECT)) for group in groups]
    honest = [group for group in honest if len(group.trials)]
    clean = [group for group in honest if group.is_clean] or honest
    hardest = min(clean, key=lambda group: group.trials["cosine"].mean()).trial_list
    honest = [group for group in honest if group.trial_list == hardest]
    trials = np.concatenate([group.trials for group in honest])
    design = np.column_stack(
        [*(trials[n] * s for n, s in _PREDICTORS.items()), np.ones(len(trials))]
    )
    fitted = lsq_linear(
        design, trials["cosine"], ([0] * len(_PREDICTORS) + [-np.inf], np.inf), "bvls"
    )
    terms = {
        name: Term(sign * weight, float(trials[name].max()), float(trials[name].min()))
        for (name, sign), weight in zip(_PREDICTORS.items(), fitted.x.tolist(), strict=False)
    }
    seen = float(fitted.fun.std())
    spread = max(seen, _USUAL_SPREAD)
    calibration = CloneCalibration(Linear(float(fitted.x[-1]), terms), spread, 0.0, 0.0)
    passing = [
        group.where(passes_voice_gate(group)) for group in honest if group.is_clean
    ] or honest
    scores = np.concatenate([calibration.score(group.measures()) for group in passing])
    usual, strict = np.quantile(scores, (_COST, _STRICT_COST)).tolist() if len(scores) else (0, 0)
    lowered = _UNSEEN_DAYS * math.sqrt(1 - (seen / spread) ** 2)
    return msgspec.structs.replace(
        calibration, threshold=usual - lowered, strict_threshold=strict - lowered
    )
