"""Scores a voice by a speaker embedding: the built-in one, or one from an ONNX file."""

import math
from collections.abc import Hashable, Sequence
from typing import Protocol

import numpy as np

from tpsv.audio.spectrogram import Band, Spectrogram, running_speech
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Ints, Mask, Samples, Seconds

# Longer speech is embedded in pieces, which bounds a network's memory.
_LONGEST_PIECE_FRAMES = 800
# Wider takes are embedded again for each narrower band. This bounds the time that it takes.
_MOST_NARROWED: Seconds = 12.0


class Embedder(Hashable, Protocol):
    def features(self, samples: Samples, heard: Spectrogram, frames: Ints, band: Band) -> Floats:
        """(frames, filters), of those frames of `heard` as they sound in `band`."""

    def forward(self, features: Floats) -> Floats:
        """(frames, filters) to (size,). The features have a mean of 0."""


def embed(
    network: Embedder, samples: Samples, heard: Spectrogram, speech: Mask, band: Band
) -> Floats:
    """(size,), of unit length. A network knows running speech, so short gaps are kept."""
    features = network.features(samples, heard, running_speech(speech), band)
    pieces = np.array_split(features, math.ceil(len(features) / _LONGEST_PIECE_FRAMES))
    return unit(np.sum([unit(network.forward(p - p.mean(axis=0))) for p in pieces], axis=0))


def embedding_of(network: Embedder, utterance: AlignedUtterance, band: Band) -> Floats:
    given = utterance.samples, utterance.spectrogram, utterance.voice_frames
    return utterance.cached((network, band), lambda: embed(network, *given, band))


def mean_embedding(network: Embedder, takes: Sequence[AlignedUtterance], band: Band) -> Floats:
    total, narrowed = [], 0.0
    for take in takes:
        if take.spectrogram.band != band:
            if narrowed >= _MOST_NARROWED:
                continue
            narrowed += take.word_seconds
        total.append(take.voice_seconds * embedding_of(network, take, band))
    return unit(np.sum(total, axis=0))


def unit(vectors: Floats) -> Floats:
    """NaN for a vector of no length, so that it gives no score."""
    with np.errstate(invalid="ignore"):
        return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
