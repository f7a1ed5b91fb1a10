"""Puts a judge together from a caller's options and the environment."""

import os
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path

import msgspec

from tpsv.decision.policy import read_policy
from tpsv.engine.judge import Judge
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.model.model import DEFAULT_MODEL, NEURAL_MODEL, load_model


def load_judge(
    model: PathName | None = None,
    config: PathName | None = None,
    far: float | None = None,
    lexicons: PathName | Sequence[PathName] = (),
    language: str | None = None,
) -> Judge:
    """The arguments are those of `Verifier`."""
    if not isinstance(far, Real | None):
        raise TpsvError("bad_far", f"Give `far` as a number, such as 0.01, not as {far!r}.")
    folder = find_model(model or os.environ.get("TPSV_MODEL") or DEFAULT_MODEL)
    policy = read_policy(_path(config, "config") if config else None)
    named = policy.countermeasure
    countermeasure = (Path(named), policy.countermeasure_spread) if named else None
    loaded = load_model(folder, _lexicon_paths(lexicons), countermeasure, language)
    thresholds = policy.thresholds(loaded.id, loaded.calibration, far)
    unsure = policy.unsure_range(loaded.calibration, far)
    if far is not None:
        policy = msgspec.structs.replace(policy, far=far)
    # Opened now, so that a failed download spends no challenge and fails no speaker of a list.
    _ = loaded.embedder, loaded.cohort, loaded.detector
    if language:
        _ = loaded.language  # An unknown one is named at once.
    return Judge(loaded, policy, thresholds, unsure)


def find_model(name: PathName) -> Path:
    """`english` and `english-neural` come with tpsv. A folder of that name comes first."""
    folder = _path(name, "model")
    built_in = {Path(each.name): each for each in (DEFAULT_MODEL, NEURAL_MODEL)}
    return folder if folder.is_dir() else built_in.get(folder, folder)


def _lexicon_paths(given: PathName | Sequence[PathName]) -> tuple[Path, ...]:
    names = given or filter(None, os.environ.get("TPSV_LEXICON", "").split(os.pathsep))
    if isinstance(names, str | dict) or not isinstance(names, Iterable):
        return (_path(names, "lexicons"),)
    return tuple(_path(name, "lexicons") for name in names)


def _path(given: object, argument: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise TpsvError(
            "bad_request", f"Give `{argument}` as a path, not as {type(given).__name__}."
        )
    return Path(given)
