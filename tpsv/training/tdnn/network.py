"""The network of `scoring/voice/tdnn.py` in PyTorch, and its training."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tpsv.parallel import Progress
from tpsv.scoring.voice.tdnn import CONTEXT, DILATIONS, FILTERS, STRIDE, VARIANCE_FLOOR, Tdnn
from tpsv.training.tdnn.crops import GROUP, crops
from tpsv.training.tdnn.speech import WARPS, Voice
from tpsv.training.tdnn.whitening import whitened
from tpsv.units import Floats

_WIDTH, _SQUEEZED, _POOLED, _SIZE = 256, 64, 640, 160
_MARGIN, _SCALE = 0.2, 30.0
_SHARED_CHANNEL_PENALTY = 8.0
_LEARNING_RATE, _WEIGHT_DECAY, _MOMENTUM = 4e-3, 0.1, 0.95
# Shares of the steps.
_WARM_UP, _MARGIN_RISE, _COOL_DOWN = 0.02, 0.4, 0.6


class Layer(nn.Module):
    """Affine, and perhaps batch-normalised."""

    def __init__(self, inputs: int, outputs: int, *, normalised: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=not normalised)
        self.norm = nn.BatchNorm1d(outputs) if normalised else nn.Identity()

    def forward(self, inputs: Tensor) -> Tensor:
        rows: Tensor = self.norm(self.linear(inputs.reshape(-1, inputs.shape[-1])))
        return rows.reshape(*inputs.shape[:-1], -1)

    @torch.no_grad()
    def folded(self) -> Floats:
        """As one of `Tdnn.layers`. The layer must be in evaluation mode."""
        size = self.linear.in_features
        bias = self(torch.zeros(1, size))
        return np.asarray(torch.cat([self(torch.eye(size)) - bias, bias]).numpy())


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = {"input": Layer(CONTEXT * FILTERS.bands, _WIDTH)}
        for number in range(len(DILATIONS)):
            layers[f"block{number}"] = Layer(3 * _WIDTH, _WIDTH)
            layers[f"squeeze{number}"] = Layer(_WIDTH, _SQUEEZED, normalised=False)
            layers[f"excite{number}"] = Layer(_SQUEEZED, _WIDTH, normalised=False)
        layers |= {"frames": Layer(_WIDTH, _POOLED), "output": Layer(2 * _POOLED, _SIZE)}
        self.layers = layers
        self.registered = nn.ModuleList(layers.values())

    def forward(self, features: Tensor) -> Tensor:
        """(crops, frames, filters) to (crops, size)."""
        layers = self.layers
        hidden = layers["input"](features.unfold(1, CONTEXT, STRIDE).flatten(2)).relu()
        for number, step in enumerate(DILATIONS):
            padded = functional.pad(hidden, (0, 0, step, step))
            context = torch.cat([padded[:, : -2 * step], hidden, padded[:, 2 * step :]], dim=2)
            change = layers[f"block{number}"](context).relu()
            squeezed = layers[f"squeeze{number}"](change.mean(dim=1)).relu()
            hidden = hidden + change * layers[f"excite{number}"](squeezed).sigmoid()[:, None]
        hidden = layers["frames"](hidden).relu()
        mean = hidden.mean(dim=1)
        variance = (hidden.square().mean(dim=1) - mean.square()).relu()
        pooled = torch.cat([mean, (variance + VARIANCE_FLOOR).sqrt()], dim=1)
        embeddings: Tensor = layers["output"](pooled)
        return embeddings

    def exported(self) -> Tdnn:
        self.eval()
        layers = {name: layer.folded() for name, layer in self.layers.items()}
        self.train()
        return Tdnn(layers)


def train_tdnn(voices: Sequence[Voice], steps: int, seed: int, progress: Progress) -> Tdnn:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    network = Network()
    for done, _ in enumerate(descend(network, voices, steps, seed), start=1):
        progress("Embedding", done, steps)
    return whitened(network.exported(), voices)


def descend(network: Network, voices: Sequence[Voice], steps: int, seed: int) -> Iterator[float]:
    """Yields each step's loss: additive-margin softmax over the speakers at each warp."""
    centres = nn.Parameter(torch.randn(len(voices) * len(WARPS), _SIZE))
    matrices = [each.linear.weight for each in network.layers.values()]
    others = [each for each in network.parameters() if each.ndim == 1]
    adam = torch.optim.AdamW([centres, *others], weight_decay=0.01, fused=True)
    momenta = [torch.zeros_like(each) for each in matrices]
    batches = islice(crops(voices, np.random.default_rng(seed)), steps)
    for step, (features, labels) in enumerate(batches):
        elapsed, classes = (step + 0.5) / steps, torch.from_numpy(labels)
        rate = _LEARNING_RATE * min(elapsed / _WARM_UP, 1, (1 - elapsed) / _COOL_DOWN)
        embeddings = functional.normalize(network(torch.from_numpy(features)))
        # Scaled in place, since a gradient through so many norms would slow each step by a tenth.
        centres.data *= centres.data.norm(dim=1, keepdim=True).reciprocal()
        cosines = embeddings @ centres.T
        cosines[torch.arange(len(classes)), classes] -= _MARGIN * min(elapsed / _MARGIN_RISE, 1)
        loss = functional.cross_entropy(_SCALE * cosines, classes)
        loss += _SHARED_CHANNEL_PENALTY * cosine_within_groups(embeddings)
        network.zero_grad()
        adam.zero_grad()
        torch.autograd.backward(loss)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        for matrix, momentum in zip(matrices, momenta, strict=True):
            _muon_step(matrix, momentum, rate)
        yield loss.item()


def cosine_within_groups(embeddings: Tensor) -> Tensor:
    """The mean between strangers who share a channel. embeddings: (crops, size), of unit length

    The softmax alone lets all voices on a bad channel drift one way, where they then sound alike.
    """
    sums = embeddings.reshape(-1, GROUP, embeddings.shape[-1]).sum(dim=1)
    return (sums.square().sum(dim=1).mean() - GROUP) / (GROUP * (GROUP - 1))


@torch.no_grad()
def _muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """Muon (Jordan and others, 2024) moves a matrix along its orthogonalised momentum.

    PyTorch's own computes in bfloat16, which most processors only emulate.
    """
    assert matrix.grad is not None
    momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
    is_tall = matrix.shape[0] > matrix.shape[1]
    update = matrix.grad.lerp(momentum, _MOMENTUM)
    update = (update.T if is_tall else update) / (update.norm() + 1e-12)
    for _ in range(4):  # Newton-Schulz iterations.
        gram = update @ update.T
        update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
    # This size of step matches Adam's, so that both take one learning rate.
    size = 0.2 * math.sqrt(max(matrix.shape))
    matrix.mul_(1 - rate * _WEIGHT_DECAY).sub_(update.T if is_tall else update, alpha=rate * size)
