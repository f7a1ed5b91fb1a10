"""Named arrays in one `.npz` file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile)
"""What reading a missing or damaged file raises."""
_LARGE = 1_000_000
_SCALE = ".scale"


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], *, compact: bool = False) -> None:
    """If `compact`, the large ones are held in a byte a number."""
    stored = dict(arrays)
    for name, array in arrays.items():
        if array.dtype == np.float64:
            stored[name] = array.astype(np.float32)
        if compact and array.size >= _LARGE:
            scale = np.abs(stored[name]).max(axis=-1, keepdims=True).clip(min=1e-20) / 127
            stored |= {name: np.rint(stored[name] / scale).astype(np.int8), name + _SCALE: scale}
    # A file is whole or absent, even after a kill or if two processes write it.
    partial = path.with_suffix(f".{os.getpid()}.partial")
    in_rows = {name: np.ascontiguousarray(array) for name, array in stored.items()}
    with partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **in_rows)
    partial.replace(path)


def read_arrays(path: Path, names: Sequence[str] = ()) -> dict[str, NDArray[Any]]:
    """Those `names` in that order, or else all."""
    with np.load(path, allow_pickle=False) as stored:
        return {
            name: stored[name] * stored[name + _SCALE] if name + _SCALE in stored else stored[name]
            for name in names or [each for each in stored.files if not each.endswith(_SCALE)]
        }
