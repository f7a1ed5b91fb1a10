"""Finds the sound in a recording, and measures how clean and how wide it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.band_edges import band_edges
from tpsv.audio.clipping import clipped_share
from tpsv.audio.features import BIN_HERTZ, HOP, PRE_EMPHASIS, FilterBank, power_spectra
from tpsv.audio.mirroring import mirror_frequency
from tpsv.audio.tones import tone_frames
from tpsv.units import (
    FRAME_RATE,
    SAMPLE_RATE,
    Decibels,
    Floats,
    Hertz,
    Ints,
    Mask,
    Samples,
    Seconds,
)

# The speech's level is that of its loudest fifth of a second, which no click can fill.
_LOUD_FRAMES = 20
_SPEECH_RANGE: Decibels = 35.0
_ABOVE_NOISE: Decibels = 6.0
LOUD_NOISE: Decibels = 28.0
# Beyond this signal-to-noise ratio, cleaner speech scores no better.
_CLEAN: Decibels = 45.0
ECHOING: Decibels = 12.0
_DIGITAL_SILENCE: Decibels = -85.0
# Sound must last this long to mark the start or end, and this much is kept around it.
_SUSTAINED_FRAMES = 7
_MARGIN_FRAMES = 35
_NEAR_FRAMES = 10
_GAP_FRAMES = 20
_EDGE_FRAMES = 3
_DECAY_BANDS = FilterBank(12, 200, 3400)
_DECAY_FRAMES = 4
_QUIET_PERCENT = 12

_CORE_BAND = (300.0, 3400.0)
_TELEPHONE_TOP = (2700.0, 3300.0)
_WIDE_TOP = (6200.0, 7000.0)
_UPPER_BAND = (4300.0, 7000.0)
# Speech is rarely this much weaker in a band than in the core; what a filter leaves there is.
_EMPTY_BAND: Decibels = -35.0

# Half of the pre-emphasis is undone, so that neither hum nor hiss rules a frame's level.
_LOUDNESS = np.where(
    (BIN_HERTZ > 120) & (BIN_HERTZ < 3750),
    1 / np.abs(1 - PRE_EMPHASIS * np.exp(2j * np.pi * BIN_HERTZ / SAMPLE_RATE)),
    0,
).astype(np.float32)


class Band(StrEnum):
    """Each lies within the one before it."""

    WIDE = "wide"
    NARROW = "narrow"
    """All that 8 kHz sampling keeps."""
    HANDSET = "handset"
    """300 to 3,400 Hz, which every telephone line passes."""

    @property
    def edges(self) -> tuple[Hertz, Hertz]:
        return {"wide": (0, 8000), "narrow": (80, 3700), "handset": (300, 3400)}[self]

    def among(self, bands: Sequence["Band"]) -> tuple["Band", ...]:
        """Those of `bands` in which sound that fills this one can be judged, the widest first.

        Where there is no handset band, the narrow one serves for every telephone.
        """
        filled = tuple(band for band in tuple(Band)[tuple(Band).index(self) :] if band in bands)
        return filled or tuple(band for band in bands if band != Band.WIDE)


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """The frames from just before the first sound to just after the last.

    power: (frames, bins)
    active: (frames,), those that stand out from the noise
    """

    power: Floats
    active: Mask
    first_frame: int
    snr: Decibels
    """From the loud speech down to the pauses, which is some 6 dB more than a mean SNR."""
    band: Band | None
    """The widest that the sound fills; None if it is duller than a telephone."""
    clipped: float = 0.0
    """The share of the speech's samples that were cut off."""

    @property
    def bands(self) -> tuple[Band, ...]:
        """All that the sound fills, the widest first."""
        return self.band.among(tuple(Band)) if self.band else ()

    @property
    def useful_snr(self) -> Decibels:
        return min(self.snr, _CLEAN)

    def times_of(self, frames: slice) -> tuple[Seconds, Seconds]:
        """Their start and end in the samples that were analysed."""
        first = self.first_frame
        return (first + frames.start) / FRAME_RATE, (first + frames.stop) / FRAME_RATE

    def frames_between(self, start: Seconds, end: Seconds) -> slice:
        """The frames whose middles lie between the two times."""
        return slice(*np.searchsorted(self._middles, (start, end)))

    @cached_property
    def _middles(self) -> Floats:
        return (self.first_frame + np.arange(len(self.power)) + 0.5) / FRAME_RATE

    @cached_property
    def levels(self) -> Floats:
        """(frames,), in decibels above the loud speech."""
        levels = _decibels(self.power @ _LOUDNESS)
        return levels - _speech_and_noise(levels)[0]

    @cached_property
    def quietest(self) -> Mask:
        """The frames that show its steady noise."""
        quietest: Mask = self.levels <= np.percentile(self.levels, _QUIET_PERCENT)
        return quietest

    @cached_property
    def near_active(self) -> Mask:
        """Speech with a little of each pause, however long the pauses are."""
        near: Mask = np.convolve(self.active, np.ones(2 * _NEAR_FRAMES + 1)) > 0
        return near[_NEAR_FRAMES:-_NEAR_FRAMES]

    @cached_property
    def decay_db(self) -> Decibels:
        """How far the sound drops in 40 ms at the ends of syllables. Echo keeps it under 10."""
        levels = _DECAY_BANDS.log_energies(self.power, self.active) * 10 / np.log(10)
        later = np.pad(levels[_DECAY_FRAMES:], ((0, _DECAY_FRAMES), (0, 0)), "edge")
        return float(np.percentile((levels - later)[self.active], 95))


def analyse(samples: Samples) -> Spectrogram | None:
    """None if there is no lasting sound."""
    peak = np.abs(samples).max(initial=0)
    if peak < np.finfo(np.float32).tiny:
        return None
    power = power_spectra(samples / peak)
    if len(power) < _LOUD_FRAMES:
        return None
    power = _without_tones(power)
    loudness = power @ _LOUDNESS
    kept = _lasting_sound(_decibels(loudness))
    if kept is None:
        return None
    power, loudness = power[kept], loudness[kept]
    speech, noise = _speech_and_noise(_decibels(loudness))
    active = _active(loudness, speech, speech - noise)
    band = _band(power, active, speech - noise)
    sound = samples[kept.start * HOP : kept.stop * HOP]
    return Spectrogram(power, active, kept.start, speech - noise, band, clipped_share(sound))


def uncut(power: Floats) -> Spectrogram | None:
    """All the frames of a stream's latest seconds, with no band measured. None for no sound."""
    loudness = power @ _LOUDNESS
    if np.count_nonzero(loudness) < _LOUD_FRAMES:
        return None
    speech, noise = _speech_and_noise(_decibels(loudness))
    return Spectrogram(power, _active(loudness, speech, speech - noise), 0, speech - noise, None)


def running_speech(speech: Mask) -> Ints:
    """The numbers of those frames, with the gaps of up to 0.2 s and a little of each end."""
    spoken, kept = np.flatnonzero(speech), np.zeros_like(speech)
    for run in np.split(spoken, np.flatnonzero(np.diff(spoken) > _GAP_FRAMES) + 1):
        kept[max(run[0] - _EDGE_FRAMES, 0) : run[-1] + 1 + _EDGE_FRAMES] = True
    return np.flatnonzero(kept)


def _without_tones(power: Floats) -> Floats:
    """A beep is the same for every caller, so its frames become the recording's quietest sound."""
    is_tone = tone_frames(power)
    if is_tone.any():
        levels = np.where(is_tone, np.inf, power @ _LOUDNESS)
        quietest = np.argsort(levels)[: max(np.sum(~is_tone) // 20, 1)]
        power[is_tone] = power[np.resize(quietest, is_tone.sum())]
    return power


def _lasting_sound(levels: Floats) -> slice | None:
    speech, noise = _speech_and_noise(levels)
    loud = levels > max(speech - 30, min(noise + 10, speech - 10))
    lasting = np.flatnonzero(sliding_window_view(loud, _SUSTAINED_FRAMES).all(axis=1))
    if len(lasting) == 0:
        return None
    first, last = int(lasting[0]), int(lasting[-1]) + _SUSTAINED_FRAMES
    return slice(max(first - _MARGIN_FRAMES, 0), last + _MARGIN_FRAMES)


def _active(loudness: Floats, speech: Decibels, snr: Decibels) -> Mask:
    """In loud noise, frames that barely rise above it still tell voices apart, and are kept."""
    smooth = _decibels(np.convolve(loudness, np.full(5, 0.2), "same"))
    clearance = np.clip((snr - 14) / 4, 1.5, _ABOVE_NOISE)
    above_noise = smooth > min(_speech_and_noise(smooth)[1] + clearance, speech - 10)
    active: Mask = above_noise & (_decibels(loudness) > speech - _SPEECH_RANGE)
    return active


def _decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 1e-20))


def _speech_and_noise(levels: Floats) -> tuple[Decibels, Decibels]:
    speech = np.sort(levels)[-_LOUD_FRAMES]
    return float(speech), float(np.percentile(levels[levels > speech + _DIGITAL_SILENCE], 5))


def _band(power: Floats, active: Mask, snr: Decibels) -> Band | None:
    def energy(band: tuple[Hertz, Hertz]) -> Floats:
        first, last = np.searchsorted(BIN_HERTZ, band)
        energies: Floats = power[:, first:last].mean(axis=1)
        return energies

    def is_filled(band: tuple[Hertz, Hertz]) -> bool:
        share = energy(band)[active].sum() / energy(_CORE_BAND)[active].sum()
        return bool(_decibels(share) > _EMPTY_BAND)

    if not is_filled(_TELEPHONE_TOP):
        return None
    # Faint hiss can fill the top of a telephone recording, but it does not rise and fall with the
    # words. Loud noise hides the difference, and the wide band then does better.
    loud, quiet = _speech_and_noise(_decibels(energy(_UPPER_BAND)))
    is_speech = loud - quiet > _ABOVE_NOISE or snr < LOUD_NOISE
    # Upsampling with no filter fills the top with a mirror image, which is alike for everyone.
    if is_filled(_WIDE_TOP) and is_speech and mirror_frequency(power, active) is None:
        return Band.WIDE
    edges = band_edges(power, active)
    return Band.NARROW if edges.low_is_filled and edges.high_is_filled else Band.HANDSET
