"""Measures a store by its own speakers: each one's stored takes claim to be other people."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, cycle, islice

import numpy as np

from tpsv.decision.evidence import Gate
from tpsv.decision.rule import why_unfit
from tpsv.engine.enrolment.enrol import align_stored
from tpsv.engine.enrolment.same_voice import voice_score
from tpsv.engine.enrolment.voiceprint import seconds_of
from tpsv.engine.evidence import describe_sound
from tpsv.engine.results import Flag
from tpsv.engine.voice import speaker_score
from tpsv.enrolled.rebuilding import rebuild_all
from tpsv.errors import TpsvError
from tpsv.parallel import Progress, map_work, no_progress
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats
from tpsv.verifier import Verifier

USUAL_TRIALS = 4000

_TAKES_READ = 16
_TAKES_A_CLAIM = 3
_TAKES_HELD_OUT = 3
# Against less speech than this, a take that is held out says nothing of the whole enrolment.
_LEAST_REST_SECONDS = 8
# An enrolment is easy to imitate if so many people pass as it, in this share of its trials.
_MANY_IMPOSTORS, _MANY_TRIALS = 3, 0.15
_UNUSABLE = ("corrupt_store", "model_mismatch", "unknown_speaker")


@dataclass(frozen=True)
class Weak:
    speaker: str
    why: str


@dataclass(frozen=True)
class Flagged:
    speaker: str
    flag: Flag


@dataclass(frozen=True, eq=False)
class StoreTrials:
    """claimed, spoken_by, scores: (trials,). Two names that are one voice have no trials."""

    claimed: Sequence[str]
    spoken_by: Sequence[str]
    scores: Floats
    weak: tuple[Weak, ...]
    flagged: tuple[Flagged, ...]


@dataclass(frozen=True)
class VoiceCheck:
    """The rate is of one answer with the right words, by people of either sex. `far` is the aim."""

    speakers: int
    trials: int
    accepted: int
    false_accept_rate: float | None
    far: float
    lets_in_too_many: bool
    weak: tuple[Weak, ...]
    flagged: tuple[Flagged, ...]
    unwatched: tuple[str, ...]
    """The labels of watched voices that this model cannot use."""


@dataclass(frozen=True)
class _Checked:
    speaker: str
    scores: tuple[tuple[str, float], ...] = ()
    weaknesses: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()


def check_voices(verifier: Verifier, progress: Progress = no_progress) -> VoiceCheck:
    trials, far = score_store(verifier, USUAL_TRIALS, progress), verifier.policy.far
    passed = trials.scores >= verifier.judge.thresholds[Gate.SPEAKER]
    rate = float(passed.mean()) if len(passed) else None
    # One person's takes pass or fail together, so one pair of like voices is no sign of a fault.
    pairs = {*map(frozenset, compress(zip(trials.claimed, trials.spoken_by, strict=True), passed))}
    too_many = rate is not None and rate > far and len(pairs) >= _MANY_IMPOSTORS
    counts = len(set(trials.spoken_by)), len(passed), int(passed.sum())
    unwatched = tuple(each.name for each in verifier.watchlist.unusable())
    return VoiceCheck(*counts, rate, far, too_many, trials.weak, trials.flagged, unwatched)


def score_store(verifier: Verifier, trials: int, progress: Progress) -> StoreTrials:
    """About so many trials, and at least a few for each speaker. Nothing is spent or counted.

    The impostor is left out of the references, as a real one is not enrolled.
    """
    rebuild_all(verifier.judge, verifier.store, progress)
    names, draw = [info.name for info in verifier.speakers()], random.Random(0)
    each = math.ceil(trials / max(len(names), 1))
    claims = min(math.ceil(each / _TAKES_A_CLAIM), len(names) - 1)
    takes = max(math.ceil(each / max(claims, 1)), _TAKES_A_CLAIM)
    items = [
        (verifier, name, [n for n in draw.sample(names, claims + 1) if n != name][:claims], takes)
        for name in names
    ]
    checked = list(map_work(_check, items, "Scoring the takes", progress))
    flagged = _each_once([Flagged(c.speaker, flag) for c in checked for flag in c.flags])
    same = {frozenset((f.speaker, f.flag.name)) for f in flagged if f.flag.kind == "same_voice"}
    rows = [
        (claimed, c.speaker, score)
        for c in checked
        for claimed, score in c.scores
        if frozenset((claimed, c.speaker)) not in same
    ]
    weak = [Weak(c.speaker, why) for c in checked for why in c.weaknesses]
    weak += _easily_imitated(rows, verifier.judge.thresholds[Gate.SPEAKER])
    claimed, spoken_by = [row[0] for row in rows], [row[1] for row in rows]
    return StoreTrials(claimed, spoken_by, np.array([row[2] for row in rows]), tuple(weak), flagged)


def _check(item: tuple[Verifier, str, Sequence[str], int]) -> _Checked:
    verifier, name, claims, takes_a_claim = item
    model = verifier.model
    try:
        voiceprint, info = verifier.voiceprint(name), verifier.store.speaker(name)
        takes = align_stored(model, name, verifier.store.takes(name)[:_TAKES_READ])
    except TpsvError as error:
        if error.code not in _UNUSABLE:
            raise
        is_mismatch = error.code == "model_mismatch"
        return _Checked(name, weaknesses=("This model can use none of the takes.",) * is_mismatch)
    fit = [take for take in takes if not why_unfit(describe_sound(take), verifier.policy)]
    turns = cycle(fit)
    scores = [
        (claimed, score)
        for claimed in claims
        for score in _claim(verifier, name, claimed, [*islice(turns, min(takes_a_claim, len(fit)))])
    ]
    weaknesses = _weaknesses(verifier, name, info.speech_seconds, takes)
    flags = verifier.screening.of_enrolment(name, voiceprint, takes)
    return _Checked(name, tuple(scores), tuple(weaknesses), flags)


def _claim(
    verifier: Verifier, impostor: str, claimed: str, tests: Sequence[AlignedUtterance]
) -> list[float]:
    try:
        voiceprint = verifier.voiceprint(claimed)
    except TpsvError as error:
        if error.code in _UNUSABLE:
            return []
        raise
    source = verifier.references.source(claimed, impostor)
    scores = (speaker_score(verifier.model, test, voiceprint, source) for test in tests)
    return [score for score in scores if math.isfinite(score)]


def _weaknesses(
    verifier: Verifier, name: str, seconds: float, takes: Sequence[AlignedUtterance]
) -> Iterator[str]:
    advised = verifier.policy.advised_enrolment_seconds
    if seconds < advised / 2:
        yield f"It has {seconds:.0f} s of speech, and {advised:.0f} s is advised."
    source, scores = verifier.references.source(name), []
    for held_out in sorted(takes, key=lambda take: take.voice_seconds)[-_TAKES_HELD_OUT:]:
        rest = [take for take in takes if take is not held_out]
        if seconds_of(rest) >= _LEAST_REST_SECONDS:
            scores.append(voice_score(verifier.model, rest, [held_out], source))
    if scores and not np.mean(scores) >= verifier.judge.thresholds[Gate.SPEAKER]:
        yield "Its own takes do not pass against the rest of it."


def _easily_imitated(rows: Sequence[tuple[str, str, float]], threshold: float) -> Iterator[Weak]:
    trials, passed = defaultdict[str, int](int), defaultdict(list)
    for claimed, impostor, score in rows:
        trials[claimed] += 1
        if score >= threshold:
            passed[claimed].append(impostor)
    for claimed, impostors in passed.items():
        people = len(set(impostors))
        if people >= _MANY_IMPOSTORS and len(impostors) >= _MANY_TRIALS * trials[claimed]:
            yield Weak(claimed, f"{people} other speakers pass as it.")


def _each_once(flagged: Sequence[Flagged]) -> tuple[Flagged, ...]:
    """Two names for one voice usually flag each other."""
    keyed = {(f.flag.kind, frozenset((f.speaker, f.flag.name))): f for f in reversed(flagged)}
    return tuple(reversed(keyed.values()))
