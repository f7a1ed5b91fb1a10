"""The ways of scoring one phoneme's test tokens against every speaker. Higher is more alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from tpsv.baselines.covariance import FullGaussians, Measure, distances
from tpsv.baselines.vq import distortions, train_codebook
from tpsv.hmm.mixture import posteriors
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.scoring.voice.mixtures import Statistics, TiedMixtures
from tpsv.studies.ranking.tokens import TOKEN_FRAMES, WHOLE, SpeakerTokens, View
from tpsv.units import Floats

CODEBOOK_SIZE = 8
PRIOR_FRAMES = 12
_MIN_DISTANCE = 1e-9
_STATES = (WHOLE * STATES_PER_PHONEME).astype(int)


def vq_scores(training: Sequence[Floats], tests: Floats, size: int = CODEBOOK_SIZE) -> Floats:
    """Each speaker's tokens and the tests are (tokens, frames, dimensions) -> (tests, speakers)"""
    codebooks = np.array([train_codebook(_frames(tokens), size) for tokens in training])
    return _similarity(distortions(tests, codebooks))


def measure_scores(measure: Measure, training: Sequence[Floats], tests: Floats) -> Floats:
    """Score by a covariance measure, with the shapes of `vq_scores`.

    A token has fewer frames than dimensions, so each covariance is shrunk towards the phoneme's
    average one, which counts as `PRIOR_FRAMES` frames.
    """
    references = FullGaussians.fit(map(_frames, training))
    usual = np.average(references.covariances, axis=0, weights=references.frames)

    def shrunk(own: FullGaussians) -> FullGaussians:
        share = (own.frames / (own.frames + PRIOR_FRAMES))[:, None, None]
        covariances = share * own.covariances + (1 - share) * usual
        return FullGaussians.from_moments(own.frames, own.means, covariances)

    return _similarity(distances(measure, shrunk(references), shrunk(FullGaussians.fit(tests))).T)


@dataclass(frozen=True, eq=False)
class PhonemeHmms:
    """The verifier's tied-mixture HMMs. Each third of a token belongs to one state."""

    mixtures: TiedMixtures
    symbols: Sequence[str]
    relevance: float

    def adapt(self, speaker: SpeakerTokens) -> Floats:
        """(gaussians, dimensions): the offsets of the codebook that all phonemes share."""
        means = self.mixtures.codebook.means
        tokens = {phoneme: each.frames[View.MODEL] for phoneme, each in speaker.training.items()}
        statistics = (
            Statistics.of(_frames(own), self._posteriors(phoneme, own), means)
            for phoneme, own in tokens.items()
        )
        return reduce(add, statistics).offsets(self.relevance)

    def scores(self, phoneme: str, offsets: Sequence[Floats], tests: Floats) -> Floats:
        """(tests, speakers): the verifier's speaker term."""
        frames, unadapted = _frames(tests), self._posteriors(phoneme, tests)
        gains = [self.mixtures.adapted_posteriors(frames, unadapted, own).sum(1) for own in offsets]
        terms: Floats = np.log(gains).reshape(len(offsets), -1, TOKEN_FRAMES).mean(axis=2).T
        return terms

    def _posteriors(self, phoneme: str, tokens: Floats) -> Floats:
        classes = np.tile(STATES_PER_PHONEME * self.symbols.index(phoneme) + _STATES, len(tokens))
        densities = self.mixtures.codebook.log_densities(_frames(tokens))
        return posteriors(densities + np.log(self.mixtures.state_weights[classes]))[0]


def _frames(tokens: Floats) -> Floats:
    return tokens.reshape(-1, tokens.shape[-1])


def _similarity(distance: Floats) -> Floats:
    return -np.log(np.maximum(distance, _MIN_DISTANCE))
