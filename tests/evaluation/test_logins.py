from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.evaluation.made_up_scores import evidence_of, scores_of
from tpsv import TpsvError
from tpsv.decision.evidence import Gate
from tpsv.decision.policy import read_policy
from tpsv.decision.reasons import Reason
from tpsv.decision.rule import decide, decide_in_login
from tpsv.decision.unsure import Unsure
from tpsv.evaluation.logins import MAX_PARTNERS, Margins, login_margins, pair_trials
from tpsv.evaluation.metrics import measure
from tpsv.evaluation.second_answer import check_logins, measure_logins
from tpsv.reports.evaluation.rows import metric_tables

POLICY, UNSURE = read_policy(), Unsure(below=2, above=1)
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
    found = measure_logins(scores.trial_list, Margins(*[scores.speaker_score] * 2), 0, UNSURE)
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


HALVES = st.integers(-6, 6).map(lambda number: number / 2)
GATE = st.sampled_from([5.0, 5.0, -9.0, np.nan])


@given(st.lists(st.tuples(HALVES, GATE, GATE), min_size=2, max_size=5), HALVES, HALVES)
@example([(3.0, -9.0, 5.0), (3.0, 5.0, 5.0), (0.5, -9.0, 5.0)], 2.0, 1.0)
def test_logins_are_decided_as_challenges_are(answers, below, above):
    evidence, unsure = [evidence_of(*each) for each in answers], Unsure(abs(below), abs(above))
    rule = POLICY, dict.fromkeys(Gate, 0.0) | {Gate.SPEAKER: 0.5}
    outcomes = []
    for first, second in permutations(evidence, 2):
        reason, _ = decide_in_login(first, *rule, unsure, None)
        if is_asked := reason is Reason.SECOND_ANSWER:
            reason, _ = decide_in_login(second, *rule, unsure, first.scores[Gate.SPEAKER])
        outcomes.append((is_asked, reason is Reason.OK, decide(first, *rule) is Reason.OK))
    one = np.zeros(len(evidence), int)
    logins = pair_trials(one == 0, one, one).logins(*login_margins(evidence, *rule))
    found = logins.asked(unsure), logins.accepted(unsure), logins.accepted(Unsure())
    assert found == pytest.approx(np.mean(outcomes, axis=0))


def test_a_spoof_is_followed_by_its_own_systems_and_moves_no_other_figure(scores):
    rows = [(t.speaker, t.kind, 0, 0) for t in scores.trial_list.trials]
    systems = [""] * len(rows) + ["vits", "vits", "once"]
    rows += [("ada", "spoof", 0, 0)] * 3
    listed = scores_of(rows, {"ada": "f"}, scores.trial_list.speaker_of, systems=systems).trial_list
    # The first spoof fails only the clone gate, so it is asked again and the second lets it in.
    evidence = [evidence_of(m) for _, m in ANSWERS] + [evidence_of(9, c) for c in (-1, 1, 1)]
    margins = login_margins(evidence, POLICY, dict.fromkeys(Gate, 0.0))
    found = measure_logins(listed, margins, 0, UNSURE)
    for group in found.groups.values():
        assert list(vars(group.pop("spoof")).values()) == [2, 50, 100, 50, 50]
    assert found == measure_logins(scores.trial_list, margins, 0, UNSURE)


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
