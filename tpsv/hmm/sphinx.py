"""Converts CMU Sphinx's English model, from the installed `pocketsphinx` package."""

import importlib.util
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tpsv.audio.features import FilterBank, FrontEnd
from tpsv.errors import TpsvError
from tpsv.hmm.phonemes import STATES_PER_PHONEME, PhonemeModels, Position
from tpsv.units import Floats, Ints

NOTICE_FILE = "README"
"""The licence, which must go with every copy of the converted model."""

_CEPSTRA = 13
_VARIANCE_FLOOR = 1e-4
# A stored weight is a byte that counts down in steps of 1024 powers of 1.0001.
_WEIGHT_STEP = 1024 * np.log(1.0001)
_PHONE = np.dtype(
    [("sequence", "<i4"), ("transitions", "<i4")]
    + [(name, "u1") for name in ("position", "base", "left", "right")]
)
_Records: TypeAlias = NDArray[np.void]
_TREE_NODE_BYTES = 8


def installed_folder() -> Path:
    package = importlib.util.find_spec("pocketsphinx")
    if package is None or package.origin is None:
        raise TpsvError(
            "missing_package",
            "A recipe with `sphinx = true` needs an extra: pip install 'tpsv[sphinx]'.",
        )
    return Path(package.origin).parent / "model" / "en-us" / "en-us"


def read_sphinx(folder: Path) -> PhonemeModels:
    """Read a phonetically tied model with a binary `mdef` and a `sendump`."""
    symbols, silence, phones, sequences = _read_definition(folder / "mdef")
    plain, triphones = phones[: len(symbols)], phones[len(symbols) :]
    plain_states = sequences[plain["sequence"]]
    state_phoneme = np.empty(sequences.max() + 1, np.int16)
    state_phoneme[plain_states] = np.arange(len(symbols))[:, None]
    state_phoneme[sequences[triphones["sequence"]]] = triphones["base"][:, None]
    counts = _read_floats(folder / "transition_matrices", dimensions=3)[plain["transitions"]]
    # The noise models, such as +NSN+, are part of no word.
    kept = np.array([number for number, symbol in enumerate(symbols) if symbol[0] != "+"])
    contexts = _context_sequences(plain, triphones)[np.ix_(list(Position), kept, kept, kept)]
    return PhonemeModels(
        front_end=_read_front_end(folder / "feat.params"),
        symbols=tuple(symbols[number] for number in kept),
        silence=int(np.searchsorted(kept, silence)),
        means=_read_gaussians(folder / "means")[kept],
        variances=np.maximum(_read_gaussians(folder / "variances")[kept], _VARIANCE_FLOOR),
        weights=_read_weights(folder / "sendump", len(state_phoneme)),
        state_phoneme=np.searchsorted(kept, state_phoneme),
        context_states=sequences[contexts],
        plain_states=plain_states[kept],
        stay=(np.diagonal(counts, axis1=1, axis2=2) / counts.sum(axis=2))[kept],
    )


def _read_front_end(path: Path) -> FrontEnd:
    """Sphinx's noise suppression is left out: it is slow, and did not lower any error rate."""
    stated = dict(line.split() for line in path.read_text(encoding="ascii").splitlines())
    filters = FilterBank(
        int(stated["-nfilt"]), float(stated["-lowerf"]), float(stated["-upperf"]), snap_to_bins=True
    )
    return FrontEnd(
        filters, _CEPSTRA, _CEPSTRA, _CEPSTRA, delta_span=2, lifter=int(stated["-lifter"])
    )


def _read_definition(path: Path) -> tuple[tuple[str, ...], int, _Records, Ints]:
    data = path.read_bytes()
    offset = 12 + int.from_bytes(data[8:12], "little")
    header = np.frombuffer(data, "<i4", 10, offset).tolist()
    plain_count, phone_count, _, _, _, _, sequence_count, _, tree_nodes, silence = header
    offset += 40
    names = data[offset:].split(b"\0", plain_count)[:plain_count]
    offset += sum(len(name) + 1 for name in names)
    offset += -offset % 4 + tree_nodes * _TREE_NODE_BYTES
    phones = np.frombuffer(data, _PHONE, phone_count, offset)
    offset += phones.nbytes + 4
    sequences = np.frombuffer(data, "<i2", sequence_count * STATES_PER_PHONEME, offset)
    symbols = tuple(name.decode() for name in names)
    return symbols, silence, phones, sequences.reshape(-1, STATES_PER_PHONEME)


def _context_sequences(plain: _Records, triphones: _Records) -> Ints:
    """An unseen triphone borrows from another place in the word, or else has no context."""
    count = len(plain)
    table = np.empty((len(Position), count, count, count), np.int32)
    table[:] = plain["sequence"][:, None, None]
    context = triphones["base"], triphones["left"], triphones["right"]
    for position in reversed(Position):
        seen = triphones["position"] == position
        table[:, *(axis[seen] for axis in context)] = triphones["sequence"][seen]
    table[triphones["position"], *context] = triphones["sequence"]
    return table


def _numbers(path: Path) -> bytes:
    """What follows the text header and the byte-order mark."""
    return path.read_bytes().split(b"endhdr\n", 1)[1][4:]


def _read_floats(path: Path, dimensions: int) -> Floats:
    data = _numbers(path)
    *shape, size = np.frombuffer(data, "<i4", dimensions + 1)
    return np.frombuffer(data, "<f4", size, 4 * (dimensions + 1)).reshape(shape)


def _read_gaussians(path: Path) -> Floats:
    data = _numbers(path)
    codebooks, streams, gaussians = np.frombuffer(data, "<i4", 3)
    header = np.frombuffer(data, "<i4", 4 + streams)
    values = np.frombuffer(data, "<f4", header[-1], header.nbytes)
    return values.reshape(codebooks, streams, gaussians, -1)


def _read_weights(path: Path, states: int) -> Floats:
    data = path.read_bytes()
    offset = 0
    while length := int.from_bytes(data[offset : offset + 4], "little"):
        offset += 4 + length
    gaussians = int.from_bytes(data[offset + 4 : offset + 8], "little")
    steps = np.frombuffer(data, np.uint8, offset=offset + 12).reshape(-1, gaussians, states)
    weights: Floats = np.exp(-_WEIGHT_STEP * np.arange(256)).astype(np.float32)[
        np.ascontiguousarray(steps.transpose(2, 0, 1))
    ]
    weights /= weights.sum(axis=2, keepdims=True)
    return weights
