"""Runs a trial list on all workers, analysing each recording once and aligning each prompt once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from tpsv.audio.containers import Span
from tpsv.audio.decode import load_channels, load_one_voice
from tpsv.audio.degrade import Degradation
from tpsv.corpus.trials import EnrolmentRow, TrialList
from tpsv.engine.answer import analyse_answer
from tpsv.engine.enrolment.takes import MAX_TAKE_SECONDS, Take, load_takes, untranscribed
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS
from tpsv.errors import TpsvError
from tpsv.evaluation.simulated_store import Claim
from tpsv.model.model import Model
from tpsv.parallel import Progress, map_work
from tpsv.scoring.utterance import AnalysedUtterance, analyse_without_text

Item = TypeVar("Item")
Known = TypeVar("Known")
Outcome = TypeVar("Outcome")

# Each worker is sent the most claimed voiceprints once. A batch carries the others that it needs.
_SPEAKERS_A_WORKER = 128
_RECORDINGS_A_BATCH = 10
_SPEAKERS_A_BATCH = 128
_TRIALS_A_BATCH = 4000
_OPENING = Span(0, MAX_TAKE_SECONDS)

_Claims = dict[str, list[tuple[int, Claim]]]
"""For each prompt, the trials' places in the list and their claims."""


@dataclass(frozen=True)
class _Batch(Generic[Known]):
    recordings: dict[Path, _Claims]
    known: dict[str, Known]


@dataclass(frozen=True)
class Runner:
    """Neither method sees a trial's kind. `searches` is as in `analyse_answer`."""

    model: Model
    trial_list: TrialList
    degradation: Degradation
    progress: Progress
    searches: bool = True

    def enrol(
        self, build: Callable[[str, Sequence[Take]], Known]
    ) -> tuple[dict[str, Known], dict[str, str]]:
        """What `build` makes of each speaker's takes, and why it could not for the rest."""
        texts = [row.text for row in self.trial_list.enrolments]
        texts += (trial.prompt for trial in self.trial_list.trials)
        self.model.language.check_words(filter(None, texts))
        work = partial(_enrol, self.model, self.degradation, build)
        return enrol_each(self.trial_list, work, self.progress)

    def score(
        self,
        known: Mapping[str, Known],
        measure: Callable[[AnalysedUtterance | None, Known, Claim], Outcome],
    ) -> Iterator[tuple[int, Outcome | TpsvError]]:
        """The place and outcome of each trial of a known speaker."""
        recordings: defaultdict[Path, _Claims] = defaultdict(lambda: defaultdict(list))
        for place, trial in enumerate(self.trial_list.trials):
            if trial.speaker in known:
                spoken_by = self.trial_list.speaker_of.get(trial.path)
                claim = Claim(
                    trial.speaker, spoken_by, self.trial_list.person_of.get(trial.speaker)
                )
                recordings[trial.path][trial.prompt].append((place, claim))
        claimed = Counter(t.speaker for t in self.trial_list.trials if t.speaker in known)
        common = {name: known[name] for name, _ in claimed.most_common(_SPEAKERS_A_WORKER)}
        batches = _batches(recordings, {name: known[name] for name in claimed.keys() - common})
        work = partial(_score, self.model, self.degradation, self.searches, measure, common)
        for outcomes in map_work(work, batches, "Scoring", self.progress):
            yield from outcomes


def enrol_each(
    trial_list: TrialList, work: Callable[[Sequence[EnrolmentRow]], Known], progress: Progress
) -> tuple[dict[str, Known], dict[str, str]]:
    """What `work` makes of each speaker's rows, and why it refused the rest."""
    rows = defaultdict(list)
    for row in trial_list.enrolments:
        rows[row.speaker].append(row)
    known, failed = {}, {}
    results = map_work(partial(or_refusal, work), list(rows.values()), "Enrolling", progress)
    for speaker, result in zip(rows, results, strict=True):
        if isinstance(result, TpsvError):
            failed[speaker] = result.message
        else:
            known[speaker] = result
    return known, failed


def or_refusal(work: Callable[[Item], Outcome], item: Item) -> Outcome | TpsvError:
    """One bad recording is a result of an evaluation, and not the end of it."""
    try:
        return work(item)
    except TpsvError as error:
        return error


def _enrol(
    model: Model,
    degradation: Degradation,
    build: Callable[[str, Sequence[Take]], Known],
    rows: Sequence[EnrolmentRow],
) -> Known:
    if not rows[0].text:
        recordings = ((row.audio, load_one_voice(row.path, None, _OPENING)) for row in rows)
        pieces = (untranscribed(name, degradation.enrolment(each)) for name, each in recordings)
        return build(rows[0].speaker, [take for own in pieces for take in own])
    takes = load_takes(model.language, [row.path for row in rows], [row.text for row in rows])
    degraded = [
        replace(take, name=row.audio, samples=degradation.enrolment(take.samples))
        for row, take in zip(rows, takes, strict=True)
    ]
    return build(rows[0].speaker, degraded)


def _batches(recordings: Mapping[Path, _Claims], rare: Mapping[str, Known]) -> list[_Batch[Known]]:
    made: list[_Batch[Known]] = []
    trials = 0
    for path, claims in recordings.items():
        if (
            not made
            or len(made[-1].recordings) >= _RECORDINGS_A_BATCH
            or len(made[-1].known) >= _SPEAKERS_A_BATCH
            or trials >= _TRIALS_A_BATCH
        ):
            made.append(_Batch({}, {}))
            trials = 0
        made[-1].recordings[path] = claims
        for _, claim in (each for own in claims.values() for each in own):
            if claim.speaker in rare:
                made[-1].known[claim.speaker] = rare[claim.speaker]
            trials += 1
    return made


def _score(
    model: Model,
    degradation: Degradation,
    searches: bool,
    measure: Callable[[AnalysedUtterance | None, Known, Claim], Outcome],
    common: dict[str, Known],
    batch: _Batch[Known],
) -> list[tuple[int, Outcome | TpsvError]]:
    # What a copy unpacks goes with the batch, so a worker's memory does not grow.
    known = {name: copy(each) for name, each in common.items()} | batch.known
    outcomes: list[tuple[int, Outcome | TpsvError]] = []
    for path, claims in batch.recordings.items():
        try:
            recorded = load_channels(path, max_seconds=MAX_ATTEMPT_SECONDS)
            channels = np.stack([degradation.test(each) for each in recorded])
        except TpsvError as error:
            outcomes += ((place, error) for own in claims.values() for place, _ in own)
            continue
        tests: Iterable[AnalysedUtterance | None]
        if "" in claims:
            tests = [analyse_without_text(model.aligner, channels[0])]
        else:
            transcripts = model.language.transcribe_all(claims)
            tests = analyse_answer(model, channels, transcripts, searches=searches)
        for own, test in zip(claims.values(), tests, strict=True):
            outcomes += (
                (place, measure(test, known[claim.speaker], claim)) for place, claim in own
            )
    return outcomes
