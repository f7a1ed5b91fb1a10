"""Measures what moves a voice score whoever is speaking: noise, echo, length and wording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import FRAME_RATE, Decibels, Floats

_DRY_DECAY: Decibels = 17.0


@dataclass(frozen=True, eq=False)
class Conditions:
    """Of one or more utterances.

    log_phoneme_frames: the log of a phoneme's mean length
    phoneme_bias: (phonemes,), the square roots of their frequencies, less those of their priors
    """

    log_frames: float
    snr: Decibels
    decay_db: Decibels
    log_phoneme_frames: float
    phoneme_bias: Floats


@dataclass(frozen=True)
class ConditionsScorer:
    band: Band
    phoneme_priors: tuple[float, ...]
    template_type = Conditions

    @property
    def name(self) -> str:
        return f"{self.band} conditions"

    def enrol(self, takes: Sequence[AlignedUtterance]) -> Conditions:
        spectrograms = [take.spectrogram for take in takes]
        frames = [int(each.active.sum()) for each in spectrograms]
        counts = np.sum([take.phoneme_counts for take in takes], axis=0)
        seconds = sum(take.word_seconds for take in takes)
        bias = np.sqrt(counts / counts.sum()) - np.sqrt(self.phoneme_priors)
        return Conditions(
            log_frames=math.log(sum(frames)),
            snr=float(np.average([each.useful_snr for each in spectrograms], weights=frames)),
            decay_db=float(np.average([each.decay_db for each in spectrograms], weights=frames)),
            log_phoneme_frames=math.log(seconds * FRAME_RATE / counts.sum()),
            phoneme_bias=bias.astype(np.float32),
        )

    def measure(self, test: AlignedUtterance, template: Conditions) -> Measures:
        own = test.cached((self.name, test.alignment), lambda: self.enrol([test]))
        return {
            "length": own.log_frames,
            "snr": own.snr,
            "decay_db": own.decay_db,
            "enrolment_snr": template.snr,
            "enrolment_decay_db": template.decay_db,
            "enrolment_slowness": template.log_phoneme_frames,
            "shared_phonemes": float(template.phoneme_bias @ own.phoneme_bias),
            "shared_echo": max(_DRY_DECAY - max(template.decay_db, own.decay_db), 0) ** 2,
        }
