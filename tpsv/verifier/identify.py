"""Ranks the enrolled speakers by voice alone. No words are checked, so a replay passes."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import numpy as np

from tpsv.baselines.covariance import FullGaussians, Measure, distances
from tpsv.baselines.recordings import BASELINE_ID, baseline_print, print_to_bytes, prints_from_bytes
from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import why_unfit
from tpsv.errors import TpsvError
from tpsv.scoring.utterance import AlignedUtterance, analyse_without_text
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.store.store import Store
from tpsv.units import Samples
from tpsv.verifier.enrolment.takes import from_store
from tpsv.verifier.evidence import describe_sound, speaker_score
from tpsv.verifier.judge import Judge
from tpsv.verifier.reference_index import Normaliser, no_references

DEFAULT_TOP = 5
_SHORTLIST = 20


class Outcome(StrEnum):
    IDENTIFIED = "identified"
    NEAREST = "nearest"
    """From a covariance measure, which has no threshold and so names someone for any voice."""
    NONE = "none"
    RETRY = "retry"


@dataclass(frozen=True)
class Candidate:
    speaker: str
    score: float


@dataclass(frozen=True)
class Identification:
    """It is true only if it names a `speaker`. `ranking` has the highest score first.

    reason: why the recording could not be judged, for a retry
    """

    outcome: Outcome
    speaker: str | None
    message: str
    enrolled: int
    ranking: tuple[Candidate, ...] = ()
    threshold: float | None = None
    reason: Reason | None = None

    def __bool__(self) -> bool:
        return self.speaker is not None


@dataclass(frozen=True)
class Identifier:
    judge: Judge
    store: Store
    voiceprint: Callable[[str], Voiceprint]
    normaliser: Callable[[str], Normaliser]

    def identify(self, samples: Samples, method: str | None, top: int) -> Identification:
        measure = _checked(method, top)
        names = [info.name for info in self.store.speakers()]
        if not names:
            raise TpsvError("no_speakers", "Nobody is enrolled. Run `tpsv enroll` first.")
        test = analyse_without_text(self.judge.model.aligner, samples)
        fault = why_unfit(describe_sound(self.judge.model, test), self.judge.policy)
        if fault or not isinstance(test, AlignedUtterance):
            return _retry(fault or Reason.NO_SPEECH, len(names))
        if measure:
            by_measure = partial(self._baseline_score, measure, baseline_print([samples]))
            ranking = _best(names, by_measure, top)
        else:
            # Finding a speaker's references is slow, so it is done only for the likeliest.
            roughly = partial(self._voice_score, test, lambda _: no_references)
            likely = [each.speaker for each in _best(names, roughly, max(top, _SHORTLIST))]
            ranking = _best(likely, partial(self._voice_score, test, self.normaliser), top)
        if not ranking:
            return _retry(Reason.NARROWBAND, len(names))
        threshold = None if measure else threshold_among(self.judge, len(names))
        return _answer(ranking, threshold, len(names))

    def _voice_score(
        self, test: AlignedUtterance, normaliser: Callable[[str], Normaliser], name: str
    ) -> float:
        return speaker_score(self.judge.model, test, self.voiceprint(name), normaliser(name))

    def _baseline_score(self, measure: Measure, test: FullGaussians, name: str) -> float:
        stored = self.store.voiceprint(name, BASELINE_ID)
        if stored is None:
            revision = self.store.speaker(name).revision
            takes = from_store(self.judge.model.language, self.store.takes(name))
            stored = print_to_bytes(baseline_print(take.samples for take in takes))
            self.store.save_voiceprint(name, BASELINE_ID, stored, revision)
        return -float(distances(measure, prints_from_bytes([stored]), test)[0, 0])


def threshold_among(judge: Judge, speakers: int) -> float:
    """A stranger gets one chance for each speaker, so each gets that share of the allowed rate."""
    rates, thresholds = np.array(judge.model.calibration.thresholds).T
    rarities, thresholds = -np.log(rates[::-1]), thresholds[::-1]
    # Past the rarest rate that was measured, the last tenfold step sets the slope. A true
    # likelihood ratio would need a slope of 1, which is therefore the least.
    decade = math.log(10)
    slope = (thresholds[-1] - np.interp(rarities[-1] - decade, rarities, thresholds)) / decade

    def needed(rarity: float) -> float:
        beyond = max(rarity - rarities[-1], 0)
        return float(np.interp(rarity, rarities, thresholds) + max(slope, 1) * beyond)

    alone = float(np.interp(judge.thresholds[Gate.SPEAKER], thresholds, rarities))
    return judge.thresholds[Gate.SPEAKER] + needed(alone + math.log(speakers)) - needed(alone)


def _checked(method: str | None, top: int) -> Measure | None:
    if top < 1:
        raise TpsvError("bad_request", f"Ask for at least one speaker, not the top {top}.")
    if method is not None and method not in tuple(Measure):
        raise TpsvError(
            "bad_request", f"There is no method {method!r}. Use one of {', '.join(Measure)}."
        )
    return None if method is None else Measure(method)


def _best(names: Sequence[str], score: Callable[[str], float], top: int) -> tuple[Candidate, ...]:
    return tuple(heapq.nlargest(top, _scored(names, score), lambda each: each.score))


def _scored(names: Sequence[str], score: Callable[[str], float]) -> Iterator[Candidate]:
    """One voiceprint is in memory at a time."""
    for name in names:
        try:
            own = score(name)
        except TpsvError as error:
            if error.code == "unknown_speaker":  # Deleted since the names were read.
                continue
            raise
        if math.isfinite(own):
            yield Candidate(name, own)


def _answer(
    ranking: tuple[Candidate, ...], threshold: float | None, enrolled: int
) -> Identification:
    best = ranking[0]
    if threshold is None:
        message = f"{best.speaker} is nearest. This method names someone even for a stranger."
        return Identification(Outcome.NEAREST, best.speaker, message, enrolled, ranking)
    if best.score < threshold:
        message = "The voice is none of the enrolled speakers'."
        return Identification(Outcome.NONE, None, message, enrolled, ranking, threshold)
    message = f"The voice is {best.speaker}'s. No words were checked, so it may be a replay."
    return Identification(Outcome.IDENTIFIED, best.speaker, message, enrolled, ranking, threshold)


def _retry(reason: Reason, enrolled: int) -> Identification:
    message = reason.message
    if reason in (Reason.TOO_SHORT, Reason.PROMPT_TOO_SHORT):
        reason, message = Reason.TOO_SHORT, "There is too little speech to judge. Say a sentence."
    return Identification(Outcome.RETRY, None, message, enrolled, reason=reason)
