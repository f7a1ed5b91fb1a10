"""The plots of a phoneme ranking."""

from collections.abc import Mapping
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tpsv.reports.plots import BLUE, GREEN, INK, ORANGE, PURPLE, RED, Plot, draw
from tpsv.studies.ranking import paper
from tpsv.studies.ranking.checks import Comparison
from tpsv.studies.ranking.study import Ranking
from tpsv.studies.ranking.trials import Estimate, Rate

_COLOURS = (GREEN, BLUE, ORANGE, PURPLE, "#56b4e9", RED)
_GREY = "#8c959f"
_PAPER = Line2D([], [], color=INK, marker="D", markersize=4, linestyle="", label="the paper")


def overview_plots(ranking: Ranking) -> list[Plot]:
    plots = [_phoneme_plot(ranking)]
    if ranking.groups:
        plots.append(_group_plot(ranking))
    if ranking.against_paper and ranking.against_paper.eers:
        plots.append(_scatter(ranking, ranking.against_paper))
    return plots


def check_plots(ranking: Ranking) -> list[Plot]:
    return [_scatter(ranking, comparison) for comparison in ranking.checks if comparison.eers]


def _phoneme_plot(ranking: Ranking) -> Plot:
    colours = _group_colours(ranking)

    def paint(axes: Axes) -> None:
        labels = [*map(ranking.label, ranking.phonemes)]
        fills = [_colour(ranking, name) for name in ranking.phonemes]
        _bars(axes, ranking.phonemes, labels, fills, ranking.paper)
        axes.tick_params(axis="y", labelsize=7.5)
        keys = [Patch(color=colours[group], label=group) for group in ranking.groups]
        if handles := [*keys, _PAPER] if ranking.paper else keys:
            axes.figure.legend(handles=handles, loc="outside upper center", ncols=3)

    height = 1.3 + 0.13 * len(ranking.phonemes)
    return draw("Phonemes, with 95 % limits over speakers", paint, (4.0, height))


def _group_plot(ranking: Ranking) -> Plot:
    def paint(axes: Axes) -> None:
        fills = [_group_colours(ranking)[group] for group in ranking.groups]
        _bars(axes, ranking.groups, list(ranking.groups), fills, paper.GROUPS)
        axes.figure.legend(handles=[_PAPER], loc="outside upper right")

    return draw("Groups, with 95 % limits over speakers", paint, (4.0, 3.6))


def _bars(
    axes: Axes,
    rates: Mapping[str, Rate],
    labels: list[str],
    fills: list[str],
    published: Mapping[str, Estimate],
) -> None:
    bars = axes.barh(range(len(rates)), [rate.eer for rate in rates.values()], 0.72, color=fills)
    labels = labels.copy()
    for row, (name, rate) in enumerate(rates.items()):
        if rate.is_thin:
            bars[row].set_alpha(0.25)
            labels[row] += " (thin)"
        elif rate.bootstrap:
            axes.plot(rate.bootstrap, (row, row), color=INK, linewidth=0.9)
        if name in published:
            axes.plot(published[name].eer, row, "D", color=INK, markersize=3.5)
    axes.set_yticks(range(len(rates)), labels)
    axes.set(xlabel="equal error rate, %", ylim=(len(rates) - 0.4, -0.6))
    axes.grid(False, axis="y")


def _scatter(ranking: Ranking, comparison: Comparison) -> Plot:
    def paint(axes: Axes) -> None:
        for name, point in comparison.eers.items():
            colour = _colour(ranking, name)
            axes.text(*point, name, color=colour, size=7.5, weight="bold", ha="center", va="center")
        xs, ys = zip(*comparison.eers.values(), strict=True)
        axes.set(
            xlabel=f"{comparison.first}: EER, %",
            ylabel=f"{comparison.second}: EER, %",
            xlim=(min(xs) - 1.5, max(xs) + 1.5),
            ylim=(min(ys) - 1.5, max(ys) + 1.5),
        )
        axes.axline((0, 0), slope=1, color=_GREY, linewidth=0.8, linestyle="--")

    correlation = comparison.rank_correlation
    caption = comparison.name.capitalize()
    caption += "" if correlation is None else f": rank correlation {correlation:.2f}"
    return draw(caption, paint, (4.0, 3.6))


def _group_colours(ranking: Ranking) -> dict[str, str]:
    """A group keeps its colour whatever its rank."""
    return dict(zip(dict.fromkeys([*paper.GROUPS, *ranking.groups]), cycle(_COLOURS)))


def _colour(ranking: Ranking, phoneme: str) -> str:
    return _group_colours(ranking).get(ranking.inventory[phoneme].group, _GREY)
