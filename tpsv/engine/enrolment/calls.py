"""Makes enrolment takes of the one voice that dominates some recordings, such as old calls."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from tpsv.audio.decode import AudioSource
from tpsv.decision.reasons import Reason
from tpsv.engine.enrolment.dominant import Caller, sort_segments
from tpsv.engine.enrolment.listening import Listening
from tpsv.engine.enrolment.recordings import Recording, read_calls
from tpsv.engine.enrolment.takes import MAX_TAKE_SECONDS, MAX_TAKES, Take, untranscribed
from tpsv.engine.judge import Judge
from tpsv.engine.results import LeftOut
from tpsv.errors import TpsvError
from tpsv.model.model import Model
from tpsv.units import SAMPLE_RATE, Ints, Seconds

FIRST_SAMPLE_SECONDS, MAX_SAMPLE_SECONDS = 180, 720
"""Of longer speech a sample is compared, and the larger one if that leaves any doubt."""

# In samples. Speech that touches anything unwanted loses its edge, and other speech keeps a margin.
_TOUCHING, _EDGE, _MARGIN = (round(seconds * SAMPLE_RATE) for seconds in (0.4, 0.4, 0.35))
_LONGEST_PAUSE, _SHORTEST_STRETCH = 2 * SAMPLE_RATE, SAMPLE_RATE * 3 // 4
_WHY = {
    "other_voice": "It is another voice.",
    "agent": "It is an agent's voice, which other people's calls have too.",
    "announcement": "It is an announcement.",
    "music": "It is music.",
    "doubtful": "It may hold another voice.",
}


def takes_of_calls(
    judge: Judge, audio: AudioSource | Sequence[AudioSource], sample_rate: int | None = None
) -> tuple[list[Take], list[LeftOut]]:
    """The speech to enrol, and what was left out."""
    recordings = read_calls(audio, sample_rate)
    return find_voice(judge.model, recordings, judge.policy.min_enrolment_seconds, MAX_TAKE_SECONDS)


def find_voice(
    model: Model,
    recordings: Sequence[Recording],
    least: Seconds,
    most: Seconds,
    caller: Caller | None = None,
) -> tuple[list[Take], list[LeftOut]]:
    """Up to `most` seconds of it. It is an error if leaving out the rest leaves under `least`."""
    listening = Listening(model, recordings)
    if not listening.segments:
        raise TpsvError("too_little_speech", Reason.NO_SPEECH.message)
    kept, others, share = _sorted(listening, caller)
    left_out = [*_left_out(listening, others, share)]
    takes = _spread([*_takes(listening, kept)], most)
    found = sum(len(take.samples) for take in takes) / SAMPLE_RATE
    if not takes or (left_out and found < least):
        causes = "".join(f" Left out {each.take}: {each.why}" for each in left_out)
        raise TpsvError(
            "too_little_speech",
            f"There are {int(found)} s of one person's speech, and "
            f"{least:g} s are needed. Give more of their speech.{causes}",
        )
    return takes, left_out


def _sorted(listening: Listening, caller: Caller | None) -> tuple[Ints, dict[str, Ints], float]:
    """As `sort_segments`, with the share of the speech that they are."""
    if (heard := listening.listen(FIRST_SAMPLE_SECONDS)) is None:
        speech = np.flatnonzero(~listening.is_music)
        return (speech, {}, 1) if len(speech) < 2 else (speech[:0], {"announcement": speech}, 1)
    try:
        return *sort_segments(heard, caller), heard.share
    except TpsvError:
        if heard.share == 1:
            raise
    heard = listening.listen(MAX_SAMPLE_SECONDS) or heard
    return *sort_segments(heard, caller), heard.share


def _left_out(listening: Listening, others: Mapping[str, Ints], share: float) -> Iterator[LeftOut]:
    for kind, why in _WHY.items():
        seconds = listening.seconds * listening.is_music * (kind == "music")
        if kind in others:
            seconds[others[kind]] = listening.seconds[others[kind]] / share
        for number, own in enumerate(np.bincount(listening.numbers, seconds)):
            if own >= 1:
                yield LeftOut(f"{own:.0f} s of {listening.recordings[number].name}", why, kind)


def _takes(listening: Listening, kept: Ints) -> Iterator[Take]:
    segments = listening.segments

    def gap(one: int, other: int) -> float:
        is_shared = (
            one >= 0
            and other < len(segments)
            and listening.numbers[one] == listening.numbers[other]
        )
        return segments[other].start - segments[one].end if is_shared else np.inf

    breaks = [
        n + 1 for n, (a, b) in enumerate(pairwise(kept)) if b > a + 1 or gap(a, b) > _LONGEST_PAUSE
    ]
    for run in np.split(kept, breaks) if len(kept) else ():
        first, last, recording = run[0], run[-1], segments[run[0]].recording
        before, after = (
            -_EDGE if pause < _TOUCHING else int(min(_MARGIN, pause / 2))
            for pause in (gap(first - 1, first), gap(last, last + 1))
        )
        start, end = max(segments[first].start - before, 0), segments[last].end + after
        if end - start >= _SHORTEST_STRETCH:
            is_whole = len(recording.samples) - (end - start) < _LONGEST_PAUSE
            samples = recording.samples[start:end].copy()
            yield from untranscribed(recording.name, samples, None if is_whole else start)


def _spread(takes: list[Take], most: Seconds) -> list[Take]:
    """As many as fit, from all parts of the recordings."""
    lengths = np.array([len(take.samples) for take in takes])
    # Multiples of the golden ratio fill an interval evenly, however many are taken.
    order = np.argsort(np.arange(len(takes)) * (1 + 5**0.5) / 2 % 1)[:MAX_TAKES]
    return [takes[n] for n in np.sort(order[np.cumsum(lengths[order]) <= most * SAMPLE_RATE])]
