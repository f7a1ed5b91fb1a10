"""Finds the prompt in an answer: on which channel, and among what other sounds.

Nothing here knows whose voice is claimed, so a search never gives an impostor a choice of scores.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tpsv.decision.rule import holds_speech
from tpsv.engine.evidence import describe_sound
from tpsv.engine.grouping import in_groups, is_other_number, lacks_a_digit
from tpsv.model.model import Model
from tpsv.scoring.mishaps import without_mishaps
from tpsv.scoring.text.wording import wording
from tpsv.scoring.utterance import (
    AlignedUtterance,
    AnalysedUtterance,
    analyse_utterance,
)
from tpsv.text.transcript import Transcript, words_of
from tpsv.units import Samples

MAX_SEARCHED_WORDS = 60
"""The search takes memory for every pair of a frame and a state, so a longer text gets none."""


def analyse_answer(
    model: Model, channels: Samples, transcripts: Sequence[Transcript], *, searches: bool = True
) -> Iterator[AnalysedUtterance | None]:
    """As `analyse_utterance`, whose result stands for an answer that has no mishap.

    channels: (n,), or (channels, n) with the likeliest first
    searches: false to set no mishap aside and try no groups of digits, as in calibration
    """
    each = (analyse_utterance(model.aligner, own, transcripts) for own in np.atleast_2d(channels))
    for candidates in zip(*each, strict=True):
        spoken = [own for own in candidates if holds_speech(describe_sound(own))]
        aligned = [own for own in spoken if isinstance(own, AlignedUtterance)]
        if searches:
            aligned = [as_said(model, own, sets_aside=True) for own in aligned]
        yield _answering(model, aligned) if aligned else (spoken or candidates)[0]


def analyse_prompted(model: Model, channels: Samples, prompt: str) -> AnalysedUtterance | None:
    return next(analyse_answer(model, channels, [model.language.transcribe(prompt)]))


def as_said(model: Model, plain: AlignedUtterance, *, sets_aside: bool = False) -> AlignedUtterance:
    """With its digits in groups if it holds those, and otherwise as it is written."""

    def found(whole: AlignedUtterance) -> AlignedUtterance:
        return _searched(model, whole) if sets_aside else whole

    def singly() -> AlignedUtterance:
        alone = found(plain)
        return (
            replace(alone, is_other_number=True) if lacks_a_digit(model.language, alone) else alone
        )

    grouped = in_groups(model.language, plain)
    if grouped is None or not _holds_text(model, grouped := found(grouped)):
        return singly()
    if not is_other_number(model.language, grouped):
        return grouped
    # A sound between single digits can pass for part of a group.
    single = singly()
    return single if single.set_aside else replace(grouped, is_other_number=True)


def _searched(model: Model, whole: AlignedUtterance) -> AlignedUtterance:
    """Without its mishaps if what is left is the text, and otherwise whole."""
    if len(words_of(whole.transcript)) > MAX_SEARCHED_WORDS:
        return whole
    alone = without_mishaps(whole, model.language.digits_if_all(whole.written))
    if alone is None or not _holds_text(model, alone):
        return whole
    if alone.set_aside and alone.set_aside.may_hide_wrong_word:
        return replace(whole, background_talk=alone.background_talk)
    return alone


def _answering(model: Model, channels: Sequence[AlignedUtterance]) -> AlignedUtterance:
    """An agent may read the prompt out too, but does so before the caller."""
    if len(channels) == 1:
        return channels[0]
    holding = [each for each in channels if _holds_text(model, each)]
    if not holding:
        return max(channels, key=lambda each: each.alignment.fit[each.in_words].mean())
    last_start = max(each.words[0].start for each in holding)
    return next(each for each in holding if each.words[-1].end > last_start)


def _holds_text(model: Model, utterance: AlignedUtterance) -> bool:
    return model.text_calibration.matches(vars(wording(utterance)))
