"""Makes a voiceprint of a recording whose words are not known: a reference, or a watched voice."""

from collections.abc import Iterable, Sequence

import numpy as np

from tpsv.decision.rule import poor_sound
from tpsv.engine.enrolment.calls import find_voice
from tpsv.engine.enrolment.recordings import Recording
from tpsv.engine.enrolment.takes import pieces_of
from tpsv.engine.enrolment.voiceprint import build_voiceprint, seconds_of
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import Judge
from tpsv.engine.results import LeftOut
from tpsv.errors import TpsvError
from tpsv.scoring.utterance import AlignedUtterance, analyse_without_text
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import Samples

MIN_VOICE_SECONDS = 2
MAX_VOICE_SECONDS = 45


def voice_in(judge: Judge, recordings: Sequence[Recording]) -> tuple[Samples, list[LeftOut]]:
    """The speech to keep, of the one voice that dominates them, and what was left out."""
    takes, left_out = find_voice(judge.model, recordings, MIN_VOICE_SECONDS, MAX_VOICE_SECONDS)
    return joined(take.samples for take in takes), left_out


def joined(recordings: Iterable[Samples]) -> Samples:
    """Each at full scale."""
    scaled = (each / np.float32(np.abs(each).max(initial=0) or 1) for each in recordings)
    return np.concatenate([np.zeros(0, np.float32), *scaled])


def voiceprint_of(judge: Judge, samples: Samples) -> Voiceprint:
    model, usable, why = judge.model, [], None
    for piece in pieces_of(samples):
        utterance = analyse_without_text(model.aligner, piece)
        if fault := poor_sound(describe_sound(utterance), judge.policy):
            why = fault.message
        elif isinstance(utterance, AlignedUtterance) and utterance.has_voice:
            usable.append(utterance)
    if seconds_of(usable) < MIN_VOICE_SECONDS:
        raise TpsvError(
            "too_little_speech", why or f"It has less than {MIN_VOICE_SECONDS} s of speech."
        )
    return build_voiceprint(model, usable)
