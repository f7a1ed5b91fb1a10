import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from tpsv.hmm.mixture import Gaussians, posteriors
from tpsv.scoring.voice.adapted_hmm import equation_1
from tpsv.scoring.voice.mixtures import FrameFeatures, Statistics, TiedMixtures


def small_models(random):
    codebook = Gaussians(random.normal(0, 2, (6, 3)), random.uniform(0.5, 2, (6, 3)))
    weights, state_weights = random.dirichlet(np.ones(6)), random.dirichlet(np.ones(6), 4)
    return TiedMixtures(None, codebook, weights, state_weights, codebook.means, 1.0)


def frames_of(models, features):
    log_joint = models.codebook.log_densities(features) + np.log(models.weights)
    universal, log_likelihoods = posteriors(log_joint)
    return FrameFeatures(features, universal, log_likelihoods.mean(), None)


@pytest.mark.parametrize("relevance", [2, 10])
def test_map_means_are_hmmlearns(relevance):
    random = np.random.default_rng(1)
    models = small_models(random)
    features = random.normal(0.5, 2, (80, 3))
    # A mixture is an HMM whose every row of transitions is the mixture's weights.
    oracle = pytest.importorskip("hmmlearn.hmm").GaussianHMM(
        6,
        "diag",
        params="m",
        init_params="",
        n_iter=1,
        means_prior=models.codebook.means,
        means_weight=relevance,
    )
    oracle.startprob_ = models.state_weights[2]
    oracle.transmat_ = np.tile(models.state_weights[2], (6, 1))
    oracle.means_, oracle.covars_ = models.codebook.means, models.codebook.variances
    oracle.fit(features)

    sentence = models.sentence(frames_of(models, features), np.full(80, 2))
    statistics = Statistics.of(features, sentence.posteriors, models.codebook.means)

    adapted = models.codebook.means + statistics.offsets(relevance)
    assert adapted == pytest.approx(oracle.means_, abs=1e-4)


@given(st.integers(0, 2**32))
def test_the_two_terms_add_up_to_equation_1(seed):
    random = np.random.default_rng(seed)
    models = small_models(random)
    features, classes = random.normal(0, 2, (30, 3)), random.integers(0, 4, 30)
    offsets = random.normal(0, 0.3, (6, 3))

    def log_likelihood(means, weights):
        densities = norm.logpdf(features[:, None], means, np.sqrt(models.codebook.variances))
        return logsumexp(densities.sum(axis=2), b=weights, axis=1).mean()

    adapted = log_likelihood(models.codebook.means + offsets, models.state_weights[classes])
    universal = log_likelihood(models.codebook.means, models.weights)
    frames = frames_of(models, features)
    sentence = models.sentence(frames, classes)

    log_l = equation_1(models, sentence, offsets).log_likelihood_ratio
    assert log_l == pytest.approx(adapted - universal, abs=1e-4)
    along_path = models.state_fit(frames, offsets)[classes, np.arange(30)]
    assert along_path.mean() == pytest.approx(log_l, abs=1e-4)


def test_a_state_that_was_never_heard_is_adapted_too():
    random = np.random.default_rng(2)
    models = small_models(random)

    def spoken(state):
        chosen = random.choice(6, 500, p=models.state_weights[state])
        deviations = np.sqrt(models.codebook.variances[chosen])
        features = random.normal(models.codebook.means[chosen] + 0.8, deviations)
        return models.sentence(frames_of(models, features), np.full(500, state))

    enrolment = spoken(0)
    offsets = Statistics.of(
        enrolment.features, enrolment.posteriors, models.codebook.means
    ).offsets(10)
    assert models.speaker_term(spoken(3), offsets) > 0.2
