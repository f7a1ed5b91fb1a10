from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.evaluation.made_up_scores import scores_of
from tpsv import TpsvError
from tpsv.decision.unsure import Unsure
from tpsv.evaluation.logins import MAX_PARTNERS, pair_trials
from tpsv.evaluation.metrics import measure
from tpsv.evaluation.second_answer import check_logins, measure_logins
from tpsv.reports.evaluation.rows import metric_tables

UNSURE = Unsure(below=2, above=1)
# Each claims "ada", with this margin.
ANSWERS = [
    *(("ada", 3), ("ada", -1), ("ada", 0.5)),
    *(("bob", 0.5), ("bob", -3), ("cy", 0.25), ("cy", 0.75), ("once", 9)),
    *((None, 9), (None, 9)),
]


@pytest.fixture
def scores():
    rows = [
        ("ada", "target-correct" if who == "ada" else "impostor-correct", m, 1)
        for who, m in ANSWERS
    ]
    named = {Path(f"{n}.wav"): who for n, (who, _) in enumerate(ANSWERS) if who}
    return scores_of(rows, sex_of={"ada": "f"}, speaker_of=named)


def test_logins_that_can_be_counted_by_hand(scores):
    found = measure_logins(scores.trial_list, scores.speaker_score, 0, UNSURE)
    genuine, impostors = found.groups["all"].values()
    # The 3 passes at once. The -1 and the 0.5 are asked again, and pass only if the 3 follows.
    assert list(vars(genuine).values()) == pytest.approx([3, 200 / 3, 200 / 3, 200 / 3, 200 / 3])
    # Only cy gets in, either way round. One answer would let two in just above 0.25.
    assert list(vars(impostors).values()) == pytest.approx([4, 75, 50, 75, 50])
    assert (found.matched_threshold, found.failure_ratio) == pytest.approx((0.25, 1))
    tables = metric_tables(measure(replace(scores, logins=found)))
    [table] = [table for table in tables if "second answer" in table.title]
    assert list(table.rows[2].cells) == [
        "impostor-correct",
        "4",
        "75.00",
        "50.00",
        "75.00",
        "50.00",
    ]


def test_what_cannot_be_measured_is_refused(scores):
    trial_list = scores.trial_list
    check_logins(trial_list, UNSURE)
    with pytest.raises(TpsvError, match="never ask"):
        check_logins(trial_list, Unsure())
    with pytest.raises(TpsvError, match="two impostor-correct"):
        check_logins(replace(trial_list, speaker_of={}), UNSURE)
    with pytest.raises(TpsvError, match="two target-correct"):
        check_logins(replace(trial_list, trials=trial_list.trials[2:] * 2), UNSURE)


def test_a_trial_is_followed_by_the_same_persons_others_and_weighs_one():
    people = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [1, 3, 50]))
    pairs = pair_trials(np.ones(54, bool), np.zeros(54, int), people)
    assert np.array_equal(people[pairs.first], people[pairs.second])
    assert (pairs.first != pairs.second).all()
    distinct = set(zip(pairs.first, pairs.second, strict=True))
    assert Counter(people[first] for first, _ in distinct) == {1: 6, 2: 50 * MAX_PARTNERS}
    assert np.bincount(pairs.first, pairs.weights, 54) == pytest.approx(np.sign(people))
