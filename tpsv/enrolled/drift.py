"""Notices that a speaker's scores are falling, as after a new phone or some years."""

from collections.abc import Iterable

import numpy as np

from tpsv.decision.evidence import Gate
from tpsv.store.records import Scores

ATTEMPTS_WEIGHED = 40
_RECENT = 5
_LEAST_FALL = 3.0


def drift_of(attempts: Iterable[Scores | None], model_id: str) -> float | None:
    """How far the median of the last few speaker scores lies below that of the earlier ones.

    None unless all but one of them are below nearly all the earlier ones, which one bad day or one
    impostor does not bring about. Only this model's scores of the right words count.

    attempts: the oldest first
    """
    own = [each.gates for each in attempts if each and each.model == model_id]
    scored = [gates for gates in own if Gate.SPEAKER in gates and Gate.TEXT in gates]
    scores = [g[Gate.SPEAKER][0] for g in scored if g[Gate.TEXT][0] >= g[Gate.TEXT][1]]
    earlier, recent = scores[-ATTEMPTS_WEIGHED:-_RECENT], sorted(scores[-_RECENT:])
    if len(earlier) < _RECENT or recent[-2] >= np.percentile(earlier, 10):
        return None
    fall = float(np.median(earlier) - np.median(recent))
    return fall if fall >= _LEAST_FALL else None
