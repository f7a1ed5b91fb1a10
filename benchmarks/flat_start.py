"""Trains a model from a flat start, and compares its word boundaries with the default model's.

Usage: python benchmarks/flat_start.py CORPUS LEXICON LIST_FOLDER MODEL_FOLDER

If MODEL_FOLDER holds a model already, it is only measured. `tpsv evaluate` gives its error rates.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from commands import run

from tpsv.audio.decode import load_audio
from tpsv.corpus.trials import Kind, Trial, read_trial_list
from tpsv.model.folder import DESCRIPTION_FILE
from tpsv.model.model import Model, load_model
from tpsv.parallel import map_work
from tpsv.scoring.utterance import AlignedUtterance, analyse_utterance


def boundary_gaps(models: Sequence[Model], trial: Trial) -> list[float]:
    """The milliseconds between two models' starts and ends of each word."""
    samples, times = load_audio(trial.path, max_seconds=60), []
    for model in models:
        [test] = analyse_utterance(
            model.aligner, samples, [model.language.transcribe(trial.prompt)]
        )
        if not isinstance(test, AlignedUtterance):
            return []
        times.append([(word.start, word.end) for word in test.words])
    return list(np.abs(np.diff(times, axis=0) * 1000).round().ravel())


def main(corpus: str, lexicon: str, list_folder: str, out: str) -> None:
    if not Path(out, DESCRIPTION_FILE).exists():
        print("train:", run("train", corpus, "--lexicon", lexicon, "--out", out))
    trial_list = read_trial_list(list_folder)
    genuine = [trial for trial in trial_list.trials if trial.kind == Kind.TARGET_CORRECT]
    work = partial(boundary_gaps, (load_model(Path(out)), load_model()))
    gaps = np.concatenate(list(map_work(work, genuine, "Aligning")))
    within = ", ".join(f"{100 * np.mean(gaps <= ms):.1f} % within {ms}" for ms in (20, 50, 100))
    print(f"{len(gaps):,} word boundaries: median {np.median(gaps):.0f} ms apart, {within}")


if __name__ == "__main__":
    main(*sys.argv[1:])
