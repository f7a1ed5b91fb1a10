"""Speaker-independent phoneme HMMs: the one type for every language and origin."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from tpsv.audio.features import FrontEnd
from tpsv.hmm.mixture import Gaussians, powers
from tpsv.units import Floats, Ints

STATES_PER_PHONEME = 3

# Frames scored at a time, so that one codebook's densities stay in the processor's cache.
_BLOCK_FRAMES = 512
# Log-densities further below the best are rounded up: float32 is far slower once it underflows.
_LOG_DENSITY_FLOOR = -60.0


class Position(IntEnum):
    """Where a phoneme stands in its word."""

    INSIDE = 0
    FIRST = 1
    LAST = 2
    ALONE = 3


@dataclass(frozen=True, eq=False)
class PhonemeModels:
    """Left-to-right HMMs whose states are tied to one codebook of Gaussians a phoneme.

    The features are split into equal streams, whose log-likelihoods add.

    means, variances: (phonemes, streams, gaussians, dimensions)
    weights: (states, streams, gaussians)
    state_phoneme: (states,), the phoneme whose codebook each state uses
    context_states: (positions, phonemes, left, right, 3), the states of a phoneme in context;
        one position may stand for all
    plain_states: (phonemes, 3), its states whatever the context
    stay: (phonemes, 3), the probability of remaining in each state
    """

    front_end: FrontEnd
    symbols: tuple[str, ...]
    silence: int
    means: Floats
    variances: Floats
    weights: Floats
    state_phoneme: Ints
    context_states: Ints
    plain_states: Ints
    stay: Floats

    @cached_property
    def index(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    @property
    def pause(self) -> str:
        return self.symbols[self.silence]

    @property
    def pause_classes(self) -> Ints:
        return STATES_PER_PHONEME * self.silence + np.arange(STATES_PER_PHONEME)

    @cached_property
    def _projections(self) -> Floats:
        """(phonemes, streams, gaussians, 2 * dimensions + 1)"""
        return Gaussians(self.means, self.variances).projection

    def contexts(self, phoneme: int, position: Position) -> Ints:
        """(left, right, 3)"""
        table: Ints = self.context_states[position % len(self.context_states), phoneme]
        return table

    def log_likelihoods(self, features: Floats, states: Ints) -> Floats:
        """(frames, features) under the given states, as (states, frames)."""
        streams = self.means.shape[1]
        expanded = powers(features.reshape(len(features), streams, -1)).transpose(1, 2, 0)
        scores = np.empty((len(states), len(features)), np.float32)
        owners = self.state_phoneme[states]
        codebooks = [(each, np.flatnonzero(owners == each)) for each in np.unique(owners).tolist()]
        for start in range(0, len(features), _BLOCK_FRAMES):
            frames = slice(start, start + _BLOCK_FRAMES)
            block = np.ascontiguousarray(expanded[..., frames])
            for phoneme, rows in codebooks:
                scores[rows, frames] = self._score_codebook(block, phoneme, states[rows])
        return scores

    def _score_codebook(self, expanded: Floats, phoneme: int, states: Ints) -> Floats:
        densities = self._projections[phoneme] @ expanded
        peak = densities.max(axis=1, keepdims=True)
        densities -= peak
        densities.clip(_LOG_DENSITY_FLOOR, 0, out=densities)
        np.exp(densities, out=densities)
        mixed = self.weights[states].transpose(1, 0, 2) @ densities
        scores: Floats = np.log(mixed).sum(axis=0) + peak.sum(axis=0)
        return scores
