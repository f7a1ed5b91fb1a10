import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.baselines.covariance import FullGaussians, Measure, distances, spectral_vectors

SEEDS = st.integers(0, 2**32 - 1)
MEASURES = pytest.mark.parametrize("measure", Measure)


def stretch(random, frames, p=6):
    mixing = np.eye(p) + 0.25 * random.normal(size=(p, p))
    return random.normal(size=(frames, p)) @ mixing + random.normal(size=p) - 15


def between(measure, x, y):
    return distances(measure, FullGaussians.fit([x]), FullGaussians.fit([y]))[0, 0]


def from_definitions(measure, x, y):
    """The one-sided measures by the eigenvalues of Y X⁻¹, weighted by the reference's frames."""

    def one_sided(x, y):
        own = np.cov(x.T, bias=True)
        ratios = np.linalg.eigvals(np.linalg.solve(own, np.cov(y.T, bias=True))).real
        gap = y.mean(axis=0) - x.mean(axis=0)
        shape = ratios.mean() - np.log(ratios).mean() - 1
        return {
            Measure.G: shape + gap @ np.linalg.solve(own, gap) / len(gap),
            Measure.GC: shape,
            Measure.SC: np.log(ratios.mean()) - np.log(ratios).mean(),
        }[measure]

    return (len(x) * one_sided(x, y) + len(y) * one_sided(y, x)) / (len(x) + len(y))


@MEASURES
def test_all_pairs_match_the_definitions(measure):
    random = np.random.default_rng(0)
    references = [stretch(random, frames) for frames in (300, 40, 90)]
    tests = [stretch(random, frames) for frames in (20, 500)]
    expected = [[from_definitions(measure, x, y) for y in tests] for x in references]
    found = distances(measure, FullGaussians.fit(references), FullGaussians.fit(tests))
    np.testing.assert_allclose(found, expected, rtol=1e-8)


@MEASURES
@given(seed=SEEDS, m=st.integers(1, 60), n=st.integers(1, 60))
def test_is_symmetric_positive_and_finite_even_when_singular(measure, seed, m, n):
    random = np.random.default_rng(seed)
    x, y = stretch(random, m + 7), stretch(random, n)
    assert 0 < between(measure, x, y) < np.inf
    assert between(measure, x, y) == pytest.approx(between(measure, y, x), rel=1e-6)
    assert between(measure, y, y) == pytest.approx(0, abs=1e-6)


@given(seed=SEEDS, scale=st.floats(0.1, 10), copies=st.integers(1, 9), frames=st.integers(3, 40))
def test_sphericity_is_zero_for_a_scaled_covariance_whatever_the_lengths(
    seed, scale, copies, frames
):
    x = stretch(np.random.default_rng(seed), frames)
    y = np.tile(scale * x, (copies, 1))
    assert between(Measure.SC, x, y) == pytest.approx(0, abs=1e-6)


def test_only_mu_g_sees_the_means():
    x = stretch(np.random.default_rng(1), 100)
    assert between(Measure.G, x, x + 2) > 1
    assert between(Measure.GC, x, x + 2) == pytest.approx(0, abs=1e-9)


@MEASURES
def test_a_singular_test_still_finds_its_source(measure):
    random = np.random.default_rng(2)
    spreads = np.where(np.kron(np.eye(3), np.ones(4)), 6.0, 1.0)
    references, tests = (
        FullGaussians.fit(random.normal(size=(frames, 12)) * spread for spread in spreads)
        for frames in (500, 8)
    )
    assert distances(measure, references, tests).argmin(axis=0).tolist() == [0, 1, 2]


def test_front_end_has_the_papers_frames_and_keeps_the_level():
    tone = np.sin(2 * np.pi * 1000 * np.arange(16_000) / 16_000).astype(np.float32)
    loud, soft = spectral_vectors(tone), spectral_vectors(tone / 10)
    assert loud.shape == (1 + (16_000 - 504) // 160, 24)
    # 1000 Hz is 1000 mel, and the centres are 2840 / 25 mel apart.
    assert set(loud.argmax(axis=1)) == {8}
    np.testing.assert_allclose(loud[:, 8] - soft[:, 8], np.log(100), atol=1e-3)
    assert np.isfinite(spectral_vectors(0 * tone)).all()
