"""The last stage of a training: it scores the trial lists, fits the gates and tests them."""

from collections.abc import Mapping
from functools import partial

import msgspec

from tpsv.audio.degrade import FAMILIES, degradation
from tpsv.calibration.observations import Group, Groups, count_speakers, observe
from tpsv.calibration.text import fit_text
from tpsv.calibration.validation import held_out_rates
from tpsv.calibration.voice import VoiceFitter
from tpsv.corpus.records import Utterance
from tpsv.corpus.trials import TrialList
from tpsv.decision.calibration import Calibration, TextCalibration, TrainingCorpus
from tpsv.decision.policy import read_policy
from tpsv.errors import TpsvError
from tpsv.model.folder import write_back_end, write_text_calibration
from tpsv.model.model import load_model
from tpsv.parallel import named
from tpsv.training.acoustic.aligner import TrainedAligner
from tpsv.training.data.holdout import cut_attempts
from tpsv.training.data.trials import calibration_list, speakers_of
from tpsv.training.result import Calibrated
from tpsv.training.run import TrainingRun
from tpsv.training.text_lists import observe_words

_HELD_APART = "held apart"


def trial_lists(run: TrainingRun, made: TrainedAligner) -> dict[str, TrialList]:
    if made.material.lists:
        return made.material.lists
    folder, speech = run.workspace.subfolder("attempts"), made.material.held_apart
    cut = partial(cut_attempts, made.aligner, run.language, speech, folder, run.progress)
    attempts = run.workspace.kept("attempts", list[Utterance], cut)
    return {_HELD_APART: calibration_list(folder, attempts, run.language, run.seed)}


def calibrate(
    run: TrainingRun,
    lists: Mapping[str, TrialList],
    fits_voice: bool,
    text: TextCalibration | None,
    caution: float = 0.0,
) -> Calibrated:
    """Completes the model in the workspace. It fits the text gate, unless one is given.

    caution: what that gate's threshold is raised by
    """
    recipe, model = run.request.recipe, load_model(run.workspace.model)
    groups = observe_lists(run, lists, recipe.random_channels * fits_voice)
    sexes_known = all(t.speaker in each.sex_of for each in lists.values() for t in each.trials)
    fitter = VoiceFitter(recipe.channels_held, sexes_known)
    credits = {source.path: source.credit for source in recipe.calibration}
    corpora = tuple(
        TrainingCorpus(credits.get(name) or name, tuple(sorted(speakers_of(each))))
        for name, each in lists.items()
    )

    more, more_corpora = ([], ()) if text else observe_words(run, model)

    def fit(some: Groups) -> Calibration:
        gate = text or fit_text([*some, *more], recipe.text_offsets, corpora + more_corpora)
        return Calibration(
            msgspec.structs.replace(gate, threshold=gate.threshold + caution),
            fitter.fit(some, corpora) if fits_voice else model.voice_calibration,
        )

    calibration = fit(groups)
    if model.network_folder == model.folder:
        write_text_calibration(run.workspace.model, calibration.text)
    if fits_voice:
        write_back_end(run.workspace.model, calibration.voice)
    held_out = held_out_rates(fit, groups, read_policy(), run.progress)
    return Calibrated(count_speakers(groups), text is None, fits_voice, held_out)


def observe_lists(
    run: TrainingRun, lists: Mapping[str, TrialList], random_channels: int = 0
) -> Groups:
    """Every list under each of the recipe's conditions, and one under each random channel."""
    model, names = load_model(run.workspace.model), list(lists)
    _ = model.cohort  # Made here if need be, and not once in each worker.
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
    if not groups:
        raise TpsvError("bad_corpus", "No recording is fit to set thresholds by. Add better ones.")
    return groups
