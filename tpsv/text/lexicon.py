"""Words to pronunciations, from several dictionaries laid over one another."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from tpsv.files import read_bytes, reading
from tpsv.text.borrowing import Borrowing
from tpsv.text.dictionary import (
    MAX_DICTIONARY_BYTES,
    Entry,
    IndexedDictionary,
    PhonemeSet,
    read_entries,
)
from tpsv.text.spelling import lookup_key
from tpsv.text.transcript import Pronunciation

MAX_PARSED_IPA_BYTES = 2**16
"""A larger file in the IPA is indexed, so its bad lines are named only when they are used."""

_Overrides: TypeAlias = tuple[tuple[str, str], ...]
_Resolver: TypeAlias = Callable[[Entry, Path], list[Pronunciation]]
_Layer: TypeAlias = Callable[[str], Sequence[Pronunciation] | None]
_VARIANT = re.compile(rb"\(\d+\)$")


class Lexicon:
    """A snapshot of the dictionaries. Later ones add pronunciations to earlier ones.

    Making one is cheap: a file is parsed again only when its bytes have changed. `base` is a
    dictionary in Sphinx's form, sorted by word, which is searched and never parsed whole. With
    `borrowed`, a language's own changes to the table of borrowing, all are in the IPA.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        phonemes: Sequence[str],
        base: Path | None = None,
        borrowed: Mapping[str, str] | None = None,
    ) -> None:
        symbols = tuple(phonemes)
        self._layers: list[_Layer] = []
        overrides = None if borrowed is None else tuple(borrowed.items())
        if base is not None:
            self._layers.append(_sorted_layer(base, _stamp(base), symbols, overrides))
        for path in paths:
            if overrides is not None and (stamp := _stamp(path))[0] > MAX_PARSED_IPA_BYTES:
                self._layers.append(_indexed_layer(path, stamp, symbols, overrides))
            else:
                content = read_bytes(path, MAX_DICTIONARY_BYTES)
                self._layers.append(_parsed(path, content, symbols, overrides).get)

    def pronunciations(self, word: str) -> tuple[Pronunciation, ...]:
        """Empty for an unknown word."""
        key = lookup_key(word)
        return tuple(dict.fromkeys(found for layer in self._layers for found in layer(key) or ()))


class _SortedDictionary:
    """Binary search in a file's bytes: parsing CMUdict would take most of a verification's time."""

    def __init__(self, path: Path, resolve: _Resolver) -> None:
        self._path = path
        self._data = read_bytes(path, MAX_DICTIONARY_BYTES)
        self._resolve = resolve

    def find(self, word: str) -> list[Pronunciation]:
        wanted = word.encode(errors="replace")
        offset = bisect_left(range(len(self._data)), wanted, key=self._word_at)
        found = []
        while offset < len(self._data) and self._word_at(offset) == wanted:
            line = self._line_at(offset)
            symbols = tuple(line.decode(errors="replace").split()[1:])
            found += self._resolve(Entry(word, symbols, None), self._path)
            offset += len(line) + 1
        return found

    def _line_at(self, offset: int) -> bytes:
        end = self._data.find(b"\n", offset)
        return self._data[self._data.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else None]

    def _word_at(self, offset: int) -> bytes:
        word = self._line_at(offset).partition(b" ")[0]
        return _VARIANT.sub(b"", word) if word.endswith(b")") else word


@lru_cache(maxsize=16)
def _resolver(phonemes: tuple[str, ...], overrides: _Overrides | None) -> _Resolver:
    if overrides is not None:
        return Borrowing(phonemes, dict(overrides)).resolve
    phoneme_set = PhonemeSet(phonemes)
    return lambda entry, path: [phoneme_set.resolve(entry, path)]


def _stamp(path: Path) -> tuple[int, int]:
    with reading(path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=4)
def _sorted_layer(
    path: Path, stamp: object, phonemes: tuple[str, ...], overrides: _Overrides | None
) -> _Layer:
    """`stamp` is only the cache's key: a model may be trained again into the same folder."""
    return lru_cache(maxsize=20_000)(_SortedDictionary(path, _resolver(phonemes, overrides)).find)


@lru_cache(maxsize=8)
def _indexed_layer(
    path: Path, stamp: object, phonemes: tuple[str, ...], overrides: _Overrides
) -> _Layer:
    dictionary, resolve = IndexedDictionary(path), _resolver(phonemes, overrides)

    @lru_cache(maxsize=20_000)
    def find(word: str) -> list[Pronunciation]:
        return [said for entry in dictionary.entries(word) for said in resolve(entry, path)]

    return find


@lru_cache(maxsize=32)
def _parsed(
    path: Path, content: bytes, phonemes: tuple[str, ...], overrides: _Overrides | None
) -> dict[str, list[Pronunciation]]:
    """`content` is only the cache's key: a file's time stamp can miss a quick edit."""
    resolve = _resolver(phonemes, overrides)
    words: dict[str, list[Pronunciation]] = {}
    for entry in read_entries(path, phonemes):
        words.setdefault(entry.word, []).extend(resolve(entry, path))
    return words
