"""Furui and Matsui's method: phoneme HMMs adapted to the speaker, and scored by equation 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from tpsv.scoring.utterance import AlignedUtterance
from tpsv.scoring.voice.mixtures import FrameFeatures, SentencePosteriors, Statistics, TiedMixtures
from tpsv.units import Floats


@dataclass(frozen=True)
class Equation1:
    """Each term is a mean over the frames."""

    speaker_term: float
    text_term: float

    @property
    def log_likelihood_ratio(self) -> float:
        return self.speaker_term + self.text_term


# Equation 1 of S. Furui and T. Matsui, "Phoneme-level voice individuality used in speaker
# recognition", ICSLP 1994, for speech X, the claimed speaker Sc and the prompted text Tc:
#
#     log L = log p(X | Sc, Tc) - log Σ p(X | S, T),  summed over all speakers S and texts T
#
# As in their section 3.2, a universal GMM of free speech stands in for the sum. Adding and
# subtracting the speaker-independent sentence HMM splits the result in two:
#
#     log L = [log p(X | Sc, Tc) - log p(X | Tc)] + [log p(X | Tc) - log p(X | universal GMM)]
#                       speaker term                               text term
def equation_1(mixtures: TiedMixtures, sentence: SentencePosteriors, offsets: Floats) -> Equation1:
    """offsets: (gaussians, dimensions), the claimed speaker's means less the universal GMM's"""
    return Equation1(mixtures.speaker_term(sentence, offsets), sentence.text_term)


@dataclass(frozen=True)
class AdaptedHmmScorer:
    """relevance: MAP's relevance factor; realignment_weight: of the adapted states, in `realign`"""

    mixtures: TiedMixtures
    relevance: float
    realignment_weight: float

    def enrol(self, takes: Sequence[AlignedUtterance]) -> Floats:
        """MAP adaptation along the takes' alignments. It gives the offsets of the means."""
        means = self.mixtures.codebook.means
        sentences = map(self._sentence, takes)
        total = reduce(add, (Statistics.of(s.features, s.posteriors, means) for s in sentences))
        return total.offsets(self.relevance)

    def measure(self, test: AlignedUtterance, offsets: Floats) -> Equation1:
        return equation_1(self.mixtures, self._posteriors(test), offsets)

    def free_speaker_term(self, frames: FrameFeatures, offsets: Floats) -> float:
        """For speech whose words are not known. Every other frame is enough."""
        free = SentencePosteriors(frames.features[::2], frames.posteriors[::2], text_term=0)
        return self.mixtures.speaker_term(free, offsets)

    def frame_terms(self, test: AlignedUtterance, offsets: Floats) -> Floats:
        """(2, voice frames): the speaker term and the text term, whose means `measure` gives."""
        mixtures, sentence = self.mixtures, self._posteriors(test)
        adapted = mixtures.adapted_posteriors(sentence.features, sentence.posteriors, offsets)
        weights = mixtures.state_weights[test.alignment.classes[test.voice_frames]]
        in_state = mixtures.frames_of(test).posteriors * weights / mixtures.weights
        return np.log([adapted.sum(axis=1), in_state.sum(axis=1)])

    def realign(self, takes: Sequence[AlignedUtterance]) -> list[AlignedUtterance]:
        """The takes aligned again, with the help of states that are adapted to them."""
        mixtures, offsets, realigned = self.mixtures, self.enrol(takes), []
        for take in takes:
            fit = np.zeros_like(take.state_scores.network_fit)
            fit[:, take.voice_frames] = mixtures.state_fit(mixtures.frames_of(take), offsets)
            realigned.append(take.realigned(self.realignment_weight * fit + take.label_costs))
        return realigned

    def _posteriors(self, test: AlignedUtterance) -> SentencePosteriors:
        return test.cached((self.mixtures, test.alignment), lambda: self._sentence(test))

    def _sentence(self, utterance: AlignedUtterance) -> SentencePosteriors:
        classes = utterance.alignment.classes[utterance.voice_frames]
        return self.mixtures.sentence(self.mixtures.frames_of(utterance), classes)
