"""A sound that the speaker's enrolment also had for a phoneme is no sign of a wrong word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tpsv.hmm.phonemes import STATES_PER_PHONEME
from tpsv.scoring.utterance import AlignedUtterance
from tpsv.units import Floats, Ints

# Besides its takes, each phoneme counts as heard once rightly, and this often as anything.
_PRIOR_CONFUSIONS = 0.5


@dataclass(frozen=True)
class AccentFit:
    """How usual the sounds are for this speaker, as a log-likelihood ratio for each phoneme.

    sentence_accent, suspect_accent: its mean over the sentence, and over the suspect word
    odd_word_accent: how far the worst word falls below the sentence, scaled by its length's root
    """

    sentence_accent: float
    suspect_accent: float
    odd_word_accent: float


def confusions_of(takes: Sequence[AlignedUtterance]) -> Floats:
    """(meant, heard): what the network hears when this speaker means each phoneme."""
    size = len(takes[0].aligner.phonemes.symbols)
    counts = np.zeros((size, size))
    for _, meant, heard in map(_sounds, takes):
        np.add.at(counts, meant, heard)
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + size)
    counts += np.eye(size) + _PRIOR_CONFUSIONS * usual
    return np.asarray(counts / counts.sum(axis=1, keepdims=True) / usual)


def accent_fit(test: AlignedUtterance, suspect: int, confusions: Floats) -> AccentFit:
    words, meant, heard = test.cached((_sounds, test.alignment), lambda: _sounds(test))
    fits = np.log((heard * confusions[meant]).sum(axis=1))
    totals, lengths = np.bincount(words, fits), np.bincount(words)
    # Each word has one neutral phoneme more, so that "a" cannot stand out.
    leads = (totals - lengths * fits.mean()) / np.sqrt(lengths + 1)
    own = fits[words == suspect]
    return AccentFit(float(fits.mean()), float(own.sum() / (len(own) + 1)), float(leads.min()))


def _sounds(utterance: AlignedUtterance) -> tuple[Ints, Ints, Floats]:
    """For each spoken phoneme: its word's place, itself, and the network's mean posteriors."""
    alignment, frames = utterance.alignment, len(utterance.in_words)
    starts = alignment.phoneme_starts
    likelihoods = np.exp(utterance.state_scores.network_fit)
    by_phoneme = likelihoods.reshape(-1, STATES_PER_PHONEME, frames).sum(axis=1)
    totals = np.add.reduceat(by_phoneme / by_phoneme.sum(axis=0), starts, axis=1)
    heard, spoken = (totals / np.diff(starts, append=frames)).T, utterance.in_words[starts]
    return alignment.tokens[starts[spoken]], alignment.phonemes[starts[spoken]], heard[spoken]
