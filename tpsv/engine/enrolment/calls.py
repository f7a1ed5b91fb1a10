"""Makes enrolment takes of recordings whose words are not known, such as old calls."""

import os
from collections.abc import Sequence

from tpsv.audio.containers import Span
from tpsv.audio.decode import AudioSource, load_one_voice
from tpsv.engine.enrolment.takes import (
    MAX_TAKE_SECONDS,
    Take,
    as_list,
    check_amount,
    untranscribed,
)
from tpsv.engine.judge import Judge
from tpsv.engine.results import LeftOut


def takes_of_calls(
    judge: Judge, audio: AudioSource | Sequence[AudioSource], sample_rate: int | None = None
) -> tuple[list[Take], list[LeftOut]]:
    """The speech to enrol, and what was left out."""
    takes, opening = [], Span(0, MAX_TAKE_SECONDS)
    for number, source in enumerate(as_list(audio), start=1):
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else f"take {number}"
        takes += untranscribed(name, load_one_voice(source, sample_rate, opening))
        check_amount([take.samples for take in takes])
    return takes, []
