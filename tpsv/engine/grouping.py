"""Hears digits that were said in groups, as in "four twenty-eight, double five".

A lattice chooses the likeliest groups, and their words are then aligned and judged as any text is.
"""

from dataclasses import replace

import numpy as np

from tpsv.hmm.alignment import FILLER_FIT
from tpsv.hmm.lattice import likeliest_groups, rival_gain
from tpsv.hmm.mishaps import filler_gain
from tpsv.scoring.utterance import AlignedUtterance, analyse_utterance
from tpsv.text.groups import is_digit, pauses_needed
from tpsv.text.language import Language
from tpsv.units import Seconds

# Digits that were said one by one seldom fit so badly anywhere, so they are spared the lattice.
_LEAST_FILLER_GAIN = 60.0
_POOREST_FIT = -2.0
# "Thirty" fits "thirteen" well enough for the text gate, but far worse than "thirteen" does.
_MOST_RIVAL_GAIN = 15.0
# With an accent, honest words lose to their rivals by more: by so much for each unit of misfit.
_GAIN_PER_MISFIT, _GOOD_FIT = 60.0, -1.0
_PAUSE: Seconds = 0.2
# Next to no digit is said in less than this time, and in less than this share of the others'.
_SHORTEST_DIGIT: Seconds = 0.12
_SHORTEST_SHARE = 0.3


def in_groups(language: Language, plain: AlignedUtterance) -> AlignedUtterance | None:
    """Aligned with the words of the likeliest groups. None unless they fit better than the text."""
    if not any(map(is_digit, plain.transcript)):
        return None
    # With an accent or borrowed phonemes, the right words fit little better than the usual filler.
    filler_fit = FILLER_FIT + min(max(_usual_fit(plain), _POOREST_FIT), 0)
    spoken = plain.in_words | plain.is_speech
    if filler_gain(plain.alignment, spoken, filler_fit) < _LEAST_FILLER_GAIN:
        return None
    lattice = language.lattice(plain.transcript)
    if not lattice.has_groups:
        return None
    groups = likeliest_groups(plain.aligner, plain.spectrogram, lattice, filler_fit)
    if all(len(group.written) == 1 for group in groups):
        return None
    said = tuple(token for group in groups for token in group.said)
    [grouped] = analyse_utterance(plain.aligner, plain.samples, [said], is_restored=True)
    if isinstance(grouped, AlignedUtterance) and _fit(grouped) > _fit(plain):
        return replace(grouped, groups=groups)
    return None


def is_other_number(language: Language, grouped: AlignedUtterance) -> bool:
    """Whether groups that need a pause ran together, or other numbers fit clearly better."""
    words, places = grouped.words, pauses_needed(grouped.groups, language.settings.needs_pause)
    if any(words[place].start - words[place - 1].end < _PAUSE for place in places):
        return True
    said, rivals = grouped.transcript, language.number_words
    allowed = _MOST_RIVAL_GAIN + _GAIN_PER_MISFIT * max(_GOOD_FIT - _usual_fit(grouped), 0)
    return not rival_gain(grouped.aligner, grouped.spectrogram, said, rivals) <= allowed


def lacks_a_digit(language: Language, plain: AlignedUtterance) -> bool:
    """A digit as short as "oh" that was left out is squeezed in, and spoils too few frames."""
    if not language.digits_if_all(plain.transcript):
        return False
    lengths = [word.end - word.start for word in plain.words]
    return bool(min(lengths) < min(_SHORTEST_DIGIT, _SHORTEST_SHARE * np.median(lengths)))


def _usual_fit(utterance: AlignedUtterance) -> float:
    return float(np.median(utterance.alignment.fit[utterance.in_words]))


def _fit(utterance: AlignedUtterance) -> float:
    return float(utterance.alignment.fit.sum())
