"""Centres and whitens the embedding, as is usual before scoring by the cosine."""

from collections.abc import Sequence

import numpy as np

from tpsv.scoring.voice.tdnn import Tdnn, filters_within, network_input
from tpsv.training.tdnn.speech import Piece, Voice
from tpsv.units import Floats

_PIECES_A_VOICE = 4
# Each variance gains this share of the mean one, so that the weakest directions stay weak.
_REGULARISATION = 1.0


def whitened(network: Tdnn, voices: Sequence[Voice]) -> Tdnn:
    """Both steps are folded into the last layer."""
    rows = np.array([_embed(network, each) for own in voices for each in own[:_PIECES_A_VOICE]])
    variances, axes = np.linalg.eigh(np.cov(rows, rowvar=False))
    output = network.layers["output"].copy()
    output[-1] -= rows.mean(axis=0)
    whitening = axes / np.sqrt(variances + _REGULARISATION * variances.mean())
    return Tdnn({**network.layers, "output": (output @ whitening).astype(np.float32)})


def _embed(network: Tdnn, piece: Piece) -> Floats:
    energies = np.exp(piece.log_energies[0], dtype=np.float32)
    return network.forward(network_input(energies, filters_within(piece.band)[None]))
