"""Scores a voice by the cosine between its neural embedding and the enrolment's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.audio.kaldi_features import kaldi_frames
from tpsv.audio.spectrogram import Band
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.onnx_embedding import EmbeddingNetwork, unit
from tpsv.units import Floats, Ints

# Longer speech is embedded in pieces, which bounds the network's memory.
_LONGEST_PIECE_FRAMES = 800
# The network knows running speech, so short gaps between the words stay, and a little of each end.
_GAP_FRAMES = 20
_EDGE_FRAMES = 3


@dataclass(frozen=True, eq=False)
class EnrolledEmbedding:
    """vector: (size,), of unit length"""

    vector: Floats


@dataclass(frozen=True)
class EmbeddingScorer:
    """The network hears all of a recording's band. `band` only says which takes are enrolled."""

    network: EmbeddingNetwork
    band: Band
    template_type = EnrolledEmbedding

    @property
    def name(self) -> str:
        return f"{self.band} embedding"

    def enrol(self, takes: Sequence[AlignedUtterance]) -> EnrolledEmbedding:
        frames = np.array([take.voice_frames.sum() for take in takes])
        mean = frames @ np.array([self.embedding(take) for take in takes])
        return EnrolledEmbedding(unit(mean))

    def measure(self, test: AlignedUtterance, template: EnrolledEmbedding) -> Measures:
        return {"embedding_cosine": float(template.vector @ self.embedding(test))}

    def embedding(self, utterance: AlignedUtterance) -> Floats:
        """(size,), of unit length."""

        def compute() -> Floats:
            frames = kaldi_frames(utterance.samples)[_frames_of_words(utterance)]
            pieces = np.array_split(frames, math.ceil(len(frames) / _LONGEST_PIECE_FRAMES))
            return unit(np.sum([self.network.embed(piece) for piece in pieces], axis=0))

        return utterance.cached(self.network, compute)


def _frames_of_words(utterance: AlignedUtterance) -> Ints:
    """Counted from the start of the samples."""
    voiced = np.flatnonzero(utterance.voice_frames)
    kept = np.zeros_like(utterance.voice_frames)
    for run in np.split(voiced, np.flatnonzero(np.diff(voiced) > _GAP_FRAMES) + 1):
        kept[max(run[0] - _EDGE_FRAMES, 0) : run[-1] + 1 + _EDGE_FRAMES] = True
    return utterance.spectrogram.first_frame + np.flatnonzero(kept)
