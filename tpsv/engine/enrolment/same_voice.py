"""Checks that enrolment takes are one person's, and are not one recording twice."""

import math
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import compress
from typing import TypeAlias

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.cohort.matched import MatchedVoices
from tpsv.cohort.references import ReferenceSource
from tpsv.engine.enrolment.clustering import Similarities
from tpsv.engine.enrolment.voiceprint import seconds_of
from tpsv.engine.voice import enrol_voice, measure_voice, vectors_of
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Seconds

Takes: TypeAlias = Sequence[AlignedUtterance]

_COPY_COSINE = 0.7
_SHARED_RUN = 3
_ENOUGH_TO_TELL: Seconds = 1.5
_ENOUGH_TO_ENROL: Seconds = 4.0
_ANOTHER_PERSON = -2.5
"""A speaker score. On LibriSpeech, one person's two sessions reach -2.6 at worst with `english`
and two people -2.3 at best; with `english-neural`, -1.1 and -5.3."""


def is_copy(model: Model, one: AlignedUtterance, other: AlignedUtterance) -> bool:
    """Also when one has been converted, trimmed or made louder."""
    first, second = _directions(model, [one, other])
    return bool(first @ second > _COPY_COSINE) and _share_phonemes(one, other)


def _share_phonemes(one: AlignedUtterance, other: AlignedUtterance) -> bool:
    """To a small model, any two takes of a steady voice can be as alike as a copy."""
    first, second = (each.alignment.spoken_phonemes.tolist() for each in (one, other))
    runs = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    shared = sum(run.size for run in runs if run.size >= _SHARED_RUN)
    return 2 * shared >= min(len(first), len(second))


def voice_score(
    model: Model,
    enrolled: Takes,
    tests: Takes,
    source: ReferenceSource,
    matched: MatchedVoices | None = None,
) -> float:
    """The mean speaker score of some takes against others."""
    band = _common_band([*enrolled, *tests])
    voice = enrol_voice(model, band, enrolled, matched or MatchedVoices(enrolled))
    references = source(band, voice)
    scores = [measure_voice(model, band, test, voice, references).score(model) for test in tests]
    return float(np.average(scores, weights=[test.word_seconds for test in tests]))


def odd_ones_out(
    model: Model, takes: Takes, trusted: Takes, source: ReferenceSource, matched: MatchedVoices
) -> list[AlignedUtterance]:
    """Those in another voice than the `trusted` ones, or if none are, than the larger group.

    Testing each take against all the others would pass two people who gave two takes each, so the
    takes are first split into the two groups that differ most.
    """
    for group in _splits(model, takes):
        groups = group, [take for take in takes if take not in group]
        lesser = min(groups, key=lambda own: (sum(t in trusted for t in own), seconds_of(own)))
        odd = [take for take in lesser if take not in trusted]
        rest = [take for take in takes if take not in odd]
        if seconds_of(odd) < _ENOUGH_TO_TELL or seconds_of(rest) < _ENOUGH_TO_ENROL:
            continue
        # The score of a word or two strays further, by the root of how much shorter they are.
        spread = math.sqrt(max(_ENOUGH_TO_ENROL / seconds_of(odd), 1))
        if not voice_score(model, rest, odd, source, matched) >= _ANOTHER_PERSON * spread:
            return odd
    return []


def _splits(model: Model, takes: Takes) -> Iterator[list[AlignedUtterance]]:
    """One side of the best division, and then the long take that is least like the others."""
    seconds = np.array([take.word_seconds for take in takes])
    if (is_long := seconds >= _ENOUGH_TO_TELL).sum() < 2:
        return
    vectors = zip(*(vectors_of(model, _common_band(takes), take) for take in takes), strict=True)
    embeddings, supervectors = map(np.array, vectors)
    among = Similarities.of(embeddings, supervectors, seconds)
    if is_long.sum() >= 4:
        yield [*compress(takes, among.division())]
    yield [*compress(compress(takes, is_long), among.within(is_long).loner())]


def _directions(model: Model, takes: Takes) -> Floats:
    return np.array([*map(model.supervector_scorer(_common_band(takes)).supervector, takes)])


def _common_band(takes: Takes) -> Band:
    return next(band for band in Band if all(band in take.spectrogram.bands for take in takes))
