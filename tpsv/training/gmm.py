"""Fits a diagonal GMM by EM, doubling its Gaussians from one."""

import numpy as np

from tpsv.hmm.mixture import Gaussians, posteriors, powers
from tpsv.units import Floats

_PASSES = 4
_SPLIT_DEVIATIONS = 0.2
_VARIANCE_FLOOR = 0.02
"""As a share of the variance of all frames."""
_FRAMES_A_GAUSSIAN = 800
_BLOCK_FRAMES = 2000


def fit_gmm(frames: Floats, size: int, random: np.random.Generator) -> tuple[Gaussians, Floats]:
    """The Gaussians and weights for (frames, dimensions)."""
    frames = random.permutation(frames)
    floor = _VARIANCE_FLOOR * frames.var(axis=0)
    gaussians = Gaussians(frames.mean(axis=0)[None], frames.var(axis=0)[None])
    weights: Floats = np.ones(1, np.float32)
    while len(weights) < size:
        gaussians, weights = _split(gaussians, weights, size, random)
        enough = frames[: _FRAMES_A_GAUSSIAN * (len(weights) + 10)]
        for _ in range(_PASSES * (2 if len(weights) == size else 1)):
            gaussians, weights = improve(gaussians, weights, enough, floor)
    return gaussians, weights


def improve(
    gaussians: Gaussians, weights: Floats, frames: Floats, variance_floor: Floats
) -> tuple[Gaussians, Floats]:
    """One pass of EM."""
    moments = np.zeros(gaussians.projection.shape)
    for start in range(0, len(frames), _BLOCK_FRAMES):
        block = powers(frames[start : start + _BLOCK_FRAMES])
        moments += posteriors(block @ gaussians.projection.T + np.log(weights))[0].T @ block
    counts = moments[:, -1] + 1e-3
    means, squares = np.split(moments[:, :-1] / counts[:, None], 2, axis=1)
    variances = np.maximum(squares - means**2, variance_floor)
    fitted = Gaussians(means.astype(np.float32), variances.astype(np.float32))
    return fitted, (counts / counts.sum()).astype(np.float32)


def split_means(gaussians: Gaussians, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Two means a little way to either side of each."""
    signs = random.choice(np.array([-1, 1], np.float32), gaussians.means.shape)
    steps = _SPLIT_DEVIATIONS * signs * np.sqrt(gaussians.variances)
    return gaussians.means + steps, gaussians.means - steps


def _split(
    gaussians: Gaussians, weights: Floats, size: int, random: np.random.Generator
) -> tuple[Gaussians, Floats]:
    heaviest = np.argsort(-weights)[: size - len(weights)]
    means, variances, weights = gaussians.means.copy(), gaussians.variances, weights.copy()
    means[heaviest], twins = split_means(Gaussians(means[heaviest], variances[heaviest]), random)
    weights[heaviest] /= 2
    return (
        Gaussians(np.vstack([means, twins]), np.vstack([variances, variances[heaviest]])),
        np.concatenate([weights, weights[heaviest]]),
    )
