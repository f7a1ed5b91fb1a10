"""Fits the phoneme network's layers to labelled frames, by Muon (Jordan and others, 2024)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from tpsv.hmm.mixture import posteriors
from tpsv.hmm.network import TAPS, activations, dilations
from tpsv.units import Floats, Ints

# The rate is divided by the root of the steps, and the decay by the steps, to suit any number.
_LEARNING_RATE, _WEIGHT_DECAY, _MOMENTUM = 0.16, 4.0, 0.95
# Shares of the steps.
_WARM_UP, _COOL_DOWN = 0.02, 0.7


def new_layers(
    inputs: int, hidden: Sequence[int], classes: int, random: np.random.Generator
) -> tuple[Floats, ...]:
    """A hidden layer that is as wide as the one before it is a convolution."""
    later = ((TAPS * a if a == b else a, b) for a, b in pairwise(hidden))
    sizes = (inputs, *hidden, classes)
    shapes = [sizes[:2], *later, sizes[-2:]] if hidden else [sizes]
    return tuple(
        (random.standard_normal((before + 1, after)) / np.sqrt(2 * before)).astype(np.float32)
        for before, after in shapes
    )


def fit_layers(
    layers: Sequence[Floats], batches: Iterable[tuple[Floats, Ints]], steps: int, pace: float = 1
) -> Iterator[int]:
    """Update `layers` in place, and yield each step. The batches are as in `gradients`.

    pace: below 1 for layers that are already trained
    """
    momenta = [np.zeros_like(layer) for layer in layers]
    for step, batch in zip(range(steps), batches, strict=False):
        elapsed = (step + 0.5) / steps
        share = pace * min(elapsed / _WARM_UP, 1, (1 - elapsed) / _COOL_DOWN)
        for layer, momentum, slope in zip(layers, momenta, gradients(layers, *batch), strict=True):
            slope += 1e-12  # A dead unit's momentum would otherwise decay into slow denormals.
            momentum *= _MOMENTUM
            momentum += slope
            layer *= 1 - share * _WEIGHT_DECAY / steps
            # This matches the size of Adam's step at that rate.
            size = share * _LEARNING_RATE * 0.2 * (max(layer.shape) / steps) ** 0.5
            layer -= size * _orthogonalised(slope + _MOMENTUM * momentum)
        yield step + 1


def _orthogonalised(matrix: Floats) -> Floats:
    """Roughly, by Newton-Schulz iterations."""
    if matrix.shape[0] < matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / np.linalg.norm(matrix)
    for _ in range(4):
        gram = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * (gram @ gram.T) - 4.775 * gram)
    return matrix


def gradients(layers: Sequence[Floats], batch: Floats, classes: Ints) -> list[Floats]:
    """The gradient of the mean cross-entropy with respect to each layer.

    batch: (crops, frames, inputs); classes: (crops, frames), less the network's reach at each end
    """
    passed = list(activations(layers, batch))
    logits = passed[-1][1]
    error = posteriors(logits.reshape(classes.size, -1))[0]
    error[np.arange(classes.size), classes.ravel()] -= 1
    error = error.reshape(logits.shape) / classes.size
    found = []
    for layer, step, (seen, output) in [*zip(layers, dilations(layers), passed, strict=True)][::-1]:
        own = (error if output is logits else error * (output > 0)).reshape(-1, layer.shape[1])
        found.append(np.vstack([seen.reshape(len(own), -1).T @ own, own.sum(axis=0)]))
        if seen is not batch:
            earlier = (own @ layer[:-1].T).reshape(seen.shape)
            error = _through_taps(earlier, error, step) if step else earlier
    return found[::-1]


def _through_taps(taps: Floats, skipped: Floats, step: int) -> Floats:
    """The error of a convolution's input, from that of its taps and that of its residual path."""
    crops, frames, width = skipped.shape
    error = np.zeros((crops, frames + 2 * step, width), skipped.dtype)
    error[:, step:-step] = skipped
    for tap, own in enumerate(np.split(taps, TAPS, axis=-1)):
        error[:, tap * step : tap * step + frames] += own
    return error
