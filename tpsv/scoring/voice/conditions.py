"""Measures what moves a voice score whoever is speaking: length, noise and echo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Decibels

_DRY_DECAY: Decibels = 17.0


@dataclass(frozen=True)
class Conditions:
    snr: Decibels
    decay_db: Decibels


@dataclass(frozen=True)
class ConditionsScorer:
    band: Band
    template_type = Conditions

    @property
    def name(self) -> str:
        return f"{self.band} conditions"

    def enrol(self, takes: Sequence[AlignedUtterance]) -> Conditions:
        each = [take.spectrogram for take in takes]
        rows = [(own.useful_snr, own.decay_db) for own in each]
        return Conditions(*np.average(rows, 0, [take.voice_seconds for take in takes]).tolist())

    def measure(self, test: AlignedUtterance, template: Conditions) -> Measures:
        own = test.spectrogram
        return {
            "length": math.log(test.voice_frames.sum()),
            "snr": own.useful_snr,
            "decay_db": own.decay_db,
            "enrolment_snr": template.snr,
            "enrolment_decay_db": template.decay_db,
            "shared_echo": max(_DRY_DECAY - max(template.decay_db, own.decay_db), 0) ** 2,
        }
