"""Finds beeps and keypad tones."""

import numpy as np

from tpsv.audio.features import BIN_HERTZ, PRE_EMPHASIS
from tpsv.units import SAMPLE_RATE, Floats, Ints, Mask

# A tone's peak keeps its place and height for this many frames, within this share of its power.
_STEADY_FRAMES = 5
_STEADY_CHANGE = 0.05
# Two peaks hold this share of a tone's frame. A vowel spreads its power over more harmonics.
MIN_PURITY = 0.85
# Faint hum or a DC offset in a pause is steady too, but lies over 35 dB below the highest peak.
_RANGE = 10**-3.5
# The frames whose windows catch only the start or the end of a tone.
_EDGE_FRAMES = 3

_PEAK = np.arange(-2, 3)
# Pre-emphasis is undone above 1 kHz, where it would let hiss or overtones hide a tone. Below that
# it stays, and keeps a voice's fundamental from ruling the frame.
_FLAT = (
    np.abs(1 - PRE_EMPHASIS * np.exp(2j * np.pi * np.maximum(BIN_HERTZ, 1000) / SAMPLE_RATE)) ** -2
).astype(np.float32)


def tone_frames(power: Floats) -> Mask:
    """(frames,): those of `power`, (frames, bins), that one or two steady sinusoids dominate."""
    mask = np.zeros(len(power), bool)
    starts = np.arange(len(power) - _STEADY_FRAMES + 1)
    if len(starts) == 0:
        return mask
    flat = power * _FLAT
    heights = flat.max(axis=1)
    is_loud = heights[starts] > _RANGE * heights.max()
    starts = starts[is_loud & (_change(flat, starts) < _STEADY_CHANGE)]
    starts = starts[_purity(flat[starts + _STEADY_FRAMES // 2]) > MIN_PURITY]
    reach = np.arange(-_EDGE_FRAMES, _STEADY_FRAMES + _EDGE_FRAMES)
    mask[np.clip(starts[:, None] + reach, 0, len(mask) - 1)] = True
    return mask


def _peak_bins(power: Floats) -> Ints:
    """(frames, 5): the bins under the window's main lobe at each frame's highest peak."""
    return np.asarray(np.clip(power.argmax(axis=1)[:, None] + _PEAK, 0, power.shape[1] - 1))


def _change(power: Floats, starts: Ints) -> Floats:
    """How far each start's highest peak moves in the frames that follow, as a share of itself."""
    bins = _peak_bins(power[: len(starts)])
    frames = np.arange(_STEADY_FRAMES)[:, None] + starts
    peaks = power.take(frames[:, :, None] * power.shape[1] + bins)
    return np.asarray(np.ptp(peaks, axis=0).sum(axis=1) / (peaks[0].sum(axis=1) + 1e-20))


def _purity(power: Floats) -> Floats:
    rest = power.copy()
    for _ in range(2):
        np.put_along_axis(rest, _peak_bins(rest), 0, axis=1)
    return np.asarray(1 - rest.sum(axis=1) / power.sum(axis=1))
