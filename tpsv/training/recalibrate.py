"""Makes a model of a base model's arrays, perhaps an embedding, and a new speaker calibration."""

import shutil
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from tpsv.corpus.trials import Kind, TrialList
from tpsv.model import folder as files
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.model import Model
from tpsv.training.calibrate import calibrate
from tpsv.training.data.material import read_lists
from tpsv.training.result import Trained
from tpsv.training.run import TrainingRun

_VOICE_KINDS = (Kind.TARGET_CORRECT, Kind.IMPOSTOR_CORRECT)


def lists_for(run: TrainingRun, base: Model) -> dict[str, TrialList]:
    """The words will be judged as the base judges them, so trials of wrong words are left out."""
    background = {name for corpus in base.description.trained_on for name in corpus.speakers}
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
    for path in *base.arrays_folder.glob("*.npz"), *base.arrays_folder.glob("*.LICENSE"):
        shutil.copyfile(path, folder / path.name)
    described = msgspec.structs.replace(known, name=request.name, embedding=embedding, digest="")
    files.write_description(folder, described)
    calibration, held_out = calibrate(run, lists, base.calibration)
    return Trained(
        base.bands, calibration.speakers, held_out, run.language.prompt_bits, run.problems
    )
