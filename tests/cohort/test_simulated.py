import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine

from tpsv.audio.channels import codecs
from tpsv.audio.degrade import degradation
from tpsv.cohort import simulated
from tpsv.cohort.demo_voices import demo_clip
from tpsv.cohort.simulated import CHANNELS, SimulatedCohort, embed_voices
from tpsv.scoring.voice.embedding import unit


def cohort_of(embeddings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulated, "_embed_all", lambda *_: embeddings)
        return SimulatedCohort.of(None)


@given(st.integers(0, 2**32))
def test_wccn_gives_the_cosine_under_the_inverse_covariance_within_a_voice(seed):
    random = np.random.default_rng(seed)
    voices, channels = random.normal(size=(5, 6)), random.normal(size=(9, 1, 6)) * np.arange(6)
    embeddings = voices + channels + 0.1 * random.normal(size=(9, 5, 6))
    within = np.mean([np.cov(embeddings[:, voice].T) for voice in range(5)], axis=0)
    precision = np.linalg.inv(within + 3 * np.trace(within) / 6 * np.eye(6))
    one, other = pair = random.normal(size=(2, 6))
    products = pair @ precision @ pair.T

    cohort = cohort_of(embeddings)

    expected = products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])
    assert cohort.normalised(one) @ cohort.normalised(other) == pytest.approx(expected)
    assert cohort.wccn == pytest.approx(cohort.wccn.T)
    for found, heard in zip(cohort.channels, embeddings, strict=True):
        assert found == pytest.approx(unit(sum(map(cohort.normalised, heard))))


def test_what_two_embeddings_share_can_be_worked_out_by_hand():
    cohort = SimulatedCohort(np.eye(4), np.eye(4))
    one, other = np.array([0.5, 0.5, -0.5, 0.5]), np.array([0.6, 0.2, -0.77, 0.1])
    # Being unlike the same channel explains nothing.
    assert cohort.shared(one, other) == pytest.approx((0.3 + 0.1) / 2)
    assert cohort.shared(one, -one) == 0


def mean_voice(model, name):
    return model.cohort.normalised(embed_voices(model.embedder, CHANNELS.index(name))).mean(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["clean", "handset", "line:105", "room:100", "noise:103", "enhancement:101"]
)
def test_this_machine_makes_the_cohort_that_is_shipped(model, name):
    """An ONNX embedding's is made on each machine, and those that share a store must agree."""
    assert len(model.cohort.channels) == len(CHANNELS)
    distance = cosine(mean_voice(model, name), model.cohort.channels[CHANNELS.index(name)])
    # GSM magnifies a change in the last bit of a sample.
    assert distance < (0.02 if name == "line:105" else 0.002)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["noise:103", "enhancement:101"])
def test_rounding_on_another_machine_draws_no_other_noise(model, monkeypatch, name):
    here = mean_voice(model, name)
    monkeypatch.setattr(simulated, "demo_clip", lambda *given: np.nextafter(demo_clip(*given), 9))
    assert cosine(mean_voice(model, name), here) < 0.002


@pytest.mark.slow
def test_no_channel_uses_an_encoder_of_ffmpeg(monkeypatch):
    class Forbidden:
        def __getattr__(self, name):
            raise LookupError(name)

    monkeypatch.setattr(codecs, "av", Forbidden())
    samples = demo_clip("john", 0)[:16_000]
    for name in CHANNELS:
        assert np.isfinite(degradation(name).test(samples)).all(), name
    for name in "line:5", "opus":
        with pytest.raises(LookupError):
            degradation(name).test(samples)


@pytest.mark.parametrize("speed", [0.8, 1.25])
def test_a_faster_voice_is_shorter_and_higher(speed):
    def median_frequency(samples, highest):
        energy = np.cumsum(np.abs(np.fft.rfft(samples)[: round(highest * len(samples))]) ** 2)
        return np.searchsorted(energy, energy[-1] / 2) / len(samples)

    usual, played = demo_clip("john", 0), demo_clip("john", 0, speed)
    assert len(played) == pytest.approx(len(usual) / speed, abs=1)
    expected = median_frequency(usual, 0.25) * speed
    assert median_frequency(played, 0.25 * speed) == pytest.approx(expected, rel=0.02)
