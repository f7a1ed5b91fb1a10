"""The last stage of a training: it scores the trial lists, fits a calibration and tests it."""

from collections.abc import Mapping

from tpsv.calibration.fitting import Calibrator
from tpsv.calibration.observations import observe_lists
from tpsv.calibration.validation import HeldOut, held_out_rates
from tpsv.corpus.trials import TrialList
from tpsv.decision.calibration import Calibration, TrainingCorpus
from tpsv.decision.policy import read_policy
from tpsv.model.folder import write_calibration
from tpsv.model.model import load_model
from tpsv.training.data.trials import speakers_of
from tpsv.training.run import TrainingRun


def calibrate(
    run: TrainingRun, lists: Mapping[str, TrialList], text_from: Calibration | None = None
) -> tuple[Calibration, list[HeldOut]]:
    """Completes the model in the workspace. With `text_from`, that one's text score is kept."""
    recipe, model = run.request.recipe, load_model(run.workspace.model)
    groups = observe_lists(run, model, lists)
    sexes_known = all(t.speaker in each.sex_of for each in lists.values() for t in each.trials)
    calibrator = Calibrator(model.bands, sexes_known, recipe.text_offsets, text_from)
    credits = {source.path: source.credit for source in recipe.calibration}
    corpora = tuple(
        TrainingCorpus(credits.get(name) or name, tuple(sorted(speakers_of(each))))
        for name, each in lists.items()
    )
    calibration = calibrator.fit(groups, corpora)
    write_calibration(run.workspace.model, calibration)
    return calibration, held_out_rates(calibrator, groups, read_policy(), run.progress)
