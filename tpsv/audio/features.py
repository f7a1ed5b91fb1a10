"""Samples to power spectra, and power spectra to filter-bank and cepstral features."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.files import Settings
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Floats, Hertz, Mask, Samples

# Every model shares one spectrum, so its framing is the one that Sphinx's model was trained on.
WINDOW = 410
HOP = SAMPLE_RATE // FRAME_RATE
PRE_EMPHASIS = 0.97
_FFT_SIZE = 512
BIN_HERTZ = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)


def power_spectra(samples: Samples, window: int = WINDOW) -> Floats:
    """(frames, bins), pre-emphasised. Less than one window of samples gives no frames."""
    if len(samples) <= window:
        return np.zeros((0, len(BIN_HERTZ)), np.float32)
    emphasised = samples[1:] - np.float32(PRE_EMPHASIS) * samples[:-1]
    windows = sliding_window_view(emphasised, window)[::HOP]
    padded = np.zeros((len(windows), _FFT_SIZE), np.float32)
    np.multiply(windows, np.hamming(window).astype(np.float32), out=padded[:, :window])
    spectra = np.fft.rfft(padded, norm="ortho")
    power: Floats = spectra.real**2 + spectra.imag**2
    return power


class FilterBank(Settings, frozen=True):
    """Triangular filters, evenly spaced on a scale that is linear below `knee`; 700 is mel."""

    bands: int
    low: Hertz
    high: Hertz
    knee: Hertz = 700.0
    snap_to_bins: bool = False
    floor: float = 1e-6
    """Added to each band, as a share of the speech's mean power."""

    def __post_init__(self) -> None:
        is_spread = 0 <= self.low < self.high <= SAMPLE_RATE / 2 and 2 <= self.bands <= 128
        if not (is_spread and self.knee > 0 and self.floor >= 0):
            raise ValueError("give 2 to 128 bands, from `low` up to a `high` of at most 8000")

    @property
    def corners(self) -> Floats:
        """(bands + 2,), in hertz: `low`, each filter's centre, and `high`."""
        low, high = np.log1p(np.array([self.low, self.high]) / self.knee)
        return np.asarray(self.knee * np.expm1(np.linspace(low, high, self.bands + 2)))

    def energies(self, power: Floats) -> Floats:
        """(frames, bands)"""
        return power @ _filters(self)

    def log_energies(self, power: Floats, speech: Mask) -> Floats:
        """(frames, bands), less their mean over the `speech` frames."""
        return self.logs_of(self.energies(power), speech)

    def logs_of(self, energies: Floats, speech: Mask) -> Floats:
        logs: Floats = np.log(energies / energies[speech].mean() + np.float32(self.floor))
        logs -= logs[speech].mean(axis=0)
        return logs


class FrontEnd(Settings, frozen=True):
    """Cepstra from c0 up, then the first few's differences, then differences of those."""

    filters: FilterBank
    cepstra: int
    deltas: int
    accelerations: int
    delta_span: int = 1
    lifter: int = 0

    def __post_init__(self) -> None:
        counts = [1, self.accelerations, self.deltas, self.cepstra, self.filters.bands]
        if counts != sorted(counts) or not 1 <= self.delta_span <= 10:
            raise ValueError(
                "keep 1 ≤ accelerations ≤ deltas ≤ cepstra ≤ bands, and delta_span from 1 to 10"
            )

    @property
    def size(self) -> int:
        return self.cepstra + self.deltas + self.accelerations

    def features(self, power: Floats, speech: Mask) -> Floats:
        """(frames, size)"""
        cepstra = self.filters.log_energies(power, speech) @ _cosines(self)
        span = self.delta_span
        padded = np.pad(cepstra[:, : self.deltas], ((span + 1, span + 1), (0, 0)), "edge")
        deltas = padded[2 * span :] - padded[: -2 * span]
        accelerations = (deltas[2:] - deltas[:-2])[:, : self.accelerations]
        return np.hstack([cepstra, deltas[1:-1], accelerations])


@cache
def _filters(bank: FilterBank) -> Floats:
    """(bins, bands), each of unit area."""
    edges = bank.corners
    if bank.snap_to_bins:
        edges = np.round(edges / BIN_HERTZ[1]) * BIN_HERTZ[1]
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    hertz = BIN_HERTZ[:, None]
    triangles = np.minimum((hertz - left) / (centre - left), (right - hertz) / (right - centre))
    return np.asarray(triangles.clip(min=0) * 2 / (right - left), np.float32)


def dct_basis(size: int, count: int) -> Floats:
    """(size, count): the first columns of the orthonormal DCT-II, with no need for SciPy."""
    basis = np.cos(np.pi * np.outer(np.arange(size) + 0.5, np.arange(count)) / size)
    return np.asarray(basis / np.linalg.norm(basis, axis=0))


@cache
def _cosines(front_end: FrontEnd) -> Floats:
    """(bands, cepstra): the orthonormal DCT-II, liftered."""
    orders = np.arange(front_end.cepstra)
    basis = dct_basis(front_end.filters.bands, front_end.cepstra)
    if front_end.lifter:
        basis *= 1 + front_end.lifter / 2 * np.sin(np.pi * orders / front_end.lifter)
    return np.asarray(basis, np.float32)
