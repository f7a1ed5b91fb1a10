"""Runs a neural speaker embedding from an ONNX file of WeSpeaker or 3D-Speaker."""

from pathlib import Path

import numpy as np

from tpsv.audio.kaldi_features import KALDI_BANDS, Toolkit, kaldi_features, kaldi_frames
from tpsv.audio.narrowing import narrowed
from tpsv.audio.spectrogram import Band, Spectrogram
from tpsv.errors import TpsvError
from tpsv.scoring.onnx_session import open_session
from tpsv.units import Floats, Ints, Samples

# The names that each toolkit's own exporter gives. Only sherpa-onnx's copies name their toolkit.
_TOOLKIT_BY_INPUT = {"feats": Toolkit.WESPEAKER, "feature": Toolkit.THREE_D_SPEAKER}


class OnnxEmbedder:
    """An `Embedder` that threads may share. `toolkit` is for a file that does not say."""

    def __init__(
        self,
        content: bytes,
        path: Path,
        toolkit: Toolkit | None = None,
        *,
        is_rebuilt: bool = False,
    ) -> None:
        try:
            self._session = open_session(content if is_rebuilt else _without_last_relu(content))
            [self._input] = (each.name for each in self._session.get_inputs())
            framework = self._session.get_modelmeta().custom_metadata_map.get("framework")
            known = Toolkit(framework) if framework else _TOOLKIT_BY_INPUT.get(self._input, toolkit)
            [self.size] = self.forward(np.zeros((30, KALDI_BANDS), np.float32)).shape
        except Exception as error:  # The errors of onnxruntime have no other class in common.
            raise TpsvError(
                "bad_embedding",
                f"{path} is not a speaker embedding that takes {KALDI_BANDS} filter-bank energies "
                f"({' '.join(str(error).split())[:200]}). Give an ONNX file of WeSpeaker or "
                "3D-Speaker.",
            ) from error
        if known is None:
            raise TpsvError(
                "bad_embedding",
                f"{path} does not say whose features its input {self._input!r} takes. Name the "
                "toolkit that trained it, with --toolkit wespeaker or --toolkit 3d-speaker.",
            )
        self.toolkit = known

    def features(self, samples: Samples, heard: Spectrogram, frames: Ints, band: Band) -> Floats:
        """Such a network has met telephone lines but no zeroed filters, so it is given a line."""
        within = samples if band == heard.band else narrowed(samples, band)
        chosen = kaldi_frames(within)[heard.first_frame + frames]
        return kaldi_features(chosen / np.abs(chosen).max(), self.toolkit)

    def forward(self, features: Floats) -> Floats:
        return np.asarray(self._session.run(None, {self._input: features[None]})[-1][0])


def _without_last_relu(content: bytes) -> bytes:
    """Some exports of CAM++ end in a ReLU, which the published network lacks. It adds errors."""
    import onnx

    model = onnx.load_model_from_string(content)
    if (last := model.graph.node[-1]).op_type == "Relu":
        last.op_type = "Identity"
    return bytes(model.SerializeToString())
