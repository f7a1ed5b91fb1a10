"""The ranges of a calibration, from made-up trials."""

from types import SimpleNamespace

import numpy as np
import pytest

from tpsv.audio.degrade import degradation
from tpsv.calibration.observations import UNNAMED, Group, Store
from tpsv.calibration.second_answer import unsure_ranges
from tpsv.calibration.voice import SpeakerFitter
from tpsv.corpus.trials import Kind
from tpsv.decision.unsure import Unsure
from tpsv.evaluation.logins import pair_trials

THRESHOLDS = {0.01: 2.33, 0.05: 1.64}
CALIBRATION = SimpleNamespace(
    thresholds=tuple(THRESHOLDS.items()), text_threshold=0, text_score=lambda own: own["text"]
)


def scored(channel, correlation=0.5):
    """Fifty people claim each other four times. Impostors' scores are standard normal."""
    claimed, spoken_by, _ = np.indices((50, 50, 4)).reshape(3, -1)
    kinds = np.where(claimed == spoken_by, Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT).astype("S16")
    columns = kinds, claimed, spoken_by, np.ones(len(kinds))
    trials = np.rec.fromarrays(columns, names="kind,claimed,spoken_by,text")
    random = np.random.default_rng(0)
    usual, own = random.normal(size=(50, 50))[claimed, spoken_by], random.normal(size=len(kinds))
    scores = correlation**0.5 * usual + (1 - correlation) ** 0.5 * own + 3 * (claimed == spoken_by)
    return Group("list", degradation(channel), trials), Store.TWENTY, scores


def ranges(sets, speakers=50):
    rows = unsure_ranges(CALIBRATION, SpeakerFitter(speakers, sexes_known=True), sets)
    return {rate: Unsure(below, above) for rate, below, above in rows}


def test_logins_let_in_no_more_than_one_answer_on_clean_speech_or_on_a_channel():
    sets = [scored("clean", 0.8), scored("telephone", 0.3)]
    fitted = ranges(sets)
    assert list(fitted) == list(THRESHOLDS) and all(fitted.values())
    for group, _, scores in sets:
        trials = group.trials
        pairs = pair_trials(group.of_kind(Kind.IMPOSTOR_CORRECT), trials.claimed, trials.spoken_by)
        for rate, unsure in fitted.items():
            logins = pairs.logins(scores - THRESHOLDS[rate])
            assert 0 < logins.accepted(unsure) <= logins.accepted(Unsure())


@pytest.mark.parametrize(("speakers", "is_named"), [(39, True), (50, False)])
def test_there_are_none_with_few_speakers_or_with_impostors_who_are_not_named(speakers, is_named):
    group, store, scores = scored("clean")
    if not is_named:
        group.trials["spoken_by"] = UNNAMED
    assert ranges([(group, store, scores)], speakers) == {}
