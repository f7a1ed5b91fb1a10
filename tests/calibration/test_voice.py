"""Fitting a back end, on made-up leads."""

from dataclasses import fields

import numpy as np
import pytest
from scipy.stats import norm

from tests.calibration.made_up import clone_measures
from tpsv import TpsvError
from tpsv.audio.degrade import degradation
from tpsv.audio.spectrogram import Band
from tpsv.calibration.observations import UNNAMED, Group
from tpsv.calibration.voice import VoiceFitter
from tpsv.cohort.lead import Leads
from tpsv.corpus.trials import Kind

LEADS = [field.name for field in fields(Leads)]


def group(seed, band, offset=0.0, speakers=50, impostors=2000, genuine=(3, 2, 1)):
    """Each lead is standard normal about the channel's `offset`, and higher when `genuine`."""
    random = np.random.default_rng(seed)
    is_genuine = np.arange(impostors * 11 // 10) < impostors // 10
    size = len(is_genuine)
    columns = {
        "kind": np.where(is_genuine, Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT).astype("S16"),
        "band": np.full(size, band.encode()),
        "claimed": np.arange(size) % speakers,
        "spoken_by": np.full(size, UNNAMED),
        **clone_measures(size),
    }
    for name, gain in zip(LEADS, genuine, strict=True):
        columns[name] = random.normal(offset + gain * is_genuine)
    trials = np.rec.fromarrays(columns.values(), names=list(columns))
    return Group("list", degradation(f"filter:{seed}"), trials)


def impostor_scores(calibration, each):
    return each.speaker_scores(calibration.regressions)[each.of_kind(Kind.IMPOSTOR_CORRECT)]


def rates(calibration, groups, far):
    threshold = calibration.threshold(far)
    return np.array([np.mean(impostor_scores(calibration, g) >= threshold) for g in groups])


@pytest.fixture(scope="module")
def groups():
    """Ten channels in each band. Impostors do better on some, and in the narrower bands."""
    bands = enumerate(Band)
    return [group(10 * b + n, band, n / 10 + b * n / 20) for b, band in bands for n in range(10)]


@pytest.mark.slow
@pytest.mark.parametrize("held", [0.5, 0.9, 1.0])
def test_each_rate_is_held_on_the_stated_share_of_the_groups(groups, held):
    calibration = VoiceFitter(held, sexes_known=True).fit(groups)
    assert [far for far, _ in calibration.thresholds] == [0.005, 0.01, 0.02, 0.05, 0.1, 0.2]
    for far, _ in calibration.thresholds:
        found = rates(calibration, groups, far)
        assert np.mean(found <= far) >= held
        # The threshold is no stricter than that needs.
        assert np.sort(found)[min(round(held * len(groups)), len(groups) - 1)] > 0.9 * far
    by_band = rates(calibration, groups, 0.01).reshape(len(Band), -1) <= 0.01
    assert by_band.mean(axis=1) == pytest.approx(held, abs=0.11)


def test_the_weights_and_the_threshold_are_those_of_the_true_distributions():
    calibration = VoiceFitter(1, sexes_known=True).fit(
        [group(0, Band.NARROW, impostors=20_000, genuine=(1.5, 1, 0.5))]
    )
    assert len({each.bias for each in calibration.regressions.values()}) == 1
    regression = calibration.regressions[Band.WIDE]
    assert [regression.terms[n].weight for n in LEADS] == pytest.approx([1.5, 1, 0.5], abs=0.3)
    # An impostor's log-likelihood ratio is normal, with a mean of minus half of its variance.
    assert calibration.threshold(0.05) == pytest.approx(norm.isf(0.05, -1.75, 3.5**0.5), abs=0.3)


@pytest.mark.slow
def test_a_lead_that_one_channel_fools_counts_for_little():
    def weights(*groups):
        terms = VoiceFitter(1, sexes_known=True).fit(groups).regressions[Band.WIDE].terms
        return terms[LEADS[0]].weight / terms[LEADS[1]].weight

    usual = [group(seed, Band.NARROW, genuine=(3, 3, 1)) for seed in range(9)]
    fooled = group(9, Band.NARROW, genuine=(3, 3, 1))
    fooled.trials[LEADS[0]] += 4
    assert weights(*usual, fooled) < 0.5 < weights(*usual)


def test_even_a_misleading_lead_gets_a_positive_weight():
    """With a negative one, a reference could raise a score."""
    calibration = VoiceFitter(1, sexes_known=True).fit([group(0, Band.NARROW, genuine=(3, -2, 0))])
    assert all(own.terms[n].weight > 0 for own in calibration.regressions.values() for n in LEADS)


def test_unknown_sexes_halve_the_rate():
    groups = [group(0, Band.NARROW)]
    assert rates(VoiceFitter(1, sexes_known=False).fit(groups), groups, 0.02) == [0.01]


def test_few_speakers_get_a_margin():
    groups = [group(0, Band.NARROW, speakers=6)]
    assert rates(VoiceFitter(1, sexes_known=True).fit(groups), groups, 0.05) < 0.025


def test_a_list_with_no_telephone_is_refused():
    with pytest.raises(TpsvError, match="keep a telephone"):
        VoiceFitter(1, sexes_known=True).fit([group(0, Band.WIDE)])
