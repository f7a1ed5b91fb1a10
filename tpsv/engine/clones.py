"""Measures the two cues to a clone: how close an answer is, and how natural."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.engine.voice import VoiceMeasures
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Decibels

# Learned takes average out a day's chance, which raises a clone's cosine by this much too.
_BLENDING_GAIN = 1.04


@dataclass(frozen=True)
class CloneMeasures:
    cosine: float
    """By the embedding, between the answer and the voiceprint."""
    attenuation: float
    """What that cosine would be on the enrolment's own day, from how its takes differ."""
    brevity: float
    """The sum of one over the seconds of each side."""
    by_telephone: bool
    on_unlike_channel: bool
    """One side is on the telephone, and the other is not."""
    snr: Decibels
    naturalness: float
    enrolled_naturalness: float

    def columns(self) -> dict[str, float]:
        return {name: float(value) for name, value in vars(self).items()}


def measure_clone(
    model: Model, test: AlignedUtterance, voiceprint: Voiceprint, voice: VoiceMeasures
) -> CloneMeasures:
    enrolled = voice.voice.embedding
    lengths = enrolled.seconds, test.voice_seconds
    cosine, naturalness = voice.embedding.claimed, voiceprint.naturalness[voice.band]
    if voice.with_learned:
        cosine = max(cosine, voice.with_learned.embedding.claimed / _BLENDING_GAIN)
        naturalness = min(
            naturalness, fmean([naturalness, *(v.naturalness for v in voice.learned)])
        )
    known_widths = {Band.WIDE in voiceprint.bands, *(each.is_wide for each in voice.learned)}
    return CloneMeasures(
        cosine,
        math.sqrt(math.prod(map(enrolled.reliability, lengths))),
        sum(1 / seconds for seconds in lengths),
        voice.band != Band.WIDE,
        (test.spectrogram.band == Band.WIDE) not in known_widths,
        test.spectrogram.useful_snr,
        model.detector.naturalness(test, voice.band),
        naturalness,
    )


def mean_naturalness(model: Model, takes: Sequence[AlignedUtterance], band: Band) -> float:
    scores = [model.detector.naturalness(take, band) for take in takes]
    return float(np.average(scores, weights=[take.voice_seconds for take in takes]))
