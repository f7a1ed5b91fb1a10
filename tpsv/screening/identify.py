"""Ranks the enrolled speakers by voice alone. No words are checked, so a replay passes."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from tpsv.baselines.covariance import FullGaussians, Measure, distances
from tpsv.baselines.recordings import BASELINE_ID, baseline_print, print_to_bytes, prints_from_bytes
from tpsv.decision.evidence import Gate
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import why_unfit
from tpsv.engine.enrolment.takes import from_store
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import Judge
from tpsv.enrolled.rebuilding import rebuild_all
from tpsv.errors import TpsvError
from tpsv.scoring.utterance import AlignedUtterance, analyse_without_text
from tpsv.screening.nearest import Query
from tpsv.screening.search import Candidate, SpeakerSearch, threshold_among
from tpsv.store.store import Store
from tpsv.units import Samples

DEFAULT_TOP = 5
_SHORTLIST = 40


class Outcome(StrEnum):
    IDENTIFIED = "identified"
    NEAREST = "nearest"
    """From a covariance measure, which has no threshold and so names someone for any voice."""
    NONE = "none"
    RETRY = "retry"


@dataclass(frozen=True)
class Identification:
    """It is true only if it names a `speaker`. `ranking` has the highest score first.

    reason: why the recording could not be judged, for a retry
    model: its id, or None for a covariance measure
    """

    outcome: Outcome
    speaker: str | None
    message: str
    enrolled: int
    ranking: tuple[Candidate, ...] = ()
    threshold: float | None = None
    reason: Reason | None = None
    model: str | None = None

    def __bool__(self) -> bool:
        return self.speaker is not None


@dataclass(frozen=True)
class Identifier:
    judge: Judge
    store: Store
    search: SpeakerSearch

    def identify(self, samples: Samples, method: str | None, top: int) -> Identification:
        found = self._identify(samples, _checked(method, top), top)
        return found if method else replace(found, model=self.judge.model.id)

    def _identify(self, samples: Samples, measure: Measure | None, top: int) -> Identification:
        model = self.judge.model
        sketched, unsketched = self.search.index.refresh()
        enrolled = len(sketched) + unsketched
        if not enrolled:
            raise TpsvError("no_speakers", "Nobody is enrolled. Run `tpsv enroll` first.")
        test = analyse_without_text(model.aligner, samples)
        fault = why_unfit(describe_sound(test), self.judge.policy)
        if fault or not (isinstance(test, AlignedUtterance) and test.has_voice):
            return _retry(fault or Reason.NO_SPEECH, enrolled)
        if measure:
            names, threshold = [info.name for info in self.store.speakers()], None
            by_measure = partial(self._baseline_score, measure, baseline_print([samples]))
            ranking = self.search.best(names, by_measure, top)
        else:
            if unsketched:
                rebuild_all(self.judge, self.store)
                sketched, _ = self.search.index.refresh()
            names = self.search.nearest(
                Query.of_speech(model, test), sketched, max(top, _SHORTLIST)
            )
            ranking = self.search.ranked(names, [test], top)
            alone = self.judge.thresholds[Gate.SPEAKER]
            threshold = threshold_among(model.voice_calibration, alone, enrolled)
        if not ranking:
            return _retry(Reason.NARROWBAND, enrolled)
        return _answer(tuple(ranking), threshold, enrolled)

    def _baseline_score(self, measure: Measure, test: FullGaussians, name: str) -> float:
        stored = self.store.voiceprint(name, BASELINE_ID)
        if stored is None:
            revision = self.store.speaker(name).revision
            takes = from_store(self.judge.model.language, self.store.takes(name))
            stored = print_to_bytes(baseline_print(take.samples for take in takes))
            self.store.save_voiceprint(name, BASELINE_ID, stored, revision)
        return -float(distances(measure, prints_from_bytes([stored]), test)[0, 0])


def _checked(method: str | None, top: int) -> Measure | None:
    if top < 1:
        raise TpsvError("bad_request", f"Ask for at least one speaker, not the top {top}.")
    if method is not None and method not in tuple(Measure):
        raise TpsvError(
            "bad_request", f"There is no method {method!r}. Use one of {', '.join(Measure)}."
        )
    return None if method is None else Measure(method)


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
