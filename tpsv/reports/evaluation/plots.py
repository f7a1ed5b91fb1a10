"""The DET curves and score histograms of an evaluation."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from tpsv.corpus.trials import Kind
from tpsv.evaluation.columns import EVERYONE, TrialColumns, deciding_score, trial_columns
from tpsv.evaluation.rates import ErrorCurve, error_curve
from tpsv.evaluation.results import Scores
from tpsv.reports.page import Gallery
from tpsv.reports.plots import BLUE, GREEN, INK, ORANGE, PURPLE, RED, Plot, draw
from tpsv.units import Floats, Mask

_KIND_COLOURS = dict(zip(Kind, [GREEN, BLUE, PURPLE, RED, ORANGE], strict=True))
_SEX_COLOURS = {"female": ORANGE, "male": INK}
_DET_TICKS_PERCENT = (0.1, 0.5, 2, 5, 10, 20, 40, 60)
_LOWEST_RATE, _HIGHEST_RATE = 0.0004, 0.7
_BINS = 50
_OTHER_CURVES = " and the rest on text_score, then all on equation 1"


@dataclass(frozen=True)
class _Line:
    label: str
    colour: str
    curve: ErrorCurve


def galleries(scores: Scores) -> list[Gallery]:
    """Galleries with no plot are left out."""
    columns = trial_columns(scores.trial_list)
    false_kinds: list[Kind] = [
        kind
        for kind in columns.kinds
        if kind != Kind.TARGET_CORRECT and scores.has(deciding_score(kind))
    ]
    deciding = {kind: getattr(scores, deciding_score(kind)) for kind in false_kinds}
    posterior = dict.fromkeys(false_kinds, scores.posterior_score)
    gates = "speaker_score" if scores.baseline else "speaker_score and text_score"
    by_kind = {gates: _kind_lines(deciding, columns)}
    if scores.has("posterior_score"):
        by_kind["posterior_score (equation 1)"] = _kind_lines(posterior, columns)
    by_sex = {
        f"{kind}, on {deciding_score(kind)}": _sex_lines(column, columns, kind)
        for kind, column in deciding.items()
    }
    shown = [
        Gallery(
            "DET curves by kind",
            [_det_plot(caption, lines) for caption, lines in by_kind.items() if lines],
            f"Each kind against {Kind.TARGET_CORRECT}, on probit axes: impostors on speaker_score"
            f"{'' if scores.baseline else _OTHER_CURVES}. A dot marks the EER. "
            "Rates below the axes, zero among them, are drawn at the edge.",
        ),
        Gallery(
            "DET curves by sex",
            [_det_plot(caption, lines) for caption, lines in by_sex.items() if lines],
            "The sex is that of the claimed speaker.",
        ),
        Gallery(
            "Scores",
            _histograms(scores, columns),
            ("" if scores.baseline else "A trial must pass both thresholds. ")
            + "The outer bins also hold the few scores beyond them. Missing scores are not drawn.",
        ),
    ]
    return [gallery for gallery in shown if gallery.plots]


def _kind_lines(scores: dict[Kind, Floats], columns: TrialColumns) -> list[_Line]:
    curves = {kind: _curve(column, columns.kinds, kind) for kind, column in scores.items()}
    return [_Line(kind.value, _KIND_COLOURS[kind], own) for kind, own in curves.items() if own]


def _sex_lines(column: Floats, columns: TrialColumns, kind: Kind) -> list[_Line]:
    return [
        _Line(group, _SEX_COLOURS[group], curve)
        for group in columns.groups
        if group != EVERYONE and (curve := _curve(column, columns.kinds_in(group), kind))
    ]


def _curve(column: Floats, kinds: dict[Kind, Mask], kind: Kind) -> ErrorCurve | None:
    if not {Kind.TARGET_CORRECT, kind} <= kinds.keys():
        return None
    return error_curve(column[kinds[Kind.TARGET_CORRECT]], column[kinds[kind]])


def _det_plot(caption: str, lines: list[_Line]) -> Plot:
    def paint(axes: Axes) -> None:
        for line in lines:
            x, y = _det_path(line.curve)
            axes.plot(x, y, color=line.colour, label=line.label)
            eer = _probit(line.curve.equal_error_rate())
            axes.plot(eer, eer, "o", color=line.colour, markersize=4)
        ticks = ndtri(np.array(_DET_TICKS_PERCENT) / 100)
        labels = [f"{tick:g}" for tick in _DET_TICKS_PERCENT]
        axes.set_xticks(ticks, labels)
        axes.set_yticks(ticks, labels)
        limits = (ndtri(_LOWEST_RATE) - 0.06, ndtri(_HIGHEST_RATE))
        axes.set(xlim=limits, ylim=limits, xlabel="false accepts (%)", ylabel="misses (%)")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)

    return draw(caption, paint, (3.6, 3.8))


def _det_path(curve: ErrorCurve) -> tuple[Floats, Floats]:
    """A step of tied scores is straight in rates but bent in probits, so it gets more points."""
    points = np.arange(len(curve.miss))
    tied = points[:-1][(np.diff(curve.miss) != 0) & (np.diff(curve.false_accept) != 0)]
    along = np.union1d(points, tied[:, None] + np.linspace(0, 1, 33))
    false_accept, miss = (np.interp(along, points, r) for r in (curve.false_accept, curve.miss))
    return _probit(false_accept), _probit(miss)


def _probit(rate: Floats) -> Floats:
    return np.asarray(ndtri(np.clip(rate, _LOWEST_RATE, 1 - _LOWEST_RATE)))


def _histograms(scores: Scores, columns: TrialColumns) -> list[Plot]:
    thresholds = {
        "speaker_score": scores.speaker_threshold,
        "text_score": scores.text_threshold,
        "posterior_score": np.nan,
    }
    plots = []
    for name, threshold in thresholds.items():
        column = getattr(scores, name)
        scored = {kind: column[mask & np.isfinite(column)] for kind, mask in columns.kinds.items()}
        if by_kind := {kind: values for kind, values in scored.items() if values.size}:
            plots.append(_histogram(name, by_kind, threshold))
    return plots


def _histogram(name: str, by_kind: dict[Kind, Floats], threshold: float) -> Plot:
    # A few far scores would squeeze all the others into one bin.
    bulk = np.array([np.percentile(values, [0.5, 99.5]) for values in by_kind.values()])
    edges = np.histogram_bin_edges(bulk, _BINS)

    def paint(axes: Axes) -> None:
        for kind, values in by_kind.items():
            counts, _ = np.histogram(np.clip(values.astype(float), edges[0], edges[-1]), edges)
            shares, colour = 100 * counts / len(values), _KIND_COLOURS[kind]
            axes.stairs(shares, edges, color=colour, fill=True, alpha=0.12)
            axes.stairs(shares, edges, color=colour, linewidth=1.2, label=kind.value)
        if np.isfinite(threshold):
            axes.axvline(threshold, color=INK, linestyle="--", linewidth=1, label="threshold")
        axes.set(xlabel=name, ylabel="trials of the kind (%)")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)

    return draw(name, paint, (3.6, 3.2))
