"""Moves an enrolled voice towards takes that were learned later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tpsv.scoring.voice.embedding import unit
from tpsv.scoring.voiceprint import EnrolledVoice
from tpsv.units import Floats

BLENDED_TAKES = 2
_TAKE_WEIGHT = 0.7
"""Beside the enrolment's 1, however long either is."""


def blended(voice: EnrolledVoice, takes: Sequence[EnrolledVoice]) -> EnrolledVoice:
    """How consistent the speaker is stays as the enrolment showed it."""
    embedding = _towards(voice.embedding.vector, [each.embedding.vector for each in takes])
    supervector = _towards(voice.supervector.vector, [each.supervector.vector for each in takes])
    return EnrolledVoice(
        _towards(voice.offsets, [each.offsets for each in takes]),
        replace(voice.embedding, vector=embedding),
        replace(voice.supervector, vector=supervector),
        _towards(voice.matched_supervector, [each.matched_supervector for each in takes]),
        max(each.matched_speaker_term for each in (voice, *takes)),
    )


def _towards(own: Floats, others: Sequence[Floats]) -> Floats:
    """It turns, and keeps its length."""
    total = unit(own.ravel()) + _TAKE_WEIGHT * sum(unit(each.ravel()) for each in others)
    return np.asarray(np.linalg.norm(own) * unit(total), np.float32).reshape(own.shape)
