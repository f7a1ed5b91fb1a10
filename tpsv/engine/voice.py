"""Enrols a voice in one band, and measures an answer's lead over the likeliest impostors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.cohort.lead import Cosines, Leads, leads
from tpsv.cohort.references import References, ReferenceSource
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.adapted_hmm import Equation1
from tpsv.scoring.voice.embedding import embedding_of, mean_embedding
from tpsv.scoring.voiceprint import EnrolledVoice, Voiceprint
from tpsv.units import Floats


@dataclass(frozen=True, eq=False)
class VoiceMeasures:
    band: Band
    embedding: Cosines
    supervector: Cosines
    equation_1: Equation1
    leads: Leads
    log_duration: float

    def columns(self) -> dict[str, float]:
        """Under the names that a calibration weighs them by."""
        return vars(self.leads) | {"log_duration": self.log_duration}

    def score(self, model: Model) -> float:
        return float(model.voice_calibration.regressions[self.band](self.columns()))


def enrol_voice(
    model: Model, band: Band, takes: Sequence[AlignedUtterance], matched: Sequence[Spectrogram]
) -> EnrolledVoice:
    """matched: other voices on the takes' channel"""
    hmms, supervectors = model.hmm_scorer(band), model.supervector_scorer(band)
    offsets = hmms.enrol(takes)
    frames = {own: [*map(own.frames, matched)] for own in {hmms.mixtures, supervectors.mixtures}}
    return EnrolledVoice(
        offsets,
        mean_embedding(model.embedder, takes, band),
        supervectors.enrol(takes),
        supervectors.pooled(each.statistics for each in frames[supervectors.mixtures]),
        float(np.mean([hmms.free_speaker_term(each, offsets) for each in frames[hmms.mixtures]])),
    )


def measure_voice(
    model: Model, band: Band, test: AlignedUtterance, voice: EnrolledVoice, references: References
) -> VoiceMeasures:
    cohort, pool = model.cohort, references.pool
    heard = cohort.normalised(embedding_of(model.embedder, test, band))
    vector = model.supervector_scorer(band).supervector(test)

    def cosines_with_pool() -> Floats:
        return np.array([cohort.normalised(pool.embeddings) @ heard, pool.supervectors @ vector])

    # An evaluation scores one answer against many speakers, who share a pool.
    with_pool = test.cached(pool, cosines_with_pool) if pool.owners else np.zeros((2, 0))
    with_pool = with_pool[:, references.used]
    claimed = cohort.normalised(voice.embedding)
    embedding = Cosines(float(claimed @ heard), cohort.shared(claimed, heard), with_pool[0])
    own, matched = voice.supervector.vector @ vector, voice.matched_supervector @ vector
    supervector = Cosines(float(own), float(matched), with_pool[1])
    equation_1 = model.hmm_scorer(band).measure(test, voice.offsets)
    terms = equation_1.speaker_term, voice.matched_speaker_term
    found = leads(embedding, supervector, voice.supervector.consistency, *terms)
    return VoiceMeasures(
        band, embedding, supervector, equation_1, found, math.log(test.voice_seconds)
    )


def measure_claim(
    model: Model, test: AlignedUtterance, voiceprint: Voiceprint, source: ReferenceSource
) -> VoiceMeasures | None:
    """In the widest band that both fill, if there is one."""
    if (band := voiceprint.shared_band(test)) is None:
        return None
    voice = voiceprint.voice(band)
    return measure_voice(model, band, test, voice, source(band, voice))


def speaker_score(
    model: Model, test: AlignedUtterance, voiceprint: Voiceprint, source: ReferenceSource
) -> float:
    """NaN if the two share no band."""
    measures = measure_claim(model, test, voiceprint, source)
    return measures.score(model) if measures else math.nan
