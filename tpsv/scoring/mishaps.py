"""Sets aside what a recording holds besides one reading of its text, and analyses the rest anew.

Level, cepstral mean, SNR and band are then those of the words alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from tpsv.audio.features import HOP
from tpsv.audio.trimming import without_frames
from tpsv.hmm.alignment import FILLER_FIT
from tpsv.hmm.mishaps import Reading, find_reading, may_have_mishap
from tpsv.hmm.other_words import has_other_words
from tpsv.hmm.sentence import sentence_hmm
from tpsv.scoring.text.rivals import Rivals
from tpsv.scoring.utterance import (
    SYLLABLE_FRAMES,
    AlignedUtterance,
    SetAside,
    Times,
    analyse_utterance,
)
from tpsv.text.transcript import Transcript
from tpsv.units import FRAME_RATE, Decibels, Floats, Mask

# A frame that is this much weaker than the words may be part of a pause, whatever it holds.
_FAINT: Decibels = 15.0
# A stretch of speech that is this much weaker is in the background.
_BACKGROUND: Decibels = 10.0
# Less of it than this may be only a word that trails off.
_TALK_FRAMES = 40
# Weak sounds and syllables lie this near to a stressed one.
_NEAR_FRAMES = 30
# A word that was really said seldom scores further below the median word than this.
_WORD_SPREAD = 4.0
# Words that were said gain over a filler, even in noise and with an accent. Another sentence loses
# about 6, and no search could mend that.
_LEAST_SPOTTING_GAIN = -2.0


def without_mishaps(whole: AlignedUtterance, digits: Transcript = ()) -> AlignedUtterance | None:
    """None if there is no mishap. The samples keep their places, so times are still the caller's.

    digits: every word for a number, if the text is a string of digits
    """
    levels = _levels(whole)
    reading = _reading_with_mishap(whole, levels)
    if reading is None:
        return None
    unwanted = np.append(np.ones(whole.spectrogram.first_frame, bool), _unwanted(reading))
    samples = without_frames(whole.samples, unwanted)
    [alone] = analyse_utterance(whole.aligner, samples, [whole.transcript], is_restored=True)
    if not isinstance(alone, AlignedUtterance):
        return None

    talk = _background_talk(reading, whole.is_speech, levels)
    gaps = [gap for gap in reading.mishaps if gap not in talk]
    set_aside = _set_aside(whole, alone, reading, gaps, digits) if gaps else None
    talk_times = _times(whole, reading, talk)
    return replace(alone, set_aside=set_aside, background_talk=talk_times, groups=whole.groups)


def _reading_with_mishap(whole: AlignedUtterance, levels: Floats) -> Reading | None:
    level = _level(levels[whole.in_words])
    is_loud = levels > level - _FAINT
    # A breath or a click is part of any answer.
    is_notable = is_loud | whole.is_speech
    if not may_have_mishap(whole.alignment, is_notable):
        return None
    if Rivals.of(whole).spotting_gain(FILLER_FIT) < _LEAST_SPOTTING_GAIN:
        return None
    scores = whole.state_scores
    quiet = ~is_loud | (scores.speech < 0.5)
    foreground = np.convolve(levels > level - _BACKGROUND, np.ones(2 * _NEAR_FRAMES + 1)) > 0
    reading = find_reading(scores, whole.hmm, quiet, ~foreground[_NEAR_FRAMES:-_NEAR_FRAMES])
    if reading is None:
        return None
    has_other_sound = (reading.other & is_notable).sum() >= SYLLABLE_FRAMES
    return reading if has_other_sound or reading.restarts.any() else None


def _unwanted(reading: Reading) -> Mask:
    """All from the first sound to the last in each gap, so a word keeps the pause beside it."""
    unwanted = np.zeros(len(reading.words), bool)
    for gap in reading.mishaps:
        sounds = gap.start + np.flatnonzero(reading.unwanted[gap])
        start = sounds[0] if gap.start else 0
        unwanted[start : sounds[-1] + 1 if gap.stop < len(unwanted) else None] = True
    return unwanted


def _background_talk(reading: Reading, is_speech: Mask, levels: Floats) -> list[slice]:
    """The gaps that hold nothing else."""
    loudest, speech = _level(levels[reading.words]) - _BACKGROUND, reading.unwanted & is_speech
    spoken = (gap for gap in reading.mishaps if speech[gap].any())
    faint = [gap for gap in spoken if _level(levels[gap][speech[gap]]) < loudest]
    return faint if sum(speech[gap].sum() for gap in faint) >= _TALK_FRAMES else []


def _set_aside(
    whole: AlignedUtterance,
    alone: AlignedUtterance,
    reading: Reading,
    gaps: Sequence[slice],
    digits: Transcript,
) -> SetAside:
    speech = reading.other & whole.is_speech
    around = inside = interruptions = 0
    for gap in gaps:
        frames, restarts = int(speech[gap].sum()), int(reading.restarts[gap].sum())
        if gap.start == 0 or gap.stop == len(speech):
            around, interruptions = around + frames, interruptions + restarts
        else:
            inside, interruptions = inside + frames, interruptions + max(restarts, frames > 0)
    # A filler can take a wrong word, and the right one is then squeezed in beside it.
    scores = [word.score for word in alone.words]
    worst = min(scores[token] for gap in gaps for token in reading.tokens_beside(gap))
    phonemes = whole.aligner.phonemes
    # The prompt is read out as it is written, however it is then said.
    texts = [whole.hmm, sentence_hmm(phonemes, whole.written)] if whole.groups else [whole.hmm]
    return SetAside(
        around / FRAME_RATE,
        inside / FRAME_RATE,
        interruptions,
        may_hide_wrong_word=not worst >= median(scores) - _WORD_SPREAD,
        has_other_digits=bool(digits)
        and has_other_words(phonemes, whole.state_scores, texts, reading, digits, gaps),
        times=_times(whole, reading, gaps),
    )


def _times(whole: AlignedUtterance, reading: Reading, gaps: Sequence[slice]) -> Times:
    """From the first sound to the last in each gap."""
    sounds = ((gap.start + np.flatnonzero(reading.unwanted[gap])).tolist() for gap in gaps)
    return tuple(whole.spectrogram.times_of(slice(own[0], own[-1] + 1)) for own in sounds)


def _levels(utterance: AlignedUtterance) -> Floats:
    """(frames,), in decibels"""
    first, count = utterance.spectrogram.first_frame, len(utterance.in_words)
    # A frame's middle lies in its second hop.
    frames = utterance.samples[(first + 1) * HOP :][: count * HOP].reshape(count, HOP)
    return np.asarray(10 * np.log10(frames.var(axis=1) + 1e-20))


def _level(levels: Floats) -> Decibels:
    """That of the stressed vowels."""
    return float(np.sort(levels)[len(levels) * 9 // 10])
