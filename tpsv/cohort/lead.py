"""The voice score's one idea: how far an answer stands above the likeliest impostors.

Each scorer gives a cosine. The impostor level is the mean of the best few among a cohort: the
simulated voices, and the store's references. A reference can only raise that level, and a lead
only falls as its level rises. So no store gives a higher score than an empty one.
"""

from dataclasses import dataclass

import numpy as np

from tpsv.scoring.voice.supervector import LEAST_CONSISTENCY
from tpsv.units import Floats

_BEST = 10
# The simulated voices show only part of what a channel does to real ones.
_SIMULATED_GAIN, _HIGHEST_SIMULATED_LEVEL = 1.5, 0.8
# Takes that differ more than one voice does must not make an enrolment easy to pass.
_LEAST_EMBEDDING_CONSISTENCY, _LEAST_EMBEDDING_SPAN = 0.65, 0.2
# Below this, a cosine with the matched voices is only chance.
_LEAST_MATCHED_LEVEL = 0.02
# Thresholds leave this much room for a likeness that the simulated voices miss. Real references
# show all of it, so they would otherwise count it twice.
_EMBEDDING_ROOM, _SUPERVECTOR_ROOM = 0.15, 0.02
# A denoiser or a room raises everyone's speaker term. So it can count against an answer without
# limit, but for it only as far as most genuine answers reach.
_HIGHEST_SPEAKER_TERM_LEAD = 3.0


@dataclass(frozen=True, eq=False)
class Cosines:
    """An answer's, by one scorer. references: (references,)

    consistency: the cosine between the two halves of the claimed enrolment
    """

    claimed: float
    consistency: float
    simulated: float
    references: Floats


@dataclass(frozen=True)
class Leads:
    """Each is about 0 for an impostor, and rises with the match."""

    embedding_lead: float
    supervector_lead: float
    speaker_term_lead: float


def embedding_level(cosines: Cosines) -> float:
    return _impostor_level(_simulated_level(cosines), cosines.references - _EMBEDDING_ROOM)


def supervector_level(cosines: Cosines) -> float:
    return _impostor_level(_matched_level(cosines), cosines.references - _SUPERVECTOR_ROOM)


def leads(
    embedding: Cosines, supervector: Cosines, speaker_term: float, matched_speaker_term: float
) -> Leads:
    """Each is a share of the way from the impostors' level up to the speaker's own."""
    # The references stay out of these spans, since a smaller one would raise a lead.
    own = max(embedding.consistency, _LEAST_EMBEDDING_CONSISTENCY)
    simulated, level = _simulated_level(embedding), embedding_level(embedding)
    embedding_span = max(own - simulated, _LEAST_EMBEDDING_SPAN) / (1 - simulated)
    span = max(supervector.consistency - _matched_level(supervector), LEAST_CONSISTENCY)
    return Leads(
        (embedding.claimed - level) / (1 - level) / embedding_span,
        (supervector.claimed - supervector_level(supervector)) / span,
        min((speaker_term - max(matched_speaker_term, 0)) / span, _HIGHEST_SPEAKER_TERM_LEAD),
    )


def _simulated_level(embedding: Cosines) -> float:
    return min(_SIMULATED_GAIN * embedding.simulated, _HIGHEST_SIMULATED_LEVEL)


def _matched_level(supervector: Cosines) -> float:
    return max(supervector.simulated, _LEAST_MATCHED_LEVEL)


def _impostor_level(simulated: float, references: Floats) -> float:
    """The simulated voices take any of the best places that no reference wins."""
    cohort = np.concatenate([[simulated] * _BEST, references])
    return float(np.sort(cohort)[-_BEST:].sum()) / _BEST
