import numpy as np
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans

from tpsv.baselines import vq as ours


def test_a_codebook_finds_separate_clusters():
    random = np.random.default_rng(0)
    centres = 10 * random.normal(size=(5, 4))
    frames = centres.repeat(40, axis=0) + 0.1 * random.normal(size=(200, 4))
    assert vq(centres, ours.train_codebook(frames, 5))[1].max() < 0.1


def test_a_codebook_is_about_as_good_as_k_means():
    frames = np.random.default_rng(1).normal(size=(120, 12))
    distortion = np.square(vq(frames, ours.train_codebook(frames, 8))[1]).sum()
    assert distortion < 1.05 * KMeans(8, n_init=3, random_state=0).fit(frames).inertia_


def test_too_few_distinct_frames_are_each_a_word():
    frames = np.array([[0.0, 1], [2, 3]]).repeat(3, axis=0)
    words = ours.train_codebook(frames, 8)
    assert words.shape == (8, 2)
    assert {tuple(word) for word in words} == {(0, 1), (2, 3)}


def test_distortions_agree_with_scipy_across_batches(monkeypatch):
    monkeypatch.setattr(ours, "_DISTANCES_A_BATCH", 150)
    random = np.random.default_rng(2)
    tokens, codebooks = random.normal(size=(7, 6, 3)), random.normal(size=(3, 4, 3))
    expected = [[np.square(vq(token, book)[1]).mean() for book in codebooks] for token in tokens]
    np.testing.assert_allclose(ours.distortions(tokens, codebooks), expected)
