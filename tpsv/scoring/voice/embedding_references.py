"""Normalises an embedding's cosine against the embeddings of a speaker's references."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tpsv.scoring.scorer import Measures
from tpsv.scoring.voice.onnx_embedding import unit
from tpsv.units import Floats, Mask

EMBEDDING_MEASURES = (
    "embedding_lead",
    "embedding_test_lead",
    "embedding_projected",
    "embedding_best",
    "embedding_enrolment_best",
    "embedding_excess",
)
# Two enrolments are one person's if their cosine is this far from a stranger's towards 1.
_SAME_PERSON = 0.5
_STRANGER_COSINES = (0.3, 0.5)
"""The least that is assumed of a near stranger, and what is assumed among too few to tell."""


def other_people(own: Floats, others: Floats) -> Mask:
    """Which of `others`, (enrolments, size), are not the speaker under another name."""
    cosines = others @ own
    # A shared channel makes strangers alike too. The fourth nearest is most likely a stranger.
    least, assumed = _STRANGER_COSINES
    stranger = max(np.sort(cosines)[-4], least) if len(cosines) > 3 else assumed
    return np.asarray(cosines < stranger + _SAME_PERSON * (1 - stranger))


@dataclass(frozen=True, eq=False)
class ReferenceEmbeddings:
    """own, common: (size,); others: (references, size); all of unit length

    common: the direction that the references share, which is mostly their channel's
    best: how many of the nearest references stand for an impostor
    """

    own: Floats
    others: Floats
    common: Floats
    best: int
    of_enrolment: Measures

    @classmethod
    def of(cls, own: Floats, others: Floats, best: int) -> Self:
        cosines, count = others @ own, len(others)
        # How much more alike the references are among themselves than they are to the speaker.
        among = ((others @ others.T).sum() - count) / max(count * (count - 1), 1)
        measures = {
            "embedding_enrolment_best": float(np.sort(cosines)[-best:].mean()),
            "embedding_excess": float(among - cosines.mean()) if count > 1 else 0.0,
        }
        return cls(own, others, unit(others.sum(axis=0)), best, measures)

    def measure(self, answer: Floats) -> Measures:
        cosine, best = float(self.own @ answer), np.sort(self.others @ answer)[-self.best :].mean()
        impostor = (best + self.of_enrolment["embedding_enrolment_best"]) / 2
        pair = np.array([self.own, answer])
        own, heard = unit(pair - np.outer(pair @ self.common, self.common))
        return self.of_enrolment | {
            "embedding_lead": float((cosine - impostor) / (1 - impostor)),
            "embedding_test_lead": float(cosine - best),
            "embedding_projected": float(own @ heard),
            "embedding_best": float(best),
        }
