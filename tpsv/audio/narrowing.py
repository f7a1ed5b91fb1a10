"""Takes wide speech down a plain telephone line, so that it can be compared with a caller's."""

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.units import SAMPLE_RATE, Floats, Samples

_MU = 255
# In hertz, where each line is 3 dB down.
_PASSBANDS = {Band.NARROW: (40, 3900), Band.HANDSET: (300, 3400)}
_LOW_ORDER, _HIGH_ORDER = 8, 24


def mu_law(samples: Floats) -> Floats:
    """Rounded to G.711's 8 bits. Full scale is 1."""
    steps = np.round(127 * np.log1p(_MU * np.abs(samples)) / np.log1p(_MU))
    return np.asarray(np.sign(samples) * np.expm1(steps / 127 * np.log1p(_MU)) / _MU)


def narrowed(samples: Samples, band: Band) -> Samples:
    """With the same timing. It needs no SciPy, which is slow to import."""
    size = 2 ** int(len(samples) + SAMPLE_RATE // 10).bit_length()
    hertz, (low, high) = np.fft.rfftfreq(size // 2, 2 / SAMPLE_RATE), _PASSBANDS[band]
    loss = (1 + (low / (hertz + 1)) ** (2 * _LOW_ORDER)) * (1 + (hertz / high) ** (2 * _HIGH_ORDER))
    narrow = np.fft.irfft(np.fft.rfft(samples, size)[: len(hertz)] / np.sqrt(loss).astype("f"))
    coded = mu_law(narrow / np.abs(narrow).max() / 2)
    return np.asarray(np.fft.irfft(np.fft.rfft(coded), size)[: len(samples)], np.float32)
