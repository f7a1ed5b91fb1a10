"""The sentences that a prompt is drawn from, counted exactly and drawn uniformly."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import Path
from typing import TypeAlias

from tpsv.errors import TpsvError
from tpsv.files import MAX_CONFIG_BYTES, Settings, read_config, read_text
from tpsv.text.spelling import capitalised, lookup_key

RandBelow: TypeAlias = Callable[[int], int]
"""Given n, returns a uniform integer from 0 to n - 1, as `secrets.randbelow` does."""

MAX_PATTERNS = 100
MAX_PATTERN_WORDS = 30
WORD_LIST_BITS = 36
WORD_LIST_LENGTHS = range(7, 13)

# A comma between digits is part of a number.
_BETWEEN_WORDS = re.compile(r'[\s;"、，]|(?<!\d),|,(?!\d)')


class _GrammarFile(Settings, frozen=True):
    patterns: list[str]
    slots: dict[str, str | list[str]]
    spaces: bool = True


@dataclass(frozen=True)
class Grammar:
    """A pattern is a row of fixed words and `{slot}`s. A slot used twice gives two words."""

    patterns: tuple[tuple[str, ...], ...]
    slots: Mapping[str, tuple[str, ...]]
    separator: str = " "

    @property
    def size(self) -> int:
        return sum(self._sizes)

    @cached_property
    def _sizes(self) -> list[int]:
        return [*map(self.pattern_size, self.patterns)]

    def pattern_size(self, pattern: Sequence[str]) -> int:
        uses = Counter(item for item in pattern if item in self.slots)
        return math.prod(math.perm(len(self.slots[slot]), n) for slot, n in uses.items())

    def choices(self, item: str) -> tuple[str, ...]:
        return self.slots.get(item, (item,))

    def sentence(self, index: int) -> str:
        """Each index below `size` gives a different sentence."""
        for pattern, size in zip(self.patterns, self._sizes, strict=True):
            if index < size:
                return capitalised(self.separator.join(self._fill(pattern, index)))
            index -= size
        raise IndexError("the grammar has fewer sentences")

    def _fill(self, pattern: Sequence[str], index: int) -> list[str]:
        unused = {item: list(self.slots[item]) for item in pattern if item in self.slots}
        words = []
        for item in pattern:
            choices = unused.get(item, [item])
            index, choice = divmod(index, len(choices))
            words.append(choices.pop(choice))
        return words


def read_grammar(path: Path) -> Grammar:
    file = read_config(path, _GrammarFile)
    grammar = Grammar(
        tuple(tuple(pattern.split()) for pattern in file.patterns),
        {f"{{{name}}}": _slot(path, words) for name, words in file.slots.items()},
        " " if file.spaces else "",
    )
    if fault := _fault(grammar):
        raise TpsvError("bad_grammar", f"Mend {path}: {fault}.")
    return grammar


def _slot(path: Path, words: str | list[str]) -> tuple[str, ...]:
    if isinstance(words, str):
        return _distinct(words)
    if phrases := [item for item in words if len(item.split()) > 1]:
        raise TpsvError(
            "bad_grammar", f"Mend {path}: a slot holds single words, not {phrases[0]!r}."
        )
    return _distinct(" ".join(words))


def read_word_list(path: Path) -> Grammar:
    """Make prompts of distinct words, as short as still gives `WORD_LIST_BITS` of entropy."""
    lines = read_lines(path)
    for line in lines:
        if len({word[0].isdecimal() for word in _distinct(line)}) > 1:
            raise TpsvError(
                "bad_grammar",
                f"{path} has a number beside a word: {line[:40]!r}. Delete any counts or ranks, "
                "and give a number that is to be read a line of its own.",
            )
    words = _distinct(" ".join(lines))
    if len(words) < WORD_LIST_LENGTHS[-1]:
        raise TpsvError(
            "bad_grammar", f"Put at least {WORD_LIST_LENGTHS[-1]} different words in {path}."
        )
    enough = (n for n in WORD_LIST_LENGTHS if math.perm(len(words), n) >= 2**WORD_LIST_BITS)
    return Grammar((("{word}",) * next(enough, WORD_LIST_LENGTHS[-1]),), {"{word}": words})


def read_lines(path: Path) -> list[str]:
    """Return the lines that are neither empty nor a # comment."""
    lines = map(str.strip, read_text(path, MAX_CONFIG_BYTES).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _distinct(text: str) -> tuple[str, ...]:
    """Keep one spelling of each word, since duplicates would overstate the entropy."""
    words = {lookup_key(word).strip(".!?。"): word for word in _BETWEEN_WORDS.split(text)}
    return tuple(unicodedata.normalize("NFC", word) for key, word in words.items() if key)


def _fault(grammar: Grammar) -> str | None:
    """Describe any fault that would make `size` overstate the number of different sentences."""
    if not 1 <= len(grammar.patterns) <= MAX_PATTERNS:
        return f"give 1 to {MAX_PATTERNS} patterns"
    for number, pattern in enumerate(grammar.patterns, start=1):
        if not 1 <= len(pattern) <= MAX_PATTERN_WORDS:
            return f"give pattern {number} 1 to {MAX_PATTERN_WORDS} words"
        if missing := [item for item in pattern if "{" in item and item not in grammar.slots]:
            return (
                f"{missing[0]} in pattern {number} is not a slot with spaces around it. "
                f"The slots are {', '.join(grammar.slots) or 'missing'}"
            )
        if grammar.pattern_size(pattern) == 0:
            return f"a slot in pattern {number} has too few words"
    items = {item for pattern in grammar.patterns for item in pattern}
    words = {item: set(map(lookup_key, grammar.choices(item))) for item in items}
    if not grammar.separator:
        # If no word begins another, a sentence can be cut into words in only one way.
        for word, following in pairwise(sorted(set().union(*words.values()))):
            if following.startswith(word):
                return f"with no spaces, no word may begin another, as {word} begins {following}"
    for (i, first), (j, second) in combinations(enumerate(grammar.patterns, start=1), 2):
        if len(first) == len(second) and not any(
            words[a].isdisjoint(words[b]) for a, b in zip(first, second, strict=True)
        ):
            return f"patterns {i} and {j} can give the same sentence"
    return None
