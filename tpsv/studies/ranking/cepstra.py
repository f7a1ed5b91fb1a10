"""Eatock and Mason's 12th-order mel and LPC cepstra, without c0 or mean subtraction."""

import numpy as np
from scipy.fft import dct

from tpsv.audio.features import BIN_HERTZ, FilterBank
from tpsv.audio.spectrogram import Band
from tpsv.units import Floats

ORDER = 12
FILTERS = {Band.WIDE: FilterBank(24, 100.0, 7600.0), Band.NARROW: FilterBank(20, 300.0, 3400.0)}
# This floor is far below 16-bit rounding noise, and only keeps the log of digital silence finite.
SILENCE = 1e-16
# Keeps the normal equations of a pure tone solvable.
_WHITE_NOISE = 1e-9
_CEPSTRUM_POINTS = 256


def mel_cepstra(power: Floats, band: Band) -> Floats:
    """(..., bins) -> (..., ORDER)"""
    logs = np.log(FILTERS[band].energies(power) + np.float32(SILENCE))
    return np.asarray(dct(logs, norm="ortho")[..., 1 : ORDER + 1], np.float32)


def lpc_cepstra(power: Floats, band: Band) -> Floats:
    """(..., bins) -> (..., ORDER), of an all-pole model of just the band."""
    first, last = np.searchsorted(BIN_HERTZ, [FILTERS[band].low, FILTERS[band].high])
    return all_pole_cepstra(power[..., first:last].astype(float) + SILENCE).astype(np.float32)


def all_pole_cepstra(spectra: Floats) -> Floats:
    lags = np.fft.irfft(spectra)[..., : ORDER + 1]
    lags[..., 0] *= 1 + _WHITE_NOISE
    places = np.arange(ORDER)
    predictor = np.linalg.solve(lags[..., abs(places - places[:, None])], lags[..., 1:, None])
    inverse_filter = np.insert(-predictor[..., 0], 0, 1, axis=-1)
    log_spectra = -2 * np.log(np.abs(np.fft.rfft(inverse_filter, _CEPSTRUM_POINTS)))
    return np.fft.irfft(log_spectra)[..., 1 : ORDER + 1]
