"""The demo's voices through many simulated channels, as an embedding hears them."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from tpsv.audio.spectrogram import Band, analyse
from tpsv.cohort.demo_voices import VOICES, demo_clip
from tpsv.parallel import Progress, no_progress
from tpsv.scoring.voice.embedding import Embedder, embed, unit
from tpsv.units import SAMPLE_RATE, Floats

COHORT_VERSION = 2
"""Raise this when the same embedding would get another cohort, so that caches are made again."""

_FAMILIES = ("filter", "room", "noise", "distortion", "enhancement", "resampling")
# Lines 5 and 13 and the family of codecs are left out. They differ between builds of FFmpeg, and
# every machine must make the same cohort.
CHANNELS = (
    *("clean", "telephone", "handset", "steep-telephone"),
    *(f"line:{seed}" for seed in range(104, 120) if seed % 8 != 5),
    *(f"{family}:{seed}" for family in _FAMILIES for seed in range(100, 107)),
)
_SPEEDS = (0.8, 0.9, 1.0, 1.12, 1.25)
_CLIP_SAMPLES = 3 * SAMPLE_RATE
# Fifteen voices show only roughly how a voice varies, so each variance gains this many mean ones.
_WCCN_REGULARISATION = 3.0
_NEAREST_CHANNELS = 2


@dataclass(frozen=True, eq=False)
class SimulatedCohort:
    """wccn: (size, size), which shrinks the directions in which a channel moves one voice

    channels: (channels, size), each the mean of all voices on one, after WCCN and of unit length
    """

    wccn: Floats
    channels: Floats

    @classmethod
    def of(cls, network: Embedder, progress: Progress = no_progress) -> Self:
        embeddings = _embed_all(network, progress)
        deviations = (embeddings - embeddings.mean(axis=0)).reshape(-1, embeddings.shape[-1])
        variances, axes = np.linalg.eigh(deviations.T @ deviations)
        # The symmetric root is the same whichever signs the eigenvectors get.
        wccn = (axes / np.sqrt(variances + _WCCN_REGULARISATION * variances.mean())) @ axes.T
        return cls(wccn, unit(unit(embeddings @ wccn).mean(axis=1)))

    def normalised(self, embeddings: Floats) -> Floats:
        """(..., size), after WCCN and of unit length."""
        return unit(embeddings @ self.wccn)

    def shared(self, one: Floats, other: Floats) -> float:
        """The part of two `normalised` embeddings' cosine that the likeliest channels explain."""
        products = (self.channels @ one).clip(min=0) * (self.channels @ other).clip(min=0)
        return float(np.sort(products)[-_NEAREST_CHANNELS:].sum()) / _NEAREST_CHANNELS


def embed_voices(network: Embedder, number: int) -> Floats:
    """(voices, size), on that one of the `CHANNELS`."""
    from tpsv.audio.degrade import degradation  # It imports SciPy, which is slow.

    channel, row = degradation(CHANNELS[number]).channel, []
    for place, (voice, speed) in enumerate(product(VOICES, _SPEEDS)):
        clip = demo_clip(voice, number + place, speed)[:_CLIP_SAMPLES]
        # Not seeded by the samples, whose last bits differ between machines.
        samples = channel(clip, np.random.default_rng([number, place]))
        heard = analyse(samples)
        assert heard
        heard = replace(heard, band=heard.band or Band.HANDSET)
        row.append(embed(network, samples, heard, heard.active, heard.bands[0]))
    return np.array(row)


def _embed_all(network: Embedder, progress: Progress) -> Floats:
    """(channels, voices, size)"""
    rows = []
    for number in range(len(CHANNELS)):
        progress("Preparing the model's cohort", number, len(CHANNELS))
        rows.append(embed_voices(network, number))
    progress("Preparing the model's cohort", len(CHANNELS), len(CHANNELS))
    return np.array(rows)
