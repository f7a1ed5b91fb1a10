"""The two gates. Only an attempt that is fit to judge and passes both is accepted."""

import math
from dataclasses import dataclass

from tpsv.audio.recording import ECHOING, Band
from tpsv.model.model import Model
from tpsv.speaker.voiceprint import Voiceprint
from tpsv.units import FRAME_RATE, Decibels, Floats
from tpsv.verifier.evidence import shared_band, speaker_score, text_evidence, voice_evidence
from tpsv.verifier.policy import Policy, Thresholds
from tpsv.verifier.results import Reason, Verification
from tpsv.verifier.speech import Attempt, Reading

MAX_ATTEMPT_SECONDS = 60

# On a poor channel, a score this close below its threshold may be the channel's fault.
_NARROW_FAILURE = 4.0
_MORE_ECHO: Decibels = 3.0
_SURE_OF_WORDS = 3.0
"""Few sentences with swapped words score above this, so the search for them is spared."""


@dataclass(frozen=True)
class _Scores:
    speaker: float | None = None
    text: float | None = None
    posterior: float | None = None


@dataclass(frozen=True)
class Judge:
    model: Model
    policy: Policy
    thresholds: Thresholds

    def decide(self, prompt: str, attempt: Attempt, voiceprint: Voiceprint) -> Verification:
        reading = attempt.reading
        scores = self._score(reading, voiceprint) if reading else _Scores()
        reason = self.unfit(attempt) or self._gates(reading, voiceprint, scores)
        return Verification(
            reason.decision,
            reason,
            reason.message,
            prompt,
            scores.speaker,
            scores.text,
            scores.posterior,
            self.thresholds.speaker,
            self.thresholds.text,
            reading.words if reading else (),
        )

    def unfit(self, attempt: Attempt) -> Reason | None:
        """Why the recording cannot be judged, if it cannot."""
        speech, reading = attempt.speech, attempt.reading
        if fault := self.poor_sound(attempt):
            return fault
        if speech and not speech.seconds >= self.policy.min_speech_seconds:
            return Reason.TOO_SHORT
        if reading and reading.phoneme_counts.sum() < self.policy.min_prompt_phonemes:
            return Reason.PROMPT_TOO_SHORT
        return None

    def poor_sound(self, attempt: Attempt) -> Reason | None:
        speech = attempt.speech
        if speech is None or not speech.holds_speech:
            return Reason.NO_SPEECH
        if not speech.recording.snr >= self.policy.min_snr:
            return Reason.TOO_NOISY
        return None if speech.bands else Reason.NARROWBAND

    def _score(self, reading: Reading, voiceprint: Voiceprint) -> _Scores:
        calibration = self.model.calibration
        text = _finite(calibration.text_score(text_evidence(reading, voiceprint)))
        band = shared_band(reading, voiceprint)
        if band is None:
            return _Scores(text=text)
        evidence = voice_evidence(reading, voiceprint.bands[band], band)
        posterior = evidence["speaker_term"] + evidence["text_term"]
        return _Scores(_finite(calibration.speaker_score(evidence, band)), text, _finite(posterior))

    def _gates(self, reading: Reading | None, voiceprint: Voiceprint, scores: _Scores) -> Reason:
        if reading is None or scores.text is None:
            return Reason.WRONG_TEXT
        if scores.speaker is None:
            return Reason.NARROWBAND
        text, speaker = scores.text - self.thresholds.text, scores.speaker - self.thresholds.speaker
        if reading.has_extra_speech:
            return Reason.EXTRA_SPEECH
        if text >= 0 and scores.text < _SURE_OF_WORDS and reading.has_swapped_words:
            return Reason.WRONG_ORDER
        if text >= 0 and speaker >= 0:
            return Reason.EXTRA_SPEECH if self._borrows_voice(reading, voiceprint) else Reason.OK
        if min(text, speaker) > -_NARROW_FAILURE and (fault := self._channel(reading, voiceprint)):
            return fault
        # The words come first, so that a replay does not learn whether its voice would pass.
        return Reason.WRONG_SPEAKER if text >= 0 else Reason.WRONG_TEXT

    def _borrows_voice(self, reading: Reading, voiceprint: Voiceprint) -> bool:
        """A second of the speaker's recorded voice can carry another person who reads the words."""
        if not reading.has_stray_speech:
            return False
        alone = reading.words_alone()
        # Beside a far louder recording, hardly any of the words stand out.
        if alone.speech.recording.active.sum() < self.policy.min_speech_seconds * FRAME_RATE:
            return True
        return not speaker_score(alone, voiceprint) >= self.thresholds.speaker

    def _channel(self, reading: Reading, voiceprint: Voiceprint) -> Reason | None:
        """What about the channel could have failed an honest speaker."""
        recording = reading.speech.recording
        if recording.snr < self.policy.poor_snr:
            return Reason.TOO_NOISY
        if recording.band != Band.WIDE and Band.WIDE in voiceprint.bands:
            return Reason.NARROWBAND
        enrolled_fall = max(known.circumstances.fall for known in voiceprint.bands.values())
        return Reason.ECHO if recording.fall < min(ECHOING, enrolled_fall - _MORE_ECHO) else None


def _finite(score: Floats | float) -> float | None:
    return float(score) if math.isfinite(score) else None
