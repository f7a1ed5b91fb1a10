"""Cuts consonant-vowel-consonant syllables out of continuous speech."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from tpsv.studies.segments import MIN_CONFIDENCE, Phone, Segmented
from tpsv.text.phonemes import Phoneme
from tpsv.units import SAMPLE_RATE, Samples, Seconds

SHORTEST_VOWEL: Seconds = 0.05
CONSONANT: Seconds = 0.03
_RAMP = np.hanning(2 * SAMPLE_RATE // 100)[: SAMPLE_RATE // 100].astype(np.float32)
_RMS = 0.05
_PEAK = 0.99


@dataclass(frozen=True, eq=False)
class Syllable:
    """`start` and `end` are those of the cut, in the recording's file."""

    speaker: str
    phonemes: tuple[str, str, str]
    vowel_seconds: Seconds
    utterance: str
    start: Seconds
    end: Seconds
    samples: Samples

    @property
    def vowel(self) -> str:
        return self.phonemes[1]


def syllables(
    spoken: Segmented, vowels: Collection[str], inventory: Mapping[str, Phoneme]
) -> Iterator[Syllable]:
    """Yield each confidently aligned vowel of over 50 ms between two consonants."""
    consonants = {symbol for symbol, own in inventory.items() if own.group and not own.is_vowel}
    phones = spoken.phones
    for before, vowel, after in zip(phones, phones[1:], phones[2:], strict=False):
        if (
            vowel.label in vowels
            and {before.label, after.label} <= consonants
            and vowel.confidence >= MIN_CONFIDENCE
            and _sample(vowel.end) - _sample(vowel.start) > _sample(SHORTEST_VOWEL)
            and _sample(before.end) == _sample(vowel.start)
            and _sample(vowel.end) == _sample(after.start)
        ):
            yield _cut(spoken, before, vowel, after)


def normalise_level(samples: Samples) -> Samples:
    """Scale to a fixed RMS level, since loudness would give a speaker away."""
    if not samples.any():
        return samples
    gain = min(_RMS / np.sqrt(np.mean(samples**2)), _PEAK / np.abs(samples).max())
    return samples * np.float32(gain)


def _cut(spoken: Segmented, before: Phone, vowel: Phone, after: Phone) -> Syllable:
    start = max(vowel.start - CONSONANT, before.start)
    end = min(vowel.end + CONSONANT, after.end)
    samples = spoken.samples[_sample(start) : _sample(end)].copy()
    samples[: len(_RAMP)] *= _RAMP
    samples[-len(_RAMP) :] *= _RAMP[::-1]
    utterance = spoken.utterance
    return Syllable(
        utterance.speaker,
        (before.label, vowel.label, after.label),
        vowel.end - vowel.start,
        utterance.id,
        utterance.start + start,
        utterance.start + end,
        normalise_level(samples),
    )


def _sample(time: Seconds) -> int:
    return round(time * SAMPLE_RATE)
