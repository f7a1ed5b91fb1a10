from itertools import product

import numpy as np
import pytest

from tpsv.evaluation import bootstrap
from tpsv.evaluation.bootstrap import SpeakerScores, equal_error, resampled_eers
from tpsv.evaluation.rates import equal_error_rate


def made_up(speakers, repeats=1):
    random = np.random.default_rng(1)
    claimed, spoken_by = np.array(list(product(range(speakers), repeat=2)) * 4).T
    scores = random.normal(size=len(claimed)) + (claimed == spoken_by) * (1 + claimed % 3)
    every = SpeakerScores(*(np.tile(column, repeats) for column in (scores, claimed, spoken_by)))
    is_genuine = every.claimed == every.spoken_by
    return every.where(is_genuine), every.where(~is_genuine)


def test_reweighting_equals_copying_the_drawn_speakers_trials():
    genuine, false = made_up(3)
    expected = set()
    for drawn in product(range(3), repeat=3):
        own = [genuine.scores[genuine.claimed == speaker] for speaker in drawn]
        others = [
            false.scores[(false.claimed == claimed) & (false.spoken_by == voice)]
            for claimed, voice in product(drawn, drawn)
        ]
        if len(set(drawn)) > 1:
            expected.add(round(equal_error_rate(np.concatenate(own), np.concatenate(others)), 9))
    assert len(expected) > 3
    assert set(resampled_eers(genuine, false).round(9)) == expected


def test_more_speakers_narrow_the_interval_but_repeated_trials_do_not():
    few, many = equal_error(*made_up(8)), equal_error(*made_up(60))
    assert many.ci95_percent[0] < many.eer_percent < many.ci95_percent[1]
    assert np.ptp(many.ci95_percent) < np.ptp(few.ci95_percent) / 2
    assert equal_error(*made_up(8, repeats=5)).ci95_percent == pytest.approx(few.ci95_percent)


def test_only_the_seed_moves_the_draws(monkeypatch):
    sets = made_up(3)
    eers = resampled_eers(*sets)
    assert not np.array_equal(resampled_eers(*sets, seed=1), eers)
    monkeypatch.setattr(bootstrap, "_CELLS_A_BATCH", 1)
    assert np.array_equal(resampled_eers(*sets), eers)


def test_one_speaker_has_no_interval():
    genuine, false = made_up(3)
    error = equal_error(genuine.where(genuine.claimed == 0), false.where(false.claimed == 0))
    assert error.ci95_percent is None


@pytest.mark.parametrize(("score", "eer"), [(1.0, 0), (0.0, 50), (-1.0, 100)])
def test_one_trial_of_each_kind_has_no_interval(score, eer):
    genuine = SpeakerScores(np.array([score]), np.array([0]), np.array([0]))
    false = SpeakerScores(np.array([0.0]), np.array([1]), np.array([2]))
    error = equal_error(genuine, false)
    assert (error.eer_percent, error.ci95_percent) == (eer, None)
