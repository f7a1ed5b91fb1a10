"""A model folder: JSON files, arrays and a language. Nothing is a pickle."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta

from tpsv.audio.features import FilterBank, FrontEnd
from tpsv.audio.spectrogram import Band
from tpsv.cohort.simulated import SimulatedCohort
from tpsv.decision.calibration import TextCalibration, TrainingCorpus, VoiceCalibration
from tpsv.errors import TpsvError
from tpsv.files import MAX_CONFIG_BYTES, Settings, read_bytes
from tpsv.hmm.mixture import Gaussians
from tpsv.hmm.network import NetworkInput, PhonemeNetwork
from tpsv.hmm.phonemes import PhonemeModels
from tpsv.model.arrays import DAMAGE, read_arrays, write_arrays
from tpsv.model.embedding_file import EmbeddingDescription
from tpsv.model.migrations import FORMAT, MIGRATIONS, Json, Migration
from tpsv.scoring.clones.detector import ModulationDetector
from tpsv.scoring.voice.mixtures import TiedMixtures
from tpsv.scoring.voice.space import SupervectorSpace
from tpsv.scoring.voice.tdnn import Tdnn

T = TypeVar("T")
_Positive = Annotated[float, Meta(gt=0, le=1000)]

DESCRIPTION_FILE = "model.json"
CALIBRATION_FILE = "calibration.json"
PHONEME_FILE = "phonemes.npz"
PHONEME_NOTICE_FILE = "phonemes.LICENSE"
NETWORK_FILE = "network.npz"
BACK_END_FILE = "back-end.json"
TDNN_FILE = "embedding.npz"
COHORT_FILE = "cohort.npz"
DETECTOR_FILE = "detector.npz"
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
_SPACE_ARRAYS = ("whitening", "centre", "axes", "shrinkage")


class _Versioned(msgspec.Struct):
    format: Annotated[int, Meta(ge=1)]


class Inventory(Settings, frozen=True):
    """The phoneme HMMs' front end and symbols."""

    front_end: FrontEnd
    symbols: tuple[str, ...]
    silence: int


class Constants(Settings, frozen=True):
    """What the arrays were trained with, and must be used with. configs/training.toml explains."""

    softening: Annotated[float, Meta(gt=0, le=1)]
    hmm_relevance: _Positive
    supervector_relevance: _Positive
    realignment_weight: _Positive
    network_context: Annotated[tuple[Annotated[int, Meta(ge=-50, le=50)], ...], Meta(min_length=1)]
    network_input_scale: _Positive

    def network_input(self, filters: FilterBank) -> NetworkInput:
        return NetworkInput(filters, self.network_context, self.network_input_scale)


class Description(Settings, frozen=True):
    format: int
    name: str
    network_filters: FilterBank
    front_ends: dict[Band, FrontEnd]
    trained_on: tuple[TrainingCorpus, ...]
    constants: Constants
    has_voice_model: bool = False
    """Whether it holds supervector spaces, an embedding and a detector, or uses the default's."""
    embedding_trained_on: tuple[TrainingCorpus, ...] = ()
    has_back_end: bool = False
    """Whether it holds a `BACK_END_FILE`, or uses the one that comes with its embedding."""
    phoneme_weights: tuple[float, ...] = ()
    """How much each phoneme's frames count in the speaker score; with none, all count alike."""
    phonemes: Inventory | None = None
    """None stands for the default model's HMMs, which are Sphinx's English ones."""
    embedding: EmbeddingDescription | None = None
    borrows: bool = False
    """Whether it uses the default model's arrays, whichever release those are of."""
    has_network: bool = False
    """Whether one that `borrows` holds a phoneme network and a text gate of its own."""
    digest: str = ""
    """Of the rest and of the arrays: all that a voiceprint depends on."""

    def borrowing_from(self, default: "Description") -> "Description":
        """With the front ends and constants of the arrays that it shares, as they are today."""
        network = self if self.has_network else default
        stated = msgspec.structs.asdict(network.constants)
        own = {name: value for name, value in stated.items() if name.startswith("network_")}
        return msgspec.structs.replace(
            self,
            front_ends=default.front_ends,
            network_filters=network.network_filters,
            constants=msgspec.structs.replace(default.constants, **own),
        )


def band_file(folder: Path, band: Band) -> Path:
    return folder / f"{band}.npz"


def write_phonemes(path: Path, models: PhonemeModels) -> None:
    write_arrays(path, {name: getattr(models, name) for name in _PHONEME_ARRAYS})


def write_network(folder: Path, network: PhonemeNetwork) -> None:
    layers = {f"layer{number}": layer for number, layer in enumerate(network.layers)}
    write_arrays(folder / NETWORK_FILE, {"log_priors": network.log_priors, **layers})


def write_band(
    folder: Path, band: Band, mixtures: TiedMixtures, space: SupervectorSpace | None = None
) -> None:
    arrays = {
        "means": mixtures.codebook.means,
        "variances": mixtures.codebook.variances,
        "weights": mixtures.weights,
        "state_weights": mixtures.state_weights,
        "soft_means": mixtures.soft_means,
        **{name: getattr(space, name) for name in _SPACE_ARRAYS if space},
    }
    write_arrays(band_file(folder, band), arrays, compact=True)


def write_tdnn(folder: Path, network: Tdnn) -> None:
    halved = {name: layer.astype(np.float16) for name, layer in network.layers.items()}
    write_arrays(folder / TDNN_FILE, halved)


def write_cohort(path: Path, cohort: SimulatedCohort) -> None:
    write_arrays(path, asdict(cohort))


def write_detector(folder: Path, detector: ModulationDetector) -> None:
    write_arrays(folder / DETECTOR_FILE, asdict(detector))


def write_description(folder: Path, description: Description) -> None:
    """Comes after the arrays, and fills in the digest."""
    digest = hashlib.sha256(msgspec.json.encode(description))
    for path in sorted(folder.glob("*.npz")):
        digest.update(path.read_bytes())
    digested = msgspec.structs.replace(description, format=FORMAT, digest=digest.hexdigest()[:12])
    _write_json(folder / DESCRIPTION_FILE, digested)


def write_text_calibration(folder: Path, calibration: TextCalibration) -> None:
    _write_json(folder / CALIBRATION_FILE, calibration)


def write_back_end(folder: Path, calibration: VoiceCalibration) -> None:
    _write_json(folder / BACK_END_FILE, calibration)


def read_description(folder: Path) -> Description:
    if not (folder / DESCRIPTION_FILE).is_file():
        raise TpsvError(
            "bad_model", f"{folder} is not a model. Name one that `tpsv train` finished."
        )
    steps = [step.description for step in _migrations(folder)]
    return _read_json(folder / DESCRIPTION_FILE, Description, steps)


def read_text_calibration(folder: Path) -> TextCalibration:
    steps = [step.calibration for step in _migrations(folder)]
    return _read_json(folder / CALIBRATION_FILE, TextCalibration, steps)


def read_back_end(folder: Path) -> VoiceCalibration:
    return _read_json(folder / BACK_END_FILE, VoiceCalibration)


def _migrations(folder: Path) -> Sequence[Migration]:
    written = _read_json(folder / DESCRIPTION_FILE, _Versioned).format
    if written > FORMAT:
        raise TpsvError("newer_model", f"{folder} is from a newer tpsv. Upgrade tpsv.")
    return MIGRATIONS[written - 1 :]


def read_phonemes(path: Path, inventory: Inventory) -> PhonemeModels:
    with _reading(path):
        arrays = read_arrays(path)
        return PhonemeModels(
            inventory.front_end,
            inventory.symbols,
            inventory.silence,
            **{name: arrays[name] for name in _PHONEME_ARRAYS},
        )


def read_network(folder: Path, inputs: NetworkInput) -> PhonemeNetwork:
    with _reading(folder / NETWORK_FILE) as path:
        arrays = read_arrays(path)
        log_priors = arrays.pop("log_priors")
        layers = tuple(arrays[f"layer{number}"] for number in range(len(arrays)))
        return PhonemeNetwork(inputs, layers, log_priors)


def read_mixtures(folder: Path, description: Description, band: Band) -> TiedMixtures:
    with _reading(band_file(folder, band)) as path:
        names = "means", "variances", "weights", "state_weights", "soft_means"
        means, variances, weights, state_weights, soft_means = read_arrays(path, names).values()
        return TiedMixtures(
            description.front_ends[band],
            Gaussians(means, variances),
            weights,
            state_weights,
            soft_means,
            description.constants.softening,
        )


def read_space(folder: Path, description: Description, band: Band) -> SupervectorSpace:
    with _reading(band_file(folder, band)) as path:
        relevance = description.constants.supervector_relevance
        return SupervectorSpace(**read_arrays(path, _SPACE_ARRAYS), relevance=relevance)


def read_tdnn(folder: Path) -> Tdnn:
    with _reading(folder / TDNN_FILE) as path:
        return Tdnn({name: layer.astype(np.float32) for name, layer in read_arrays(path).items()})


def read_cohort(path: Path) -> SimulatedCohort:
    with _reading(path):
        return SimulatedCohort(**read_arrays(path))


def read_detector(folder: Path) -> ModulationDetector:
    with _reading(folder / DETECTOR_FILE) as path:
        return ModulationDetector(**read_arrays(path))


def _write_json(path: Path, record: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def _read_json(path: Path, shape: type[T], migrations: Sequence[Callable[[Json], Json]] = ()) -> T:
    with _reading(path):
        content = msgspec.json.decode(read_bytes(path, MAX_CONFIG_BYTES), type=Json)
        for migrate in migrations:
            content = migrate(content)
        return msgspec.convert(content, shape)


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except DAMAGE as error:
        raise TpsvError(
            "bad_model", f"{path} is damaged ({error}). Install or train the model again."
        ) from error
