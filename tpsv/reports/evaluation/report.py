"""What `tpsv evaluate` writes and prints."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, fields
from math import isnan
from pathlib import Path

from tpsv.corpus.tables import write_table
from tpsv.evaluation.metrics import Metrics
from tpsv.evaluation.results import ScoredTrial, Scores
from tpsv.files import write_text
from tpsv.reports.evaluation.errors import kind_table, opening, speaker_table
from tpsv.reports.evaluation.plots import galleries, overview
from tpsv.reports.evaluation.rows import metric_tables
from tpsv.reports.evaluation.worst import POLICY_FILE, Reproduction, worst_trials
from tpsv.reports.output import make_folder
from tpsv.reports.page import Prose, Section, write_page

_COLUMNS = [field.name for field in fields(ScoredTrial)]


def write_evaluation(
    scores: Scores, metrics: Metrics, folder: Path, again: Reproduction | None = None
) -> None:
    """Write the scores, metrics.json, and report.html with its figures."""
    make_folder(folder)
    write_table(folder / "scores.tsv", _COLUMNS, _score_rows(scores))
    figures = json.dumps(asdict(metrics), indent=2, ensure_ascii=False, allow_nan=False)
    write_text(folder / "metrics.json", figures + "\n")
    for (adaptation, normalisation), column in scores.compared.items():
        name = re.sub("[^a-z]+", "-", f"{adaptation} {normalisation}".lower().replace("'", ""))
        make_folder(folder / "compared")
        rows = zip(scores.trial_list.trials, column.tolist(), strict=True)
        cells = ([t.speaker, t.audio, t.prompt, t.kind, None if isnan(s) else s] for t, s in rows)
        write_table(folder / "compared" / f"{name}.tsv", [*_COLUMNS[:4], "score"], cells)
    if again and again.policy:
        write_text(folder / POLICY_FILE, again.policy)
    errors = speaker_table(scores), worst_trials(scores, again)
    sections: list[Section] = [Prose([*opening(metrics)]), *overview(scores, metrics.spoofing)]
    sections += [kind_table(metrics), *(table for table in errors if table.rows)]
    sections += [*metric_tables(metrics), *galleries(scores)]
    title = f"Evaluation of {metrics.trial_list}"
    write_page(folder / "report.html", title, _facts(scores), sections, folder / "figures")


def _score_rows(scores: Scores) -> Iterator[list[object]]:
    """Scores keep every digit: rounding would make ties, and ties move an EER."""
    for row in scores.rows():
        yield [None if isinstance(v, float) and isnan(v) else v for v in vars(row).values()]


def _facts(scores: Scores) -> dict[str, str]:
    facts = {
        "model": scores.baseline or scores.model,
        "trials": f"{len(scores.trial_list.trials):,}",
        "degradation": scores.degradation or "none",
    }
    facts |= {"strict": "yes"} if scores.strict else {}
    return facts | {f"{gate} threshold": f"{own:.4g}" for gate, own in scores.thresholds.items()}
