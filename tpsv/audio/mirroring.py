"""Finds the mirror image that upsampling without a filter leaves above the old Nyquist limit."""

import numpy as np

from tpsv.audio.features import BIN_HERTZ
from tpsv.units import Floats, Hertz, Mask

# Half of 8, 11.025 and 12 kHz.
MIRRORS: tuple[Hertz, ...] = (4000.0, 5512.5, 6000.0)
# Unmirrored speech stays under 0.2.
MIN_SYMMETRY = 0.25

# Even a good resampler leaves an image in its transition band, so the nearest bins are left out.
_OFFSETS = np.arange(12, 48)
# A few frames can agree by chance, and more than this many only cost time.
_MIN_FRAMES, _MAX_FRAMES = 20, 128


def mirror_frequency(power: Floats, active: Mask) -> Hertz | None:
    """The frequency above which `power`, (frames, bins), only repeats what lies below, if any."""
    speech = np.flatnonzero(active)
    if len(speech) < _MIN_FRAMES:
        return None
    frames = power[speech[:: -(-len(speech) // _MAX_FRAMES)]]
    best, hertz = max((_symmetry(frames, hertz), hertz) for hertz in MIRRORS)
    return hertz if best > MIN_SYMMETRY else None


def _symmetry(power: Floats, mirror: Hertz) -> float:
    """The correlation between the fine detail of the spectra on the two sides of `mirror`."""
    twice = round(2 * mirror / BIN_HERTZ[1])
    below = twice // 2 - _OFFSETS
    lower, upper = _detail(power[:, below]), _detail(power[:, twice - below])
    return float(lower @ upper / (np.sqrt((lower @ lower) * (upper @ upper)) + 1e-9))


def _detail(power: Floats) -> Floats:
    """Differences over frequency remove each frame's level, and those over time any filter."""
    logs = np.log(power + np.float32(1e-20))
    return np.asarray(np.diff(logs[:, 2:] - logs[:, :-2], axis=0)).ravel()
