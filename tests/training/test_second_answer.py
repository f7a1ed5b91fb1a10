"""The ranges of a calibration, from made-up trials."""

from itertools import product

import numpy as np
import pytest

from tests.calibration.made_up import clone_measures
from tpsv.audio.degrade import degradation
from tpsv.audio.spectrogram import Band
from tpsv.calibration.observations import UNNAMED, Group
from tpsv.calibration.voice import VoiceFitter
from tpsv.corpus.trials import Kind
from tpsv.decision.unsure import Unsure
from tpsv.evaluation.logins import Logins, pair_trials


def scored(channel, band, correlation=0.5, people=50):
    """People claim each other four times. Impostors' leads are normal."""
    claimed, spoken_by, _ = np.indices((people, people, 4)).reshape(3, -1)
    count, random = len(claimed), np.random.default_rng(0)
    kinds = np.where(claimed == spoken_by, Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT).astype("S16")
    usual, own = random.normal(size=(people, people))[claimed, spoken_by], random.normal(size=count)
    lead = correlation**0.5 * usual + (1 - correlation) ** 0.5 * own + 3 * (claimed == spoken_by)
    others = ("supervector_lead", "speaker_term_lead")
    columns = {"kind": kinds, "band": np.full(count, band.encode()), "embedding_lead": lead}
    columns |= {"claimed": claimed, "spoken_by": spoken_by}
    columns |= {name: random.normal(size=count) for name in others}
    columns |= clone_measures(count)
    trials = np.rec.fromarrays([*columns.values()], names=[*columns])
    return Group("list", degradation(channel), trials)


def fitted(*groups):
    return VoiceFitter(channels_held=1, sexes_known=True).fit(groups)


@pytest.mark.slow
def test_logins_let_in_no_more_than_one_answer_on_clean_speech_or_on_all_channels():
    groups = [scored("clean", Band.WIDE, 0.8), scored("telephone", Band.NARROW, 0.3)]
    calibration, logins = fitted(*groups), []
    assert [row[0] for row in calibration.unsure] == [row[0] for row in calibration.thresholds]
    for group in groups:
        trials = group.trials
        pairs = pair_trials(group.of_kind(Kind.IMPOSTOR_CORRECT), trials.claimed, trials.spoken_by)
        logins.append(pairs.logins(group.speaker_scores(calibration.regressions)))
    for rate, own in product((0.01, 0.05), (logins[0], Logins.joined(logins))):
        unsure, own = calibration.unsure_range(rate), own.above(calibration.threshold(rate))
        assert unsure and 0 < own.accepted(unsure) <= own.accepted(Unsure()) <= rate


@pytest.mark.slow
@pytest.mark.parametrize(("speakers", "is_named"), [(39, True), (50, False)])
def test_there_are_none_with_few_speakers_or_with_impostors_who_are_not_named(speakers, is_named):
    group = scored("telephone", Band.NARROW, people=speakers)
    if not is_named:
        group.trials["spoken_by"] = UNNAMED
    assert fitted(group).unsure == ()
