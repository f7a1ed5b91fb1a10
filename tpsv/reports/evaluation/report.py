"""What `tpsv evaluate` writes and prints."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from math import isnan
from pathlib import Path

from tpsv.corpus.tables import write_table
from tpsv.evaluation.metrics import Metrics
from tpsv.evaluation.results import Scores
from tpsv.files import write_text
from tpsv.reports.evaluation.plots import galleries
from tpsv.reports.evaluation.rows import metric_tables
from tpsv.reports.output import make_folder
from tpsv.reports.page import Gallery, render_page
from tpsv.reports.tables import Table

_SCORES = ("speaker_score", "text_score", "posterior_score")
_COLUMNS = ("speaker", "audio", "prompt", "kind", *_SCORES, "decision", "reason")


def write_evaluation(scores: Scores, metrics: Metrics, folder: Path) -> None:
    """Write scores.tsv, metrics.json and report.html."""
    make_folder(folder)
    write_table(folder / "scores.tsv", _COLUMNS, _score_rows(scores))
    figures = json.dumps(asdict(metrics), indent=2, ensure_ascii=False, allow_nan=False)
    write_text(folder / "metrics.json", figures + "\n")
    sections: list[Table | Gallery] = [*metric_tables(metrics), *galleries(scores)]
    page = render_page(f"Evaluation of {metrics.trial_list}", _facts(scores), sections)
    write_text(folder / "report.html", page)


def _score_rows(scores: Scores) -> Iterator[list[object]]:
    """Scores keep every digit: rounding would make ties, and ties move an EER."""
    columns = (map(float, getattr(scores, name)) for name in _SCORES)
    rows = zip(scores.trial_list.trials, scores.decision, scores.reason, *columns, strict=True)
    for trial, decision, reason, *values in rows:
        cells = (None if isnan(value) else value for value in values)
        yield [trial.speaker, trial.audio, trial.prompt, trial.kind.value, *cells, decision, reason]


def _facts(scores: Scores) -> dict[str, str]:
    facts = {
        "model": scores.baseline or scores.model,
        "trials": f"{len(scores.trial_list.trials):,}",
        "degradation": scores.degradation or "none",
    }
    thresholds = {
        "speaker threshold": f"{scores.speaker_threshold:.4g}",
        "text threshold": f"{scores.text_threshold:.4g}",
    }
    return facts if scores.baseline else facts | thresholds
