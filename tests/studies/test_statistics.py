import numpy as np
import pytest

from tpsv.studies.statistics import arcsine_anova, effectiveness

VOWELS = list("aeiou")
# Furui and Matsui's table 1, and the most and least effective vowels of their table 3.
PAPER = [
    ([66.7, 73.7, 44.4, 63.1, 51.5], "e", "i"),
    ([56.1, 20.2, 33.8, 49.5, 38.4], "a", "e"),
    ([59.6, 66.7, 80.8, 53.5, 44.4], "i", "u"),
    ([40.9, 44.4, 50.0, 58.6, 67.2], "u", "a"),
    ([73.2, 81.3, 69.2, 77.3, 72.7], "", ""),
    ([93.9, 84.3, 42.4, 78.3, 93.4], "au", "i"),
    ([54.6, 40.9, 33.8, 41.4, 27.8], "a", "u"),
    ([59.6, 48.5, 37.4, 77.8, 48.5], "o", "i"),
]


@pytest.mark.parametrize(("rates", "most", "least"), PAPER)
def test_table_1_gives_table_3(rates, most, least):
    found = effectiveness(VOWELS, np.array(rates) * 1.98, np.full(5, 198))
    assert (found.most, found.least) == (tuple(most), tuple(least))
    assert found.significant == bool(most)


def test_chi_squared_by_hand_without_the_empty_category():
    found = effectiveness(list("abc"), np.array([30, 0, 10]), np.array([40, 0, 40]))
    assert (found.chi_squared, found.degrees_of_freedom) == (pytest.approx(4 * 10**2 / 20), 1)
    assert (found.most, found.least) == (("a",), ("c",))


@pytest.mark.parametrize("right", [0, 9])
def test_all_right_or_all_wrong_is_no_difference(right):
    assert not effectiveness(VOWELS, np.full(5, right), np.full(5, 9)).significant


def observations(kept=1.0):
    random = np.random.default_rng(0)
    speaker, vowel, _ = np.indices((8, 5, 18)).reshape(3, -1)
    rate = random.binomial(33, random.uniform(0.4, 0.8, (8, 5))[speaker, vowel]) / 33
    chosen = random.random(len(rate)) < kept
    return rate[chosen], speaker[chosen].astype(str), vowel[chosen].astype(str)


@pytest.mark.slow
@pytest.mark.parametrize("kept", [1.0, 0.4])
def test_anova_matches_statsmodels(kept):
    import pandas
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    rate, speaker, vowel = observations(kept)
    data = {"angle": np.arcsin(np.sqrt(rate)), "speaker": speaker, "vowel": vowel}
    expected = anova_lm(ols("angle ~ C(speaker) * C(vowel)", pandas.DataFrame(data)).fit(), typ=2)
    anova = arcsine_anova(rate, speaker, vowel)
    found = [
        (effect.degrees_of_freedom, effect.mean_square_ratio, effect.p_value)
        for effect in anova.effects.values()
    ]
    np.testing.assert_allclose(found, expected[["df", "F", "PR(>F)"]][:3], rtol=1e-6)


def test_the_papers_design_has_its_critical_ratios():
    anova = arcsine_anova(*observations())
    ratios = [effect.critical_ratio for effect in anova.effects.values()]
    # The paper's are those for infinite residual degrees of freedom; these are for 680.
    assert ratios == pytest.approx([2.64, 3.32, 1.70], abs=0.06)


@pytest.mark.parametrize(
    ("speakers", "vowels"), [("aaaa", "xxyy"), ("aabb", "xyxy"), ("aabb", "xxyy")]
)
def test_a_design_that_cannot_be_tested_gives_none(speakers, vowels):
    assert arcsine_anova(np.array([0.1, 0.5, 0.3, 0.9]), list(speakers), list(vowels)) is None
