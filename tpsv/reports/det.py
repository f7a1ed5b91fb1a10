"""DET curves, on probit axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from rich.cells import cell_len, chop_cells
from scipy.special import ndtri

from tpsv.evaluation.rates import ErrorCurve
from tpsv.reports.plots import INK, Plot, draw
from tpsv.units import Floats

DET_NOTE = "A dot marks the EER. Rates below the axes, zero among them, are drawn at the edge."

_TICKS_PERCENT = (0.1, 0.5, 2, 5, 10, 20, 40, 60)
_LOWEST_RATE, _HIGHEST_RATE = 0.0004, 0.7
_LEGEND_CELLS, _INCHES_A_ROW = 40, 0.125


@dataclass(frozen=True)
class Line:
    """`operating_point` is the false-accept and the miss rate at the threshold."""

    label: str
    colour: str
    curve: ErrorCurve
    operating_point: tuple[float, float] | None = None


def det_plot(caption: str, lines: Sequence[Line]) -> Plot:
    """The plot grows with its legend, so that long names take nothing from the curves."""
    labels = [_wrapped(line.label) for line in lines]
    labels += ["threshold"] if any(line.operating_point for line in lines) else []
    columns = 2 if max(map(cell_len, labels)) < _LEGEND_CELLS / 2 else 1
    rows = ceil(sum(label.count("\n") + 1.4 for label in labels) / columns)

    def paint(axes: Axes) -> None:
        keys = []
        for line in lines:
            keys += axes.plot(*_path(line.curve), color=line.colour)
            eer = _probit(line.curve.equal_error_rate())
            axes.plot(eer, eer, "o", color=line.colour, markersize=4)
        for point in (np.array(each.operating_point) for each in lines if each.operating_point):
            keys += axes.plot(*_probit(point), "*", color=INK, markersize=10, clip_on=False)
        ticks = ndtri(np.array(_TICKS_PERCENT) / 100)
        percents = [f"{tick:g}" for tick in _TICKS_PERCENT]
        axes.set_xticks(ticks, percents)
        axes.set_yticks(ticks, percents)
        limits = (ndtri(_LOWEST_RATE) - 0.06, ndtri(_HIGHEST_RATE))
        axes.set(xlim=limits, ylim=limits, xlabel="false accepts (%)", ylabel="misses (%)")
        axes.figure.legend(keys[: len(labels)], labels, loc="outside upper center", ncols=columns)

    return draw(caption, paint, (3.6, 3.4 + _INCHES_A_ROW * rows))


def _wrapped(label: str) -> str:
    """A very long one keeps its start and its end."""
    rows = chop_cells(label, _LEGEND_CELLS)
    return "\n".join(rows if len(rows) <= 3 else [f"{rows[0]}…", *rows[-2:]])


def _path(curve: ErrorCurve) -> tuple[Floats, Floats]:
    """A step of tied scores is straight in rates but bent in probits, so it gets more points."""
    points = np.arange(len(curve.miss))
    tied = points[:-1][(np.diff(curve.miss) != 0) & (np.diff(curve.false_accept) != 0)]
    along = np.union1d(points, tied[:, None] + np.linspace(0, 1, 33))
    false_accept, miss = (np.interp(along, points, r) for r in (curve.false_accept, curve.miss))
    return _probit(false_accept), _probit(miss)


def _probit(rate: Floats) -> Floats:
    return np.asarray(ndtri(np.clip(rate, _LOWEST_RATE, _HIGHEST_RATE + 0.25)))
