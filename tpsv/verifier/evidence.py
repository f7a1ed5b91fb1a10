"""Runs a model's scorers on an utterance, and sums up what they found for the decision rule."""

import math
from dataclasses import dataclass, field, replace

from tpsv.audio.spectrogram import ECHOING, Band
from tpsv.decision.evidence import Evidence, Gate
from tpsv.model.model import Model
from tpsv.scoring.scorer import Measures
from tpsv.scoring.text.word_order import has_swapped_words
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import FRAME_RATE, Decibels, Seconds

_MORE_ECHO: Decibels = 3.0
# Less speech than this in the pauses is only the edge of a word.
_WORD_EDGE: Seconds = 0.05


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
    evidence = Evidence(utterance.speech_seconds, spectrogram.snr, is_muffled)
    if not isinstance(utterance, AlignedUtterance):
        return evidence
    return replace(
        evidence,
        phonemes=int(utterance.phoneme_counts.sum()),
        word_seconds=utterance.word_seconds,
        stray_speech_seconds=utterance.stray_speech_seconds,
    )


def measure(model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint) -> Measurement:
    """It needs no calibration, so the evidence has no scores yet."""
    evidence = describe_sound(model, test)
    if not isinstance(test, AlignedUtterance):
        return Measurement(evidence)
    measures = voiceprint.measure(model.text_scorers, test)
    band = shared_band(test, voiceprint)
    if band is None:
        return Measurement(evidence, None, measures)
    measures |= voiceprint.measure(model.voice_scorers(band), test)
    usual_decay = measures["enrolment_decay_db"]
    evidence = replace(
        evidence,
        is_narrower_than_enrolment=band != voiceprint.bands[0],
        has_more_echo_than_enrolment=measures["decay_db"] < min(ECHOING, usual_decay - _MORE_ECHO),
    )
    return Measurement(evidence, band, measures)


def weigh(model: Model, test: AnalysedUtterance | None, voiceprint: Voiceprint) -> Measurement:
    """With calibrated scores, and the checks that are too slow to run on every attempt."""
    measured, calibration = measure(model, test, voiceprint), model.calibration
    if not isinstance(test, AlignedUtterance):
        return measured
    scores = calibration.scores(measured.measures, measured.band)
    may_be_swapped = scores.get(Gate.TEXT, math.inf) < calibration.offsets.sure_of_words
    evidence = replace(
        measured.evidence,
        scores=scores,
        has_swapped_words=may_be_swapped and has_swapped_words(test),
    )
    if test.stray_speech_seconds > _WORD_EDGE and Gate.SPEAKER in scores:
        seconds = float(test.words_only.spectrogram.active.sum()) / FRAME_RATE
        score = speaker_score(model, test.words_only, voiceprint) if seconds else math.nan
        evidence = replace(evidence, words_only_seconds=seconds, words_only_score=score)
    return replace(measured, evidence=evidence)


def speaker_score(model: Model, test: AlignedUtterance, voiceprint: Voiceprint) -> float:
    """NaN if the two share no band."""
    band = shared_band(test, voiceprint)
    if band is None:
        return math.nan
    measures = voiceprint.measure(model.voice_scorers(band), test)
    return float(model.calibration.speaker_score(measures, band))


def shared_band(test: AlignedUtterance, voiceprint: Voiceprint) -> Band | None:
    return next(iter(test.spectrogram.bands(voiceprint.bands)), None)
