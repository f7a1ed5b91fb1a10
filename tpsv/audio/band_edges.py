"""Whether speech reaches past the edges of the telephone band, 300 to 3400 Hz."""

from dataclasses import dataclass

import numpy as np

from tpsv.audio.features import BIN_HERTZ, PRE_EMPHASIS
from tpsv.units import SAMPLE_RATE, Decibels, Floats, Hertz, Mask

# Each edge is a band that the filters have emptied, and a band inside to compare it with.
_LOW = (90.0, 190.0), (300.0, 1000.0)
_HIGH = (3590.0, 3700.0), (2700.0, 3300.0)
# The analysis window's leakage alone keeps the low edge at about -25 dB.
EMPTY_LOW: Decibels = -18.0
EMPTY_HIGH: Decibels = -17.0

_DE_EMPHASIS = np.abs(1 - PRE_EMPHASIS * np.exp(2j * np.pi * BIN_HERTZ / SAMPLE_RATE)) ** -2


@dataclass(frozen=True)
class BandEdges:
    """Each edge's level against the band inside it. Noise added after a filter fills it too."""

    low: Decibels
    high: Decibels

    @property
    def low_is_filled(self) -> bool:
        """A voice pitched above about 250 Hz can leave it empty on any channel."""
        return self.low > EMPTY_LOW

    @property
    def high_is_filled(self) -> bool:
        return self.high > EMPTY_HIGH


def band_edges(power: Floats, active: Mask) -> BandEdges:
    """`power` is (frames, bins) and pre-emphasised. With no sound, both edges are empty."""
    spectrum = (active.astype(power.dtype) @ power) * _DE_EMPHASIS

    def level(band: tuple[Hertz, Hertz]) -> float:
        first, last = np.searchsorted(BIN_HERTZ, band)
        return float(spectrum[first:last].mean())

    low, high = (level(edge) / (level(inside) + 1e-30) for edge, inside in (_LOW, _HIGH))
    return BandEdges(*(float(10 * np.log10(ratio + 1e-10)) for ratio in (low, high)))
