"""Gives a new model its embedding: the user's file, the recipe's, the base's, or a new one."""

import shutil
from itertools import chain
from pathlib import Path

from tpsv.cohort.simulated import SimulatedCohort
from tpsv.errors import TpsvError
from tpsv.model import folder as files
from tpsv.model.embedding_file import (
    EMBEDDING_FILE,
    EmbeddingDescription,
    demo_cosines,
    find_embedding,
    read_embedding,
)
from tpsv.model.model import DEFAULT_MODEL, has_shipped_back_end
from tpsv.training.data.material import Listing
from tpsv.training.detector import train_detector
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


def needs_back_end(request: Request, embedding: EmbeddingDescription | None) -> bool:
    """One is fitted to a recipe's trial lists, or for an embedding that has none.

    The one that is shipped for CAM++ suits only the default model's supervectors.
    """
    base = request.base
    if request.recipe.calibration:
        return True
    if embedding is None or (base and embedding == base.onnx_embedding):
        return False
    has_own_supervectors = base is not None and base.voice_model.arrays_folder != DEFAULT_MODEL
    return has_own_supervectors or not has_shipped_back_end(embedding)


def train_embedding(run: TrainingRun, listed: Listing) -> None:
    """Writes the built-in embedding, its cohort, and the detector of synthesis."""
    request, folder, speech = run.request, run.workspace.model, listed.voices
    if not (folder / files.DETECTOR_FILE).exists():
        given = speech, listed.synthetic, request.real_sounds, run.seed, run.progress
        detector = (
            train_detector(*given) if listed.synthetic else files.read_detector(DEFAULT_MODEL)
        )
        files.write_detector(folder, detector)
    if not (folder / files.TDNN_FILE).exists():
        from tpsv.training.tdnn.network import train_tdnn

        voices = read_voices([*chain(*speech)], request.real_sounds, run.seed, run.progress)
        steps = request.recipe.sizes.embedding_steps
        files.write_tdnn(folder, train_tdnn(voices, steps, run.seed, run.progress))
    if not (folder / files.COHORT_FILE).exists():
        cohort = SimulatedCohort.of(files.read_tdnn(folder), run.progress)
        files.write_cohort(folder / files.COHORT_FILE, cohort)
