"""Makes a voiceprint of a recording whose words are not known: a reference, or a watched voice."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from tpsv.audio.decode import load_one_voice
from tpsv.corpus.records import Utterance
from tpsv.decision.rule import poor_sound
from tpsv.engine.enrolment.takes import pieces_of
from tpsv.engine.enrolment.voiceprint import build_voiceprint, seconds_of
from tpsv.engine.evidence import describe_sound
from tpsv.engine.judge import Judge
from tpsv.engine.results import LeftOut
from tpsv.errors import TpsvError
from tpsv.scoring.utterance import AlignedUtterance, analyse_without_text
from tpsv.scoring.voiceprint import Voiceprint
from tpsv.units import SAMPLE_RATE, Samples, Seconds

Recording = TypeVar("Recording")

# Less than this of a recording is not worth reading.
_SHORTEST_REST = 2
MIN_VOICE_SECONDS = 2
MAX_VOICE_SECONDS = 45
"""Of one person's recordings, no more than the first so many seconds are used."""


def openings(
    recordings: Iterable[Recording], read: Callable[[Recording, Seconds], Samples], seconds: Seconds
) -> Iterator[tuple[Recording, Samples]]:
    """A person's recordings until so many seconds are reached. `read` is told how many are left."""
    for recording in recordings:
        if seconds < _SHORTEST_REST:
            return
        samples = read(recording, seconds)
        seconds -= len(samples) / SAMPLE_RATE
        if len(samples):
            yield recording, samples


def read_opening(left_out: list[LeftOut], utterance: Utterance, seconds: Seconds) -> Samples:
    """One that cannot be read is added to `left_out`, and gives no samples."""
    try:
        return load_one_voice(utterance.path, None, utterance.opening_span(seconds))
    except TpsvError as error:
        left_out.append(LeftOut(utterance.id, error.message))
        return np.zeros(0, np.float32)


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
