"""Furui and Matsui's tests of whether the sounds that reveal a speaker differ between speakers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import stats

from tpsv.units import Floats, Ints

SIGNIFICANCE = 0.01
_TIED_WITHIN = 0.01


@dataclass(frozen=True)
class Effectiveness:
    """Whether one speaker is recognised better from some categories, such as vowels."""

    chi_squared: float
    degrees_of_freedom: int
    p_value: float
    most: tuple[str, ...]
    """The best category and any within one point of it. Empty unless `significant`."""
    least: tuple[str, ...]

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE


def effectiveness(categories: Sequence[str], right: Floats, answers: Floats) -> Effectiveness:
    """Pearson's test of right/wrong × category. Categories with no answers are left out.

    right, answers: (categories,); `right` is fractional where repeats are averaged
    """
    asked = answers > 0
    names, right, answers = list(compress(categories, asked)), right[asked], answers[asked]
    freedom = max(len(names) - 1, 0)
    if freedom == 0 or not 0 < right.sum() < answers.sum():
        return Effectiveness(0.0, freedom, 1.0, (), ())
    test = stats.chi2_contingency([right, answers - right], correction=False)
    statistic, p_value = float(test.statistic), float(test.pvalue)
    if p_value >= SIGNIFICANCE:
        return Effectiveness(statistic, freedom, p_value, (), ())
    rates = right / answers

    def tied_with(rate: float) -> tuple[str, ...]:
        return tuple(compress(names, np.abs(rates - rate).round(9) <= _TIED_WITHIN))

    return Effectiveness(
        statistic, freedom, p_value, tied_with(rates.max()), tied_with(rates.min())
    )


@dataclass(frozen=True)
class Effect:
    degrees_of_freedom: int
    mean_square_ratio: float
    critical_ratio: float
    """The critical F ratio at `SIGNIFICANCE`, which the paper calls the "expected value"."""
    p_value: float


@dataclass(frozen=True)
class Anova:
    effects: dict[str, Effect]
    residual_degrees_of_freedom: int


def arcsine_anova(
    rates: Floats, speakers: Sequence[str], categories: Sequence[str]
) -> Anova | None:
    """Two-way ANOVA with interaction, on arcsin √rate. Each entry is one observation.

    The sums of squares are of type II, so cells may be unequal or empty. None if an effect cannot
    be tested: a factor has one level, or nothing varies within the cells.
    """
    if len(rates) == 0:
        return None
    angles = np.arcsin(np.sqrt(rates))
    rows, columns = (np.unique(names, return_inverse=True)[1] for names in (speakers, categories))
    full = _fit_means(angles, rows * (columns.max() + 1) + columns)
    additive = _fit_additive(angles, rows, columns)
    steps = {
        "speakers": (_fit_means(angles, columns), additive),
        "vowels": (_fit_means(angles, rows), additive),
        "cross": (additive, full),
    }
    if full.error < 1e-12 or any(less.freedom == more.freedom for less, more in steps.values()):
        return None
    return Anova({name: _effect(*step, full) for name, step in steps.items()}, full.freedom)


@dataclass(frozen=True)
class _Fit:
    error: float
    freedom: int


def _fit_means(values: Floats, groups: Ints) -> _Fit:
    error = np.square(_within(values, groups)).sum()
    return _Fit(float(error), len(values) - len(np.unique(groups)))


def _fit_additive(values: Floats, rows: Ints, columns: Ints) -> _Fit:
    """The rows' means are swept out first, so that the design does not grow with the speakers."""
    design = np.column_stack(
        [_within((columns == column).astype(float), rows) for column in range(columns.max() + 1)]
    )
    swept = _within(values, rows)
    weights, _, rank, _ = np.linalg.lstsq(design, swept, rcond=1e-9)
    error = np.square(swept - design @ weights).sum()
    return _Fit(float(error), len(values) - int(rows.max()) - 1 - int(rank))


def _within(values: Floats, groups: Ints) -> Floats:
    return values - np.bincount(groups, values)[groups] / np.bincount(groups)[groups]


def _effect(without: _Fit, with_it: _Fit, full: _Fit) -> Effect:
    freedom = without.freedom - with_it.freedom
    ratio = max(without.error - with_it.error, 0) / freedom / (full.error / full.freedom)
    chance = stats.f(freedom, full.freedom)
    return Effect(freedom, ratio, float(chance.isf(SIGNIFICANCE)), float(chance.sf(ratio)))
