"""Scores a voice by a speaker embedding: the built-in one, or one from an ONNX file."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from tpsv.audio.spectrogram import Band, Spectrogram, running_speech
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.supervector import HALF_FRAMES
from tpsv.units import FRAME_RATE, Floats, Ints, Mask, Samples, Seconds

# Longer speech is embedded in pieces, which bounds a network's memory.
_LONGEST_PIECE_FRAMES = 800
# Wider takes are embedded again for each narrower band. This bounds the time that it takes.
_MOST_NARROWED: Seconds = 12.0
# Between two pieces of one enrolment.
_USUAL_COSINE, _LEAST_COSINE = 0.75, 0.1


class Embedder(Hashable, Protocol):
    def features(self, samples: Samples, heard: Spectrogram, frames: Ints, band: Band) -> Floats:
        """(frames, filters), of those frames of `heard` as they sound in `band`."""

    def forward(self, features: Floats) -> Floats:
        """(frames, filters) to (size,). The features have a mean of 0."""


@dataclass(frozen=True, eq=False)
class EnrolledEmbedding:
    """vector: (size,), of unit length, before WCCN

    noise_seconds: the length of speech whose embedding is half this voice and half chance
    """

    vector: Floats
    seconds: Seconds
    noise_seconds: Seconds

    @property
    def consistency(self) -> float:
        return self.reliability(HALF_FRAMES / FRAME_RATE)

    def reliability(self, seconds: Seconds) -> float:
        """The cosine between two recordings of this voice, each so long, on one day."""
        return seconds / (seconds + self.noise_seconds)


def embed(
    network: Embedder, samples: Samples, heard: Spectrogram, speech: Mask, band: Band
) -> Floats:
    """(size,), of unit length."""
    return unit(_embed_pieces(network, samples, heard, running_speech(speech), band).sum(axis=0))


def embedding_of(network: Embedder, utterance: AlignedUtterance, band: Band) -> Floats:
    return unit(_pieces_of(network, utterance, band).sum(axis=0))


def enrol_embedding(
    network: Embedder, takes: Sequence[AlignedUtterance], band: Band
) -> EnrolledEmbedding:
    pieces, lengths, narrowed = [], [], 0.0
    for take in takes:
        if take.spectrogram.band != band:
            if narrowed >= _MOST_NARROWED:
                continue
            narrowed += take.word_seconds
        own = _pieces_of(network, take, band)
        pieces += [*own]
        lengths += [take.voice_seconds / len(own)] * len(own)
    vectors, seconds, apart = np.array(pieces), np.array(lengths), ~np.eye(len(pieces), dtype=bool)
    cosine = (vectors @ vectors.T)[apart].mean() if apart.any() else _USUAL_COSINE
    noise = (1 / max(float(cosine), _LEAST_COSINE) - 1) * float(seconds.mean())
    return EnrolledEmbedding(unit(seconds @ vectors).astype(np.float32), sum(lengths), noise)


def _pieces_of(network: Embedder, utterance: AlignedUtterance, band: Band) -> Floats:
    frames = running_speech(utterance.voice_frames)
    compute = partial(
        _embed_pieces, network, utterance.samples, utterance.spectrogram, frames, band
    )
    return utterance.shared((network, band, frames.tobytes()), compute)


def _embed_pieces(
    network: Embedder, samples: Samples, heard: Spectrogram, frames: Ints, band: Band
) -> Floats:
    """(pieces, size), of unit length. A network knows running speech, so short gaps are kept."""
    features = network.features(samples, heard, frames, band)
    pieces = np.array_split(features, math.ceil(len(features) / _LONGEST_PIECE_FRAMES))
    return unit(np.array([network.forward(each - each.mean(axis=0)) for each in pieces]))


def unit(vectors: Floats) -> Floats:
    """NaN for a vector of no length, so that it gives no score."""
    with np.errstate(invalid="ignore"):
        return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
