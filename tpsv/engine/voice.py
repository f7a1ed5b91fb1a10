"""Enrols a voice in one band, and measures an answer's lead over the likeliest impostors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.cohort.lead import Cosines, Leads, leads
from tpsv.cohort.matched import MatchedVoices
from tpsv.cohort.references import References, ReferenceSource
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voice.adapted_hmm import Equation1
from tpsv.scoring.voice.blending import BLENDED_TAKES, blended
from tpsv.scoring.voice.embedding import embedding_of, enrol_embedding
from tpsv.scoring.voiceprint import EnrolledVoice, LearnedVoice, Voiceprint
from tpsv.store.records import Channel
from tpsv.units import Decibels, Floats

_NOISY: Decibels = 35.0
_MORE_NOISE: Decibels = 8.0


@dataclass(frozen=True, eq=False)
class VoiceMeasures:
    """`with_learned` has the same against the blend of `voice` and the `learned` takes."""

    band: Band
    embedding: Cosines
    supervector: Cosines
    equation_1: Equation1
    voice: EnrolledVoice
    learned: tuple[LearnedVoice, ...] = ()
    with_learned: "VoiceMeasures | None" = None

    @property
    def leads(self) -> Leads:
        terms = self.equation_1.speaker_term, self.voice.matched_speaker_term
        return leads(self.embedding, self.supervector, *terms)

    def columns(self) -> dict[str, float]:
        """Under the names that a calibration weighs them by."""
        return vars(self.leads)

    def enrolment_score(self, model: Model) -> float:
        return float(model.voice_calibration.regressions[self.band](self.columns()))

    def score(self, model: Model) -> float:
        """Learned takes never lower it, and never raise it by more than the calibration's reach."""
        alone = self.enrolment_score(model)
        if self.with_learned is None:
            return alone
        highest = alone + model.voice_calibration.reach
        return float(np.clip(self.with_learned.enrolment_score(model), alone, highest))


def enrol_voice(
    model: Model, band: Band, takes: Sequence[AlignedUtterance], matched: MatchedVoices
) -> EnrolledVoice:
    hmms, supervectors = model.hmm_scorer(band), model.supervector_scorer(band)
    offsets = hmms.enrol(takes)
    terms = [hmms.free_speaker_term(each, offsets) for each in matched.frames(hmms.mixtures)]
    return EnrolledVoice(
        offsets,
        enrol_embedding(model.embedder, takes, band),
        supervectors.enrol(takes),
        supervectors.pooled(each.statistics for each in matched.frames(supervectors.mixtures)),
        float(np.mean(terms)),
    )


def measure_voice(
    model: Model, band: Band, test: AlignedUtterance, voice: EnrolledVoice, references: References
) -> VoiceMeasures:
    cohort, others = model.cohort, reference_cosines(model, band, test, references)
    heard, vector = vectors_of(model, band, test)
    claimed = cohort.normalised(voice.embedding.vector)
    own, matched = voice.supervector.vector @ vector, voice.matched_supervector @ vector
    return VoiceMeasures(
        band,
        Cosines(
            float(claimed @ heard),
            voice.embedding.consistency,
            cohort.shared(claimed, heard),
            others[0],
        ),
        Cosines(float(own), voice.supervector.consistency, float(matched), others[1]),
        model.hmm_scorer(band).measure(test, voice.offsets),
        voice,
    )


def reference_cosines(
    model: Model, band: Band, test: AlignedUtterance, references: References
) -> Floats:
    """(2, references): by the embedding, and by the supervector."""
    if not (pool := references.pool).owners:
        return np.zeros((2, 0))

    def with_pool() -> Floats:
        heard, vector = vectors_of(model, band, test)
        return np.array(
            [model.cohort.normalised(pool.embeddings) @ heard, pool.supervectors @ vector]
        )

    # An evaluation scores one answer against many speakers, who share a pool.
    return test.cached(pool, with_pool)[:, references.used]


def channel_of(utterance: AnalysedUtterance) -> Channel:
    return "wideband" if utterance.spectrogram.band == Band.WIDE else "telephone"


def vectors_of(model: Model, band: Band, test: AlignedUtterance) -> tuple[Floats, Floats]:
    """Its embedding after WCCN, and its supervector."""
    embedding = test.cached(
        (model.cohort, band),
        lambda: model.cohort.normalised(embedding_of(model.embedder, test, band)),
    )
    return embedding, model.supervector_scorer(band).supervector(test)


def as_compared(test: AlignedUtterance, voiceprint: Voiceprint) -> AlignedUtterance:
    """Only noise that the enrolment lacks is taken out. Where both have it, they match as it is."""
    is_noisier = test.spectrogram.snr < min(_NOISY, voiceprint.snr - _MORE_NOISE)
    return test.denoised if is_noisier else test


def measure_claim(
    model: Model, test: AlignedUtterance, voiceprint: Voiceprint, source: ReferenceSource
) -> VoiceMeasures | None:
    """In the widest band that both fill, if there is one.

    Only the learned takes that are most like the answer count, so no other channel blurs it.
    """
    if (band := voiceprint.shared_band(test)) is None:
        return None
    voice = voiceprint.voice(band)
    references = source(band, voice)
    alone = measure_voice(model, band, test, voice, references)
    learned = [each for own in voiceprint.learned.values() for each in own if each.band == band]
    if not learned:
        return alone
    heard, _ = vectors_of(model, band, test)
    learned.sort(key=lambda each: -float(model.cohort.normalised(each.embedding) @ heard))
    nearest = tuple(learned[:BLENDED_TAKES])
    blend = blended(voice, [each.voice for each in nearest])
    return replace(
        alone, learned=nearest, with_learned=measure_voice(model, band, test, blend, references)
    )


def speaker_score(
    model: Model, test: AlignedUtterance, voiceprint: Voiceprint, source: ReferenceSource
) -> float:
    """NaN if the two share no band."""
    measures = measure_claim(model, test, voiceprint, source)
    return measures.score(model) if measures else math.nan
