"""Tells which key of a telephone was pressed, from its two tones (DTMF) in a stream's sound."""

from dataclasses import dataclass

import numpy as np

from tpsv.audio.features import BIN_HERTZ, HOP, PRE_EMPHASIS, WINDOW, power_spectra
from tpsv.units import SAMPLE_RATE, Decibels, Floats, Ints, Mask, Samples, Seconds

KEYS = "123456789*0#"
ROW_HERTZ = (697, 770, 852, 941)
COLUMN_HERTZ = (1209, 1336, 1477)

# A keypad's tones are within 1.5 % of these frequencies, and last at least 40 ms.
_TOLERANCE = 0.02
_FRAMES = 3
# A high voice can have two harmonics in the right places, but has others too.
_PURITY = 0.9
_TWIST: Decibels = 10.0
# Of full scale. A fainter key is somebody else's.
_FAINTEST: Decibels = -45.0
_MAIN_LOBE = np.arange(-2, 3)
# Undoes the pre-emphasis and the window, but not for hum, so that a frame's sum is its mean square.
_TO_POWER = (BIN_HERTZ > 120) / (
    np.abs(1 - PRE_EMPHASIS * np.exp(2j * np.pi * BIN_HERTZ / SAMPLE_RATE)) ** 2
    * np.square(np.hamming(WINDOW)).sum()
    / 2
)
_TO_POWER = _TO_POWER.astype(np.float32)


@dataclass(frozen=True)
class KeyTone:
    """`seconds` is the time from the start of the tone to the end of the samples."""

    key: str
    seconds: Seconds


class Keypad:
    def __init__(self) -> None:
        self._samples: Samples = np.zeros(0, np.float32)

    def add(self, samples: Samples) -> KeyTone | None:
        """The first key that is heard, which may have begun in earlier samples."""
        heard = np.concatenate([self._samples, samples])
        keys = _keys(power_spectra(heard) * _TO_POWER)
        self._samples = heard[max(len(keys) - _FRAMES + 1, 0) * HOP :]
        for first in np.flatnonzero(keys >= 0):
            if (keys[first : first + _FRAMES] == keys[first]).sum() == _FRAMES:
                return KeyTone(KEYS[keys[first]], (len(heard) - first * HOP + WINDOW) / SAMPLE_RATE)
        return None


def _keys(power: Floats) -> Ints:
    """(frames,), each frame's place in `KEYS`, or -1."""
    row, low, is_row = _tone(power, ROW_HERTZ)
    column, high, is_column = _tone(power, COLUMN_HERTZ)
    is_pure = low + high > np.maximum(_PURITY * power.sum(axis=1), 10 ** (_FAINTEST / 10))
    is_even = np.maximum(low, high) < 10 ** (_TWIST / 10) * np.minimum(low, high)
    return np.where(is_row & is_column & is_pure & is_even, row * len(COLUMN_HERTZ) + column, -1)


def _tone(power: Floats, choices: tuple[int, ...]) -> tuple[Ints, Floats, Mask]:
    """For each frame's highest peak among them: the nearest, its power, and if it is in tune."""
    first, last = np.searchsorted(BIN_HERTZ, (choices[0], choices[-1]))
    bins = first - 1 + power[:, first - 1 : last + 1].argmax(axis=1)[:, None] + _MAIN_LOBE
    lobes = np.take_along_axis(power, bins, axis=1)
    heights = lobes.sum(axis=1)
    hertz = (lobes * BIN_HERTZ[bins]).sum(axis=1) / (heights + 1e-20)
    errors = np.abs(hertz[:, None] / choices - 1)
    return errors.argmin(axis=1), heights, errors.min(axis=1) < _TOLERANCE
