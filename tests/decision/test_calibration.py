import math

import numpy as np
import pytest

from tpsv import TpsvError
from tpsv.decision.calibration import CloneCalibration, Linear, Term, VoiceCalibration

LINEAR = Linear(1.0, {"lead": Term(2.0, high=3), "noise": Term(-1.0, low=0)})
CLONES = CloneCalibration(Linear(0.9, {"brevity": Term(-0.4)}), 0.1, -2, -1)
VOICE = VoiceCalibration({}, ((0.001, 6.0), (0.1, 2.0)), CLONES, ())
HONEST = {"cosine": 0.7, "brevity": 0.5, "naturalness": 0, "enrolled_naturalness": 0}
HONEST |= {"snr": 40, "on_unlike_channel": 0}


def test_each_measure_is_held_within_its_bounds():
    leads, noises, scores = [1, 9, -9, 1], [1, 0, 0, -9], [2, 7, -17, 3]
    assert LINEAR({"lead": np.array(leads), "noise": np.array(noises)}).tolist() == scores
    assert LINEAR({"lead": 9, "noise": 0, "unused": math.nan}) == 7


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("name", LINEAR.terms)
def test_a_measure_that_is_not_finite_gives_no_score(name, value):
    assert math.isnan(LINEAR({"lead": 0, "noise": 0, name: value}))


def test_a_threshold_is_interpolated_on_the_logarithm_of_the_rate():
    assert [VOICE.threshold(far) for far in (0.001, 0.01, 0.1)] == pytest.approx([6, 4, 2])


@pytest.mark.parametrize("far", [0.0009, 0.11, math.nan])
def test_a_rate_that_was_not_measured_is_refused(far):
    with pytest.raises(TpsvError, match=r"from 0\.001 to 0\.1"):
        VOICE.threshold(far)


@pytest.mark.parametrize(
    ("changes", "score"),
    [
        ({}, 0),
        ({"cosine": 0.5}, -2),
        ({"cosine": 0.5, "brevity": 1}, 0),
        ({"naturalness": -3}, -2.4),
        # A voice that was synthetic from the start, and one that was unusually natural.
        ({"naturalness": -5, "enrolled_naturalness": -5}, 0),
        ({"naturalness": 1, "enrolled_naturalness": 2}, 0),
        ({"snr": 26}, -0.5),
        ({"snr": 15, "on_unlike_channel": 1}, -1),
        # Neither cue makes up for the other.
        ({"cosine": 0.4, "naturalness": 50}, -2.6),
        ({"cosine": 1, "naturalness": -5}, -3),
    ],
)
def test_the_clone_score_by_hand(changes, score):
    assert CLONES.score(HONEST | changes) == pytest.approx(score)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("name", HONEST)
def test_a_cue_that_is_not_finite_gives_no_clone_score(name, value):
    assert math.isnan(CLONES.score(HONEST | {name: value}))
