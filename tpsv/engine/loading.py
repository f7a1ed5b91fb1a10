"""Puts a judge together from a caller's options, the environment and a store's settings."""

import os
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path

import msgspec

from tpsv.decision.policy import Policy, changed_policy, read_policy
from tpsv.engine.judge import Judge
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.model.model import DEFAULT_MODEL, NEURAL_MODEL, load_model
from tpsv.store.settings import StoreSettings, peek_settings
from tpsv.store.store import Store

BUILT_IN_MODELS = {each.name: each for each in (DEFAULT_MODEL, NEURAL_MODEL)}


def load_judge(
    model: PathName | None = None,
    config: PathName | None = None,
    far: float | None = None,
    lexicons: PathName | Sequence[PathName] = (),
    language: str | None = None,
    settings: StoreSettings | None = None,
) -> Judge:
    """The arguments are those of `Verifier`.

    settings: a store's. They give the model, and whatever else the arguments leave open.
    """
    if not isinstance(far, Real | None):
        raise TpsvError("bad_far", f"Give `far` as a number, such as 0.01, not as {far!r}.")
    settings = settings or StoreSettings(settings_name(named_model(model) or DEFAULT_MODEL))
    policy = _read_policy(config) if config else changed_policy(settings.policy)
    named = policy.countermeasure
    loaded = load_model(
        model_folder(settings),
        tuple(dict.fromkeys([*_lexicons_for(settings, language), *lexicon_paths(lexicons)])),
        (Path(named), policy.countermeasure_spread) if named else None,
        language or settings.language,
        Path(settings.embedding) if settings.embedding else None,
    )
    if not config and policy.model not in (None, loaded.id):
        raise TpsvError(
            "bad_config",
            f"The store's thresholds were fitted to {policy.model}, and its model is now "
            f"{loaded.id}. Drop them with `tpsv settings change --model {settings.model}`, "
            "then run `tpsv calibrate --save`.",
        )
    thresholds = policy.thresholds(loaded.id, loaded.calibration, far)
    unsure = policy.unsure_range(loaded.calibration, far)
    if far is not None:
        policy = msgspec.structs.replace(policy, far=far)
    if loaded.language_code:
        _ = loaded.language  # An unknown one is named at once.
    # Opened now, so that a failed download spends no challenge and fails no speaker of a list.
    _ = loaded.embedder, loaded.cohort, loaded.detector
    return Judge(loaded, policy, thresholds, unsure)


def judge_like_store(
    model: PathName | None = None,
    config: PathName | None = None,
    far: float | None = None,
    lexicons: PathName | Sequence[PathName] = (),
    language: str | None = None,
) -> Judge:
    """For work that needs no store."""
    return load_judge(model, config, far, lexicons, language, usual_settings(model))


def usual_settings(model: PathName | None) -> StoreSettings | None:
    """Those of the usual store, if it has any and no model is named."""
    try:
        return None if named_model(model) else peek_settings()
    except TpsvError as error:
        advice = "Or name a model, and the store's settings are not needed."
        raise TpsvError(error.code, f"{error.message} {advice}") from error


def judge_of(
    store: Store,
    model: PathName | None = None,
    config: PathName | None = None,
    far: float | None = None,
    lexicons: PathName | Sequence[PathName] = (),
    language: str | None = None,
) -> Judge:
    """For that store's voices. The store is held to the settings that it has now."""
    if settings := store.settings.hold():
        refuse_other_settings(settings, model, config)
    return load_judge(model, config, far, lexicons, language, settings)


def refuse_other_settings(
    settings: StoreSettings, model: PathName | None, config: PathName | None
) -> None:
    """So that a forgotten variable or an old option cannot weaken a store's logins."""
    if (named := named_model(model)) and (name := settings_name(named)) != settings.model:
        raise TpsvError(
            "other_settings",
            f"The store's model is {settings.model}, not {name}. "
            f"{'Name no model' if model else 'Unset TPSV_MODEL'}, or change the store's with "
            f"`tpsv settings change --model {name}`.",
        )
    if config and _read_policy(config) != changed_policy(settings.policy):
        raise TpsvError(
            "other_settings",
            f"{config} is not the policy that the store remembers. Name no config, or save it "
            f"with `tpsv settings change --config {config}`.",
        )


def named_model(given: PathName | None) -> PathName | None:
    return given or os.environ.get("TPSV_MODEL") or None


def find_model(name: PathName) -> Path:
    """`english` and `english-neural` come with tpsv. A folder of that name comes first."""
    folder = _path(name, "model")
    return folder if folder.is_dir() else BUILT_IN_MODELS.get(str(folder), folder)


def model_folder(settings: StoreSettings) -> Path:
    return BUILT_IN_MODELS.get(settings.model) or Path(settings.model)


def settings_name(model: PathName) -> str:
    """It means the same from any folder, and wherever tpsv is installed."""
    folder = find_model(model)
    return folder.name if folder in BUILT_IN_MODELS.values() else os.path.abspath(folder)  # noqa: PTH100


def lexicon_paths(given: PathName | Sequence[PathName]) -> tuple[Path, ...]:
    names = given or filter(None, os.environ.get("TPSV_LEXICON", "").split(os.pathsep))
    if isinstance(names, str | dict) or not isinstance(names, Iterable):
        return (_path(names, "lexicons").absolute(),)
    return tuple(_path(name, "lexicons").absolute() for name in names)


def _lexicons_for(settings: StoreSettings, language: str | None) -> list[Path]:
    """One that is not named for a language, as `products.es.dict` is, is of the store's."""
    paths = [*map(Path, settings.lexicons)]
    if paths and language:
        model = load_model()
        if model.built_in(language) != (settings.language or "en"):
            return [*filter(model.named_for, paths)]
    return paths


def _read_policy(config: PathName) -> Policy:
    return read_policy(_path(config, "config"))


def _path(given: object, argument: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise TpsvError(
            "bad_request", f"Give `{argument}` as a path, not as {type(given).__name__}."
        )
    return Path(given)
