"""The trial lists that a calibration is fitted to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tpsv.corpus.manifest import find_table
from tpsv.corpus.problems import Problem, refuse_problems
from tpsv.corpus.records import Utterance
from tpsv.corpus.spoofs import without_spoofs
from tpsv.corpus.trials import Kind, TrialList, read_trial_list
from tpsv.errors import TpsvError
from tpsv.evaluation.making import is_sayable, make_trial_list
from tpsv.text.language import Language
from tpsv.training.data.sources import read_source
from tpsv.training.recipe import Source


def read_trials(data: Path, source: Source, language: Language, seed: int) -> TrialList:
    """A trial list, or one made of a corpus. It has no spoofs, as the fit is to honest speech."""
    path = data / source.path
    if path.is_dir() and find_table(path, "trials"):
        return _bona_fide(read_trial_list(path))
    problems: list[Problem] = []
    utterances = read_source(data, source, problems.append)
    refuse_problems("bad_corpus", problems)
    return calibration_list(path, without_spoofs(path, utterances), language, seed)


def calibration_list(
    folder: Path, utterances: Sequence[Utterance], language: Language, seed: int
) -> TrialList:
    """An impostor who says the wrong words sets no threshold, so there are none."""
    if any(each.start or each.end for each in utterances):
        raise TpsvError("bad_corpus", f"Trials need whole recordings. Cut those of {folder}.")
    made = make_trial_list(folder, [u for u in utterances if is_sayable(language, u.text)], seed)
    return replace(made, trials=tuple(t for t in made.trials if t.kind != Kind.IMPOSTOR_WRONG))


def _bona_fide(listed: TrialList) -> TrialList:
    spoofs = {trial.path for trial in listed.trials if trial.kind == Kind.SPOOF}
    return replace(
        listed,
        trials=tuple(trial for trial in listed.trials if trial.path not in spoofs),
        speaker_of={path: name for path, name in listed.speaker_of.items() if path not in spoofs},
    )


def speakers_of(trial_list: TrialList) -> set[str]:
    return {row.speaker for row in trial_list.enrolments} | set(trial_list.speaker_of.values())
