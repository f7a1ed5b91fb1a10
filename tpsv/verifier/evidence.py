"""The measures of an attempt that calibration weighs."""

import math

from tpsv.audio.recording import Band
from tpsv.speaker.space import compare
from tpsv.speaker.voiceprint import BandPrint, Voiceprint
from tpsv.units import Decibels
from tpsv.verifier.speech import Reading

_DRY: Decibels = 17.0


def shared_band(reading: Reading, voiceprint: Voiceprint) -> Band | None:
    """The widest that both the enrolment and the attempt fill."""
    return next((band for band in reading.speech.bands if band in voiceprint.bands), None)


def text_evidence(reading: Reading, voiceprint: Voiceprint) -> dict[str, float]:
    """An accent lowers every measure, so the speaker's own enrolment is the yardstick."""
    narrow = reading.speech.recording.band != Band.WIDE
    usual = {f"usual_{name}": value for name, value in voiceprint.wording.items()}
    channel = {"snr": reading.circumstances.snr, "narrow": float(narrow)}
    return reading.wording | usual | channel


def voice_evidence(reading: Reading, known: BandPrint, band: Band) -> dict[str, float]:
    """Three scores of the voice, and what lifts or lowers an impostor's scores too."""
    heard = reading.speech.voice(band)
    cosine, normalised = compare(known.voice, heard)
    mixtures = reading.speech.model.stream(band).mixtures
    then, now = known.circumstances, reading.circumstances
    return {
        "speaker_term": mixtures.speaker_term(reading.sentence(band), known.offsets),
        "cosine": cosine,
        "normalised_cosine": normalised,
        "shared_sounds": float(known.voice.usage @ heard.usage),
        "text_term": reading.sentence(band).text_term,
        "shared_phonemes": float(then.phoneme_bias @ now.phoneme_bias),
        "shared_echo": max(_DRY - max(then.fall, now.fall), 0) ** 2,
        "fall": now.fall,
        "enrolment_fall": then.fall,
        "enrolment_slowness": then.slowness,
        "enrolment_snr": then.snr,
        "enrolment_familiarity": known.voice.standing.familiarity,
        "length": now.log_frames,
        "snr": now.snr,
        "familiarity": heard.standing.familiarity,
    }


def speaker_score(reading: Reading, voiceprint: Voiceprint) -> float:
    """NaN if the two share no band."""
    band = shared_band(reading, voiceprint)
    if band is None:
        return math.nan
    evidence = voice_evidence(reading, voiceprint.bands[band], band)
    return float(reading.speech.model.calibration.speaker_score(evidence, band))
