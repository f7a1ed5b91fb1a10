"""Runs a model's scorers on an utterance, and sums up what they found for the decision rule."""

import math
from dataclasses import dataclass, field, replace

from tpsv.audio.spectrogram import ECHOING, Band
from tpsv.decision.calibration import Calibration
from tpsv.decision.evidence import Evidence
from tpsv.enrolled.reference_index import Normaliser
from tpsv.model.model import Model
from tpsv.scoring.scorer import Measures
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Decibels

_MORE_ECHO: Decibels = 3.0


@dataclass(frozen=True)
class Measurement:
    """`band` is the widest that both the enrolment and the utterance fill, if there is one."""

    evidence: Evidence
    band: Band | None = None
    measures: Measures = field(default_factory=dict)


def describe_sound(model: Model, utterance: AnalysedUtterance | None) -> Evidence:
    """The evidence that needs no voiceprint."""
    if utterance is None:
        return Evidence()
    spectrogram = utterance.spectrogram
    is_muffled = not model.bands_of(spectrogram)
    evidence = Evidence(utterance.speech_seconds, spectrogram.snr, is_muffled, spectrogram.clipped)
    if not isinstance(utterance, AlignedUtterance):
        return evidence
    evidence = replace(
        evidence,
        phonemes=int(utterance.phoneme_counts.sum()),
        word_seconds=utterance.word_seconds,
        voice_seconds=utterance.voice_seconds,
        stray_speech_seconds=utterance.stray_speech_seconds,
        has_background_talk=utterance.has_background_talk,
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
    model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint, normalise: Normaliser
) -> Measurement:
    """It needs no calibration, so the evidence has no scores yet."""
    evidence = describe_sound(model, test)
    if not isinstance(test, AlignedUtterance):
        return Measurement(evidence)
    measures = voiceprint.measure(model.text_scorers, test)
    band = shared_band(test, voiceprint)
    if band is None:
        return Measurement(evidence, None, measures)
    measures |= _voice_measures(model, test, voiceprint, band, normalise)
    usual_decay = measures["enrolment_decay_db"]
    evidence = replace(
        evidence,
        is_narrower_than_enrolment=bool(measures["narrower"]),
        has_more_echo_than_enrolment=measures["decay_db"] < min(ECHOING, usual_decay - _MORE_ECHO),
    )
    return Measurement(evidence, band, measures)


def weigh(
    model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint, normalise: Normaliser
) -> Measurement:
    """With calibrated scores."""
    return with_scores(model.calibration, measure(model, test, voiceprint, normalise))


def with_scores(calibration: Calibration, measured: Measurement) -> Measurement:
    if not measured.measures:
        return measured
    scores = calibration.scores(measured.measures, measured.band)
    is_swapped = bool(calibration.has_swapped_words(measured.measures))
    evidence = replace(measured.evidence, scores=scores, has_swapped_words=is_swapped)
    if measured.band:
        are_like = calibration.speaker[measured.band].has_like_references(measured.measures)
        evidence = replace(evidence, has_like_references=bool(are_like))
    return replace(measured, evidence=evidence)


def speaker_score(
    model: Model, test: AlignedUtterance, voiceprint: Voiceprint, normalise: Normaliser
) -> float:
    """NaN if the two share no band."""
    band = shared_band(test, voiceprint)
    if band is None:
        return math.nan
    measures = _voice_measures(model, test, voiceprint, band, normalise)
    return float(model.calibration.speaker_score(measures, band))


def _voice_measures(
    model: Model, test: AlignedUtterance, voiceprint: Voiceprint, band: Band, normalise: Normaliser
) -> Measures:
    measures = voiceprint.measure(model.voice_scorers(band), test)
    # What raises an enrolment's consistency, such as its channel, raises everyone's speaker term.
    consistency = math.exp(measures["log_consistency"])
    measures["relative_speaker_term"] = measures["speaker_term"] / consistency
    measures["narrower"] = float(band != voiceprint.bands[0])
    return measures | normalise(voiceprint, band, test, measures["cosine"])


def shared_band(test: AlignedUtterance, voiceprint: Voiceprint) -> Band | None:
    return next(iter(test.spectrogram.bands(voiceprint.bands)), None) if test.has_voice else None
