"""What is made once from an ONNX embedding, and kept in the user's cache folder."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import NDArray
from platformdirs import user_cache_path

from tpsv.model.arrays import write_arrays

_log = logging.getLogger("tpsv.model")


def cache_path(kind: str, *identity: object) -> Path:
    digest = hashlib.sha256(msgspec.json.encode(identity)).hexdigest()
    return user_cache_path("tpsv") / f"{kind}-{digest[:12]}.npz"


def keep(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_arrays(path, arrays)
    except OSError as error:
        _log.warning(
            "Cannot write %s (%s), so every process makes it again. Set XDG_CACHE_HOME.",
            path,
            error,
        )
