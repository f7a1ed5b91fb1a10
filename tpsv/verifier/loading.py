"""Puts a judge together from a caller's options and the environment."""

import os
from collections.abc import Sequence
from pathlib import Path

from tpsv.files import PathName
from tpsv.model.model import DEFAULT_MODEL, load_model
from tpsv.verifier.decision import Judge
from tpsv.verifier.policy import read_policy


def load_judge(
    model: PathName | None = None,
    config: PathName | None = None,
    far: float | None = None,
    lexicons: Sequence[PathName] = (),
) -> Judge:
    """The arguments are those of `Verifier`."""
    names = lexicons or filter(None, os.environ.get("TPSV_LEXICON", "").split(os.pathsep))
    folder = Path(model or os.environ.get("TPSV_MODEL") or DEFAULT_MODEL)
    loaded = load_model(folder, tuple(map(Path, names)))
    policy = read_policy(Path(config) if config else None)
    return Judge(loaded, policy, policy.thresholds(loaded, far))
