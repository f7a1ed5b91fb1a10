"""The last stage of a training: it scores the trial lists, fits the gates and tests them."""

from collections.abc import Mapping
from functools import partial

from tpsv.audio.degrade import FAMILIES, degradation
from tpsv.calibration.observations import Group, Groups, count_speakers, observe
from tpsv.calibration.text import fit_text
from tpsv.calibration.validation import held_out_rates
from tpsv.calibration.voice import VoiceFitter
from tpsv.corpus.trials import TrialList
from tpsv.decision.calibration import Calibration, TrainingCorpus
from tpsv.decision.policy import read_policy
from tpsv.errors import TpsvError
from tpsv.model.folder import write_back_end, write_text_calibration
from tpsv.model.model import Model, load_model
from tpsv.parallel import named
from tpsv.training.data.trials import speakers_of
from tpsv.training.result import Calibrated
from tpsv.training.run import TrainingRun


def calibrate(run: TrainingRun, lists: Mapping[str, TrialList], fits_voice: bool) -> Calibrated:
    """Completes the model in the workspace."""
    request, recipe, model = run.request, run.request.recipe, load_model(run.workspace.model)
    text = request.base.text_calibration if request.base and request.only_calibrates else None
    _ = model.cohort  # Made here if need be, and not once in each worker.
    groups = _observe(run, model, lists, recipe.random_channels * fits_voice)
    if not groups:
        raise TpsvError("bad_corpus", "No recording is fit to set thresholds by. Add better ones.")
    sexes_known = all(t.speaker in each.sex_of for each in lists.values() for t in each.trials)
    fitter = VoiceFitter(recipe.channels_held, sexes_known)
    credits = {source.path: source.credit for source in recipe.calibration}
    corpora = tuple(
        TrainingCorpus(credits.get(name) or name, tuple(sorted(speakers_of(each))))
        for name, each in lists.items()
    )

    def fit(some: Groups) -> Calibration:
        return Calibration(
            text or fit_text(some, recipe.text_offsets, corpora),
            fitter.fit(some, corpora) if fits_voice else model.voice_calibration,
        )

    calibration = fit(groups)
    write_text_calibration(run.workspace.model, calibration.text)
    if fits_voice:
        write_back_end(run.workspace.model, calibration.voice)
    held_out = held_out_rates(fit, groups, read_policy(), run.progress)
    return Calibrated(count_speakers(groups), text is None, fits_voice, held_out)


def _observe(
    run: TrainingRun, model: Model, lists: Mapping[str, TrialList], random_channels: int
) -> Groups:
    """Every list under each of the recipe's conditions, and one under each random channel."""
    names = list(lists)
    plan = [(name, condition) for condition in run.request.recipe.conditions for name in names]
    for number in range(random_channels):
        seed, family = divmod(number, len(FAMILIES))
        plan.append((names[(seed + family) % len(names)], f"{FAMILIES[family]}:{seed}"))
    groups = []
    for number, (name, condition) in enumerate(plan):
        channel = degradation(condition, run.request.real_sounds)
        work = partial(
            observe, model, lists[name], channel, named(run.progress, f"{name}, {condition}")
        )
        if len(observed := run.workspace.kept_array(f"trials-{number}", work)):
            groups.append(Group(name, channel, observed))
    return groups
