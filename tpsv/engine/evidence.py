"""Runs a model's scorers on an utterance, and sums up what they found for the decision rule."""

import math
from dataclasses import dataclass, replace

from tpsv.audio.spectrogram import ECHOING, LOUD_NOISE, Band
from tpsv.cohort.references import ReferenceSource
from tpsv.decision.calibration import Calibration, Columns
from tpsv.decision.evidence import Evidence, Gate
from tpsv.engine.clones import CloneMeasures, measure_clone
from tpsv.engine.voice import VoiceMeasures, as_compared, measure_claim
from tpsv.model.model import Model
from tpsv.scoring.text.measures import TextMeasures, measure_text
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Decibels

_MORE_ECHO: Decibels = 3.0


@dataclass(frozen=True)
class Measurement:
    """`text` is None if the prompt could not be aligned, and the rest also if no band is shared."""

    evidence: Evidence
    text: TextMeasures | None = None
    voice: VoiceMeasures | None = None
    clone: CloneMeasures | None = None

    def columns(self) -> dict[str, float]:
        found = (own for own in (self.text, self.voice, self.clone) if own)
        return {name: value for own in found for name, value in own.columns().items()}

    @property
    def posterior_score(self) -> float:
        return self.voice.equation_1.log_likelihood_ratio if self.voice else math.nan


def describe_sound(utterance: AnalysedUtterance | None) -> Evidence:
    """The evidence that needs no voiceprint."""
    if utterance is None:
        return Evidence()
    spectrogram = utterance.spectrogram
    evidence = Evidence(
        utterance.speech_seconds,
        spectrogram.snr,
        is_muffled=spectrogram.band is None,
        is_whispered=utterance.voicing.is_whispered,
        has_dropout=utterance.has_dropout,
        clipped=spectrogram.clipped,
    )
    if not isinstance(utterance, AlignedUtterance):
        return evidence
    evidence = replace(
        evidence,
        phonemes=int(utterance.phoneme_counts.sum()),
        word_seconds=utterance.word_seconds,
        voice_seconds=utterance.voice_seconds,
        stray_speech_seconds=utterance.stray_speech_seconds,
        has_background_talk=utterance.has_background_talk,
        is_grouped=bool(utterance.groups),
        is_other_number=utterance.is_other_number,
    )
    if (aside := utterance.set_aside) is None:
        return evidence
    return replace(
        evidence,
        stray_speech_seconds=evidence.stray_speech_seconds + aside.inside,
        surrounding_speech_seconds=aside.around,
        interruptions=aside.interruptions,
        has_other_digits=aside.has_other_digits,
        was_searched_for=True,
    )


def measure(
    model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint, source: ReferenceSource
) -> Measurement:
    """It needs no calibration, so the evidence has no scores yet."""
    evidence = describe_sound(test)
    if not isinstance(test, AlignedUtterance):
        return Measurement(evidence)
    evidence = replace(evidence, is_shouted=test.voicing.is_shouted(voiceprint.effort))
    text = measure_text(test, voiceprint.usual_speech, model.language.digit_words)
    heard = as_compared(test, voiceprint)
    if (voice := measure_claim(model, heard, voiceprint, source)) is None:
        return Measurement(evidence, text)
    clone = measure_clone(model, test, voiceprint, voice)
    echoing = min(ECHOING, voiceprint.decay_db - _MORE_ECHO)
    evidence = replace(
        evidence,
        is_narrower_than_enrolment=voice.band != voiceprint.bands[0],
        is_on_unlike_channel=clone.on_unlike_channel,
        has_more_noise_than_enrolment=heard is not test and test.spectrogram.snr < LOUD_NOISE,
        has_more_echo_than_enrolment=test.spectrogram.decay_db < echoing,
    )
    return Measurement(evidence, text, voice, clone)


def weigh(
    model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint, source: ReferenceSource
) -> Measurement:
    """With calibrated scores."""
    found = measure(model, test, voiceprint, source)
    if found.text is None:
        return found
    band = found.voice.band if found.voice else None
    scored = with_scores(model.calibration, found.evidence, found.columns(), band)
    if found.voice and found.voice.with_learned:
        scores = {**scored.scores, Gate.SPEAKER: found.voice.score(model)}
        scored = replace(scored, scores={g: s for g, s in scores.items() if math.isfinite(s)})
    return replace(found, evidence=scored)


def with_scores(
    calibration: Calibration, evidence: Evidence, measures: Columns, band: Band | None
) -> Evidence:
    """The one step from measures to evidence. A score that is not finite is left out."""
    scores = {Gate.TEXT: float(calibration.text.score(measures))}
    if band:
        scores[Gate.SPEAKER] = float(calibration.voice.regressions[band](measures))
        scores[Gate.CLONE] = float(calibration.voice.clones.score(measures))
    return replace(
        evidence,
        scores={gate: score for gate, score in scores.items() if math.isfinite(score)},
        has_swapped_words=bool(calibration.text.has_swapped_words(measures)),
    )
