"""The built-in speaker embedding: a small time-delay network with squeeze and excitation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tpsv.audio.features import FilterBank
from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.units import Floats, Ints, Mask, Samples

FILTERS = FilterBank(bands=64, low=40, high=7600, knee=1000, floor=1e-5)
CONTEXT = 5
STRIDE = 3
DILATIONS = (1, 2, 3)
VARIANCE_FLOOR = 1e-5


@cache
def filters_within(band: Band) -> Mask:
    low, high = band.edges
    centres = FILTERS.corners[1:-1]
    return np.asarray((low <= centres) & (centres <= high))


def network_input(energies: Floats, heard: Mask) -> Floats:
    """Log energies less their mean over time, and 0 for the filters that are not `heard`.

    energies: (..., frames, filters); heard: (..., 1, filters)
    """
    kept = energies * heard
    logs = np.log(kept / kept.mean(axis=(-2, -1), keepdims=True) + np.float32(FILTERS.floor))
    return np.asarray(logs - logs.mean(axis=-2, keepdims=True))


@dataclass(frozen=True, eq=False)
class Tdnn:
    """An `Embedder`. layers: by name, (inputs + 1, outputs), with the bias in the last row"""

    layers: Mapping[str, Floats]

    def features(self, samples: Samples, heard: Spectrogram, frames: Ints, band: Band) -> Floats:
        return network_input(FILTERS.energies(heard.power[frames]), filters_within(band)[None])

    def forward(self, features: Floats) -> Floats:
        windows = sliding_window_view(features, CONTEXT, axis=0)[::STRIDE]
        hidden = self._rectified("input", windows.reshape(len(windows), -1))
        for number, step in enumerate(DILATIONS):
            padded = np.pad(hidden, ((step, step), (0, 0)))
            context = np.hstack([padded[: -2 * step], hidden, padded[2 * step :]])
            change = self._rectified(f"block{number}", context)
            squeezed = self._rectified(f"squeeze{number}", change.mean(axis=0))
            gate = (1 + np.tanh(self._affine(f"excite{number}", squeezed) / 2)) / 2  # A sigmoid.
            hidden = hidden + change * gate
        hidden = self._rectified("frames", hidden)
        pooled = np.r_[hidden.mean(axis=0), np.sqrt(hidden.var(axis=0) + VARIANCE_FLOOR)]
        return self._affine("output", pooled)

    def _affine(self, name: str, inputs: Floats) -> Floats:
        return np.asarray(inputs @ self.layers[name][:-1] + self.layers[name][-1])

    def _rectified(self, name: str, inputs: Floats) -> Floats:
        return np.asarray(np.maximum(self._affine(name, inputs), 0))
