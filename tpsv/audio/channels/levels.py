"""Sets a recording's level, so that a nonlinear channel treats loud and quiet files alike."""

import numpy as np

from tpsv.audio.features import HOP
from tpsv.units import Decibels, Floats, Samples

_SPEECH_RANGE: Decibels = 30.0


def amplitude(gain: Decibels) -> float:
    return float(10 ** (gain / 20))


def with_peak(samples: Floats, peak: float) -> Samples:
    return (samples / max(float(np.abs(samples).max()) / peak, 1e-9)).astype(np.float32)


def frame_powers(samples: Samples) -> Floats:
    frames = np.pad(samples, (0, -len(samples) % HOP)).reshape(-1, HOP)
    return np.asarray(np.mean(frames**2, axis=1))


def speech_rms(samples: Samples) -> float:
    """Leaves out the pauses."""
    powers = frame_powers(samples)
    return float(np.sqrt(powers[powers >= powers.max() * amplitude(-_SPEECH_RANGE) ** 2].mean()))


def apply_frame_gains(samples: Samples, gains: Floats) -> Samples:
    smooth = np.interp(np.arange(len(samples)), (np.arange(len(gains)) + 0.5) * HOP, gains)
    return np.asarray(samples * smooth, np.float32)
