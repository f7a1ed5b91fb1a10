"""Checks that enrolment takes are one person's, and are not one recording twice."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import TypeAlias

import numpy as np

from tpsv.audio.spectrogram import Band
from tpsv.cohort.matched import MatchedVoices
from tpsv.cohort.references import ReferenceSource
from tpsv.engine.enrolment.voiceprint import seconds_of
from tpsv.engine.voice import enrol_voice, measure_voice
from tpsv.model.model import Model
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Mask, Seconds

Takes: TypeAlias = Sequence[AlignedUtterance]

_COPY_COSINE = 0.7
_SHARED_RUN = 3
_ENOUGH_TO_TELL: Seconds = 1.5
_ENOUGH_TO_ENROL: Seconds = 4.0
_ANOTHER_PERSON = -2.5
"""The speaker score below which even one person's least alike takes seldom fall."""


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
    model: Model, takes: Takes, trusted: int, source: ReferenceSource, matched: MatchedVoices
) -> list[AlignedUtterance]:
    """Those in another voice than the first `trusted`, or if none are, than the larger group.

    Testing each take against all the others would pass two people who gave two takes each, so the
    takes are first split into the two groups that differ most.
    """
    # Short telephone takes cluster by their words, and would divide one person in two.
    placed = [
        t for t in takes if t.word_seconds >= _ENOUGH_TO_TELL or t.spectrogram.band == Band.WIDE
    ]
    is_long = np.array([take.word_seconds >= _ENOUGH_TO_TELL for take in placed])
    if is_long.sum() < 2:
        return []
    known = takes[:trusted]
    for is_apart in _splits(_directions(model, placed), is_long):
        groups = [
            [take for take, apart in zip(placed, is_apart, strict=True) if apart == side]
            for side in (False, True)
        ]
        lesser = min(groups, key=lambda group: (sum(t in known for t in group), seconds_of(group)))
        odd = [take for take in lesser if take not in known]
        rest = [take for take in takes if take not in odd]
        can_tell = seconds_of(odd) >= _ENOUGH_TO_TELL and seconds_of(rest) >= _ENOUGH_TO_ENROL
        if can_tell and not voice_score(model, rest, odd, source, matched) >= _ANOTHER_PERSON:
            return odd
    return []


def _splits(directions: Floats, is_long: Mask) -> list[Mask]:
    """The main division of the takes, and the one take that is least like the others.

    Only long takes decide them. Each short one then joins the group that it is more like, since in
    the wrong group it would make the two sound alike.
    """
    cosines = directions @ directions[is_long].T
    among = cosines[is_long]
    np.fill_diagonal(among, np.nan)
    loner = np.arange(len(cosines)) == np.flatnonzero(is_long)[np.nanmean(among, 1).argmin()]
    # With ones on the diagonal, each take's own noise would outweigh what takes share.
    np.fill_diagonal(among, np.nanmax(among, axis=1))
    centring = np.eye(len(among)) - 1 / len(among)
    side = np.linalg.eigh(centring @ among @ centring)[1][:, -1] > 0
    if side.all() or not side.any():
        return [loner]
    division = cosines[:, side].mean(axis=1) > cosines[:, ~side].mean(axis=1)
    division[is_long] = side
    return [division, loner]


def _directions(model: Model, takes: Takes) -> Floats:
    return np.array([*map(model.supervector_scorer(_common_band(takes)).supervector, takes)])


def _common_band(takes: Takes) -> Band:
    return next(band for band in Band if all(band in take.spectrogram.bands for take in takes))
