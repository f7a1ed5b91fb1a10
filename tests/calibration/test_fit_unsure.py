import numpy as np
import pytest

from tpsv.calibration.second_answer import fit_unsure
from tpsv.decision.unsure import Unsure
from tpsv.evaluation.logins import pair_trials


def made_up(seed, mean, spread, people):
    """Four normal margins a person, any two with a correlation of a half."""
    random, who = np.random.default_rng(seed), np.repeat(np.arange(people), 4)
    deviates = (random.normal(size=people)[who] + random.normal(size=len(who))) / np.sqrt(2)
    return pair_trials(np.ones(len(who), bool), who, who).logins(spread * (mean + deviates))


@pytest.mark.parametrize("spread", [1, 20])
def test_a_fitted_range_fails_fewer_and_holds_the_rate_on_other_people(spread):
    def people(seed):
        return made_up(seed, 1.3, spread, 1000), made_up(seed + 1, -2.05, spread, 10_000)

    unsure, (genuine, impostors) = fit_unsure(*people(0)), people(2)
    assert 1 - genuine.accepted(unsure) < 0.8 * (1 - genuine.accepted(Unsure()))
    assert genuine.asked(unsure) < 0.22
    assert impostors.accepted(unsure) == pytest.approx(impostors.accepted(Unsure()), rel=0.08)
    assert impostors.accepted(Unsure(unsure.below, 0)) > 1.2 * impostors.accepted(Unsure())


def test_nobody_is_asked_again_for_nothing_or_with_no_impostor_to_count():
    assert not fit_unsure(made_up(0, 9, 1, 100), made_up(1, -2, 1, 1000))
    assert not fit_unsure(made_up(0, 1, 1, 100), made_up(1, -9, 1, 1000))
