"""Diagonal Gaussians and their mixtures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tpsv.units import Floats

# Log posteriors below this are rounded up to it: float32 is far slower once it underflows.
_LOG_POSTERIOR_FLOOR = -40.0


def powers(frames: Floats) -> Floats:
    """[x, x², 1] along the last axis: a Gaussian's log-density is linear in these."""
    ones = np.ones((*frames.shape[:-1], 1))
    return np.concatenate([frames, frames**2, ones], axis=-1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Gaussians:
    """means, variances: (..., gaussians, dimensions)"""

    means: Floats
    variances: Floats

    @cached_property
    def projection(self) -> Floats:
        """The matrix that takes `powers` to log-densities: (..., gaussians, 2 * dimensions + 1)."""
        scaled = self.means / self.variances
        constant = (self.means * scaled + np.log(2 * np.pi * self.variances)).sum(-1, keepdims=True)
        parts = [scaled, -0.5 / self.variances, -0.5 * constant]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def log_densities(self, frames: Floats) -> Floats:
        """(frames, dimensions) to (frames, gaussians)."""
        return powers(frames) @ self.projection.T


def posteriors(log_joint: Floats) -> tuple[Floats, Floats]:
    """Each Gaussian's posterior probability for each frame, and each frame's log-likelihood.

    log_joint: (frames, gaussians), log weight plus log-density
    """
    peak = log_joint.max(axis=1, keepdims=True)
    joint = log_joint - peak
    joint.clip(_LOG_POSTERIOR_FLOOR, 0, out=joint)
    np.exp(joint, out=joint)
    total = joint.sum(axis=1, keepdims=True)
    joint /= total
    return joint, (np.log(total) + peak)[:, 0]
