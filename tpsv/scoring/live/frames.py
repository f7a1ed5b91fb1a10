"""Scores a stream's frames as they arrive, each of them once."""

from dataclasses import dataclass

import numpy as np

from tpsv.audio.features import BIN_HERTZ, HOP, power_spectra
from tpsv.audio.spectrogram import uncut
from tpsv.hmm.alignment import Aligner
from tpsv.units import FRAME_RATE, Decibels, Floats, Mask, Samples

# The features are normalised by this much of the latest sound, less what is `cut`.
_WINDOW_FRAMES = 6 * FRAME_RATE
_FRAME_STEP = 2
_PRIOR_WEIGHT = 0.7
# Steady noise rises no further than this above its own quietest frames.
_STEADY_SOUND: Decibels = 8.0
# Talk that is this much fainter than the loud speech is somebody else's.
_BACKGROUND: Decibels = -15.0
# Nearly every word has a vowel this loud, and its weak sounds lie within so many frames of one.
_VOWEL: Decibels = -12.0
_NEAR_FRAMES = 40
_SURELY_SPEECH = 0.9


@dataclass(frozen=True, eq=False)
class FrameScores:
    """fit: (frames, classes), each state's log-likelihood less that of the best
    active: (frames,), those that stand out from the noise, and are near a loud one
    is_loud: (frames,), those that could be a vowel of the nearest speaker's
    is_speech: (frames,), those that surely hold the nearest speaker's voice
    is_loud_ahead: whether any of the later frames, which cannot be scored yet, is loud
    """

    fit: Floats
    active: Mask
    is_loud: Mask
    is_speech: Mask
    is_loud_ahead: bool


class FrameScorer:
    """It lags behind the stream by the frames that the network looks ahead."""

    def __init__(self, aligner: Aligner) -> None:
        assert aligner.network, "only a model in training has none"
        self._network = network = aligner.network
        self._pause = aligner.phonemes.pause_classes
        self._lookahead = network.lookahead
        self._samples: Samples = np.zeros(0, np.float32)
        self._power: Floats = np.zeros((0, len(BIN_HERTZ)), np.float32)
        self._unscored = 0

    def add(self, samples: Samples) -> FrameScores:
        """Give at most a few seconds at a time."""
        self._samples = np.concatenate([self._samples, samples])
        new = power_spectra(self._samples)
        self._samples = self._samples[len(new) * HOP :]
        self._power = np.concatenate([self._power, new])[-_WINDOW_FRAMES:]
        self._unscored += len(new)
        first = len(self._power) - self._unscored
        count = max(self._unscored - self._lookahead, 0)
        self._unscored -= count
        return self._score(first, count)

    def cut(self, frames: int, before: int) -> None:
        """Drop so many scored frames, from `before` the latest so many of them."""
        stop = max(len(self._power) - self._unscored - before, 0)
        self._power = np.delete(self._power, slice(max(stop - frames, 0), stop), axis=0)

    def _score(self, first: int, count: int) -> FrameScores:
        network, window = self._network, uncut(self._power)
        if not count or window is None or window.snr < _STEADY_SOUND:
            nothing = np.zeros((count, len(network.log_priors)), np.float32)
            none = np.zeros(count, bool)
            return FrameScores(nothing, none, none, none, False)
        frames = np.arange(first, first + count, _FRAME_STEP)
        scored = network.log_posteriors_of(network.inputs.features(window), frames)
        log_posteriors = scored.repeat(_FRAME_STEP, axis=0)[:count]
        fit = log_posteriors - _PRIOR_WEIGHT * network.log_priors
        fit -= fit.max(axis=1, keepdims=True)
        speech = 1 - np.exp(log_posteriors[:, self._pause]).sum(axis=1)
        new = slice(first, first + count)
        is_near = window.active[new] & (window.levels[new] > _BACKGROUND)
        is_loud = window.active & (window.levels > _VOWEL)
        by_loud = np.convolve(is_loud, np.ones(2 * _NEAR_FRAMES + 1))[_NEAR_FRAMES:][new] > 0
        is_speech = is_near & (speech > _SURELY_SPEECH)
        ahead = bool(is_loud[new.stop :].any())
        return FrameScores(fit, window.active[new] & by_loud, is_loud[new], is_speech, ahead)
