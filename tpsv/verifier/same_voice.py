"""Checks that enrolment takes are one person's, and are not one recording twice."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from tpsv.audio.recording import ECHOING, LOUD_NOISE, Band
from tpsv.units import Floats, Mask, Seconds
from tpsv.verifier.adaptation import band_print
from tpsv.verifier.evidence import voice_evidence
from tpsv.verifier.speech import Reading, Speech

_COPY_COSINE = 0.7
_SHARED_RUN = 3
_ENOUGH_TO_TELL: Seconds = 1.5
_ANOTHER_PERSON = ((_ENOUGH_TO_TELL, 6.0), (-3.5, -1.0))
"""For so many seconds of speech, the speaker score that one person's takes seldom fall below."""
_POOR_CHANNEL_MARGIN = 2.0


def is_copy(one: Reading, other: Reading) -> bool:
    """Also when one has been converted, trimmed or made louder."""
    first, second = _directions([one, other])
    return bool(first @ second > _COPY_COSINE) and _share_sounds(one, other)


def _share_sounds(one: Reading, other: Reading) -> bool:
    """To a small model, any two takes of a steady voice can be as alike as a copy."""
    first, second = (each.alignment.spoken_phonemes.tolist() for each in (one, other))
    runs = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    shared = sum(run.size for run in runs if run.size >= _SHARED_RUN)
    return 2 * shared >= min(len(first), len(second))


def voice_score(enrolled: Sequence[Reading], heard: Sequence[Reading]) -> float:
    """The mean speaker score of some takes against others."""
    band = _common_band([*enrolled, *heard])
    known = band_print(enrolled, band)
    calibration = enrolled[0].speech.model.calibration
    scores = [calibration.speaker_score(voice_evidence(each, known, band), band) for each in heard]
    return float(np.average(scores, weights=[each.seconds for each in heard]))


def odd_ones_out(readings: Sequence[Reading], trusted: int) -> list[Reading]:
    """Those in another voice than the first `trusted`, or if none are, than the larger group.

    Testing each take against all the others would pass two people who gave two takes each, so the
    takes are first split into the two groups that differ most.
    """
    # By telephone short takes go by their words, and would divide one person in two.
    placed = [r for r in readings if r.seconds >= _ENOUGH_TO_TELL or Band.WIDE in r.speech.bands]
    is_telling = np.array([reading.seconds >= _ENOUGH_TO_TELL for reading in placed])
    if is_telling.sum() < 2:
        return []
    known = readings[:trusted]
    for is_apart in _splits(_directions(placed), is_telling):
        groups = [
            [reading for reading, apart in zip(placed, is_apart, strict=True) if apart == side]
            for side in (False, True)
        ]
        lesser = min(groups, key=lambda group: (sum(r in known for r in group), _seconds(group)))
        odd = [reading for reading in lesser if reading not in known]
        rest = [reading for reading in readings if reading not in odd]
        if _seconds(odd) >= _ENOUGH_TO_TELL and not voice_score(rest, odd) >= _least_score(odd):
            return odd
    return []


def _least_score(readings: Sequence[Reading]) -> float:
    is_poor = any(_is_poor(reading.speech) for reading in readings)
    return float(np.interp(_seconds(readings), *_ANOTHER_PERSON)) - is_poor * _POOR_CHANNEL_MARGIN


def _is_poor(speech: Speech) -> bool:
    recording = speech.recording
    return Band.WIDE not in speech.bands or recording.snr < LOUD_NOISE or recording.fall < ECHOING


def _seconds(readings: Sequence[Reading]) -> Seconds:
    return sum(reading.seconds for reading in readings)


def _splits(directions: Floats, is_telling: Mask) -> list[Mask]:
    """The main division of the takes, and the one take that is least like the others.

    Takes too short to tell have no say. Each joins the group that it is more like, since in the
    wrong one it would make the two sound alike.
    """
    likeness = directions @ directions[is_telling].T
    among = likeness[is_telling]
    np.fill_diagonal(among, np.nan)
    loner = np.arange(len(likeness)) == np.flatnonzero(is_telling)[np.nanmean(among, 1).argmin()]
    # With ones on the diagonal, each take's own noise would outweigh what takes share.
    np.fill_diagonal(among, np.nanmax(among, axis=1))
    centring = np.eye(len(among)) - 1 / len(among)
    side = np.linalg.eigh(centring @ among @ centring)[1][:, -1] > 0
    if side.all() or not side.any():
        return [loner]
    division = likeness[:, side].mean(axis=1) > likeness[:, ~side].mean(axis=1)
    division[is_telling] = side
    return [division, loner]


def _directions(readings: Sequence[Reading]) -> Floats:
    band = _common_band(readings)
    vectors = np.array([reading.speech.voice(band).vector for reading in readings])
    directions: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return directions


def _common_band(readings: Sequence[Reading]) -> Band:
    bands = readings[0].speech.bands
    return next(band for band in bands if all(band in each.speech.bands for each in readings))
