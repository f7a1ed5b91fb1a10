"""Makes a model of a base model's arrays, perhaps another embedding, and a new back end."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from tpsv.corpus.trials import Kind, TrialList
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.model import Model
from tpsv.training.calibrate import calibrate
from tpsv.training.data.material import read_lists
from tpsv.training.embedding import train_embedding
from tpsv.training.result import Trained
from tpsv.training.run import TrainingRun

_VOICE_KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)


def lists_for(run: TrainingRun, base: Model) -> dict[str, TrialList]:
    """The words will be judged as the base judges them, so trials of wrong words are left out."""
    corpora = *base.description.trained_on, *base.description.embedding_trained_on
    background = {name for corpus in corpora for name in corpus.speakers}
    return {
        name: replace(each, trials=tuple(t for t in each.trials if t.kind in _VOICE_KINDS))
        for name, each in read_lists(run.request, run.language, background).items()
    }


def recalibrate(
    run: TrainingRun,
    base: Model,
    lists: Mapping[str, TrialList],
    embedding: EmbeddingDescription | None,
) -> Trained:
    request, folder, known = run.request, run.workspace.model, base.description
    voices = train_embedding(run, lists)
    keep_files(base, folder, "*.npz", "*.LICENSE")
    described = msgspec.structs.replace(
        known,
        name=request.name,
        embedding=embedding,
        embedding_trained_on=voices or known.embedding_trained_on,
        has_back_end=True,
        digest="",
    )
    files.write_description(folder, described)
    calibrated = calibrate(run, lists, fits_voice=True, text=base.text_calibration)
    return Trained(base.bands, calibrated, run.language.prompt_bits, run.problems)


def keep_files(base: Model, folder: Path, *patterns: str) -> None:
    """Copies those of the base's files that the new model has not made for itself."""
    for path in (path for pattern in patterns for path in base.arrays_folder.glob(pattern)):
        if not (folder / path.name).exists():
            partial = shutil.copyfile(path, folder / "copy.partial")
            partial.replace(folder / path.name)
