"""The DET curves and score histograms of an evaluation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from tpsv.corpus.trials import Kind
from tpsv.evaluation.columns import EVERYONE, TrialColumns, trial_columns
from tpsv.evaluation.gates import DUTIES, deciding_score, score_name
from tpsv.evaluation.rates import ErrorCurve, error_curve
from tpsv.evaluation.results import MARGIN, POSTERIOR, Scores
from tpsv.evaluation.spoofing import SASV_KINDS, SpoofingMetrics
from tpsv.reports.det import DET_NOTE, Line, det_plot
from tpsv.reports.page import Gallery
from tpsv.reports.plots import BLUE, GREEN, INK, ORANGE, PURPLE, RED, Plot, draw
from tpsv.units import Floats, Mask

_INDIGO = "#332288"
_KIND_COLOURS = dict(zip(Kind, [GREEN, BLUE, PURPLE, RED, ORANGE, _INDIGO], strict=True))
_SYSTEM_COLOURS = (_INDIGO, BLUE, GREEN, ORANGE, PURPLE)
_SEX_COLOURS = {"female": ORANGE, "male": INK}
_BINS = 50


def overview(scores: Scores, spoofing: SpoofingMetrics | None) -> list[Gallery]:
    """The curve of each gate, and with spoofs of the whole decision. None is empty."""
    columns, plots = trial_columns(scores.trial_list), []
    for gate, duty in DUTIES.items():
        threshold = scores.thresholds.get(gate, np.nan)
        if lines := _starred_lines(scores, columns, score_name(gate), duty.stops, threshold):
            plots.append(det_plot(duty.caption, lines))
    star = "" if scores.baseline else " A star marks the threshold, before the other checks."
    shown = [
        Gallery("DET curves", plots, f"Each kind against {Kind.TARGET_CORRECT}.{star} {DET_NOTE}"),
        *([_whole_decision(scores, columns, spoofing)] if spoofing else []),
    ]
    return [gallery for gallery in shown if gallery.plots]


def _whole_decision(scores: Scores, columns: TrialColumns, spoofing: SpoofingMetrics) -> Gallery:
    column, kinds, of = scores.column(spoofing.score), columns.kinds, columns.systems()
    eers = {name: own.spf.eer_percent for name, own in spoofing.systems.items() if own.spf}
    hardest = sorted(eers, key=lambda name: -eers[name])
    systems = [
        Line(name, colour, error_curve(column[kinds[Kind.TARGET_CORRECT]], column[of[name]]))
        for name, colour in zip(hardest, _SYSTEM_COLOURS, strict=False)
    ]
    shown = {
        "By kind": _starred_lines(scores, columns, MARGIN, SASV_KINDS[1:], 0.0),
        "The hardest systems": systems if len(systems) > 1 else [],
    }
    plots = [det_plot(caption, lines) for caption, lines in shown.items() if lines]
    return Gallery(
        "DET curves of the whole decision",
        plots,
        f"Each set against {Kind.TARGET_CORRECT}, on {spoofing.score}.",
    )


def _starred_lines(
    scores: Scores, columns: TrialColumns, name: str, false: Sequence[Kind], threshold: float
) -> list[Line]:
    column, kinds = scores.column(name), columns.kinds
    lines = _kind_lines(dict.fromkeys(false, column), columns) if name in scores.columns else []
    if not (lines and np.isfinite(threshold)):
        return lines
    passes = column >= threshold
    missed = 1 - passes[kinds[Kind.TARGET_CORRECT]].mean()
    return [
        replace(line, operating_point=(passes[kinds[Kind(line.label)]].mean(), missed))
        for line in lines
    ]


def galleries(scores: Scores) -> list[Gallery]:
    """Galleries with no plot are left out."""
    columns = trial_columns(scores.trial_list)
    false_kinds = _false_kinds(scores, columns)
    deciding = {kind: scores.columns[deciding_score(kind)] for kind in false_kinds}
    posterior = _kind_lines(dict.fromkeys(false_kinds, scores.posterior_score), columns)
    by_sex = {
        f"{kind}, on {deciding_score(kind)}": _sex_lines(column, columns, kind)
        for kind, column in deciding.items()
    }
    shown = [
        Gallery(
            "DET curves of equation 1",
            [det_plot("Voice and words", posterior)]
            if posterior and POSTERIOR in scores.columns
            else [],
        ),
        Gallery(
            "DET curves by sex",
            [det_plot(caption, lines) for caption, lines in by_sex.items() if lines],
            "The sex is that of the claimed speaker.",
        ),
        Gallery(
            "Scores",
            _histograms(scores, columns),
            ("" if scores.baseline else "A trial must pass every threshold. ")
            + "The outer bins also hold the few scores beyond them. Missing scores are not drawn.",
        ),
    ]
    return [gallery for gallery in shown if gallery.plots]


def _false_kinds(scores: Scores, columns: TrialColumns) -> list[Kind]:
    false = (kind for kind in columns.kinds if kind != Kind.TARGET_CORRECT)
    return [kind for kind in false if deciding_score(kind) in scores.columns]


def _kind_lines(scores: dict[Kind, Floats], columns: TrialColumns) -> list[Line]:
    curves = {kind: _curve(column, columns.kinds, kind) for kind, column in scores.items()}
    return [Line(kind.value, _KIND_COLOURS[kind], own) for kind, own in curves.items() if own]


def _sex_lines(column: Floats, columns: TrialColumns, kind: Kind) -> list[Line]:
    return [
        Line(group, _SEX_COLOURS[group], curve)
        for group in columns.groups
        if group != EVERYONE and (curve := _curve(column, columns.kinds_in(group), kind))
    ]


def _curve(column: Floats, kinds: dict[Kind, Mask], kind: Kind) -> ErrorCurve | None:
    if not {Kind.TARGET_CORRECT, kind} <= kinds.keys():
        return None
    return error_curve(column[kinds[Kind.TARGET_CORRECT]], column[kinds[kind]])


def _histograms(scores: Scores, columns: TrialColumns) -> list[Plot]:
    thresholds = {score_name(gate): scores.thresholds.get(gate, np.nan) for gate in DUTIES}
    plots = []
    for name, threshold in (*thresholds.items(), (POSTERIOR, np.nan)):
        column = scores.column(name)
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
