"""Writes a model that shares the built-in one's arrays, but for a network that was adapted."""

import shutil

import msgspec

from tpsv.decision.calibration import TrainingCorpus
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.model import Model, load_model
from tpsv.training.base import keep_back_end
from tpsv.training.embedding import copy_embedding, needs_back_end
from tpsv.training.run import TrainingRun


def write_borrower(
    run: TrainingRun,
    embedding: EmbeddingDescription | None,
    adapted_to: tuple[TrainingCorpus, ...] = (),
) -> Model:
    """With `adapted_to`, the new network is in the workspace already."""
    request, folder = run.request, run.workspace.model
    start = request.base if request.base and request.base.description.borrows else None
    known = (start or load_model()).description
    if start and known.has_network:
        files.write_text_calibration(folder, start.text_calibration)
        if not adapted_to:
            shutil.copyfile(start.folder / files.NETWORK_FILE, folder / files.NETWORK_FILE)
    copy_embedding(request, embedding, folder)
    has_back_end = (
        keep_back_end(run, start, embedding) if start else needs_back_end(request, embedding)
    )
    described = msgspec.structs.replace(
        known,
        name=request.name,
        borrows=True,
        has_network=known.has_network or bool(adapted_to),
        trained_on=(*(known.trained_on if start else ()), *adapted_to),
        has_voice_model=False,
        embedding_trained_on=(),
        has_back_end=has_back_end,
        phonemes=None,
        embedding=embedding,
        digest="",
    )
    files.write_description(folder, described)
    return load_model(folder)
