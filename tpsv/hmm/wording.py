"""Measures of how well an alignment bears out its words."""

import numpy as np

from tpsv.hmm.alignment import Alignment, Hearing
from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.hmm.sentence import PAUSE
from tpsv.units import Floats, Ints

_WINDOW_FRAMES = 30
# A word is averaged as if it had this much more that fitted, so that "a" cannot be the worst.
_WORD_PRIOR_FRAMES = 20
_WORD_PRIOR_PHONEMES = 2
# The triphones of the right words can beat the best state out of context, by up to about this.
_GAUSSIAN_HEADROOM = 2.0


def wording_measures(hearing: Hearing, alignment: Alignment) -> dict[str, float]:
    """Each rises with the match, but for `phonemes` and `doubt`, which say how sure it can be."""
    spoken = alignment.tokens != PAUSE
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
        "doubt": hearing.doubt[spoken].mean(),
        "unhurried": (lengths[in_word] > STATES_PER_PHONEME).mean(),
        "voiced_words": -np.log1p(10 * (1 - hearing.speech[spoken]).mean()),
        "quiet_pauses": -np.log1p(hearing.speech[~spoken].sum()),
        # Misfits have a long tail, which would leave a linear calibration blind to small ones.
        **{name: -np.log1p(max(-value, 0)) for name, value in fits.items()},
    }
    return {name: float(value) for name, value in measures.items()}


def _windows(fit: Floats) -> Floats:
    return np.convolve(fit, np.full(_WINDOW_FRAMES, 1 / _WINDOW_FRAMES), "valid")


def _lowest_tenth(values: Floats) -> float:
    return float(np.partition(values, len(values) // 10)[len(values) // 10])


def _worst_word(tokens: Ints, fit: Floats, prior: int) -> float:
    return float((np.bincount(tokens, fit) / (np.bincount(tokens) + prior)).min())
