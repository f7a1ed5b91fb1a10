"""Knows an agent by a voice that recurs in other people's calls."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tpsv.engine.enrolment.listening import Listening
from tpsv.units import Floats, Ints, Seconds

AGENT_CUSTOMERS = 4
"""An agent is heard with so many people. A family, or one person with two accounts, is fewer."""

_SURVEYED_SECONDS: Seconds = 60
_LEAST_VOICE_SECONDS: Seconds = 4
_MOST_VOICES = 3
# Two people are hardly ever this alike, and one on one headset nearly always is.
_SAME_AGENT = 0.8
# Above this most agents are missed, so nothing shows that they speak less.
_HIGHEST_AGENT = 0.95
_LOOK_ALIKE_DEVIATIONS = 4.5
_OFTEN = 0.1


def voices_in_calls(listening: Listening) -> list[Floats]:
    """The vectors of the longest few, in that order. None for one person alone."""
    if (heard := listening.listen(_SURVEYED_SECONDS)) is None:
        return []
    found = heard.diarisation
    voices = [each for each in found.voices if found.seconds(each) >= _LEAST_VOICE_SECONDS]
    voices.sort(key=found.is_announcement)
    return [*map(found.vector, voices[:_MOST_VOICES])] if found.voices[1:] else []


@dataclass(frozen=True, eq=False)
class Agents:
    """voices: (voices, size), of the surveyed calls, a person's together; starts: of each person's

    threshold: the `recurrence` of an agent
    may_lead: agents often speak more than their customers, or cannot be told from them
    """

    people: Mapping[str, int]
    voices: Floats
    starts: Ints
    threshold: float = np.inf
    may_lead: bool = False

    @classmethod
    def among(cls, surveyed: Iterable[tuple[str, list[Floats]]]) -> Self | None:
        """Of each person's `voices_in_calls`. None if it is clear that no voice recurs."""
        calls = {name: voices for name, voices in surveyed if voices}
        if len(calls) < AGENT_CUSTOMERS:
            return None
        people = {name: number for number, name in enumerate(calls)}
        starts = np.cumsum([0, *map(len, calls.values())])[:-1]
        voices = np.concatenate([*calls.values()])
        table = cls(people, voices, starts)
        recurrences = [table.recurrence(name, np.array(own)) for name, own in calls.items()]
        # The more people there are, the nearer a customer's look-alikes come. The voice that recurs
        # least in each call shows how near.
        customers = [each.min() for each in recurrences if len(each) > 1] or [0.0]
        middle = np.median(customers)
        deviation = np.median(np.abs(customers - middle))
        threshold = max(_SAME_AGENT, float(middle + _LOOK_ALIKE_DEVIATIONS * deviation))
        leads = [each[0] >= threshold for each in recurrences if each.max() >= threshold]
        is_blind = threshold > _HIGHEST_AGENT
        if not (leads or is_blind):
            return None
        return cls(people, voices, starts, threshold, is_blind or bool(np.mean(leads) > _OFTEN))

    def recurrence(self, name: str, vectors: Floats) -> Floats:
        """(vectors,): the likeness that each reaches in enough people's calls besides `name`'s."""
        by_person = np.maximum.reduceat(vectors @ self.voices.T, self.starts, axis=1)
        if name in self.people:
            by_person[:, self.people[name]] = -np.inf
        return np.asarray(-np.partition(-by_person, AGENT_CUSTOMERS - 2)[:, AGENT_CUSTOMERS - 2])

    def includes(self, name: str, vector: Floats) -> bool:
        """Whether a voice in that person's calls is an agent's."""
        return bool(self.recurrence(name, vector[None])[0] >= self.threshold)
