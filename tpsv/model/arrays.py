"""Named arrays in one `.npz` file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    # A file is whole or absent, so that training can carry on after a kill.
    partial = path.with_suffix(".partial.npz")
    in_rows = {name: np.ascontiguousarray(array) for name, array in stored.items()}
    np.savez(partial, allow_pickle=False, **in_rows)
    partial.replace(path)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with np.load(path, allow_pickle=False) as stored:
        arrays = {name: stored[name] for name in stored.files}
    for name in [name for name in arrays if name + _SCALE in arrays]:
        arrays[name] = arrays[name] * arrays.pop(name + _SCALE)
    return arrays
