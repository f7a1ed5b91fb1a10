"""Groups a corpus's speech, and draws from the groups evenly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

from tpsv.training.data.survey import UsableUtterance

T = TypeVar("T")


def by_speaker(speech: Iterable[UsableUtterance]) -> dict[str, list[UsableUtterance]]:
    groups = defaultdict(list)
    for each in speech:
        groups[each.utterance.speaker].append(each)
    return groups


def by_session(speech: Iterable[UsableUtterance]) -> dict[str | None, list[UsableUtterance]]:
    groups = defaultdict(list)
    for each in speech:
        groups[each.utterance.session].append(each)
    return groups


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    return (item for item in chain.from_iterable(zip_longest(*groups)) if item is not None)
