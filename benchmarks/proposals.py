"""Furui and Matsui's two proposals: weights for effective phonemes, and prompts rich in them.

Usage: python benchmarks/proposals.py LIST_FOLDER ...

The phonemes' EERs were measured on background speakers, who are in no trial list.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from tpsv.corpus.trials import Kind, TrialList, read_trial_list
from tpsv.engine.effectiveness import mean_eer, phoneme_eers, phoneme_weights
from tpsv.engine.judge import Judge
from tpsv.engine.loading import load_judge
from tpsv.evaluation.evaluate import evaluate
from tpsv.evaluation.rates import equal_error_rate
from tpsv.model.folder import write_description
from tpsv.units import Floats, Mask

EMPHASIS = 1.0


def weighted(judge: Judge, folder: Path) -> Judge:
    shutil.copytree(judge.model.folder, folder)
    weights = phoneme_weights(judge.model.language, EMPHASIS)
    write_description(
        folder, msgspec.structs.replace(judge.model.description, phoneme_weights=weights)
    )
    return load_judge(folder)


def errors(trials: TrialList, scores: Floats, among: Mask | bool = True) -> str:
    genuine = np.array([trial.kind == Kind.TARGET_CORRECT for trial in trials.trials])
    own, others = scores[genuine & among], scores[~genuine & among]
    separation = (np.nanmean(own) - np.nanmean(others)) / np.sqrt(
        (np.nanvar(own) + np.nanvar(others)) / 2
    )
    return f"{100 * equal_error_rate(own, others):.2f} % ({separation:.2f})"


def main(*folders: str) -> None:
    judge = load_judge()
    language = judge.model.language
    eers = phoneme_eers(language)
    print("| list | EER (d′): plain | weighted | richer half of prompts | poorer half |")
    with TemporaryDirectory() as scratch:
        other = weighted(judge, Path(scratch, "model"))
        for folder in folders:
            whole = read_trial_list(folder)
            kinds = Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT
            trials = replace(whole, trials=tuple(t for t in whole.trials if t.kind in kinds))
            plain, emphasised = (evaluate(each, trials).speaker_score for each in (judge, other))
            rating = {p: mean_eer(language, eers, p) for p in {t.prompt for t in trials.trials}}
            ratings = np.array([rating[trial.prompt] for trial in trials.trials])
            rich = ratings < np.median(ratings)
            cells = [errors(trials, scores) for scores in (plain, emphasised)]
            cells += [errors(trials, plain, half) for half in (rich, ~rich)]
            print(f"| `{Path(folder).name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
