"""Measures of the word that is likeliest to be wrong, and the pair likeliest to be swapped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.scoring.text.rivals import Rivals
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.text.transcript import Transcript, Word, words_of
from tpsv.units import Floats, Ints, Mask

# What free sounds pay a frame to replace a word. Only a gross misfit is worth the higher cost.
_REPLACEMENT_COST = 2.0
_HIGH_REPLACEMENT_COST = 3.5
# Where even such cheap sounds gain little, another order of the words is not worth aligning.
_LOW_REPLACEMENT_COST = 1.0
# Gains have a long tail, which is compressed beyond about this.
_GAIN_SCALE = 20.0
# A word's means include this many neutral frames or phonemes, so that "a" cannot stand out.
_PRIOR_FRAMES = 10
_PRIOR_PHONEMES = 1
_HURRIED_FRAMES = STATES_PER_PHONEME + 1


@dataclass(frozen=True)
class Suspect:
    """What the sentence gains if the word is replaced: by free sounds, or by another digit.

    Those gains are negated and compressed, so that they fall as the word gets more suspect.
    insertion_gain: the same for free sounds beside it, as when a longer word was said
    swap_gain: the most that two neighbouring words gain by changing places
    """

    replacement_gain: float
    costly_replacement_gain: float
    median_replacement_gain: float
    insertion_gain: float
    other_digit_gain: float
    suspect_fit: float
    suspect_context: float
    suspect_voiced: float
    suspect_unhurried: float
    suspect_frames: float
    suspect_log_frames: float
    phoneme_frames: float
    swap_gain: float


class SuspectWord(NamedTuple):
    """`swap_place` is that of the first word of the pair that has the `swap_gain`."""

    place: int
    measures: Suspect
    swap_place: int


def find_suspect(test: AlignedUtterance, digits: Sequence[Word]) -> SuspectWord:
    return test.cached((find_suspect, test.alignment), lambda: _find_suspect(test, digits))


def _find_suspect(utterance: AlignedUtterance, digits: Sequence[Word]) -> SuspectWord:
    rivals, alignment, scores = Rivals.of(utterance), utterance.alignment, utterance.state_scores
    gains = rivals.replacement_gains(_REPLACEMENT_COST)
    suspect = int(gains.argmax())
    frames = np.flatnonzero(alignment.tokens == suspect)
    starts, lengths = _phoneme_spans(utterance, frames)
    fit = alignment.fit[frames]
    context_gain = fit - rivals.plain_fit[alignment.classes[frames], frames]
    swap_gain, swap_place = _likeliest_swap(utterance.transcript, rivals)
    measures = {
        "replacement_gain": _against(gains[suspect]),
        "costly_replacement_gain": _against(
            rivals.replacement_gains(_HIGH_REPLACEMENT_COST)[suspect]
        ),
        "insertion_gain": _against(rivals.insertion_gain(suspect, _REPLACEMENT_COST)),
        "other_digit_gain": _against(_other_digit_gain(utterance, rivals, suspect, digits)),
        "suspect_fit": np.arcsinh(_mean(fit - rivals.free_fit[frames], _PRIOR_FRAMES)),
        "suspect_context": np.arcsinh(
            _mean(np.add.reduceat(context_gain, starts) / lengths, _PRIOR_PHONEMES)
        ),
        "suspect_voiced": _mean(scores.speech[frames], _PRIOR_FRAMES),
        "suspect_unhurried": -_mean(lengths <= _HURRIED_FRAMES, _PRIOR_PHONEMES),
        "suspect_frames": len(frames),
        "suspect_log_frames": np.log(len(frames)),
        "median_replacement_gain": _against(float(np.median(gains))),
        "phoneme_frames": np.log(utterance.in_words.sum() / utterance.phoneme_counts.sum()),
        "swap_gain": swap_gain,
    }
    found = Suspect(**{name: float(value) for name, value in measures.items()})
    return SuspectWord(suspect, found, swap_place)


def _other_digit_gain(
    utterance: AlignedUtterance, rivals: Rivals, place: int, digits: Sequence[Word]
) -> float:
    """0 unless the word is a digit, and another fits better. Digits are too short to fit badly."""
    own = {word.spelling for word in words_of(utterance.transcript[place : place + 1])}
    others = [digit for digit in digits if digit.spelling not in own]
    if len(others) == len(digits):
        return 0.0
    index, gains = utterance.aligner.phonemes.index, [0.0]
    for pronunciation in (each for digit in others for each in digit.pronunciations):
        firsts = STATES_PER_PHONEME * np.array([index[symbol] for symbol in pronunciation])
        classes = np.add.outer(firsts, np.arange(STATES_PER_PHONEME)).ravel()
        gains.append(rivals.substitution_gain(place, classes))
    return max(gains)


def _likeliest_swap(transcript: Transcript, rivals: Rivals) -> tuple[float, int]:
    """Its gain and place: 0 unless two neighbouring words fit better the other way round."""
    misfits = np.flatnonzero(rivals.replacement_gains(_LOW_REPLACEMENT_COST, 2) > _GAIN_SCALE)
    unlike = (n for n in misfits.tolist() if transcript[n].readings != transcript[n + 1].readings)
    return max([(0.0, 0), *((rivals.swap_gain(place), place) for place in unlike)])


def _phoneme_spans(utterance: AlignedUtterance, frames: Ints) -> tuple[Ints, Ints]:
    """Where in `frames` each phoneme starts, and its length."""
    units = utterance.alignment.nodes[frames] // STATES_PER_PHONEME
    starts = np.flatnonzero(np.diff(units, prepend=-1))
    return starts, np.diff(starts, append=len(frames))


def _mean(values: Floats | Mask, prior: int) -> float:
    return float(values.sum() / (len(values) + prior))


def _against(gain: float) -> float:
    return -float(np.arcsinh(gain / _GAIN_SCALE))
