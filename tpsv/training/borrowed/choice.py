"""Compares two models' checks of the words, on the same trials of speakers held apart."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tpsv.calibration.observations import Groups
from tpsv.calibration.text import fit_text
from tpsv.corpus.trials import Kind
from tpsv.decision.calibration import TextCalibration, TextOffsets
from tpsv.units import Floats

_KINDS = Kind.TARGET_CORRECT, Kind.TARGET_WRONG, Kind.TARGET_NEAR
_CAUTIONS = np.arange(0, 3.1, 0.25).tolist()
_FOLDS = 5


class Passes(NamedTuple):
    """Counts of trials. One that a model cannot even score has not passed."""

    genuine: int
    replay: int
    near: int


@dataclass(frozen=True, eq=False)
class Margins:
    """How far the trials of each of `_KINDS` stand above the text threshold."""

    by_kind: tuple[Floats, ...]

    @classmethod
    def of(cls, gate: TextCalibration, groups: Groups) -> Self:
        return cls(tuple(_margins(gate, groups, kind) for kind in _KINDS))

    @classmethod
    def cross_validated(cls, groups: Groups, offsets: TextOffsets) -> Self:
        """Each speaker is judged by a gate that was fitted to the others."""
        speakers = np.unique(np.concatenate([group.trials["claimed"] for group in groups]))
        folds = []
        for some in np.array_split(speakers, min(_FOLDS, len(speakers))):
            masks = [(group, np.isin(group.trials["claimed"], some)) for group in groups]
            gate = fit_text([group.where(~own) for group, own in masks], offsets)
            folds.append(cls.of(gate, [group.where(own) for group, own in masks]).by_kind)
        return cls(tuple(map(np.concatenate, zip(*folds, strict=True))))

    def passes(self, caution: float = 0.0) -> Passes:
        return Passes(*(int((margins >= caution).sum()) for margins in self.by_kind))


def caution_to_beat(best: Passes, rival: Margins) -> float | None:
    """How much to raise the rival's threshold, so that no more wrong texts of either kind pass.

    None unless it then fails no more genuine trials, and makes fewer errors in all by more than a
    standard error.
    """
    for caution in _CAUTIONS:
        own = rival.passes(caution)
        if own.replay <= best.replay and own.near <= best.near:
            genuine = max(len(rival.by_kind[0]), best.genuine)
            before, after = (genuine - p.genuine + p.replay + p.near for p in (best, own))
            is_better = own.genuine >= best.genuine and before - after > math.sqrt(before + after)
            return float(caution) if is_better else None
    return None


def _margins(gate: TextCalibration, groups: Groups, kind: Kind) -> Floats:
    measures = [group.where(group.of_kind(kind)).measures() for group in groups]
    return np.concatenate(
        [
            np.where(gate.has_swapped_words(own), -np.inf, gate.score(own) - gate.threshold)
            for own in measures
        ]
    )
