"""Re-estimates phoneme HMMs from aligned frames, splits their Gaussians, and gives them contexts.

Each phoneme has one codebook. In context, its first two states have weights for each phoneme
before it, and its last state for each phoneme after it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tpsv.hmm.mixture import Gaussians, posteriors, powers
from tpsv.hmm.phonemes import STATES_PER_PHONEME, PhonemeModels
from tpsv.model.folder import Inventory
from tpsv.training.gmm import split_means
from tpsv.units import Floats, Ints

VARIANCE_FLOOR = 0.05
"""As a share of the variance of all frames."""
# The weight of each estimate's prior, in frames. Priors keep a rare phoneme's model usable.
_PHONEME_PRIOR = 20.0
_GAUSSIAN_PRIOR = 3.0
_CONTEXT_PRIOR = 25.0
_FRAMES_A_CONTEXT = 25
_WEIGHT_FLOOR = 0.002
_STAY_RANGE = (0.1, 0.95)


@dataclass(eq=False)
class Counts:
    """The sufficient statistics of aligned frames.

    moments: (phonemes, gaussians, 2 * dimensions + 1), sums of `powers`
    usage: (phonemes, 3, neighbours, gaussians), the frames that each state gave each Gaussian
    visits: (phonemes, 3), how often each state was entered
    """

    moments: Floats
    usage: Floats
    visits: Floats
    log_likelihood: float = 0.0

    @classmethod
    def of(cls, models: PhonemeModels, features: Floats, classes: Ints) -> Self:
        """features: (frames, dimensions); classes: (frames,), of recordings in a row"""
        count, _, gaussians, size = models.means.shape
        counts = cls(
            np.zeros((count, gaussians, 2 * size + 1)),
            np.zeros((count, STATES_PER_PHONEME, count, gaussians), np.float32),
            np.zeros((count, STATES_PER_PHONEME)),
        )
        phonemes, places = np.divmod(classes, STATES_PER_PHONEME)
        left, right = _neighbours(phonemes, places, models.silence)
        states = models.context_states[0, phonemes, left, right, places]
        neighbours = np.where(places < STATES_PER_PHONEME - 1, left, right)
        projections = Gaussians(models.means[:, 0], models.variances[:, 0]).projection
        for phoneme in np.unique(phonemes):
            own = phonemes == phoneme
            expanded = powers(features[own])
            log_joint = expanded @ projections[phoneme].T + np.log(models.weights[states[own], 0])
            frame_posteriors, log_likelihoods = posteriors(log_joint)
            counts.moments[phoneme] = frame_posteriors.T @ expanded
            np.add.at(counts.usage[phoneme], (places[own], neighbours[own]), frame_posteriors)
            counts.log_likelihood += float(log_likelihoods.sum())
        np.add.at(counts.visits.ravel(), classes[np.diff(classes, prepend=-1) != 0], 1)
        return counts

    @property
    def frames(self) -> float:
        return float(self.moments[..., -1].sum())

    def __iadd__(self, other: Self) -> Self:
        self.moments += other.moments
        self.usage += other.usage
        self.visits += other.visits
        self.log_likelihood += other.log_likelihood
        return self


def flat_models(inventory: Inventory, frames: Floats) -> PhonemeModels:
    """One Gaussian a state, each that of all the (frames, dimensions)."""
    count = len(inventory.symbols)
    shape = (count, 1, STATES_PER_PHONEME, frames.shape[1])
    plain = np.arange(count * STATES_PER_PHONEME, dtype=np.int32).reshape(count, -1)
    own_gaussian = np.tile(np.eye(STATES_PER_PHONEME), (count, 1))
    return PhonemeModels(
        inventory.front_end,
        inventory.symbols,
        inventory.silence,
        means=np.full(shape, frames.mean(axis=0), np.float32),
        variances=np.full(shape, frames.var(axis=0), np.float32),
        weights=_floored(own_gaussian)[:, None],
        state_phoneme=plain.ravel() // STATES_PER_PHONEME,
        context_states=_context_table(plain[..., None].repeat(count, axis=2)),
        plain_states=plain,
        stay=np.full(plain.shape, 0.5, np.float32),
    )


def reestimate(models: PhonemeModels, counts: Counts, *, in_context: bool) -> PhonemeModels:
    means, variances = _gaussians(counts.moments)
    usage = counts.usage.sum(axis=2)
    plain_weights = _floored(usage)
    is_common = (counts.usage.sum(axis=3) >= _FRAMES_A_CONTEXT) & in_context
    is_common[models.silence] = False
    owners, places, _ = np.nonzero(is_common)
    context_weights = counts.usage[is_common] + _CONTEXT_PRIOR * plain_weights[owners, places]
    weights = np.vstack([*plain_weights, _floored(context_weights)])
    states = models.plain_states[..., None].repeat(len(means), axis=2)
    states[is_common] = models.plain_states.size + np.arange(len(owners))
    stay = 1 - (counts.visits + 1) / (usage.sum(axis=2) + 2)
    return replace(
        models,
        means=means[:, None],
        variances=variances[:, None],
        weights=weights[:, None],
        state_phoneme=np.append(models.state_phoneme[: models.plain_states.size], owners),
        context_states=_context_table(states),
        stay=stay.clip(*_STAY_RANGE).astype(np.float32),
    )


def split(models: PhonemeModels, random: np.random.Generator) -> PhonemeModels:
    """Twice the Gaussians, each pair sharing the weight that the one had."""
    halves = split_means(Gaussians(models.means, models.variances), random)
    return replace(
        models,
        means=np.concatenate(halves, axis=2),
        variances=np.tile(models.variances, (1, 1, 2, 1)),
        weights=np.tile(models.weights / 2, 2),
    )


def _neighbours(phonemes: Ints, places: Ints, silence: int) -> tuple[Ints, Ints]:
    """The phoneme before and the phoneme after each frame's."""
    is_start = (np.diff(phonemes, prepend=-1) != 0) | (np.diff(places, prepend=0) < 0)
    said = np.concatenate([[silence], phonemes[is_start], [silence]])
    number = np.cumsum(is_start)
    return said[number - 1], said[number + 1]


def _gaussians(moments: Floats) -> tuple[Floats, Floats]:
    """Each Gaussian is smoothed towards its phoneme, and each phoneme towards all frames."""

    def averages(sums: Floats) -> Floats:
        return sums / sums[..., -1:]

    def means_and_variances(average: Floats) -> tuple[Floats, Floats]:
        means, squares = np.split(average[..., :-1], 2, axis=-1)
        return means, squares - means**2

    overall = averages(moments.sum(axis=(0, 1)))
    by_phoneme = averages(moments.sum(axis=1, keepdims=True) + _PHONEME_PRIOR * overall)
    means, variances = means_and_variances(averages(moments + _GAUSSIAN_PRIOR * by_phoneme))
    floor = VARIANCE_FLOOR * means_and_variances(overall)[1]
    return means.astype(np.float32), np.maximum(variances, floor).astype(np.float32)


def _floored(usage: Floats) -> Floats:
    """Weights along the last axis, none of them zero."""
    weights = (usage + 1e-6) / (usage + 1e-6).sum(axis=-1, keepdims=True)
    return np.asarray((1 - _WEIGHT_FLOOR) * weights + _WEIGHT_FLOOR / usage.shape[-1], np.float32)


def _context_table(states: Ints) -> Ints:
    """(phonemes, 3, neighbours) to (1, phonemes, left, right, 3)."""
    first, middle, last = states[:, 0, :, None], states[:, 1, :, None], states[:, 2, None, :]
    return np.stack(np.broadcast_arrays(first, middle, last), axis=-1)[None]
