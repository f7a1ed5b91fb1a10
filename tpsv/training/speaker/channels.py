"""Learns how the channels of ordinary recordings vary, to measure distances between channels."""

from collections.abc import Sequence

import numpy as np

from tpsv.audio.spectrogram import analyse
from tpsv.parallel import map_work
from tpsv.scoring.voice.channel import ChannelScorer, describe_channel
from tpsv.training.run import TrainingRun
from tpsv.training.speaker.stretches import Stretch
from tpsv.units import Floats

_DIRECTIONS = 64
# The correlations are shrunk this far towards none, since there are few recordings for so many.
_SHRINKAGE = 0.3
# Some features, such as clipping, hardly vary in a clean corpus.
_LEAST_DEVIATION = 0.04


def train_channel_scorer(run: TrainingRun, stretches: Sequence[Stretch]) -> ChannelScorer:
    described = map_work(_describe, stretches, "Describing channels", run.progress)
    rows = np.array([row for row in described if row is not None])
    mean, deviation = rows.mean(axis=0), rows.std(axis=0).clip(min=_LEAST_DEVIATION)
    scaled = (rows - mean) / deviation
    correlation = scaled.T @ scaled / len(rows)
    np.fill_diagonal(correlation, 1)
    identity = np.eye(len(mean))
    variances, axes = np.linalg.eigh(correlation + _SHRINKAGE * (identity - correlation))
    directions = np.random.default_rng(run.seed).standard_normal((len(mean), _DIRECTIONS))
    return ChannelScorer(mean, axes / np.sqrt(variances) / deviation[:, None], directions)


def _describe(stretch: Stretch) -> Floats | None:
    """In three parts, of about a take's length."""
    parts = [each for part in np.array_split(stretch.load(), 3) if (each := analyse(part))]
    sounding = [each for each in parts if each.active.sum() > 1]
    return describe_channel(sounding) if sounding else None
