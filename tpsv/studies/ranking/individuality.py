"""Tests, as Furui and Matsui did with listeners, whether speakers differ in their best sounds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import comb

from tpsv.studies.ranking.trials import PhonemeTrials
from tpsv.studies.statistics import Anova, Effectiveness, arcsine_anova, effectiveness
from tpsv.units import Floats

LINE_UP = 8
"""The number of speakers that the paper's listeners chose among."""
MIN_CELL_TOKENS = 5


@dataclass(frozen=True, eq=False)
class Cell:
    """rates: (tokens,), the chance that each token picks its speaker out of a line-up"""

    speaker: str
    phoneme: str
    rates: Floats

    @property
    def percent(self) -> float:
        return 100 * float(self.rates.mean())


@dataclass(frozen=True)
class Profile:
    """One speaker's best and worst sound, and the test of whether their sounds differ at all."""

    best: Cell
    worst: Cell
    test: Effectiveness


@dataclass(frozen=True)
class Individuality:
    line_up: int
    cells: tuple[Cell, ...]
    phonemes: dict[str, Profile]
    vowels: dict[str, Profile]
    anova: Anova | None


def individuality(
    all_trials: Sequence[PhonemeTrials], speakers: Sequence[str], vowels: Collection[str]
) -> Individuality:
    line_up = min(LINE_UP, max(len(trials.speakers) for trials in all_trials))
    found = (cell for trials in all_trials for cell in _cells(trials, speakers, line_up))
    cells = sorted(found, key=lambda cell: cell.speaker)
    of_vowels = [cell for cell in cells if cell.phoneme in vowels]
    anova = arcsine_anova(
        np.array([rate for cell in of_vowels for rate in cell.rates]),
        [cell.speaker for cell in of_vowels for _ in cell.rates],
        [cell.phoneme for cell in of_vowels for _ in cell.rates],
    )
    return Individuality(line_up, tuple(cells), _profiles(cells), _profiles(of_vowels), anova)


def identification_rates(trials: PhonemeTrials, line_up: int) -> Floats:
    """(tokens,): averaged over all line-ups, so a phoneme with more speakers is no harder."""
    impostors = line_up - 1
    return np.asarray(
        comb(trials.impostors_outscored, impostors) / comb(len(trials.speakers) - 1, impostors)
    )


def _cells(trials: PhonemeTrials, speakers: Sequence[str], line_up: int) -> Iterator[Cell]:
    if len(trials.speakers) < line_up:
        return
    rates = identification_rates(trials, line_up).clip(0, 1)
    for number in trials.speakers:
        own = rates[trials.spoken_by == number]
        if len(own) >= MIN_CELL_TOKENS:
            yield Cell(speakers[number], trials.phoneme, own)


def _profiles(cells: Sequence[Cell]) -> dict[str, Profile]:
    return {name: _profile(list(own)) for name, own in groupby(cells, lambda cell: cell.speaker)}


def _profile(cells: Sequence[Cell]) -> Profile:
    right = np.array([cell.rates.sum() for cell in cells])
    answers = np.array([len(cell.rates) for cell in cells], float)
    test = effectiveness([cell.phoneme for cell in cells], right, answers)
    ranked = sorted(cells, key=lambda cell: cell.percent)
    return Profile(ranked[-1], ranked[0], test)
