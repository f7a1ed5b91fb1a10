"""Tells music from speech, by how long its notes last."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.spectrogram import Spectrogram

MUSICAL = 0.16
"""Speech has a steadiness of about 0.02, or 0.1 in an echoing room, and hold music about 0.4."""

# From 310 to 3,300 Hz, which every line passes.
_BINS = slice(10, 106)
_BANDS, _ENVELOPE_BINS = 8, 9
_NOTE_FRAMES, _SYLLABLE_FRAMES = 12, 8


def steadiness(spectrogram: Spectrogram) -> float:
    """How well the partials match 0.12 s later, over how far the bands' levels move meanwhile."""
    power, active = spectrogram.power[:, _BINS], spectrogram.active
    is_held = active[_NOTE_FRAMES:] & active[:-_NOTE_FRAMES]
    if not is_held.any():
        return 0.0
    power = power / power.mean()
    logs = np.log(power + 1e-4)
    padded = np.pad(logs, ((0, 0), (_ENVELOPE_BINS // 2,) * 2), "edge")
    ripple = logs - sliding_window_view(padded, _ENVELOPE_BINS, axis=1).mean(axis=2)
    ripple /= np.linalg.norm(ripple, axis=1, keepdims=True) + 1e-9
    held = (ripple[_NOTE_FRAMES:] * ripple[:-_NOTE_FRAMES]).sum(axis=1)[is_held].mean()
    levels = np.log(power.reshape(len(power), _BANDS, -1).sum(axis=2) + 1e-3)
    moves = np.abs(levels[_SYLLABLE_FRAMES:] - levels[:-_SYLLABLE_FRAMES])
    return float(
        held / (moves[active[_SYLLABLE_FRAMES:] | active[:-_SYLLABLE_FRAMES]].mean() + 1e-3)
    )
