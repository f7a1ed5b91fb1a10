"""Finds or downloads a model's embedding, and checks that it is the one that was calibrated."""

import os
import textwrap
from contextlib import suppress
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import numpy as np

from tpsv.audio.decode import load_audio
from tpsv.audio.kaldi_features import Toolkit, kaldi_features, kaldi_frames
from tpsv.errors import TpsvError
from tpsv.files import Settings, read_bytes, sha256_of
from tpsv.model.arrays import DAMAGE, read_arrays
from tpsv.model.cache import cache_path, keep
from tpsv.scoring.clones.countermeasure import Countermeasure
from tpsv.scoring.voice.embedding import unit
from tpsv.scoring.voice.onnx_embedding import OnnxEmbedder
from tpsv.units import Floats

EMBEDDING_FILE = "embedding.onnx"
"""Its name in a model folder that has its own."""
MAX_ONNX_BYTES = 2**30

_DEMO_AUDIO = Path(__file__).parents[1] / "demo" / "audio"
_PROBES = ("cori-prompt-1.ogg", "john-prompt-1.ogg", "ljspeech-prompt-1.ogg")
# The last frames fill only part of CAM++'s second pooling window, which some runtimes get wrong.
_PROBE_FRAMES = slice(20, 240)
_TOLERANCE = 0.01
# Rounding to 8 bits leaves a cosine of about 0.9996. Raise the version when the graph changes.
_LEAST_AGREEMENT, _REBUILT_VERSION = 0.999, 2


class HubFile(Settings, frozen=True):
    """A file of a Hugging Face repository."""

    repository: str
    file: str
    sha256: str
    revision: str = "main"


class EmbeddingDescription(Settings, frozen=True):
    """With no `source`, the model folder holds the file."""

    demo_cosines: tuple[float, ...]
    source: HubFile | None = None
    toolkit: Toolkit = Toolkit.THREE_D_SPEAKER
    """For a file that does not say. A folder that names none was calibrated with this one."""

    def has_cosines(self, cosines: tuple[float, ...]) -> bool:
        """Whether these are of the same network."""
        return np.allclose(cosines, self.demo_cosines, 0, _TOLERANCE)


def open_embedding(
    folder: Path, description: EmbeddingDescription, own_file: Path | None = None
) -> OnnxEmbedder:
    _require("onnx", "onnxruntime")  # Before a download that would be in vain.
    source = description.source
    path = find_embedding(source, own_file) if source else folder / EMBEDDING_FILE
    kept = cache_path("network", sha256_of(path), description, _REBUILT_VERSION)
    with suppress(TpsvError, *DAMAGE):
        [graph] = read_arrays(kept, ["graph"]).values()
        return OnnxEmbedder(graph.tobytes(), path, description.toolkit, is_rebuilt=True)
    network = read_embedding(path, description.toolkit)
    if not description.has_cosines(demo_cosines(network)):
        wanted = (
            f"{source.file} of {source.repository}" if source else "the file it was trained with"
        )
        raise TpsvError(
            "bad_embedding",
            f"{path} does not behave as the embedding that the model was calibrated with. "
            f"The model needs {wanted}. For another, run `tpsv train --embedding`.",
        )
    return _faster(network, path, kept) or network


def _faster(exported: OnnxEmbedder, path: Path, kept: Path) -> OnnxEmbedder | None:
    """None unless it is CAM++, and gives the same embeddings here when it is rebuilt."""
    from tpsv.scoring.voice.campplus import rebuilt

    try:
        graph = rebuilt(read_bytes(path, MAX_ONNX_BYTES))
        network = OnnxEmbedder(graph, path, exported.toolkit, is_rebuilt=True)
    except (LookupError, ValueError, TpsvError):
        return None
    cosines = np.vecdot(_demo_embeddings(exported), _demo_embeddings(network))
    if not cosines.min() >= _LEAST_AGREEMENT:
        return None
    keep(kept, {"graph": np.frombuffer(graph, np.uint8)})
    return network


def read_embedding(path: Path, toolkit: Toolkit | None = None) -> OnnxEmbedder:
    _require("onnx", "onnxruntime")
    return OnnxEmbedder(read_bytes(path, MAX_ONNX_BYTES), path, toolkit)


def read_countermeasure(path: Path, spread: float) -> Countermeasure:
    _require("onnxruntime")
    return Countermeasure(read_bytes(path, MAX_ONNX_BYTES), path, spread)


def demo_cosines(network: OnnxEmbedder) -> tuple[float, ...]:
    """Among three of the demo's recordings, and of each with the diagonal.

    They are the same for any export of one network. The diagonal tells a rotated one from it.
    """
    pairs = combinations([*_demo_embeddings(network), unit(np.ones(network.size))], 2)
    return tuple(round(float(one @ other), 3) for one, other in pairs)


def _demo_embeddings(network: OnnxEmbedder) -> Floats:
    vectors = []
    for name in _PROBES:
        frames = kaldi_frames(load_audio(_DEMO_AUDIO / name, max_seconds=30))[_PROBE_FRAMES]
        features = kaldi_features(frames / np.abs(frames).max(), network.toolkit)
        vectors.append(unit(network.forward(features - features.mean(axis=0))))
    return np.array(vectors)


def find_embedding(source: HubFile, own_file: Path | None = None) -> Path:
    """`TPSV_EMBEDDING`, or else `own_file`, or else the hub's, which is downloaded once."""
    if named := os.environ.get("TPSV_EMBEDDING"):
        return _readable(Path(named), "Mend TPSV_EMBEDDING, or unset it.")
    if own_file:
        return _readable(
            own_file,
            "Check the path. If a store's file has moved, run "
            "`tpsv settings change --embedding FILE`.",
        )
    _require("huggingface_hub")
    from huggingface_hub import constants, hf_hub_download, hf_hub_url, try_to_load_from_cache

    # A host program may have imported it before tpsv could set the variable of this name.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    name, revision = (source.repository, source.file), source.revision
    cached = try_to_load_from_cache(*name, revision=revision)
    if isinstance(cached, str) and sha256_of(Path(cached)) == source.sha256:
        return Path(cached)
    advice = (
        f"Try again, or fetch {hf_hub_url(*name, revision=revision)} another way, and name the "
        "file in TPSV_EMBEDDING, or give --embedding FILE to `tpsv init` or `tpsv settings change`."
    )
    try:
        # The client would otherwise send the user's token, which says who they are.
        got = hf_hub_download(*name, revision=revision, token=False, force_download=bool(cached))
    except Exception as error:  # They come from the hub's client, its transport and the disk.
        # Cut between words, since part of a URL would pass for the one to fetch.
        cause = str(error.__cause__ or error)
        cause = textwrap.shorten(cause, 200, placeholder=" …", break_on_hyphens=False).rstrip(".")
        raise TpsvError(
            "download_failed", f"Cannot download the model's embedding ({cause}). {advice}"
        ) from error
    if sha256_of(path := Path(got)) != source.sha256:
        raise TpsvError(
            "download_failed",
            f"The hub's {source.file} does not have the SHA-256 {source.sha256}. {advice}",
        )
    return path


def _readable(path: Path, advice: str) -> Path:
    try:
        path.open("rb").close()
    except OSError as error:
        raise TpsvError(
            "unreadable_file",
            f"Cannot read the model's embedding, {path}: {error.strerror}. {advice}",
        ) from error
    return path


def _require(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise TpsvError(
            "missing_package", "An ONNX network needs an extra: pip install 'tpsv[neural]'"
        )
