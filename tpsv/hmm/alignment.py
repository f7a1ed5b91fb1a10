"""Aligns a recording with the sentences that it is said to hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.audio.spectrogram import Spectrogram
from tpsv.hmm.network import FRAME_STEP, PhonemeNetwork
from tpsv.hmm.phonemes import STATES_PER_PHONEME, PhonemeModels
from tpsv.hmm.sentence import PAUSE, SentenceHmm
from tpsv.hmm.viterbi import viterbi
from tpsv.units import Floats, Ints, Mask

# The Gaussians' three feature streams are not independent, so their sum is scaled down.
GAUSSIAN_WEIGHT = 0.5
_PRIOR_WEIGHT = 0.7
# A word is no further than this from where a rough alignment puts it.
_WINDOW_FRAMES = 400
_STATES_AT_ONCE = 512
# A table of a minute's speech or more is kept in half precision, which is ample near the best fit.
_HALF_PRECISION_SIZE = 4_000_000
_WORST_FIT = -10_000
FILLER_FIT = -3.0
"""A filler's fit to any frame: worse than that of the right words, and better than wrong ones'."""
GAUSSIAN_FILLER_FIT = -3.0
"""The same by the Gaussians alone, before their weight."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """Each field is (frames,).

    nodes, classes, tokens: as in `SentenceHmm`, but an unknown word's token is `PAUSE`
    unknown_tokens: the token of an unknown word, and `PAUSE` elsewhere. Its frames' fits are 0.
    gaussian_fit, network_fit: the frame's log-likelihood less that of the best state out of context
    """

    nodes: Ints
    classes: Ints
    tokens: Ints
    unknown_tokens: Ints
    gaussian_fit: Floats
    network_fit: Floats

    @property
    def phonemes(self) -> Ints:
        return self.classes // STATES_PER_PHONEME

    @property
    def phoneme_starts(self) -> Ints:
        """The first frame of each phoneme and pause."""
        return np.flatnonzero(np.diff(self.nodes // STATES_PER_PHONEME, prepend=-1))

    @property
    def spoken_phonemes(self) -> Ints:
        """In order, without the pauses."""
        starts = self.phoneme_starts
        spoken: Ints = self.phonemes[starts[self.tokens[starts] != PAUSE]]
        return spoken

    @property
    def is_known(self) -> Mask:
        """False for the frames of an unknown word, whose class says nothing."""
        is_known: Mask = self.unknown_tokens == PAUSE
        return is_known

    def frames_of(self, token: int) -> slice:
        frames = np.flatnonzero((self.tokens == token) | (self.unknown_tokens == token))
        return slice(int(frames[0]), int(frames[-1]) + 1)

    @property
    def fit(self) -> Floats:
        return GAUSSIAN_WEIGHT * self.gaussian_fit + self.network_fit


@dataclass(frozen=True, eq=False)
class StateScores:
    """How well each state fits each frame, less the fit of the best state out of context.

    states: (states,), in order
    gaussian_fit: (states, frames)
    network_fit: (classes, frames)
    speech, entropy: (frames,), the network's probability of no pause, and its entropy
    """

    states: Ints
    gaussian_fit: Floats
    network_fit: Floats
    speech: Floats
    entropy: Floats
    filler_fit: float = FILLER_FIT

    def align(self, sentence: SentenceHmm, bias: Floats | float = 0.0) -> Alignment | None:
        """None if the recording is too short for the sentence.

        bias: (classes, frames), added to the fit, from a speaker's own models or a TextGrid
        """
        windows = None
        if sentence.outline:
            if (rough := self.align(sentence.outline, bias)) is None:
                return None
            windows = _windows(sentence, rough)
        best = viterbi(sentence.graph, *self.fit_of(sentence, bias), windows)
        if best is None:
            return None
        nodes, frames = best[0], np.arange(len(best[0]))
        classes = sentence.classes[nodes]
        tokens, is_filler = sentence.tokens[nodes], sentence.fillers[nodes]
        places = np.searchsorted(self.states, sentence.states[nodes])
        return Alignment(
            nodes,
            classes,
            np.where(is_filler, PAUSE, tokens),
            np.where(is_filler, tokens, PAUSE),
            np.where(is_filler, 0, self.gaussian_fit[places, frames].astype(np.float32)),
            np.where(is_filler, 0, self.network_fit[classes, frames]),
        )

    def fit_of(self, sentence: SentenceHmm, bias: Floats | float = 0.0) -> tuple[Floats, Ints]:
        """The fit of the sentence's states, as (states, frames), and each node's row of it."""
        states, first, rows = np.unique(sentence.states, return_index=True, return_inverse=True)
        fit = self.gaussian_fit[np.searchsorted(self.states, states)]
        fit *= GAUSSIAN_WEIGHT
        biased, classes = self.network_fit + bias, sentence.classes[first]
        for start in range(0, len(fit), _STATES_AT_ONCE):
            some = slice(start, start + _STATES_AT_ONCE)
            fit[some] += biased[classes[some]]
        return sentence.with_filler(fit, rows, self.filler_fit)


def _windows(sentence: SentenceHmm, rough: Alignment) -> Ints:
    """(nodes, 2): each token is sought only near where the outline has it, and so is its pause."""
    frames, tokens = len(rough.nodes), np.arange(sentence.tokens.max() + 1)
    reached = np.maximum.accumulate(np.maximum(rough.tokens, rough.unknown_tokens))
    starts = np.r_[0, np.searchsorted(reached, tokens), frames]
    place = np.maximum.accumulate(sentence.tokens) + 1
    windows: Ints = np.c_[starts[place] - _WINDOW_FRAMES, starts[place + 1] + _WINDOW_FRAMES]
    return windows.clip(0, frames)


@dataclass(frozen=True, eq=False)
class Aligner:
    """The speaker-independent models of what is said. `network` is None while it is trained."""

    phonemes: PhonemeModels
    network: PhonemeNetwork | None

    def score(self, spectrogram: Spectrogram, sentences: Sequence[SentenceHmm]) -> StateScores:
        """Score the states of all `sentences` at once, since they share their Gaussians."""
        plain = self.phonemes.plain_states.ravel()
        states = np.unique(np.concatenate([plain, *(sentence.states for sentence in sentences)]))
        features = self.phonemes.front_end.features(spectrogram.power, spectrogram.near_active)
        gaussian = self.phonemes.log_likelihoods(features[::FRAME_STEP], states)
        gaussian -= gaussian[np.searchsorted(states, plain)].max(axis=0)
        if gaussian.size > _HALF_PRECISION_SIZE:
            gaussian = gaussian.clip(min=_WORST_FIT, out=gaussian).astype(np.float16)

        if self.network is None:
            log_posteriors = np.full((len(plain), gaussian.shape[1]), -np.log(len(plain)), "f")
            network = np.zeros_like(log_posteriors)
        else:
            log_posteriors = self.network.log_posteriors(spectrogram).T
            network = log_posteriors - _PRIOR_WEIGHT * self.network.log_priors[:, None]
            network -= network.max(axis=0)
        posteriors = np.exp(log_posteriors)
        pause = STATES_PER_PHONEME * self.phonemes.silence
        speech = 1 - posteriors[pause : pause + STATES_PER_PHONEME].sum(axis=0)
        entropy = -(posteriors * log_posteriors).sum(axis=0)

        def every_frame(scores: Floats) -> Floats:
            return scores.repeat(FRAME_STEP, axis=-1)[..., : len(features)]

        filler_fit = FILLER_FIT if self.network else GAUSSIAN_WEIGHT * GAUSSIAN_FILLER_FIT
        gaussian, network, speech, entropy = map(every_frame, (gaussian, network, speech, entropy))
        return StateScores(states, gaussian, network, speech, entropy, filler_fit)
