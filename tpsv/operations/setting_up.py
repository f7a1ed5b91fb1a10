"""Gives a store its model, languages and policy, or changes them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from tpsv.decision.policy import FITTED_KEYS, policy_changes, read_policy
from tpsv.engine.judge import Judge
from tpsv.engine.loading import BUILT_IN_MODELS, load_judge, model_folder, settings_name
from tpsv.enrolled.rebuilding import Rebuilt, rebuild_all
from tpsv.errors import TpsvError
from tpsv.files import PathName
from tpsv.model.model import Model, load_model
from tpsv.operations.self_check import check_decisions
from tpsv.parallel import Progress, no_progress
from tpsv.store.settings import StoreSettings
from tpsv.store.store import Store


@dataclass(frozen=True)
class Changes:
    """What is not given stays as it is. `lexicons` replace all the earlier ones."""

    model: PathName | None = None
    embedding: Path | None = None
    language: str | None = None
    lexicons: Sequence[Path] | None = None
    config: Path | None = None

    def applied_to(self, old: StoreSettings) -> StoreSettings:
        """Naming a model drops the thresholds that were fitted to any other."""
        new = replace(old, model=settings_name(self.model)) if self.model else old
        model = load_model(model_folder(new))
        new = replace(new, embedding=self._embedding_of(model, old))
        if self.language or not model.languages:
            new = replace(new, language=self.language and model.built_in(self.language))
        if self.lexicons is not None:
            new = replace(new, lexicons=tuple(str(each.absolute()) for each in self.lexicons))
        if self.config:
            policy = read_policy(self.config)
            policy.thresholds(model.id, model.calibration)  # One for another model is refused.
            return replace(new, policy=policy_changes(policy))
        if self.model and new.policy.get("model", model.id) != model.id:
            kept = {key: value for key, value in new.policy.items() if key not in FITTED_KEYS}
            return replace(new, policy=kept)
        return new

    def _embedding_of(self, model: Model, old: StoreSettings) -> str | None:
        """TPSV_EMBEDDING is remembered with a new model, so that no later shell needs it."""
        variable = os.environ.get("TPSV_EMBEDDING")
        if not (model.onnx_embedding and model.onnx_embedding.source):
            if self.embedding:
                raise TpsvError("bad_request", "That model downloads nothing. Omit --embedding.")
            return None
        if self.embedding and variable and self.embedding.resolve() != Path(variable).resolve():
            raise TpsvError("bad_request", "TPSV_EMBEDDING names another file. Unset it.")
        is_new = model.folder != model_folder(old)
        file = self.embedding or (variable if is_new else None) or old.embedding
        return str(Path(file).absolute()) if file else None


def prepare(settings: StoreSettings) -> Judge:
    """Fetch and check all that the settings name, on this machine. No store is touched."""
    judge = load_judge(settings=settings)
    for code in (None, *judge.model.languages) if settings.lexicons else (None,):
        words = judge.model.speaking(code).language
        words.transcribe(words.sentence())
    if settings.model in BUILT_IN_MODELS:
        plain = StoreSettings(settings.model, settings.embedding)
        check_decisions(judge if settings == plain else load_judge(settings=plain))
    return judge


def switch(
    store: Store,
    old: StoreSettings | None,
    new: StoreSettings,
    judge: Judge,
    progress: Progress = no_progress,
) -> Rebuilt:
    """Rebuild every voice for the new settings' `judge`, and only then save them."""
    first, enrolled = rebuild_all(judge, store, progress), len(store.revisions())
    if enrolled and enrolled == len(store.references.speakers_without(judge.model.voiceprint_id)):
        raise TpsvError(
            "model_mismatch",
            f"The model {new.model} can use no speaker of this store, so its settings stay as they "
            "were. Name a model of their language with --model.",
        )
    store.settings.save(new, replacing=old)
    # For those who enrolled meanwhile. Nothing can be saved under the old settings any more.
    last = rebuild_all(judge, store)
    return Rebuilt(first.count + last.count, tuple(dict.fromkeys(first.unusable + last.unusable)))
