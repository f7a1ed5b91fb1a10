"""Starts a model from a base. It keeps every array, unless a recipe trains another embedding."""

import shutil

import msgspec

from tpsv.engine.effectiveness import phoneme_weights
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.model import NEURAL_MODEL, Model, load_model
from tpsv.training.data.material import Listing
from tpsv.training.embedding import needs_back_end
from tpsv.training.run import TrainingRun

_KEPT = (
    *(files.PHONEME_FILE, files.PHONEME_NOTICE_FILE),
    *(files.TDNN_FILE, files.COHORT_FILE, files.DETECTOR_FILE),
)


def keep_base(
    run: TrainingRun, base: Model, listed: Listing, embedding: EmbeddingDescription | None
) -> files.Description:
    """Copies what the new model has not made for itself, and describes the result."""
    request, folder, known = run.request, run.workspace.model, base.description
    bands = (files.band_file(base.arrays_folder, band) for band in base.bands)
    kept = (base.arrays_folder / name for name in _KEPT)
    for path in base.network_folder / files.NETWORK_FILE, *kept, *bands:
        if path.exists() and not (folder / path.name).exists():
            shutil.copyfile(path, folder / "copy.partial").replace(folder / path.name)
    weights = phoneme_weights(run.language, request.recipe.phoneme_emphasis)
    return msgspec.structs.replace(
        known,
        name=request.name,
        embedding=embedding,
        embedding_trained_on=listed.voice_corpora or known.embedding_trained_on,
        has_back_end=keep_back_end(run, base, embedding),
        borrows=False,
        has_network=False,
        phoneme_weights=weights or known.phoneme_weights,
        digest="",
    )


def keep_back_end(run: TrainingRun, base: Model, embedding: EmbeddingDescription | None) -> bool:
    """Returns whether the new model will have one of its own, copied or fitted."""
    fits_voice = needs_back_end(run.request, embedding)
    if base.description.has_back_end and not fits_voice:
        owner = base if embedding == base.onnx_embedding else load_model(NEURAL_MODEL)
        files.write_back_end(run.workspace.model, owner.voice_calibration)
    return fits_voice or base.description.has_back_end
