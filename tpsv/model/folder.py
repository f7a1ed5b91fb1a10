"""A model folder: `model.json`, `calibration.json`, arrays and a language. Nothing is a pickle."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

import msgspec

from tpsv.audio.features import FilterBank, FrontEnd
from tpsv.audio.recording import Band
from tpsv.errors import TpsvError
from tpsv.files import MAX_CONFIG_BYTES, Settings, read_bytes
from tpsv.hmm.mixture import Gaussians
from tpsv.hmm.network import PhonemeNetwork
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.model.arrays import read_arrays, write_arrays
from tpsv.speaker.calibration import Calibration
from tpsv.speaker.mixtures import TiedMixtures
from tpsv.speaker.space import VoiceSpace
from tpsv.speaker.stream import Stream

T = TypeVar("T")

FORMAT = 1
DESCRIPTION_FILE = "model.json"
CALIBRATION_FILE = "calibration.json"
PHONEME_FILE = "phonemes.npz"
PHONEME_NOTICE_FILE = "phonemes.LICENSE"
NETWORK_FILE = "network.npz"
LANGUAGE_FOLDER = "language"

_PHONEME_ARRAYS = (
    "means",
    "variances",
    "weights",
    "state_phoneme",
    "context_states",
    "plain_states",
    "stay",
)


class _Versioned(msgspec.Struct):
    format: int


class Inventory(Settings, frozen=True):
    """What phoneme HMMs are, beside their arrays."""

    front_end: FrontEnd
    symbols: tuple[str, ...]
    silence: int


class Description(Settings, frozen=True):
    format: int
    name: str
    network_filters: FilterBank
    front_ends: dict[Band, FrontEnd]
    phoneme_shares: tuple[float, ...]
    """How often each phoneme occurs in the background."""
    trained_on: tuple[str, ...]
    speakers: int
    """How many the speaker models learnt from."""
    phoneme_weights: tuple[float, ...] = ()
    """How much each phoneme's frames count in the speaker score; with none, all count alike."""
    phonemes: Inventory | None = None
    """None stands for the default model's HMMs, which are Sphinx's English ones."""
    digest: str = ""
    """Of the rest and of the arrays: all that a voiceprint depends on."""


def stream_file(folder: Path, band: Band) -> Path:
    return folder / f"{band}.npz"


def write_phonemes(path: Path, models: PhonemeModels) -> None:
    write_arrays(path, {name: getattr(models, name) for name in _PHONEME_ARRAYS})


def write_network(folder: Path, network: PhonemeNetwork) -> None:
    layers = {f"layer{number}": layer for number, layer in enumerate(network.layers)}
    write_arrays(folder / NETWORK_FILE, {"log_priors": network.log_priors, **layers})


def write_stream(folder: Path, band: Band, stream: Stream) -> None:
    mixtures = stream.mixtures
    arrays = {
        "means": mixtures.codebook.means,
        "variances": mixtures.codebook.variances,
        "weights": mixtures.weights,
        "state_weights": mixtures.state_weights,
        "soft_means": mixtures.soft_means,
        **{field.name: getattr(stream.space, field.name) for field in fields(VoiceSpace)},
    }
    write_arrays(stream_file(folder, band), arrays, compact=True)


def write_description(folder: Path, description: Description) -> None:
    """Comes after the arrays, and fills in the digest."""
    digest = hashlib.sha256(msgspec.json.encode(description))
    for path in sorted(folder.glob("*.npz")):
        digest.update(path.read_bytes())
    digested = msgspec.structs.replace(description, digest=digest.hexdigest()[:12])
    _write_json(folder / DESCRIPTION_FILE, digested)


def write_calibration(folder: Path, calibration: Calibration) -> None:
    _write_json(folder / CALIBRATION_FILE, calibration)


def read_description(folder: Path) -> Description:
    if not (folder / DESCRIPTION_FILE).is_file():
        raise TpsvError(
            "bad_model", f"{folder} is not a model. Name one that `tpsv train` finished."
        )
    if _read_json(folder / DESCRIPTION_FILE, _Versioned).format > FORMAT:
        raise TpsvError("newer_model", f"{folder} is from a newer tpsv. Upgrade tpsv.")
    return _read_json(folder / DESCRIPTION_FILE, Description)


def read_calibration(folder: Path) -> Calibration:
    return _read_json(folder / CALIBRATION_FILE, Calibration)


def read_phonemes(path: Path, inventory: Inventory) -> PhonemeModels:
    with _reading(path):
        arrays = read_arrays(path)
        return PhonemeModels(
            inventory.front_end,
            inventory.symbols,
            inventory.silence,
            **{name: arrays[name] for name in _PHONEME_ARRAYS},
        )


def read_network(folder: Path, filters: FilterBank) -> PhonemeNetwork:
    with _reading(folder / NETWORK_FILE) as path:
        arrays = read_arrays(path)
        log_priors = arrays.pop("log_priors")
        layers = tuple(arrays[f"layer{number}"] for number in range(len(arrays)))
        return PhonemeNetwork(filters, layers, log_priors)


def read_stream(folder: Path, description: Description, band: Band) -> Stream:
    with _reading(stream_file(folder, band)) as path:
        arrays = read_arrays(path)
        mixtures = TiedMixtures(
            description.front_ends[band],
            Gaussians(arrays["means"], arrays["variances"]),
            arrays["weights"],
            arrays["state_weights"],
            arrays["soft_means"],
        )
        return Stream(mixtures, VoiceSpace(*(arrays[field.name] for field in fields(VoiceSpace))))


def _write_json(path: Path, record: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def _read_json(path: Path, shape: type[T]) -> T:
    with _reading(path):
        return msgspec.json.decode(read_bytes(path, MAX_CONFIG_BYTES), type=shape)


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, EOFError, ValueError, KeyError, BadZipFile, msgspec.DecodeError) as error:
        raise TpsvError(
            "bad_model", f"{path} is damaged ({error}). Install or train the model again."
        ) from error
