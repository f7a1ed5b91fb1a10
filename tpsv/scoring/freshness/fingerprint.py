"""A word's fingerprint: 64 bits a frame, which a copy shares and an honest repeat does not.

Stores keep fingerprints whose audio is gone, so their making is part of the store's format.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tpsv.units import FRAME_RATE, SAMPLE_RATE, Decibels, Floats, Ints, Samples

FRAME = np.dtype("<u8")
_BITS_A_FRAME = 64
_WINDOW = np.hanning(512).astype(np.float32)
_HALF = len(_WINDOW) // 2
_TINY = np.finfo(np.float32).tiny
_BIT_VALUES = (128 >> np.arange(8, dtype=np.uint8))[:, None]
# From 310 to 2,310 Hz, which every telephone passes and where speech stands furthest above noise.
_BAND = np.arange(10, 10 + _BITS_A_FRAME + 1)
# A copy is sought as it is, and at speeds from 90 to 110 %. Each speed covers 0.7 % either way.
_SPEEDS = 1.0135 ** np.array([0, *range(-8, 0), *range(1, 8)])
# One finely sampled spectrum holds the band at every speed.
_OVERSAMPLING = 4
_BINS = np.rint(_OVERSAMPLING * np.outer(_SPEEDS, _BAND)).astype(int)
_PLACES = _BINS - _BINS.min()
# The rest of the transform is below the rounding of 32-bit numbers.
_RANK = 88
# An honest repeat fits better at the speed that matches its pitch. This takes that gain away.
_HANDICAPS = np.where(_SPEEDS == 1, 0, 2.0)
# A copy may be cut at any sample, so it is framed twice, half a frame apart.
_FRAMINGS = 2
_HOP = SAMPLE_RATE // FRAME_RATE // _FRAMINGS
_CONTEXT = _HALF + _FRAMINGS * _HOP
# Loud frames lie this near a word's upper quartile. Its peak could be set by one click.
_LOUD_RANGE: Decibels = 15.0
# More frames would cost more, and would favour long words, which honest repeats share most.
_COMPARED_FRAMES = 40
# So few of them find where a copy fits. All are then compared at that place alone.
_SEARCHED_FRAMES = 8


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Of a word, from its first loud frame to its last.

    bits: (speeds, framings, frames), with each change of speed undone. Only the first is stored.
    compared: the numbers of the loudest frames, the loudest first
    """

    bits: NDArray[np.uint64]
    compared: Ints

    def to_bytes(self) -> bytes:
        return self.bits[:1, :1].tobytes()

    def likeness(self, earlier: bytes) -> float:
        """How many more bits agree than differ where it fits best in `earlier` fingerprints.

        The unit is the standard deviation that independent random bits would give.
        """
        if not earlier or not self.compared.size:
            return 0.0
        length = self.bits.shape[-1]
        # The padding lets it overhang an earlier word that was cut shorter.
        margin = bytes(FRAME.itemsize * (length // 2 + 1))
        padded = np.frombuffer(margin + earlier + margin, FRAME)
        places = len(padded) - length + 1
        differing = np.zeros((len(_SPEEDS), _FRAMINGS, places), np.uint16)
        searched = np.arange(_SEARCHED_FRAMES) * len(self.compared) // _SEARCHED_FRAMES
        # A frame at a time stays in the cache, and is several times quicker than all at once.
        for frame in self.compared[searched].tolist():
            differing += np.bitwise_count(
                padded[frame : frame + places] ^ self.bits[..., frame, None]
            )
        found = padded[differing.argmin(axis=-1, keepdims=True) + self.compared]
        fewest = np.bitwise_count(found ^ self.bits[..., self.compared]).sum(-1, int).min(-1)
        total = _BITS_A_FRAME * len(self.compared)
        return float(np.max((total - 2 * fewest) / np.sqrt(total) - _HANDICAPS))


def fingerprint(samples: Samples, frames: slice) -> Fingerprint:
    """Of the word in these frames. Each bit is the sign of a difference of the log spectrum.

    The difference across frequency removes the level, and the second difference across time removes
    the channel and the smooth movements that a speaker repeats. What is left is chance detail.
    """
    start, stop = (_FRAMINGS * _HOP * frame for frame in (frames.start, frames.stop))
    heard = samples[max(start - _CONTEXT, 0) : stop + _CONTEXT]
    word, before = np.zeros(stop - start + 2 * _CONTEXT, np.float32), max(_CONTEXT - start, 0)
    word[before : before + len(heard)] = heard / max(np.abs(heard).max(), _TINY)
    power = _power(word)
    # Ratios of powers are in the same order as differences of their logarithms.
    changes = power[_FRAMINGS:] / power[:-_FRAMINGS]
    signs = _rises(changes[_FRAMINGS:] / changes[:-_FRAMINGS])
    levels = 10 * np.log10(power[_FRAMINGS:-_FRAMINGS:_FRAMINGS, _PLACES[0]].sum(axis=1))
    loud = np.flatnonzero(levels >= np.sort(levels)[3 * len(levels) // 4] - _LOUD_RANGE)
    bits = _frames_at_speeds(signs, loud[0], loud[-1])
    # Digital silence sets no bit, and is the same in every recording.
    sounding = loud[bits[..., loud - loud[0]].all(axis=(0, 1))]
    loudest = sounding[np.argsort(-levels[sounding])[:_COMPARED_FRAMES]]
    return Fingerprint(bits, loudest - loud[0])


def _power(word: Samples) -> Floats:
    """(hops, bins). A window's even part gives the real spectrum, and its odd part the rest."""
    halves = sliding_window_view(word, _HALF)
    early, late = halves[: -_HALF - 1 : _HOP], halves[_HALF:-1:_HOP, ::-1]
    folded = np.empty((2, *early.shape), np.float32)
    np.add(early, late, out=folded[0])
    np.subtract(early, late, out=folded[1])
    # A constant is digital silence too, and a matrix product would round its windows unalike.
    folded[0, ~folded[1].any(axis=1)] = 0
    to_basis, to_bins = _transform()
    parts = folded @ to_basis @ to_bins
    power: Floats = np.einsum("phb,phb->hb", parts, parts)
    power += 1e-15
    return power


@cache
def _transform() -> tuple[Floats, Floats]:
    """The windowed DFT's cosines and sines in the band, as (2, half, rank) and (2, rank, bins).

    So fine a sampling has few independent bins, and the two factors are quicker than an FFT.
    """
    size, bins = len(_WINDOW), np.arange(_BINS.min(), _BINS.max() + 1)
    angles = 2 * np.pi * np.outer(np.arange(_HALF) - (size - 1) / 2, bins) / (_OVERSAMPLING * size)
    dft = np.array([np.cos(angles), np.sin(angles)]) * _WINDOW[:_HALF, None] / np.sqrt(size)
    basis = np.linalg.eigh(dft @ dft.mT)[1][..., -_RANK:]
    return np.ascontiguousarray(basis, np.float32), (basis.mT @ dft).astype(np.float32)


def _rises(values: Floats) -> NDArray[np.uint64]:
    """(hops, bins) -> (speeds, hops): a bit for each bin, set if the next one's value is higher."""
    band = np.ascontiguousarray(values.T)[_PLACES.T]
    rises = (band[1:] > band[:-1]).view(np.uint8).reshape(FRAME.itemsize, 8, -1)
    packed = np.bitwise_or.reduce(rises * _BIT_VALUES, axis=1)
    return np.ascontiguousarray(packed.T).view(FRAME).reshape(len(_SPEEDS), -1)


def _frames_at_speeds(bits: NDArray[np.uint64], first: int, last: int) -> NDArray[np.uint64]:
    """(speeds, hops) -> (speeds, framings, frames), stretched in time about the middle frame."""
    hops = _FRAMINGS * np.arange(first, last + 1) + np.arange(_FRAMINGS)[:, None]
    middle = _FRAMINGS * (first + last) / 2
    nearest = np.rint(middle + (hops - middle) / _SPEEDS[:, None, None]).astype(int)
    return np.take_along_axis(bits[:, None], nearest.clip(0, bits.shape[1] - 1), axis=-1)
