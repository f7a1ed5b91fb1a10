"""Builds a voiceprint: every scorer of the model enrols the takes."""

import hashlib
from collections.abc import Sequence

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voiceprint import Voiceprint, make_templates
from tpsv.units import Samples

# A band is enrolled if this share of the speech fills it, so a few dull takes do not cost it.
_BAND_SHARE = 0.5


def build_voiceprint(model: Model, takes: Sequence[AlignedUtterance]) -> Voiceprint:
    """From at least one take, in any order. Each must fill one of the model's bands."""
    takes = sorted(takes, key=lambda take: canonical_order(take.samples))
    templates = make_templates(model.text_scorers, takes)
    if model.channel_scorer:
        templates |= make_templates([model.channel_scorer], takes)
    # Every take fills the narrowest band.
    takes = model.hmm_scorer(list(_takes_by_band(model, takes))[-1]).realign(takes)
    by_band = _takes_by_band(model, takes)
    for band, own in by_band.items():
        templates |= make_templates(model.voice_scorers(band), own)
    counts = np.sum([take.phoneme_counts for take in takes], axis=0)
    return Voiceprint(tuple(by_band), tuple(counts.tolist()), templates)


def canonical_order(samples: Samples) -> tuple[int, bytes]:
    """A sort key, since the consistency and every sum's rounding depend on the takes' order.

    The length comes first, so that converting the files seldom changes it.
    """
    return -len(samples), hashlib.sha256(samples.tobytes()).digest()


def _takes_by_band(
    model: Model, takes: Sequence[AlignedUtterance]
) -> dict[Band, list[AlignedUtterance]]:
    filling = {
        band: [t for t in takes if band in model.bands_of(t.spectrogram)] for band in model.bands
    }
    enough = _BAND_SHARE * seconds_of(takes)
    return {band: own for band, own in filling.items() if seconds_of(own) >= enough}


def seconds_of(takes: Sequence[AlignedUtterance]) -> float:
    return sum(take.word_seconds for take in takes)
