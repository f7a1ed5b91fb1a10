import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.mixture import GaussianMixture

from tpsv.hmm.mixture import Gaussians, posteriors
from tpsv.hmm.network import activations, dilations
from tpsv.training.acoustic.batches import Batches, Labelled
from tpsv.training.acoustic.descent import gradients, new_layers
from tpsv.training.gmm import fit_gmm, improve

CENTRES = np.array([[-6, 0], [0, 6], [7, -1]])


@pytest.fixture
def frames():
    random = np.random.default_rng(0)
    return random.normal(CENTRES.repeat(1000, axis=0)).astype(np.float32)


def log_likelihood(gaussians, weights, frames):
    return posteriors(gaussians.log_densities(frames) + np.log(weights))[1].mean()


@pytest.mark.filterwarnings("ignore:Best performing initialization")
def test_a_pass_of_em_is_scikit_learns_and_raises_the_likelihood(frames):
    start, weights = Gaussians(CENTRES / 2, np.full((3, 2), 9.0)), np.full(3, 1 / 3)
    oracle = GaussianMixture(
        3,
        covariance_type="diag",
        max_iter=1,
        weights_init=weights,
        means_init=start.means,
        precisions_init=1 / start.variances,
    ).fit(frames)

    fitted, new_weights = improve(start, weights, frames, variance_floor=0)

    assert fitted.means == pytest.approx(oracle.means_, abs=1e-3)
    assert fitted.variances == pytest.approx(oracle.covariances_, abs=1e-3)
    assert new_weights == pytest.approx(oracle.weights_, abs=1e-4)
    assert log_likelihood(fitted, new_weights, frames) > log_likelihood(start, weights, frames)


def test_splitting_reaches_the_likelihood_of_the_true_mixture(frames):
    gaussians, weights = fit_gmm(frames, 6, np.random.default_rng(0))
    truth = log_likelihood(Gaussians(CENTRES, np.ones((3, 2))), np.full(3, 1 / 3), frames)
    assert len(weights) == 6
    assert log_likelihood(gaussians, weights, frames) == pytest.approx(truth, abs=0.05)


def test_the_networks_gradients_are_the_slopes_of_its_loss():
    random = np.random.default_rng(0)
    layers = [layer.astype(float) for layer in new_layers(4, (3, 3, 3, 5), 3, random)]
    batch, classes = random.normal(size=(2, 11, 4)), random.integers(0, 3, (2, 5))
    assert dilations(layers) == [0, 1, 2, 0, 0]

    def loss():
        *_, (_, logits) = activations(layers, batch)
        return -np.take_along_axis(log_softmax(logits, axis=2), classes[..., None], 2).mean()

    for layer, slopes in zip(layers, gradients(layers, batch, classes), strict=True):
        for place in np.ndindex(layer.shape):
            before = loss()
            layer[place] += 1e-6
            assert slopes[place] == pytest.approx((loss() - before) / 1e-6, abs=1e-4)
            layer[place] -= 1e-6


def test_a_frames_posteriors_need_only_the_networks_lookahead(model):
    network = model.aligner.network
    inputs = np.random.default_rng(0).normal(size=(200, 30)).astype(np.float32)
    whole = network.log_posteriors_of(inputs, np.arange(0, 200, 2))[40:51]

    def heard_until(last):
        return network.log_posteriors_of(inputs[: last + 1], np.arange(80, 101, 2))

    assert heard_until(100 + network.lookahead) == pytest.approx(whole, abs=1e-3)
    assert heard_until(96 + network.lookahead) != pytest.approx(whole, abs=1e-3)


def test_a_batchs_labels_keep_to_their_frames_at_any_tempo(model):
    """Each class is loud in one band of its own."""
    shape, random = model.aligner.network.inputs, np.random.default_rng(0)
    classes = np.repeat(random.integers(6, 16, 60), 8)
    energies = 1e-3 + np.eye(30)[classes][None]
    speech = [Labelled.of(energies, classes, np.ones(len(classes), bool))]

    batch, labels = next(Batches(shape, [], 0, random).draw(speech, 3))

    centres = batch[:, 3:-3].reshape(*labels.shape, len(shape.context), 30)
    loudest = centres[:, :, shape.context.index(0)].argmax(axis=2)
    assert (loudest == labels).mean() > 0.7
