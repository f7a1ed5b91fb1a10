"""Measures of how well an alignment bears out its words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Ints

_WINDOW_FRAMES = 30
# Each word's mean includes this many perfect frames or phonemes, so that "a" is never the worst.
_WORD_PRIOR_FRAMES = 20
_WORD_PRIOR_PHONEMES = 2
# The triphones of the right words can beat the best state out of context, by up to about this.
_GAUSSIAN_HEADROOM = 2.0
# The network misfits a take's true text at least about this much more than its own guess.
_UNTRANSCRIBED_MISFIT_FACTOR = 2.0


@dataclass(frozen=True)
class Wording:
    """Each rises with the match, but for `phonemes` and `entropy`, which say how sure it can be.

    The Gaussians' and the network's fits are each a frame's log-likelihood less that of the best
    state out of context: over all words, or in the worst word or window, or in a poor window.
    """

    phonemes: float
    entropy: float
    unhurried: float
    voiced_words: float
    quiet_pauses: float
    gaussian_mean: float
    gaussian_poor_window: float
    gaussian_word: float
    network_mean: float
    network_median: float
    network_window: float
    network_poor_window: float
    network_word_phonemes: float


def wording(utterance: AlignedUtterance) -> Wording:
    return utterance.cached((wording, utterance.alignment), lambda: _measure(utterance))


def usual_wording(takes: Sequence[AlignedUtterance]) -> Wording:
    rows, seconds = map(_as_if_transcribed, takes), [take.word_seconds for take in takes]
    return Wording(*np.average(list(rows), axis=0, weights=seconds).tolist())


def _as_if_transcribed(take: AlignedUtterance) -> list[float]:
    """A guess always fits well, and would hold the speaker's answers to too high a standard."""
    factor = _UNTRANSCRIBED_MISFIT_FACTOR if take.is_guessed else 1
    measures = vars(wording(take)).items()
    return [value * factor if name.startswith("network_") else value for name, value in measures]


def _measure(utterance: AlignedUtterance) -> Wording:
    state_scores, alignment, spoken = (
        utterance.state_scores,
        utterance.alignment,
        utterance.in_words,
    )
    starts = alignment.phoneme_starts
    lengths = np.diff(starts, append=len(spoken))
    in_word = spoken[starts]
    gaussian, network = alignment.gaussian_fit - _GAUSSIAN_HEADROOM, alignment.network_fit
    by_phoneme = (np.add.reduceat(network, starts) / lengths)[in_word]
    phoneme_tokens = alignment.tokens[starts][in_word]
    network_windows = _windows(network)
    fits = {
        "gaussian_mean": gaussian[spoken].mean(),
        "gaussian_poor_window": _lowest_tenth(_windows(gaussian)),
        "gaussian_word": _worst_word(
            alignment.tokens[spoken], gaussian[spoken], _WORD_PRIOR_FRAMES
        ),
        "network_mean": network[spoken].mean(),
        "network_median": np.median(by_phoneme),
        "network_window": network_windows.min(),
        "network_poor_window": _lowest_tenth(network_windows),
        "network_word_phonemes": _worst_word(phoneme_tokens, by_phoneme, _WORD_PRIOR_PHONEMES),
    }
    measures = {
        "phonemes": np.log(in_word.sum()),
        "entropy": state_scores.entropy[spoken].mean(),
        "unhurried": (lengths[in_word] > STATES_PER_PHONEME).mean(),
        "voiced_words": -np.log1p(10 * (1 - state_scores.speech[spoken]).mean()),
        "quiet_pauses": -np.log1p(state_scores.speech[~spoken].sum()),
        # Misfits have a long tail, which would leave a linear calibration blind to small ones.
        **{name: -np.log1p(max(-value, 0)) for name, value in fits.items()},
    }
    return Wording(**{name: float(value) for name, value in measures.items()})


def _windows(fit: Floats) -> Floats:
    return np.convolve(fit, np.full(_WINDOW_FRAMES, 1 / _WINDOW_FRAMES), "valid")


def _lowest_tenth(values: Floats) -> float:
    return float(np.partition(values, len(values) // 10)[len(values) // 10])


def _worst_word(tokens: Ints, fit: Floats, prior: int) -> float:
    return float((np.bincount(tokens, fit) / (np.bincount(tokens) + prior)).min())
