"""Measures clipping by the samples that it piles up at one amplitude."""

import numpy as np

from tpsv.audio.features import HOP
from tpsv.units import Floats, Samples

# Unclipped speech stays under this, and an overload of 10 dB gives about 5 %.
CLIPPED = 0.02

# The steps are wide enough to hold the ripple that resampling puts on a flat top. The pile is
# sought from 0.4 of the peak up, since filters and codecs overshoot it.
_STEPS = 20
_FIRST_STEP = 8
_SPEECH_RANGE = 1e-3


def clipped_share(samples: Samples) -> float:
    """The share of the speech's samples that were cut off, at whatever level they now lie.

    In speech each amplitude is rarer than those below it, so what breaks that order is counted.
    A filter that turns the phase, as a handset's does, scatters the pile and hides it.
    """
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    powers = np.einsum("ij,ij->i", frames, frames)
    speech = frames[powers > _SPEECH_RANGE * powers.max(initial=0)].ravel()
    if len(speech) == 0:
        return 0.0
    return (_piled_up(speech) + _piled_up(-speech)) / len(speech)


def _piled_up(samples: Floats) -> int:
    """Of the positive samples. Removing a DC offset leaves each polarity its own ceiling."""
    peak = samples.max()
    if peak <= 0:
        return 0
    high = samples[samples >= peak * _FIRST_STEP / _STEPS]
    steps = np.minimum((high / peak * _STEPS).astype(np.intp), _STEPS - 1)
    counts = np.bincount(steps, minlength=_STEPS)[_FIRST_STEP:]
    return int((counts - np.minimum.accumulate(counts)).sum())
