"""Builds a voiceprint by MAP adaptation, a second alignment, and adaptation again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from tpsv.audio.recording import Band
from tpsv.speaker.mixtures import Statistics
from tpsv.speaker.voiceprint import BandPrint, Voiceprint
from tpsv.units import Floats
from tpsv.verifier.speech import Reading, circumstances_of

RELEVANCE = 10.0
# A band is enrolled if it holds this share of the speech: a few dull takes do not cost it.
_BAND_SHARE = 0.5
_VOICE_WEIGHT = 0.3


def build_voiceprint(readings: Sequence[Reading]) -> Voiceprint:
    """From at least one reading, each of which fills one of the model's bands."""
    wording = _mean_wording(readings)
    # The narrowest band is the one that every take fills.
    common = list(_enrolled_bands(readings))[-1]
    offsets = map_offsets(readings, common)
    readings = [_realigned(reading, common, offsets) for reading in readings]
    bands = {band: band_print(own, band) for band, own in _enrolled_bands(readings).items()}
    counts = np.sum([reading.phoneme_counts for reading in readings], axis=0)
    # Rounded as the store rounds it, so that an evaluation scores as a verification does.
    return Voiceprint.from_bytes(Voiceprint(bands, tuple(counts.tolist()), wording).to_bytes())


def band_print(readings: Sequence[Reading], band: Band) -> BandPrint:
    heard = reduce(add, (reading.speech.frames(band).statistics for reading in readings))
    voice = readings[0].speech.model.stream(band).space.enrolled(heard)
    return BandPrint(map_offsets(readings, band), voice, circumstances_of(readings))


def map_offsets(readings: Sequence[Reading], band: Band) -> Floats:
    """(gaussians, dimensions): the MAP means of the sentence HMMs' codebook, less the prior's."""
    means = readings[0].speech.model.stream(band).mixtures.codebook.means
    sentences = (reading.sentence(band) for reading in readings)
    statistics = reduce(add, (Statistics.of(s.features, s.shares, means) for s in sentences))
    return statistics.offsets(RELEVANCE)


def _enrolled_bands(readings: Sequence[Reading]) -> dict[Band, list[Reading]]:
    enough = _BAND_SHARE * sum(reading.seconds for reading in readings)
    filling = {
        band: [reading for reading in readings if band in reading.speech.bands]
        for band in readings[0].speech.model.bands
    }
    return {band: own for band, own in filling.items() if sum(r.seconds for r in own) >= enough}


def _realigned(reading: Reading, band: Band, offsets: Floats) -> Reading:
    speech = reading.speech
    fit = np.zeros_like(speech.hearing.network_fit)
    mixtures = speech.model.stream(band).mixtures
    fit[:, speech.recording.active] = mixtures.state_fit(speech.frames(band), offsets)
    alignment = speech.hearing.align(reading.hmm, _VOICE_WEIGHT * fit + reading.guide)
    return replace(reading, alignment=alignment or reading.alignment, _sentences={})


def _mean_wording(readings: Sequence[Reading]) -> dict[str, float]:
    seconds = [reading.seconds for reading in readings]
    return {
        name: float(np.average([reading.wording[name] for reading in readings], weights=seconds))
        for name in readings[0].wording
    }
