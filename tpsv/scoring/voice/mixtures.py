"""Furui and Matsui's tied-mixture phoneme HMMs, and their adaptation to a speaker.

One universal GMM is the codebook of every phoneme state, and each state has its own weights over
it. Adapting the codebook therefore adapts phonemes that the speaker never said.
"""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import add
from typing import Self

import numpy as np

from tpsv.audio.features import FrontEnd
from tpsv.audio.spectrogram import Spectrogram
from tpsv.hmm.mixture import Gaussians, posteriors
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Ints

# No speaker moves a density so far, and beyond it float32 would underflow.
_LARGEST_LOG_CHANGE = 30.0
# Leaving out smaller ones lowers a speaker term, but only in about its sixth digit.
_LEAST_POSTERIOR = 1e-9
_PART_FRAMES = 300


@dataclass(frozen=True, eq=False)
class Statistics:
    """counts: (gaussians,); deviations: (gaussians, dimensions), summed about the means"""

    counts: Floats
    deviations: Floats

    @classmethod
    def of(cls, features: Floats, frame_posteriors: Floats, means: Floats) -> Self:
        counts = frame_posteriors.sum(axis=0)
        return cls(counts, frame_posteriors.T @ features - counts[:, None] * means)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, self.deviations + other.deviations)

    def offsets(self, relevance: float) -> Floats:
        """The MAP means less the prior means, when those are worth `relevance` frames each."""
        return self.deviations / (self.counts[:, None] + np.float32(relevance))


@dataclass(frozen=True, eq=False)
class FrameFeatures:
    """An utterance's active frames, with the channel taken out.

    features: (frames, dimensions)
    posteriors: (frames, gaussians), under the universal GMM
    log_likelihood: the mean, under the universal GMM
    parts: the statistics of each few seconds, under the universal GMM's softened posteriors
    """

    features: Floats
    posteriors: Floats
    log_likelihood: float
    parts: tuple[Statistics, ...]

    @property
    def statistics(self) -> Statistics:
        return reduce(add, self.parts)


@dataclass(frozen=True, eq=False)
class SentencePosteriors:
    """Features under the speaker-independent HMM of a sentence, along its alignment.

    posteriors: (frames, gaussians)
    text_term: the mean log-likelihood less that of the universal GMM
    """

    features: Floats
    posteriors: Floats
    text_term: float

    @cached_property
    def likely(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The tenth or so of the posteriors that matter: flat places, frames, Gaussians, values."""
        places = np.flatnonzero(~(self.posteriors <= _LEAST_POSTERIOR))
        frames, size = places // self.posteriors.shape[1], self.posteriors.shape[1]
        return places, frames, places - frames * size, self.posteriors.take(places)


@dataclass(frozen=True, eq=False)
class TiedMixtures:
    """The speaker-independent models of one band.

    weights: (gaussians,), the universal GMM's
    state_weights: (classes, gaussians)
    soft_means: (gaussians, dimensions), the background's means under softened posteriors
    softening: the power to which posteriors are raised for supervectors. Spreading each frame
        over more Gaussians makes the statistics of a few seconds less erratic.
    """

    front_end: FrontEnd
    codebook: Gaussians
    weights: Floats
    state_weights: Floats
    soft_means: Floats
    softening: float

    @cached_property
    def _precisions(self) -> Floats:
        return 1 / self.codebook.variances

    @cached_property
    def _state_gains(self) -> Floats:
        return self.state_weights / self.weights

    def frames(self, spectrogram: Spectrogram, emphasis: Floats | None = None) -> FrameFeatures:
        """A channel adds one vector to all cepstra: find the likeliest, and take it out.

        The plain mean of a short recording says as much about its words as about its channel.

        emphasis: (frames,), how much each counts in the statistics
        """
        features = self.front_end.features(spectrogram.power, spectrogram.active)[
            spectrogram.active
        ]
        # Every other frame is enough to estimate one vector.
        rough = features[::2]
        first = Statistics.of(
            rough,
            posteriors(self._log_joint(rough) * np.float32(self.softening))[0],
            self.soft_means,
        )
        channel = (first.deviations * self._precisions).sum(0) / (first.counts @ self._precisions)
        features[:, : self.front_end.cepstra] -= channel[: self.front_end.cepstra]
        log_joint = self._log_joint(features)
        universal, log_likelihoods = posteriors(log_joint)
        soft = posteriors(log_joint * np.float32(self.softening))[0]
        if emphasis is not None:
            soft *= emphasis[spectrogram.active, None]
        count = max(round(len(features) / _PART_FRAMES), 1)
        pieces = zip(np.array_split(features, count), np.array_split(soft, count), strict=True)
        parts = tuple(Statistics.of(*piece, self.soft_means) for piece in pieces)
        return FrameFeatures(features, universal, float(log_likelihoods.mean()), parts)

    def frames_of(self, utterance: AlignedUtterance) -> FrameFeatures:
        """Of its words. A long enrolment's are not kept, to save memory."""
        compute = partial(self.frames, utterance.voice_spectrogram)
        return utterance.cached(self, compute) if utterance.has_gaussian_scores else compute()

    def sentence(self, frames: FrameFeatures, classes: Ints) -> SentencePosteriors:
        """classes: (frames,), the aligned state of each active frame"""
        joint = frames.posteriors * self._state_gains[classes]
        gains = joint.sum(axis=1, keepdims=True)
        joint /= gains
        return SentencePosteriors(frames.features, joint, float(np.log(gains).mean()))

    def adapted_posteriors(
        self, features: Floats, frame_posteriors: Floats, offsets: Floats
    ) -> Floats:
        """`frame_posteriors`, each times its Gaussian's adapted over unadapted density."""
        slopes, intercepts = self._log_ratios(offsets)
        return _bounded_exp(features @ slopes.T + intercepts) * frame_posteriors

    def speaker_term(self, sentence: SentencePosteriors, offsets: Floats) -> float:
        """The mean log-likelihood under the adapted sentence HMM less that under the unadapted."""
        places, frames, gaussians, weights = sentence.likely
        slopes, intercepts = self._log_ratios(offsets)
        changes = (sentence.features @ slopes.T).take(places) + intercepts.take(gaussians)
        return float(np.log(np.bincount(frames, _bounded_exp(changes) * weights)).mean())

    def state_fit(self, frames: FrameFeatures, offsets: Floats) -> Floats:
        """(classes, frames): the adapted states' log-likelihoods less the universal GMM's."""
        adapted = self.adapted_posteriors(frames.features, frames.posteriors, offsets)
        return np.log(self._state_gains @ adapted.T)

    def _log_ratios(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Each Gaussian's adapted less unadapted log-density is linear: its slope and intercept."""
        slopes = offsets * self._precisions
        return slopes, -np.vecdot(slopes, self.codebook.means) - np.vecdot(slopes, offsets) / 2

    def _log_joint(self, features: Floats) -> Floats:
        return self.codebook.log_densities(features) + np.log(self.weights)


def _bounded_exp(changes: Floats) -> Floats:
    changes.clip(-_LARGEST_LOG_CHANGE, _LARGEST_LOG_CHANGE, out=changes)
    return np.exp(changes, out=changes)
