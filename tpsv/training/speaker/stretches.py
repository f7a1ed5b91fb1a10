"""Chooses the speech that the speaker models are trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tpsv.corpus.records import Utterance
from tpsv.training.data.grouping import by_session, by_speaker, in_turn
from tpsv.training.data.survey import UsableUtterance
from tpsv.units import SAMPLE_RATE, Samples, Seconds

MAX_STRETCHES = 480
"""Each becomes several supervectors, and all of those are in memory at once."""
_STRETCH: Seconds = 12.0
_SHORTEST_STRETCH: Seconds = 4.0


@dataclass(frozen=True)
class Stretch:
    """Some seconds of one speaker in one session, from `skip` into its utterances."""

    speaker: str
    utterances: tuple[Utterance, ...]
    skip: Seconds = 0.0

    def load(self) -> Samples:
        whole = np.concatenate([utterance.load() for utterance in self.utterances])
        return whole[int(self.skip * SAMPLE_RATE) :][: int(2 * _STRETCH * SAMPLE_RATE)]


def stretches(
    speech: Sequence[UsableUtterance], most: int, random: np.random.Generator
) -> list[Stretch]:
    """Speakers matter more than hours: each gives up to `most`, from as many sessions as can be."""
    # Two corpora may hold the same recording.
    distinct = {(e.utterance.speaker, e.utterance.path.name, e.utterance.start): e for e in speech}
    speakers = list(by_speaker(distinct.values()).values())
    own = [
        islice(in_turn(map(_cut_session, by_session(speakers[place]).values())), most)
        for place in random.permutation(len(speakers))
    ]
    return list(islice(in_turn(own), MAX_STRETCHES))


def _cut_session(session: Sequence[UsableUtterance]) -> Iterator[Stretch]:
    taken: list[Utterance] = []
    seconds = 0.0
    for each in session:
        taken.append(each.utterance)
        seconds += each.seconds
        if seconds >= _STRETCH or (each is session[-1] and seconds >= _SHORTEST_STRETCH):
            for skip in np.arange(0, max(seconds - _STRETCH, 1), 2 * _STRETCH).tolist():
                yield Stretch(each.utterance.speaker, tuple(taken), skip)
            taken, seconds = [], 0.0
