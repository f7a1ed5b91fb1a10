"""The stronger peer for the voice: CAM++ alone, by cosine against the mean enrolment embedding.

Usage: python benchmarks/campplus.py LIST_FOLDER ...

It prints each list's speaker EER, with the same network as `english-neural`.
"""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from tpsv.audio.decode import AudioSource, load_audio
from tpsv.audio.kaldi_features import kaldi_features, kaldi_frames
from tpsv.corpus.trials import Kind, read_trial_list
from tpsv.evaluation.rates import equal_error_rate
from tpsv.model.model import NEURAL_MODEL, Model, load_model
from tpsv.parallel import map_batched
from tpsv.scoring.voice.embedding import unit
from tpsv.units import Floats

KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)


def embed(model: Model, audio: AudioSource) -> Floats:
    assert model.onnx_embedding
    frames = kaldi_frames(load_audio(audio, max_seconds=120))
    features = kaldi_features(frames / np.abs(frames).max(), model.onnx_embedding.toolkit)
    return unit(model.embedder.forward(features - features.mean(axis=0)))


def speaker_eer(model: Model, folder: Path) -> float:
    trial_list = read_trial_list(folder)
    trials = [trial for trial in trial_list.trials if trial.kind in KINDS]
    paths = sorted({row.path for row in trial_list.enrolments} | {trial.path for trial in trials})
    vectors = dict(zip(paths, map_batched(partial(embed, model), paths, "Embedding"), strict=True))
    takes = defaultdict(list)
    for row in trial_list.enrolments:
        takes[row.speaker].append(vectors[row.path])
    enrolled = {speaker: unit(np.sum(own, axis=0)) for speaker, own in takes.items()}
    genuine, impostors = (
        np.array([enrolled[t.speaker] @ vectors[t.path] for t in trials if t.kind == kind])
        for kind in KINDS
    )
    return equal_error_rate(genuine, impostors)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        eer = speaker_eer(load_model(NEURAL_MODEL), Path(name).absolute())
        print(f"{name}: {100 * eer:.2f} %", flush=True)
