"""Gives a new model its embedding: the user's file, the recipe's, the base's, or a new one."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from tpsv.cohort.simulated import SimulatedCohort
from tpsv.corpus.trials import TrialList
from tpsv.decision.calibration import TrainingCorpus
from tpsv.errors import TpsvError
from tpsv.model import folder as files
from tpsv.model.embedding_file import (
    EMBEDDING_FILE,
    EmbeddingDescription,
    demo_cosines,
    find_embedding,
    read_embedding,
)
from tpsv.training.data.material import refuse_shared_speakers
from tpsv.training.data.sources import read_source
from tpsv.training.request import Request
from tpsv.training.run import TrainingRun
from tpsv.training.tdnn.speech import read_voices


def describe_embedding(request: Request) -> EmbeddingDescription | None:
    """It opens the file, so that a bad one is refused before any work is done."""
    source, base = request.recipe.embedding, request.base
    if path := find_embedding(source) if source else request.embedding:
        network = read_embedding(path, request.toolkit)
        if request.toolkit not in (None, network.toolkit):
            raise TpsvError(
                "bad_embedding", f"{path} says that it is {network.toolkit}'s. Leave out --toolkit."
            )
        return EmbeddingDescription(demo_cosines(network), source, network.toolkit)
    return base.onnx_embedding if base else None


def copy_embedding(request: Request, described: EmbeddingDescription | None, folder: Path) -> None:
    """One that is not on the hub goes into the model folder, which is then all that users need."""
    if request.embedding:
        shutil.copyfile(request.embedding, folder / EMBEDDING_FILE)
    elif request.base and described and not described.source:
        shutil.copyfile(request.base.folder / EMBEDDING_FILE, folder / EMBEDDING_FILE)


def train_embedding(run: TrainingRun, lists: Mapping[str, TrialList]) -> tuple[TrainingCorpus, ...]:
    """Writes the built-in embedding and its cohort, if the recipe has voices. Returns those."""
    request, folder = run.request, run.workspace.model
    corpora = [
        (s, read_source(request.data, s, run.problems.append)) for s in request.recipe.voices
    ]
    utterances = [each for _, own in corpora for each in own]
    refuse_shared_speakers(lists, {each.speaker for each in utterances})
    if corpora and not (folder / files.TDNN_FILE).exists():
        from tpsv.training.tdnn.network import train_tdnn

        voices = read_voices(utterances, request.real_sounds, run.seed, run.progress)
        steps = request.recipe.sizes.embedding_steps
        files.write_tdnn(folder, train_tdnn(voices, steps, run.seed, run.progress))
    if corpora:
        cohort = SimulatedCohort.of(files.read_tdnn(folder), run.progress)
        files.write_cohort(folder / files.COHORT_FILE, cohort)
    return tuple(
        TrainingCorpus(source.credit or source.path, tuple(sorted({u.speaker for u in own})))
        for source, own in corpora
    )
