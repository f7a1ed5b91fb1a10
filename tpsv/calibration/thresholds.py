"""From impostors' scores to the threshold that holds a false-accept rate."""

import math

import numpy as np
from scipy.stats import nct, norm

from tpsv.units import Floats

MIN_FALSE_ACCEPTS = 10
"""With fewer impostors above a threshold, its rate is not known to within a factor of two."""
_CONFIDENCE = 0.75


def threshold_for(false_scores: Floats, rate: float) -> float:
    """The lowest that at most `rate` of the scores reach."""
    allowed = math.floor(rate * len(false_scores) + 1e-9)
    return float(np.nextafter(np.sort(false_scores)[-allowed - 1], np.inf))


def tolerance_limit(scores: Floats, speakers: int, rate: float) -> float:
    """What at most `rate` of normal scores exceed, if these came from so few independent speakers.

    A few speakers seldom include two who sound alike, so their own highest scores are too low.
    """
    root = np.sqrt(speakers)
    factor = nct.ppf(_CONFIDENCE, max(speakers - 1, 1), norm.isf(rate) * root) / root
    return float(scores.mean() + factor * scores.std(ddof=min(len(scores) - 1, 1)))
