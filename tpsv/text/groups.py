"""The ways to say a run of digits in groups, such as "four twenty-eight" and "double five"."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple, TypeAlias

from tpsv.errors import TpsvError
from tpsv.text.transcript import Token, Transcript

MAX_GROUP_DIGITS = 4
MAX_GROUPED_TOKENS = 60
"""The lattice has some twenty words for each digit, so a longer text is read only as written."""

_EXAMPLES = (*range(10, 100), *range(100, 1001, 100), 111, 1111)

Readings: TypeAlias = Callable[[str], Sequence[Transcript]]
"""Each way to say some digits as one group, with a token for each word."""


@dataclass(frozen=True)
class Group:
    """Digits that were said together, or else one token that was said as it is written."""

    written: Transcript
    said: Transcript

    @property
    def text(self) -> str:
        return "".join(token.text for token in self.written)


class Arc(NamedTuple):
    """`group` is the one that this word completes."""

    source: int
    target: int
    token: Token
    group: Group | None = None

    @property
    def is_as_written(self) -> bool:
        return self.group is not None and len(self.group.written) == 1


@dataclass(frozen=True)
class Lattice:
    """Every path from the first node to the last says the text. Arcs lead to higher nodes.

    arcs: in the order of their targets
    is_inner: for each node, whether it lies between the words of a group
    """

    arcs: tuple[Arc, ...]
    is_inner: tuple[bool, ...]

    @property
    def has_groups(self) -> bool:
        return not all(arc.is_as_written for arc in self.arcs)


def lattice_of(transcript: Transcript, readings: Readings = lambda _: ()) -> Lattice:
    """A node is a place in the text and the words said since, so groups share their first words."""
    found: dict[tuple[tuple[int, Transcript], tuple[int, Transcript], Token], Group | None] = {}
    for start in range(len(transcript)):
        for group in _groups_from(transcript, start, readings):
            inner = [(start, group.said[:count]) for count in range(len(group.said))]
            steps = zip(inner, [*inner[1:], (start + len(group.written), ())], strict=True)
            for token, (source, target) in zip(group.said, steps, strict=True):
                found[source, target, token] = None if target[1] else group
    nodes = [*dict.fromkeys(source for source, _, _ in found), (len(transcript), ())]
    number = {node: place for place, node in enumerate(nodes)}
    arcs = (Arc(number[a], number[b], token, group) for (a, b, token), group in found.items())
    in_order = sorted(arcs, key=lambda arc: arc.target)
    return Lattice(tuple(in_order), tuple(bool(said) for _, said in nodes))


def _groups_from(transcript: Transcript, start: int, readings: Readings) -> Iterator[Group]:
    yield Group(transcript[start : start + 1], transcript[start : start + 1])
    if len(transcript) > MAX_GROUPED_TOKENS:
        return
    run = tuple(takewhile(is_digit, transcript[start : start + MAX_GROUP_DIGITS]))
    for written in (run[:count] for count in range(2, len(run) + 1)):
        yield from (Group(written, said) for said in readings("".join(t.text for t in written)))


def is_digit(token: Token) -> bool:
    return len(token.text) == 1 and token.text.isdecimal()


def number_words(digits: Transcript, readings: Readings) -> Transcript:
    """The digits, and each word that begins or ends a group. One such as "and" does neither."""
    edges = (said[end] for each in _EXAMPLES for said in readings(str(each)) for end in (0, -1))
    words: dict[str, Token] = {}
    for token in (*digits, *edges):
        words.setdefault(token.readings[0][0].spelling, token)
    return tuple(words.values())


def pauses_needed(groups: Sequence[Group], patterns: Sequence[str]) -> list[int]:
    """The places in the text that need a pause before them: "twenty, eight" is not twenty-eight."""
    neighbours = (f"{first.text} {second.text}" for first, second in pairwise(groups))
    places = accumulate(len(group.written) for group in groups[:-1])
    try:
        return [
            place
            for place, text in zip(places, neighbours, strict=True)
            if any(re.fullmatch(pattern, text) for pattern in patterns)
        ]
    except re.error as error:
        raise TpsvError("bad_config", f"Mend `needs_pause` in language.toml: {error}.") from error
