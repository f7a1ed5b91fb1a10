"""Draws batches of short crops, in groups that each share a new channel.

The channels are simulated on filter-bank energies, which costs little beside the network.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from scipy.fft import dct

from tpsv.audio.features import power_spectra
from tpsv.audio.spectrogram import Band
from tpsv.scoring.voice.tdnn import FILTERS, filters_within, network_input
from tpsv.training.tdnn.speech import WARPS, Piece, Voice
from tpsv.units import FRAME_RATE, SAMPLE_RATE, Floats, Ints, Mask

GROUP = 8
_BATCH = 12 * GROUP
_FRAMES = 152
# A speaker with more speech is drawn more often, but less than in proportion.
_SHARE_EXPONENT = 0.7
_SHARE_NARROWED = 0.3
_SHARE_AT_OTHER_PITCH = 0.55
_PLACES = np.linspace(0, 1, FILTERS.bands, dtype=np.float32)
# The harmonics are what the low cepstra leave out, where the filters are narrow enough to see them.
_CEPSTRA = dct(np.eye(FILTERS.bands), norm="ortho", axis=0)[15:]
_HARMONICS = np.asarray(
    _CEPSTRA.T @ _CEPSTRA * np.interp(FILTERS.corners[1:-1], (1800, 2800), (1, 0)), np.float32
)


def crops(voices: Sequence[Voice], random: Generator) -> Iterator[tuple[Floats, Ints]]:
    """Without end: the network's input, (crops, frames, filters), and each crop's class."""
    shares = np.array([sum(piece.log_energies.shape[1] for piece in voice) for voice in voices])
    shares = shares**_SHARE_EXPONENT / (shares**_SHARE_EXPONENT).sum()
    hiss = FILTERS.energies(power_spectra(random.standard_normal(60 * SAMPLE_RATE, np.float32)))
    hiss /= hiss.mean(axis=0)
    while True:
        speakers = random.choice(len(voices), _BATCH, p=shares)
        warps = random.integers(len(WARPS), size=_BATCH)
        seeds = random.integers(2**32, size=_BATCH // GROUP).repeat(GROUP)
        energies, heard = [], []
        for speaker, warp, seed in zip(speakers, warps, seeds, strict=True):
            piece = voices[speaker][random.integers(len(voices[speaker]))]
            speech = np.exp(_at_any_pitch(piece, warp, random))
            channel = np.random.default_rng(seed)
            energies.append(_on_channel(speech, _crop(hiss, random), channel))
            heard.append(_heard(piece.band, channel))
        features = network_input(np.array(energies), np.array(heard)[:, None])
        yield features, speakers * len(WARPS) + warps


def _crop(rows: Floats, random: Generator) -> Floats:
    """rows: (..., frames, filters)"""
    start = random.integers(max(rows.shape[-2] - _FRAMES, 0) + 1)
    return rows.take(np.arange(start, start + _FRAMES), axis=-2, mode="wrap")


def _at_any_pitch(piece: Piece, warp: int, random: Generator) -> Floats:
    """Log energies with this warp's formants, and often with a neighbouring warp's harmonics.

    Most speakers are heard on one day only, so the network would otherwise trust their pitch.
    """
    warped = _crop(piece.log_energies, random).astype(np.float32)
    if random.random() >= _SHARE_AT_OTHER_PITCH:
        return np.asarray(warped[warp])
    other = 0 if warp else random.integers(1, len(WARPS))
    return np.asarray(warped[warp] + (warped[other] - warped[warp]) @ _HARMONICS)


def _heard(band: Band, random: Generator) -> Mask:
    filled = band.among(tuple(Band))
    if filled[1:] and random.random() < _SHARE_NARROWED:
        band = filled[random.integers(1, len(filled))]
    return filters_within(band)


def _on_channel(speech: Floats, hiss: Floats, random: Generator) -> Floats:
    if random.random() < 0.25:
        speech = _echoed(speech, hiss[::-1], random)
    if random.random() < 0.18:  # Distortion, as from an overload or a codec, follows the speech.
        loudness = speech.mean(axis=1, keepdims=True) ** random.uniform(0.6, 1.3)
        colour = _response(random, 6) * speech.mean(axis=0) ** random.uniform(0, 1)
        noise = loudness / loudness.mean() * colour / colour.mean() * speech.mean()
        speech = speech + noise * hiss[:, ::-1] * _power(-random.uniform(6, 25))
    if random.random() < 0.4:
        colour = _response(random, 8) * speech.mean(axis=0) ** random.uniform(0, 1)
        noise = colour / colour.mean() * speech.mean() * _power(-random.uniform(8, 35))
        speech = speech + noise * hiss
        if random.random() < 0.3:  # Spectral subtraction.
            gain = 1 - random.uniform(1, 3) * noise / speech
            speech *= np.maximum(gain, _power(-random.uniform(10, 35)))
    if random.random() < 0.08:  # Automatic gain.
        speech = speech * speech.mean(axis=1, keepdims=True) ** -random.uniform(0.1, 0.5)
    if random.random() < 0.1:  # Steady tones.
        for place in random.random(random.integers(1, 5)):
            peak = np.exp(-(((_PLACES - place) * FILTERS.bands) ** 2))
            speech = speech + peak * speech.mean() * _power(random.uniform(-10, 10))
    if random.random() < 0.22:  # A missing band, which is often the bass or the treble.
        centre = random.choice(
            [random.uniform(0.05, 0.15), random.random(), 0.9], p=[0.3, 0.5, 0.2]
        )
        is_missing = np.abs(_PLACES - centre) < random.uniform(0.03, 0.17)
        speech = np.where(is_missing, speech * _power(-random.uniform(25, 70)), speech)
    return np.asarray(speech * _response(random, 4), np.float32)


def _echoed(speech: Floats, hiss: Floats, random: Generator) -> Floats:
    decay, direct = random.uniform(0.1, 0.7) * FRAME_RATE, random.uniform(0, 15)
    lags = np.subtract.outer(np.arange(_FRAMES), np.arange(_FRAMES), dtype=np.float32)
    tail = np.exp(np.abs(lags).clip(max=decay) * np.float32(-6 * np.log(10) / decay)) * (lags > 0)
    return np.asarray(speech + tail @ speech * hiss * _power(-direct) / tail[-1].sum())


def _response(random: Generator, spread: float) -> Floats:
    """(filters,): smooth random gains, with a deviation of `spread` decibels."""
    knots = random.normal(0, spread, random.integers(3, 10))
    decibels = np.interp(_PLACES, np.linspace(0, 1, len(knots)), knots)
    return np.asarray(10 ** (decibels / 10), np.float32)


def _power(decibels: float) -> float:
    return float(10 ** (decibels / 10))
