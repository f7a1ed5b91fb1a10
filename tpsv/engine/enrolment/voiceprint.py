"""Builds a voiceprint: the speaker's usual speech, and their voice in each band."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.cohort.matched import MatchedVoices
from tpsv.engine.clones import mean_naturalness
from tpsv.engine.enrolment.takes import Take
from tpsv.engine.voice import enrol_voice
from tpsv.model.model import Model
from tpsv.scoring.text.measures import usual_speech
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint, pack

T = TypeVar("T", Take, AlignedUtterance)

# A band is enrolled if this share of the speech fills it, so a few dull takes do not cost it.
_BAND_SHARE = 0.5


def build_voiceprint(
    model: Model,
    takes: Sequence[AlignedUtterance],
    most_bands: int | None = None,
    matched: MatchedVoices | None = None,
) -> Voiceprint:
    """From at least one take, in any order. Each must fill a band. The widest bands come first."""
    takes = in_canonical_order(takes)
    speech, matched = usual_speech(takes), matched or MatchedVoices(takes)
    decay = np.average([t.spectrogram.decay_db for t in takes], 0, [t.voice_seconds for t in takes])
    snr = float(np.median([take.spectrogram.snr for take in takes]))
    effort = float(np.median([take.voicing.effort for take in takes]))
    # Every take fills the narrowest band.
    takes = model.hmm_scorer(Band.HANDSET).realign(takes)
    by_band = [*_takes_by_band(takes).items()][:most_bands]
    voices = {band: pack(enrol_voice(model, band, own, matched)) for band, own in by_band}
    naturalness = {band: mean_naturalness(model, own, band) for band, own in by_band}
    counts = np.sum([take.phoneme_counts for take in takes], axis=0)
    return Voiceprint(
        tuple(counts.tolist()),
        float(decay),
        pack(speech),
        voices,
        naturalness,
        snr=snr,
        effort=effort,
    )


def in_canonical_order(takes: Iterable[T]) -> list[T]:
    """The consistency and every sum's rounding depend on the takes' order.

    The length comes first, so that converting the files seldom changes it.
    """
    return sorted(
        takes, key=lambda t: (-len(t.samples), hashlib.sha256(t.samples.tobytes()).digest())
    )


def _takes_by_band(takes: Sequence[AlignedUtterance]) -> dict[Band, list[AlignedUtterance]]:
    filling = {band: [take for take in takes if band in take.spectrogram.bands] for band in Band}
    enough = _BAND_SHARE * seconds_of(takes)
    return {band: own for band, own in filling.items() if seconds_of(own) >= enough}


def seconds_of(takes: Sequence[AlignedUtterance]) -> float:
    return sum(take.word_seconds for take in takes)
