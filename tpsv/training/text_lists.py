"""Scores the trial lists that only the text gate is fitted to. Each may have its own language."""

import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

from tpsv.audio.degrade import CLEAN, degradation
from tpsv.calibration.observations import Group, Groups, observe
from tpsv.corpus.trials import read_trial_list
from tpsv.decision.calibration import TrainingCorpus
from tpsv.model import folder as files
from tpsv.model.model import Model, load_model
from tpsv.parallel import named
from tpsv.training.data.other_languages import expanded, has_own_language
from tpsv.training.data.trials import speakers_of
from tpsv.training.run import TrainingRun


def observe_words(run: TrainingRun, model: Model) -> tuple[Groups, tuple[TrainingCorpus, ...]]:
    """Each list as it was recorded, and by telephone."""
    groups, names = [], defaultdict[str, set[str]](set)
    sources = expanded(run.request, run.request.recipe.text_calibration)
    for number, source in enumerate(sources):
        folder = run.request.data / source.path
        trials, own = read_trial_list(folder), model
        if has_own_language(folder):
            own = with_language(model, folder, run.workspace.subfolder(f"language-{number}"))
        names[source.credit or source.path] |= speakers_of(trials)
        for channel in map(degradation, (CLEAN, "telephone")):
            progress = named(run.progress, f"{source.path}, {channel.name}")
            work = partial(observe, own, trials, channel, progress, measures_voice=False)
            observed = run.workspace.kept_array(f"words-{number}-{channel.name}", work)
            groups.append(Group(source.path, channel, observed))
    return groups, tuple(TrainingCorpus(key, tuple(sorted(own))) for key, own in names.items())


def with_language(model: Model, language: Path, folder: Path) -> Model:
    """A copy in `folder` of what hears the words, since workers read a model from its folder."""
    for name in files.DESCRIPTION_FILE, files.PHONEME_FILE, files.NETWORK_FILE:
        if (model.folder / name).exists():
            shutil.copy(model.folder / name, folder)
    (folder / files.LANGUAGE_FOLDER).mkdir(exist_ok=True)
    for path in language / "language.toml", *language.glob("*.dict"):
        shutil.copy(path, folder / files.LANGUAGE_FOLDER)
    return load_model(folder)
