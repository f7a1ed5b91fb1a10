"""All that the decision rule may know about an attempt."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from tpsv.units import Decibels, Seconds


class Gate(StrEnum):
    """A question that has a calibrated score and a threshold. An attempt must pass them all.

    The first that fails is the reason given, so a replay never learns whether its voice passed.
    """

    TEXT = "text"
    SPEAKER = "speaker"
    CLONE = "clone"


@dataclass(frozen=True, slots=True)
class Evidence:
    """None of it depends on a policy or a threshold. The defaults describe silence."""

    speech_seconds: Seconds = 0.0
    snr: Decibels = math.nan
    is_muffled: bool = False
    """It fills none of the model's bands."""
    is_whispered: bool = False
    is_shouted: bool = False
    has_dropout: bool = False
    """Some of the sound was lost, and silence or repeats took its place."""
    clipped: float = 0.0
    """The share of its samples that were cut off."""
    phonemes: int | None = None
    """Of the prompt as it was aligned. None if the recording is too short to hold it."""
    word_seconds: Seconds = 0.0
    voice_seconds: Seconds = 0.0
    """Of the words, the part that stands out from the rest of the recording."""
    stray_speech_seconds: Seconds = 0.0
    """Speech where the prompt has only pauses."""
    surrounding_speech_seconds: Seconds = 0.0
    """Other speech before and after the prompt, which was set aside."""
    interruptions: int = 0
    """Restarts, repeats and other sounds inside the prompt."""
    has_background_talk: bool = False
    has_other_digits: bool = False
    """The prompt is a string of digits, and was part of a longer one."""
    was_searched_for: bool = False
    """The prompt was found only by setting other sounds aside."""
    is_grouped: bool = False
    """Some digits were found only as a group, such as "twenty-eight"."""
    is_other_number: bool = False
    """A group is likelier to have been another, such as "thirty" for "thirteen"."""
    has_swapped_words: bool = False
    is_heard_before: bool = False
    """It reuses the sound of the speaker's enrolment, or of an answer that was accepted."""
    is_narrower_than_enrolment: bool = False
    is_on_unlike_channel: bool = False
    """It is on the telephone and the enrolment was not, or the reverse."""
    has_more_noise_than_enrolment: bool = False
    has_more_echo_than_enrolment: bool = False
    scores: Mapping[Gate, float] = field(default_factory=dict)
    """Higher is better. A gate that could not be scored has no entry."""
