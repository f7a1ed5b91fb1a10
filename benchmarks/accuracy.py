"""The error rates of docs/accuracy.md, as rows of Markdown.

Usage: python benchmarks/accuracy.py DATA_FOLDER [LIST:CONDITION ...]

DATA_FOLDER is laid out for configs/english.toml. With no LIST:CONDITION, all the rows are made.
"""

import sys
from pathlib import Path

from tpsv.corpus.trials import Kind, TrialList
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.evaluation.evaluate import evaluate
from tpsv.evaluation.metrics import measure
from tpsv.files import CONFIGS
from tpsv.reports.tables import figure
from tpsv.training.data.trials import read_trials
from tpsv.training.recipe import read_recipe

LISTS = ("libri-dev", "accent-dev", "digits-dev")
CONDITIONS = (
    "clean",
    "telephone",
    "noise-15",
    "test-handset",
    "test-reverb",
    "test-opus",
    "test-noise-5",
)
FALSE_KINDS = (Kind.IMPOSTOR_CORRECT, Kind.TARGET_WRONG, Kind.TARGET_NEAR)
HEADER = "| list | condition | EER: impostor, replay, near | accepted: genuine, and the same |"


def row(judge: Judge, trials: TrialList, name: str, condition: str) -> str:
    scores = evaluate(judge, trials, degrade=condition)
    for speaker, why in scores.failed_enrolments.items():
        print(f"{speaker} is not enrolled: {why}", file=sys.stderr)
    kinds = measure(scores).groups["all"].kinds
    rates = [kinds[kind].deciding for kind in FALSE_KINDS]
    cells = [figure(rate.eer_percent if rate else None) for rate in rates]
    cells += [figure(kinds[k].accepted_percent) for k in (Kind.TARGET_CORRECT, *FALSE_KINDS)]
    return f"| `{name}` | `{condition}` | {' | '.join(cells)} |"


def main(data: str, *chosen: str) -> None:
    recipe = read_recipe(CONFIGS / "english.toml")
    sources = {source.path: source for source in recipe.calibration}
    judge = load_judge()
    rows = [f"{name}:{condition}" for condition in CONDITIONS for name in LISTS]
    print(HEADER)
    for each in chosen or rows:
        name, condition = each.split(":", 1)
        trials = read_trials(Path(data), sources[name], judge.model.language, recipe.seed)
        print(row(judge, trials, name, condition), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
