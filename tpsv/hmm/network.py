"""A small time-delay network that gives each frame's posteriors over the phoneme states.

Trained on noisy, narrow, accented and foreign speech, it holds up where the Gaussians do not.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from tpsv.audio.features import FilterBank
from tpsv.audio.spectrogram import Spectrogram
from tpsv.units import Floats, Ints, Mask

FRAME_STEP = 2
"""Neighbouring frames are so alike that scoring every other one costs no accuracy."""
TAPS = 3
_DILATIONS = (1, 2)


@dataclass(frozen=True)
class NetworkInput:
    """context: the frames that its first layer sees, counted from the one that it labels"""

    filters: FilterBank
    context: tuple[int, ...]
    scale: float

    def features(self, spectrogram: Spectrogram) -> Floats:
        """(frames, bands)"""
        return self.of_energies(self.filters.energies(spectrogram.power), spectrogram.near_active)

    def of_energies(self, energies: Floats, speech: Mask) -> Floats:
        return self.filters.logs_of(energies, speech) / self.scale


@dataclass(frozen=True, eq=False)
class PhonemeNetwork:
    """layers: each (inputs + 1, outputs), the biases last; log_priors: (classes,)"""

    inputs: NetworkInput
    layers: tuple[Floats, ...]
    log_priors: Floats

    @property
    def lookahead(self) -> int:
        """How many later frames it needs to label one."""
        return max(*self.inputs.context, 0) + FRAME_STEP * sum(dilations(self.layers))

    def log_posteriors(self, spectrogram: Spectrogram) -> Floats:
        """(frames / FRAME_STEP, classes)"""
        inputs = self.inputs.features(spectrogram)
        return self.log_posteriors_of(inputs, np.arange(0, len(inputs), FRAME_STEP))

    def log_posteriors_of(self, inputs: Floats, frames: Ints) -> Floats:
        """(frames, classes), for a run of the `inputs`' rows that are `FRAME_STEP` apart."""
        reach = sum(dilations(self.layers))
        centres = frames[0] + FRAME_STEP * np.arange(-reach, len(frames) + reach)
        seen = np.add.outer(centres, self.inputs.context).clip(0, len(inputs) - 1)
        _, logits = deque(activations(self.layers, inputs[seen].reshape(len(seen), -1)), 1).pop()
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logits


def dilations(layers: Sequence[Floats]) -> list[int]:
    """0 for a dense layer. One that takes `TAPS` frames of the layer before is a convolution."""
    steps = cycle(_DILATIONS)
    return [0] + [
        next(steps) if len(layer) - 1 == TAPS * before.shape[1] else 0
        for before, layer in pairwise(layers)
    ]


def activations(layers: Sequence[Floats], hidden: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Each layer's input and output, as (..., frames, size). The last output is the logits.

    A convolution's output is added to its input, and is shorter by its dilation at each end.
    """
    for layer, step in zip(layers, dilations(layers), strict=True):
        seen = hidden
        if step:
            before, after = hidden[..., : -2 * step, :], hidden[..., 2 * step :, :]
            hidden = hidden[..., step:-step, :]
            seen = np.concatenate([before, hidden, after], axis=-1)
        output = (seen.reshape(-1, seen.shape[-1]) @ layer[:-1]).reshape(*seen.shape[:-1], -1)
        output += layer[-1]
        if layer is not layers[-1]:
            np.maximum(output, 0, out=output)
        yield seen, output
        hidden = hidden + output if step else output
