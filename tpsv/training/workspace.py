"""Keeps each finished stage of a training, so that the same command carries on after a kill."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from tpsv.errors import TpsvError
from tpsv.model.folder import DESCRIPTION_FILE

T = TypeVar("T")

UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Workspace:
    out: Path
    folder: Path

    @classmethod
    def open(cls, out: Path, inputs: object) -> Self:
        """Stages are kept under a digest of `inputs`, so that changed ones start afresh."""
        is_finished = (out / DESCRIPTION_FILE).exists()
        if is_finished or (out.exists() and any(out.iterdir()) and not (out / UNFINISHED).is_dir()):
            what = "a finished model" if is_finished else "other work"
            raise TpsvError(
                "folder_exists", f"{out} holds {what}. Choose a new or empty folder for --out."
            )
        digest = hashlib.sha256(_as_json(inputs)).hexdigest()[:12]
        workspace = cls(out, out.absolute() / UNFINISHED / digest)
        workspace.model.mkdir(parents=True, exist_ok=True)
        return workspace

    @property
    def model(self) -> Path:
        """Where the model grows."""
        return self.folder / "model"

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def kept(self, name: str, shape: type[T], make: Callable[[], T]) -> T:
        """What `make` returned, in this run or an earlier one."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_bytes(_as_json(make()))
            partial.replace(path)
        return msgspec.convert(json.loads(path.read_bytes()), shape, dec_hook=_from_json)

    def kept_array(self, name: str, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        path = self.folder / f"{name}.npy"
        if not path.exists():
            np.save(path.with_stem("partial"), make())
            path.with_stem("partial").replace(path)
        return np.asarray(np.load(path, allow_pickle=False))

    def discard(self) -> None:
        """With the folders above it, up to `out`, if they hold nothing else."""
        shutil.rmtree(self.folder)
        with suppress(OSError):
            self.folder.parent.rmdir()
            self.out.rmdir()

    def finish(self) -> None:
        """The description goes last, so that no part of a model can be taken for one."""
        rest = shutil.ignore_patterns(DESCRIPTION_FILE)
        shutil.copytree(self.model, self.out, ignore=rest, dirs_exist_ok=True)
        (self.model / DESCRIPTION_FILE).replace(self.out / DESCRIPTION_FILE)
        shutil.rmtree(self.out / UNFINISHED)


def _as_json(record: object) -> bytes:
    # Unlike msgspec's, this encoder takes a file name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(record, enc_hook=str)).encode()


def _from_json(shape: type, value: Any) -> object:
    return shape(value)
