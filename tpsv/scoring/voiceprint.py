"""What is kept of an enrolled speaker for one model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import msgspec
import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.scoring.text.measures import UsualSpeech
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.embedding import EnrolledEmbedding
from tpsv.scoring.voice.supervector import EnrolledSupervector
from tpsv.units import Decibels, Floats

T = TypeVar("T")

VOICEPRINT_LAYOUT = 8
"""Raise this when a voiceprint or a sketch changes, so that stores rebuild theirs."""


@dataclass(frozen=True, eq=False)
class EnrolledVoice:
    """A speaker's voice in one band.

    offsets: (gaussians, dimensions), how far they move the means of the phoneme HMMs' codebook
    matched_supervector, matched_speaker_term: those of other voices on the enrolment's channel
    """

    offsets: Floats
    embedding: EnrolledEmbedding
    supervector: EnrolledSupervector
    matched_supervector: Floats
    matched_speaker_term: float


class LearnedVoice(msgspec.Struct, frozen=True, dict=True):
    """A confirmed answer in one band. Its embedding alone is enough to choose it by."""

    band: Band
    is_wide: bool
    naturalness: float
    packed_embedding: bytes
    packed_voice: bytes

    @cached_property
    def embedding(self) -> Floats:
        return unpack(self.packed_embedding, EnrolledEmbedding).vector

    @cached_property
    def voice(self) -> EnrolledVoice:
        return unpack(self.packed_voice, EnrolledVoice)


class Voiceprint(msgspec.Struct, frozen=True, dict=True):
    """Its arrays stay packed until they are used, so an evaluation rounds them as a store does.

    phoneme_counts: (phonemes,)
    decay_db, snr, effort: the usual of the takes' spectrograms and voicing
    packed_voices: an `EnrolledVoice` for each band that the takes fill, the widest first
    naturalness: the takes' mean in each of those bands, by the model's detector of synthesis
    learned: for the id of each confirmed answer, its voice in the bands that it serves
    """

    phoneme_counts: tuple[int, ...]
    decay_db: Decibels
    packed_speech: bytes
    packed_voices: dict[Band, bytes]
    naturalness: dict[Band, float]
    snr: Decibels = 0.0
    effort: Decibels = 0.0
    learned: dict[str, tuple[LearnedVoice, ...]] = {}

    @property
    def bands(self) -> tuple[Band, ...]:
        return tuple(self.packed_voices)

    @cached_property
    def usual_speech(self) -> UsualSpeech:
        return unpack(self.packed_speech, UsualSpeech)

    def voice(self, band: Band) -> EnrolledVoice:
        if band not in self._voices:
            self._voices[band] = unpack(self.packed_voices[band], EnrolledVoice)
        return self._voices[band]

    def shared_band(self, test: AlignedUtterance) -> Band | None:
        """The widest that both fill."""
        shared = (band for band in test.spectrogram.bands if band in self.packed_voices)
        return next(shared, None) if test.has_voice else None

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return msgspec.msgpack.decode(data, type=cls)

    @cached_property
    def _voices(self) -> dict[Band, EnrolledVoice]:
        return {}


def pack(record: object) -> bytes:
    """Its arrays take two bytes a number."""
    return msgspec.msgpack.encode(record, enc_hook=lambda a: (a.shape, a.astype("<f2").tobytes()))


def unpack(data: bytes, shape: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=shape, dec_hook=_unpack_array)


def _unpack_array(_: type, packed: Any) -> Floats:
    shape, data = packed
    return np.frombuffer(data, "<f2").reshape(shape).astype(np.float32)
