"""Intervals of the EER from resampled speakers, since one speaker's trials err together."""

from dataclasses import dataclass

import numpy as np
import scipy

from tpsv.evaluation.rates import curve_from_weights, equal_error_rate, rank
from tpsv.units import Floats, Ints, Mask

RESAMPLES = 1000
SEED = 0
_CELLS_A_BATCH = 2**18
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class SpeakerScores:
    """Scores with the numbers of their speakers, each (trials,)."""

    scores: Floats
    claimed: Ints
    spoken_by: Ints
    """The same as `claimed` where nobody knows who spoke."""

    def where(self, chosen: Mask) -> "SpeakerScores":
        return SpeakerScores(self.scores[chosen], self.claimed[chosen], self.spoken_by[chosen])


@dataclass(frozen=True)
class EqualError:
    eer_percent: float
    ci95_percent: tuple[float, float] | None
    """None if the trials claim only one speaker, or show no spread, as when they hold no error."""


def equal_error(genuine: SpeakerScores, *false: SpeakerScores, seed: int = SEED) -> EqualError:
    """No set may be empty. Several false sets count equally, whatever their sizes."""
    sets = (genuine, *false)
    eer_percent = 100 * equal_error_rate(*(part.scores for part in sets))
    if np.ptp(np.concatenate([part.claimed for part in sets])) == 0:
        return EqualError(eer_percent, None)
    return EqualError(eer_percent, interval_of(100 * resampled_eers(genuine, *false, seed=seed)))


def interval_of(draws: Floats) -> tuple[float, float] | None:
    """The middle 95 %. None if they show no spread, which does not make a figure certain."""
    low, high = np.percentile(draws, [2.5, 97.5]) if len(draws) else (0, 0)
    return (float(low), float(high)) if high - low > _ROUNDING else None


def resampled_eers(
    genuine: SpeakerScores, *false: SpeakerScores, seed: int = SEED, among: int | None = None
) -> Floats:
    """The EER of each draw of speakers that leaves trials in every set.

    With `among`, speakers 0 to `among` - 1 are drawn, whether they have trials or not, and a draw
    that leaves a set empty gives NaN. The draws of different sets of trials then pair up.

    Scores are sorted once; a draw only reweights them, in batches of bounded size.
    """
    sets = (genuine, *false)
    speakers = np.unique(np.concatenate([np.union1d(s.claimed, s.spoken_by) for s in sets]))
    speakers = speakers if among is None else np.arange(among)
    steps, step_count = rank(*(part.scores for part in sets))
    tallies = [_tally(s, at, step_count, speakers) for s, at in zip(sets, steps, strict=True)]
    batch = max(1, _CELLS_A_BATCH // max(len(speakers), *(max(t.trials.shape) for t in tallies)))
    random = np.random.default_rng(seed)
    evenly = np.full(len(speakers), 1 / len(speakers))
    eers = []
    for done in range(0, RESAMPLES, batch):
        draws = random.multinomial(len(speakers), evenly, size=min(batch, RESAMPLES - done))
        weights = [tally.weights(draws) for tally in tallies]
        usable = np.all([on_steps.any(axis=1) for on_steps in weights], axis=0)
        own = np.full(len(draws), np.nan)
        own[usable] = curve_from_weights([w[usable] for w in weights]).equal_error_rate()
        eers.append(own[usable] if among is None else own)
    return np.concatenate(eers)


@dataclass(frozen=True, eq=False)
class _Tally:
    trials: "scipy.sparse.csr_array"
    """Counts, (steps, pairs of a claimed and a true speaker)."""
    claimed: Ints
    spoken_by: Ints

    def weights(self, draws: Ints) -> Floats:
        """(draws, speakers) times drawn -> (draws, steps).

        Every copy of an impostor meets every copy of the claimed speaker.
        """
        copies = np.ascontiguousarray(draws.T, dtype=float)
        of_pair = copies[self.spoken_by]
        of_pair[self.spoken_by == self.claimed] = 1
        of_pair *= copies[self.claimed]
        return np.asarray(self.trials @ of_pair).T


def _tally(part: SpeakerScores, steps: Ints, step_count: int, speakers: Ints) -> _Tally:
    claimed, spoken_by = np.searchsorted(speakers, [part.claimed, part.spoken_by])
    pairs, pair_of = np.unique(claimed * len(speakers) + spoken_by, return_inverse=True)
    counts = np.ones(len(steps)), (steps, pair_of)
    trials = scipy.sparse.csr_array(counts, shape=(step_count, len(pairs)))
    return _Tally(trials, pairs // len(speakers), pairs % len(speakers))
