"""Scores a trial list with a covariance measure, which reads no prompt and decides nothing."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tpsv.audio.decode import load_audio
from tpsv.audio.degrade import CLEAN, Degradation, degradation
from tpsv.baselines.covariance import Measure, distances
from tpsv.baselines.recordings import BASELINE_ID, baseline_print, print_to_bytes, prints_from_bytes
from tpsv.corpus.trials import EnrolmentRow, TrialList
from tpsv.engine.enrolment.takes import MAX_TAKE_SECONDS
from tpsv.engine.judge import MAX_ATTEMPT_SECONDS
from tpsv.errors import TpsvError
from tpsv.evaluation.results import NOT_ENROLLED, Scores
from tpsv.evaluation.runner import enrol_each, or_refusal
from tpsv.parallel import Progress, map_work, no_progress

NO_DECISION = "none"
NO_THRESHOLD = "no_threshold"


def evaluate_baseline(
    measure: Measure,
    trial_list: TrialList,
    *,
    degrade: str = CLEAN,
    progress: Progress = no_progress,
) -> Scores:
    """`speaker_score` is minus the measure, so that higher is better. There is no other score."""
    condition, trials = degradation(degrade), trial_list.trials
    known, failed = enrol_each(trial_list, partial(_enrolment, condition), progress)
    places_of = defaultdict(list)
    for place, trial in enumerate(trials):
        if trial.speaker in known:
            places_of[trial.path].append(place)

    scores, reasons = np.full(len(trials), np.nan), np.full(len(trials), NOT_ENROLLED, object)
    work = partial(or_refusal, partial(_test_print, condition))
    tests = map_work(work, list(places_of), "Scoring", progress)
    for places, test in zip(places_of.values(), tests, strict=True):
        reasons[places] = test.code if isinstance(test, TpsvError) else NO_THRESHOLD
        if not isinstance(test, TpsvError):
            claimed = prints_from_bytes(known[trials[place].speaker] for place in places)
            scores[places] = -distances(measure, claimed, prints_from_bytes([test]))[:, 0]
    return Scores(
        trial_list=trial_list,
        columns={"speaker_score": scores},
        decision=[NO_DECISION] * len(trials),
        reason=reasons.tolist(),
        thresholds={},
        failed_enrolments=failed,
        model=BASELINE_ID,
        degradation=None if degrade == CLEAN else degrade,
        compared={},
        baseline=measure,
    )


def _enrolment(condition: Degradation, rows: Sequence[EnrolmentRow]) -> bytes:
    takes = (load_audio(row.path, max_seconds=MAX_TAKE_SECONDS) for row in rows)
    return print_to_bytes(baseline_print(map(condition.enrolment, takes)))


def _test_print(condition: Degradation, path: Path) -> bytes:
    samples = condition.test(load_audio(path, max_seconds=MAX_ATTEMPT_SECONDS))
    return print_to_bytes(baseline_print([samples]))
