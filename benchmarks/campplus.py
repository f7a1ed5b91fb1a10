"""The stronger peer for the voice: CAM++ alone, by cosine against the mean enrolment embedding.

Usage: python benchmarks/campplus.py LIST_FOLDER ...

It prints each list's speaker EER, with the published file and with tpsv's faster form of it.
"""

import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from tpsv.audio.decode import AudioSource, load_audio
from tpsv.audio.kaldi_features import kaldi_features, kaldi_frames
from tpsv.corpus.trials import Kind, read_trial_list
from tpsv.evaluation.rates import equal_error_rate
from tpsv.model.embedding_file import find_embedding, read_embedding
from tpsv.model.model import NEURAL_MODEL, load_model
from tpsv.parallel import map_batched
from tpsv.scoring.voice.embedding import unit
from tpsv.scoring.voice.onnx_embedding import OnnxEmbedder
from tpsv.units import Floats

KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)
FAR = 0.01


@cache
def networks() -> tuple[OnnxEmbedder, OnnxEmbedder]:
    """The file as it was published, and as tpsv runs it."""
    model = load_model(NEURAL_MODEL)
    assert model.onnx_embedding and model.onnx_embedding.source
    assert isinstance(model.embedder, OnnxEmbedder)
    return read_embedding(find_embedding(model.onnx_embedding.source)), model.embedder


def embed(network: OnnxEmbedder, audio: AudioSource) -> Floats:
    frames = kaldi_frames(load_audio(audio, max_seconds=120))
    features = kaldi_features(frames / np.abs(frames).max(), network.toolkit)
    return unit(network.forward(features - features.mean(axis=0)))


def embed_with_both(path: Path) -> Floats:
    return np.array([embed(network, path) for network in networks()])


def compare(folder: Path) -> str:
    trial_list = read_trial_list(folder)
    trials = [trial for trial in trial_list.trials if trial.kind in KINDS]
    paths = sorted({row.path for row in trial_list.enrolments} | {trial.path for trial in trials})
    vectors = dict(zip(paths, map_batched(embed_with_both, paths, "Embedding"), strict=True))
    takes = defaultdict(list)
    for row in trial_list.enrolments:
        takes[row.speaker].append(vectors[row.path])
    enrolled = {speaker: unit(np.sum(own, axis=0)) for speaker, own in takes.items()}
    genuine, impostors = (
        np.array(
            [np.vecdot(enrolled[t.speaker], vectors[t.path]) for t in trials if t.kind == kind]
        ).T
        for kind in KINDS
    )
    rates = (f"{100 * equal_error_rate(*own):.2f}" for own in zip(genuine, impostors, strict=True))
    passes = np.hstack([genuine, impostors]) > np.quantile(impostors[0], 1 - FAR)
    agreement = np.mean([one @ other for one, other in vectors.values()])
    changed = f"{np.sum(passes[0] != passes[1])} of {len(trials)}"
    return " | ".join([*rates, f"{agreement:.4f}", changed])


if __name__ == "__main__":
    print("| list | EER as published | in 8 bits | mean cosine of the two | decisions changed |")
    for name in sys.argv[1:]:
        print(f"| {name} | {compare(Path(name).absolute())} |", flush=True)
