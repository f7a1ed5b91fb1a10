"""Furui and Matsui's analysis of variance, as the listening study and the ranking show it."""

from tpsv.reports.tables import Row, Table, figure
from tpsv.studies.listening import paper
from tpsv.studies.listening.stimuli import Direction
from tpsv.studies.statistics import SIGNIFICANCE, Anova


def starred(value: float, p_value: float, decimals: int = 2) -> str:
    return figure(value, decimals) + (" **" if p_value < SIGNIFICANCE else "")


def anova_table(title: str, anova: Anova | None, direction: Direction, note: str) -> Table:
    """The last column has the paper's figures for that direction."""
    effects = zip(anova.effects.items(), paper.RATIOS[direction], strict=True) if anova else ()
    rows = [
        Row(
            [
                name,
                str(effect.degrees_of_freedom),
                starred(effect.mean_square_ratio, effect.p_value),
                figure(effect.critical_ratio),
                published,
            ]
        )
        for (name, effect), published in effects
    ]
    return Table(title, ("factor", "df", "mean square ratio", "1 % level", "paper"), rows, note)
