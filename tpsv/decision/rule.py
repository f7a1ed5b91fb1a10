"""The one decision rule. Verifying, evaluating, calibrating and training all call it."""

import math

from tpsv.audio.clipping import CLIPPED
from tpsv.decision.evidence import Evidence, Gate
from tpsv.decision.policy import Policy, Thresholds
from tpsv.decision.reasons import Reason
from tpsv.decision.unsure import Unsure
from tpsv.units import Decibels, Seconds

_FAILED = {
    Gate.TEXT: Reason.WRONG_TEXT,
    Gate.SPEAKER: Reason.WRONG_SPEAKER,
    Gate.CLONE: Reason.LIKELY_CLONE,
}
_UNSCORED = _FAILED | {Gate.SPEAKER: Reason.NARROWBAND}
_NEVER_RENAMED = {Reason.OK, Reason.HEARD_BEFORE, Reason.UNLIKE_CHANNEL}
_MISHAPS = {Reason.EXTRA_SPEECH, Reason.BACKGROUND_SPEECH, Reason.INTERRUPTED}

SHORTEST_WORD: Seconds = 0.15
# Hiss and tones rise no further than this above their own quietest frames.
STEADY_SOUND: Decibels = 5.0
# An honest reader's breaths and hesitations stay under this time, or this share of the words'.
_EXTRA_SECONDS: Seconds = 1.0
_EXTRA_SHARE = 0.4
# A greeting or an apology is shorter than this. More other speech suggests a replay.
SURROUNDING_SECONDS: Seconds = 2.5
MOST_INTERRUPTIONS = 3
# A search gives wrong words more places in which to fit, so what it finds must score so much more.
_SEARCH_CAUTION = 1.0
# Less speech than this in the pauses is only the edge of a word.
_WORD_EDGE: Seconds = 0.05
# On a poor channel, a score this close below its threshold may be the channel's fault.
_NARROW_FAILURE = 4.0


def decide(evidence: Evidence, policy: Policy, thresholds: Thresholds) -> Reason:
    """Only an attempt that is fit to judge, passes every gate and meets no veto is `Reason.OK`."""
    if unfit := why_unfit(evidence, policy):
        return Reason.DROPOUT if unfit is Reason.TOO_SHORT and evidence.has_dropout else unfit
    reason = _by_scores(evidence, policy, thresholds)
    # These only rename a refusal, near or far, so they tell nothing of how near the voice was.
    if evidence.has_dropout and reason not in _NEVER_RENAMED:
        return Reason.DROPOUT
    if evidence.is_shouted and reason not in _NEVER_RENAMED | _MISHAPS:
        return Reason.SHOUTED
    return reason


def _by_scores(evidence: Evidence, policy: Policy, thresholds: Thresholds) -> Reason:
    margins = gate_margins(evidence, thresholds)
    if has_extra_speech(evidence) or is_drowned_out(evidence, policy):
        return Reason.EXTRA_SPEECH
    if evidence.interruptions > MOST_INTERRUPTIONS:
        return Reason.INTERRUPTED
    if unscored := [gate for gate in Gate if math.isnan(margins[gate])]:
        return _UNSCORED[unscored[0]]
    if margins[Gate.TEXT] >= 0 and evidence.has_swapped_words:
        return Reason.WRONG_ORDER
    if margins[Gate.TEXT] >= 0 and evidence.is_other_number:
        return Reason.WRONG_TEXT
    failed = [gate for gate in Gate if margins[gate] < 0]
    # Another person's voice fails the clone gate as a matter of course, so that tells nothing.
    telling = [gate for gate in failed if gate is not Gate.CLONE] or failed
    is_near = all(margins[gate] > -_NARROW_FAILURE for gate in telling)
    if is_near and evidence.is_on_unlike_channel and policy.needs_like_channel:
        return Reason.UNLIKE_CHANNEL
    if failed and is_near and (fault := _poor_channel(evidence, policy)):
        return fault
    if Gate.TEXT in failed and (fault := _mishap(evidence)):
        return fault
    # It never replaces a channel's retry, or whoever answered could tell that it was noticed.
    if evidence.is_heard_before and Gate.TEXT not in failed:
        return Reason.HEARD_BEFORE
    return _FAILED[failed[0]] if failed else Reason.OK


def decide_in_login(
    evidence: Evidence,
    policy: Policy,
    thresholds: Thresholds,
    unsure: Unsure,
    first_score: float | None,
) -> tuple[Reason, float]:
    """The reason for an answer to a challenge, and the speaker score that it needed.

    `first_score` is None for a login's first answer. A second is never asked for a third, and is
    accepted only if `decide` would accept it alone, whoever gave the first.
    """
    threshold = thresholds[Gate.SPEAKER]
    if first_score is not None:
        needed = threshold + float(unsure.needed(first_score - threshold))
        return decide(evidence, policy, {**thresholds, Gate.SPEAKER: needed}), needed
    if unsure.asks(first_margin(evidence, policy, thresholds, unsure)):
        return Reason.SECOND_ANSWER, threshold + unsure.above
    return decide(evidence, policy, thresholds), threshold + unsure.above


def first_margin(
    evidence: Evidence, policy: Policy, thresholds: Thresholds, unsure: Unsure
) -> float:
    """As `voice_margin`, but one that fails only the clone gate is never high enough to be sure."""
    by_voice = voice_margin(evidence, policy, {**thresholds, Gate.CLONE: -math.inf})
    if gate_margins(evidence, thresholds)[Gate.CLONE] >= 0:
        return by_voice
    return min(by_voice, math.nextafter(unsure.above, -math.inf))


def voice_margin(evidence: Evidence, policy: Policy, thresholds: Thresholds) -> float:
    """The speaker score less its threshold, or minus infinity if anything else refuses it."""
    if decide(evidence, policy, {**thresholds, Gate.SPEAKER: -math.inf}) is not Reason.OK:
        return -math.inf
    return gate_margins(evidence, thresholds)[Gate.SPEAKER]


def margin(evidence: Evidence, policy: Policy, thresholds: Thresholds) -> float:
    """How far all the thresholds could rise together, and the attempt still be accepted.

    It is minus infinity if no thresholds would let the attempt in.
    """
    if decide(evidence, policy, dict.fromkeys(Gate, -math.inf)) is not Reason.OK:
        return -math.inf
    return min(gate_margins(evidence, thresholds).values())


def why_unfit(evidence: Evidence, policy: Policy) -> Reason | None:
    """Why the recording cannot be judged, if it cannot."""
    if fault := poor_sound(evidence, policy):
        return fault
    if evidence.phonemes is not None and evidence.phonemes < policy.min_prompt_phonemes:
        return Reason.PROMPT_TOO_SHORT
    if not evidence.speech_seconds >= policy.min_speech_seconds:
        return Reason.TOO_SHORT
    return None


def poor_sound(evidence: Evidence, policy: Policy) -> Reason | None:
    """Also what makes an enrolment take useless."""
    if not holds_speech(evidence):
        return Reason.NO_SPEECH
    if not evidence.snr >= policy.min_snr:
        return Reason.TOO_NOISY
    if not evidence.clipped <= policy.max_clipped:
        return Reason.CLIPPED
    if evidence.is_muffled:
        return Reason.NARROWBAND
    return Reason.WHISPERED if evidence.is_whispered else None


def holds_speech(evidence: Evidence) -> bool:
    return evidence.speech_seconds >= SHORTEST_WORD and evidence.snr >= STEADY_SOUND


def has_extra_speech(evidence: Evidence) -> bool:
    allowed = stray_speech_allowed(evidence)
    is_buried = not evidence.surrounding_speech_seconds <= SURROUNDING_SECONDS
    return is_buried or evidence.has_other_digits or not evidence.stray_speech_seconds <= allowed


def stray_speech_allowed(evidence: Evidence) -> Seconds:
    return max(_EXTRA_SECONDS, _EXTRA_SHARE * evidence.word_seconds)


def gate_margins(evidence: Evidence, thresholds: Thresholds) -> dict[Gate, float]:
    """NaN for a gate whose score is missing or not finite."""
    scores = {gate: evidence.scores.get(gate, math.nan) for gate in Gate}
    if evidence.was_searched_for or evidence.is_grouped:
        scores[Gate.TEXT] -= _SEARCH_CAUTION
    return {g: s - thresholds[g] if math.isfinite(s) else math.nan for g, s in scores.items()}


def is_drowned_out(evidence: Evidence, policy: Policy) -> bool:
    """Beside far louder speech, such as a recording of the speaker, few of the words stand out."""
    has_stray_speech = evidence.stray_speech_seconds > _WORD_EDGE
    return has_stray_speech and not evidence.voice_seconds >= policy.min_speech_seconds


def _mishap(evidence: Evidence) -> Reason | None:
    """What could have spoilt the words of a prompt that seems to have been said."""
    if evidence.has_background_talk:
        return Reason.BACKGROUND_SPEECH
    if not evidence.was_searched_for:
        return None
    return Reason.INTERRUPTED if evidence.interruptions else Reason.EXTRA_SPEECH


def _poor_channel(evidence: Evidence, policy: Policy) -> Reason | None:
    """What about the channel could have failed an honest speaker."""
    if evidence.has_background_talk:
        return Reason.BACKGROUND_SPEECH
    if evidence.snr < policy.poor_snr or evidence.has_more_noise_than_enrolment:
        return Reason.TOO_NOISY
    if evidence.clipped > CLIPPED:
        return Reason.CLIPPED
    if evidence.is_narrower_than_enrolment:
        return Reason.NARROWBAND
    return Reason.ECHO if evidence.has_more_echo_than_enrolment else None
