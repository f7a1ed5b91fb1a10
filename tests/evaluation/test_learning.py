from dataclasses import replace
from pathlib import Path

import pytest
from joblib import parallel_config

from tpsv import TpsvError
from tpsv.corpus.trials import Kind, Trial, TrialList, read_trial_list
from tpsv.engine.loading import load_judge
from tpsv.evaluation.evaluate import evaluate
from tpsv.evaluation.learning import LearningEffect, measure_learning, split_for_learning
from tpsv.evaluation.metrics import measure
from tpsv.reports.evaluation.rows import main_tables


def made_up():
    """Ann's recordings are named for their sessions. Each also claims to be Bob."""
    paths = [*map(Path, ("a1", "a2", "a3", "a4", "b1", "b2", "b3", "c1"))]
    claims = ("ann", Kind.TARGET_CORRECT), ("bob", Kind.IMPOSTOR_CORRECT)
    trials = tuple(Trial(who, str(p), p, "hello", kind) for p in paths for who, kind in claims)
    return TrialList(Path(), (), trials, {}, {}, session_of={p: str(p)[0] for p in paths})


def test_the_smallest_session_that_has_enough_is_confirmed_and_is_in_no_trial():
    confirmed, rest = split_for_learning(made_up(), 2)
    assert [trial.audio for trial in confirmed.trials] == ["b1", "b2"]
    assert {trial.audio for trial in rest.trials} == {"a1", "a2", "a3", "a4", "b3", "c1"}
    after = [trial.speaker == "ann" and trial.audio != "c1" for trial in rest.trials]
    assert measure_learning(confirmed, [], rest, [False] * 12, after).effects == {
        "learned session": LearningEffect(1, 0, 100),
        "other sessions": LearningEffect(5, 0, 80),
        "impostor-correct": LearningEffect(6, 0, 0),
    }


def test_some_genuine_trials_must_be_left(demo):
    with pytest.raises(TpsvError, match="Lower --learn"):
        split_for_learning(read_trial_list(demo), 8)


@pytest.mark.slow
def test_a_list_is_scored_after_learning(demo):
    judge, whole = load_judge(), read_trial_list(demo)
    own = [t for t in whole.trials if (t.speaker, t.kind) == ("john", Kind.TARGET_CORRECT)]
    takes = tuple(row for row in whole.enrolments if row.speaker == "john")
    listed = replace(whole, enrolments=takes, trials=tuple(own))
    with parallel_config("sequential"):
        scores = evaluate(judge, listed, degrade="test-telephone", learn=2)
        before = evaluate(judge, scores.trial_list, degrade="test-telephone")
    assert (scores.learning.confirmed, scores.learning.learned) == (2, 2)
    assert scores.speaker_score > before.speaker_score
    assert "Learning from confirmed answers" in [t.title for t in main_tables(measure(scores))]
