"""Decides whether a confirmed answer may be learned, and makes what a voiceprint keeps of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from tpsv.audio.spectrogram import Band
from tpsv.cohort.matched import MatchedVoices
from tpsv.cohort.references import ReferenceSource
from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide
from tpsv.engine.evidence import weigh
from tpsv.engine.judge import Judge
from tpsv.engine.voice import as_compared, enrol_voice
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance, AnalysedUtterance
from tpsv.scoring.voiceprint import LearnedVoice, Voiceprint, pack

# A new channel takes about this much from the closeness, and so it is not held against an answer.
_EXCUSED_DISTANCE = 1.5


@dataclass(frozen=True, eq=False)
class Learnable:
    """`speaker_score` is by the enrolment alone."""

    take: AlignedUtterance
    speaker_score: float


def check_confirmed(
    judge: Judge, test: AnalysedUtterance | None, voiceprint: Voiceprint, source: ReferenceSource
) -> Learnable | Reason:
    """The voice need not pass, but must be within reach of the enrolment's own takes.

    Learned takes have no say in that, so one cannot open the way for another.
    """
    model, thresholds = judge.model, judge.thresholds
    measured, clones = weigh(model, test, voiceprint, source), model.voice_calibration.clones
    policy = msgspec.structs.replace(judge.policy, needs_like_channel=False)
    words_alone = {**dict.fromkeys(Gate, -math.inf), Gate.TEXT: thresholds[Gate.TEXT]}
    if (reason := decide(measured.evidence, policy, words_alone)) is not Reason.OK:
        return reason
    assert isinstance(test, AlignedUtterance) and measured.voice
    alone, scores = measured.voice.enrolment_score(model), measured.evidence.scores
    if not alone >= thresholds[Gate.SPEAKER] - model.voice_calibration.reach:
        return Reason.WRONG_SPEAKER
    clone_score = scores[Gate.CLONE]
    if scores[Gate.SPEAKER] < thresholds[Gate.SPEAKER]:
        excused = measured.columns() | {"on_unlike_channel": 0.0}
        clone_score = float(clones.score(excused, least_closeness=-_EXCUSED_DISTANCE))
    return Learnable(test, alone) if clone_score >= thresholds[Gate.CLONE] else Reason.LIKELY_CLONE


def with_learned(
    model: Model, voiceprint: Voiceprint, takes: Mapping[str, AnalysedUtterance | None]
) -> Voiceprint:
    """takes: by their ids. One that this model cannot use is known, and counts for nothing."""
    learned = {
        take_id: _voices(model, voiceprint, take) if isinstance(take, AlignedUtterance) else ()
        for take_id, take in takes.items()
    }
    return msgspec.structs.replace(voiceprint, learned=voiceprint.learned | learned)


def _voices(
    model: Model, voiceprint: Voiceprint, take: AlignedUtterance
) -> tuple[LearnedVoice, ...]:
    """In the bands in which its channel's answers are scored. A line may fill either narrow one."""
    if (shared := voiceprint.shared_band(take)) is None:
        return ()
    heard, is_wide = as_compared(take, voiceprint), take.spectrogram.band == Band.WIDE
    matched = MatchedVoices([heard])
    voices = {
        band: enrol_voice(model, band, [heard], matched)
        for band in ([shared] if is_wide else shared.among(voiceprint.bands))
    }
    return tuple(
        LearnedVoice(
            band,
            is_wide,
            model.detector.naturalness(take, band),
            pack(voice.embedding),
            pack(voice),
        )
        for band, voice in voices.items()
    )
