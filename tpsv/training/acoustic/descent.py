"""Fits the phoneme network's layers to labelled frames, by AdamW."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from tpsv.hmm.mixture import posteriors
from tpsv.hmm.network import activations
from tpsv.units import Floats, Ints

# Each part has a thread. BLAS's own threads spin while they wait, and crawl on a busy machine.
_PARTS = 2
_FRAMES_A_PART = 512
_LEARNING_RATE = 2e-3
_WARM_UP_STEPS = 300
_WEIGHT_DECAY = 0.05
_WIDEST_MASK = 5


@dataclass(eq=False)
class _AdamState:
    """`momentum` and `energy` are 10 and 100 times Adam's moments, which gives the same step."""

    layer: Floats
    momentum: Floats
    energy: Floats

    def update(self, parts: tuple[Floats, ...], rate: np.float32) -> None:
        gradient, *others = parts
        for other in others:
            gradient += other
        gradient += 1e-12  # A dead unit's averages would otherwise decay into slow denormals.
        self.momentum *= 0.9
        self.momentum += gradient
        self.energy *= 0.99
        self.energy += np.square(gradient, out=gradient)
        np.divide(self.momentum, np.sqrt(self.energy, out=gradient), out=gradient)
        gradient *= rate
        self.layer *= 1 - rate * _WEIGHT_DECAY
        self.layer -= gradient


def fit_layers(
    layers: tuple[Floats, ...],
    inputs: Floats,
    classes: Ints,
    context: Ints,
    steps: int,
    random: np.random.Generator,
) -> Iterator[int]:
    """Update `layers` in place, and yield each step. inputs: (frames, bands); classes: (frames,)"""
    states = [_AdamState(each, np.zeros_like(each), np.full_like(each, 1e-4)) for each in layers]
    randoms = random.spawn(_PARTS)

    def layer_gradients(own: np.random.Generator) -> list[Floats]:
        frames = own.integers(-context.min(), len(inputs) - context.max(), _FRAMES_A_PART)
        batch = _mask_bands(inputs[frames[:, None] + context].astype(np.float32), own)
        return gradients(layers, batch.reshape(len(batch), -1), classes[frames])

    with ThreadPoolExecutor(_PARTS) as threads:
        for step in range(1, steps + 1):
            rate = np.float32(_LEARNING_RATE * min(1, step / _WARM_UP_STEPS) * (1 - step / steps))
            by_layer = zip(*threads.map(layer_gradients, randoms), strict=True)
            list(threads.map(partial(_AdamState.update, rate=rate), states, by_layer))
            yield step


def _mask_bands(batch: Floats, random: np.random.Generator) -> Floats:
    """Hide a few neighbouring bands of each (context, bands) example, so that none is relied on."""
    bands = np.arange(batch.shape[2])
    first = random.integers(-_WIDEST_MASK, len(bands), (len(batch), 1))
    last = first + random.integers(0, _WIDEST_MASK + 1, first.shape)
    batch *= ((bands < first) | (bands >= last))[:, None]
    return batch


def gradients(layers: tuple[Floats, ...], batch: Floats, classes: Ints) -> list[Floats]:
    """The gradient of the mean cross-entropy with respect to each layer."""
    *seen, logits = activations(layers, batch)
    error = posteriors(logits)[0]
    error[np.arange(len(batch)), classes] -= 1
    error /= len(batch)
    layer_gradients = []
    for layer, inputs in zip(layers[::-1], seen[::-1], strict=True):
        layer_gradients.append(np.vstack([inputs.T @ error, error.sum(axis=0)]))
        if inputs is not batch:
            error = error @ layer[:-1].T * (inputs > 0)
    return layer_gradients[::-1]
