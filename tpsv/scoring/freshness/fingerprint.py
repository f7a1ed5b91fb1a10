"""A word's fingerprint: 64 bits a frame, which a copy shares and an honest repeat does not.

Stores keep fingerprints whose audio is gone, so their making is part of the store's format.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tpsv.units import FRAME_RATE, SAMPLE_RATE, Decibels, Ints, Samples

FRAME = np.dtype("<u8")
_BITS_A_FRAME = 64
_WINDOW = np.hanning(512).astype(np.float32)
# From 310 to 2,310 Hz, which every telephone passes and where speech stands furthest above noise.
_BINS = slice(10, 10 + _BITS_A_FRAME + 1)
# A copy may be cut at any sample, so it is framed twice, half a frame apart.
_FRAMINGS = 2
_HOP = SAMPLE_RATE // FRAME_RATE // _FRAMINGS
_CONTEXT = len(_WINDOW) // 2 + _FRAMINGS * _HOP
# Loud frames lie this near a word's upper quartile. Its peak could be set by one click.
_LOUD_RANGE: Decibels = 15.0
# More frames would cost more, and would favour long words, which honest repeats share most.
_COMPARED_FRAMES = 40


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Of a word, from its first loud frame to its last.

    bits: (framings, frames)
    compared: the numbers of the loudest frames
    """

    bits: NDArray[np.uint64]
    compared: Ints

    def to_bytes(self) -> bytes:
        return self.bits[:1].tobytes()

    def likeness(self, earlier: bytes) -> float:
        """How many more bits agree than differ where it fits best in `earlier` fingerprints.

        The unit is the standard deviation that independent random bits would give.
        """
        if not earlier or not self.compared.size:
            return 0.0
        # The padding lets it overhang an earlier word that was cut shorter.
        margin = bytes(FRAME.itemsize * (self.bits.shape[1] // 2 + 1))
        padded = np.frombuffer(margin + earlier + margin, FRAME)
        places = len(padded) - self.bits.shape[1] + 1
        differing = np.zeros((_FRAMINGS, places), np.uint16)
        # A frame at a time stays in the cache, and is several times quicker than all at once.
        for frame in self.compared.tolist():
            differing += np.bitwise_count(
                padded[frame : frame + places] ^ self.bits[:, frame, None]
            )
        total = _BITS_A_FRAME * len(self.compared)
        return float((total - 2 * int(differing.min())) / np.sqrt(total))


def fingerprint(samples: Samples, frames: slice) -> Fingerprint:
    """Of the word in these frames. Each bit is the sign of a difference of the log spectrum.

    The difference across frequency removes the level, and the second difference across time removes
    the channel and the smooth movements that a speaker repeats. What is left is chance detail.
    """
    start, stop = (_FRAMINGS * _HOP * frame for frame in (frames.start, frames.stop))
    word = samples[max(start - _CONTEXT, 0) : stop + _CONTEXT]
    before = max(_CONTEXT - start, 0)
    word = np.pad(word, (before, stop - start + 2 * _CONTEXT - before - len(word)))
    word = word / max(np.abs(word).max(), np.finfo(np.float32).tiny)
    windows = sliding_window_view(word, len(_WINDOW))[:-1:_HOP] * _WINDOW
    spectra = np.fft.rfft(windows, norm="ortho")[:, _BINS]
    power = spectra.real**2 + spectra.imag**2 + np.float32(1e-15)

    slopes = np.diff(np.log(power), axis=1)
    signs = (np.diff(slopes[first::_FRAMINGS], 2, axis=0) > 0 for first in range(_FRAMINGS))
    bits = np.stack([np.packbits(each, axis=1).view(FRAME)[:, 0] for each in signs])
    levels = 10 * np.log10(power[::_FRAMINGS][1:-1].sum(axis=1))
    loud = np.flatnonzero(levels >= np.sort(levels)[3 * len(levels) // 4] - _LOUD_RANGE)
    # Digital silence sets no bit, and is the same in every recording.
    sounding = loud[bits[:, loud].all(axis=0)]
    loudest = sounding[np.argsort(-levels[sounding])[:_COMPARED_FRAMES]]
    return Fingerprint(bits[:, loud[0] : loud[-1] + 1], loudest - loud[0])
