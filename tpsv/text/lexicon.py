"""Words to pronunciations, from several dictionaries laid over one another."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from tpsv.files import read_bytes, reading
from tpsv.text.dictionary import MAX_DICTIONARY_BYTES, Entry, PhonemeSet, read_entries
from tpsv.text.spelling import lookup_key
from tpsv.text.transcript import Pronunciation

_Layer: TypeAlias = Callable[[str], Sequence[Pronunciation] | None]
_VARIANT = re.compile(rb"\(\d+\)$")


class Lexicon:
    """A snapshot of the dictionaries. Later ones add pronunciations to earlier ones.

    Making one is cheap: a file is parsed again only when its bytes have changed. `base` is a
    dictionary in Sphinx's form, sorted by word, which is searched and never parsed whole.
    """

    def __init__(
        self, paths: Sequence[Path], phonemes: Sequence[str], base: Path | None = None
    ) -> None:
        symbols = tuple(phonemes)
        self._layers: list[_Layer] = []
        if base is not None:
            with reading(base):
                status = base.stat()
            self._layers.append(_sorted_layer(base, (status.st_mtime_ns, status.st_size), symbols))
        for path in paths:
            content = read_bytes(path, MAX_DICTIONARY_BYTES)
            self._layers.append(_parsed(path, content, symbols).get)

    def pronunciations(self, word: str) -> tuple[Pronunciation, ...]:
        """Empty for an unknown word."""
        key = lookup_key(word)
        return tuple(dict.fromkeys(found for layer in self._layers for found in layer(key) or ()))


class _SortedDictionary:
    """Binary search in a file's bytes: parsing CMUdict would take most of a verification's time."""

    def __init__(self, path: Path, phonemes: Sequence[str]) -> None:
        self._path = path
        self._data = read_bytes(path, MAX_DICTIONARY_BYTES)
        self._phonemes = PhonemeSet(phonemes)

    def find(self, word: str) -> list[Pronunciation]:
        wanted = word.encode(errors="replace")
        offset = bisect_left(range(len(self._data)), wanted, key=self._word_at)
        found = []
        while offset < len(self._data) and self._word_at(offset) == wanted:
            line = self._line_at(offset)
            symbols = tuple(line.decode(errors="replace").split()[1:])
            found.append(self._phonemes.resolve(Entry(word, symbols, None), self._path))
            offset += len(line) + 1
        return found

    def _line_at(self, offset: int) -> bytes:
        end = self._data.find(b"\n", offset)
        return self._data[self._data.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else None]

    def _word_at(self, offset: int) -> bytes:
        word = self._line_at(offset).partition(b" ")[0]
        return _VARIANT.sub(b"", word) if word.endswith(b")") else word


@lru_cache(maxsize=4)
def _sorted_layer(path: Path, stamp: object, phonemes: tuple[str, ...]) -> _Layer:
    """`stamp` is only the cache's key: a model may be trained again into the same folder."""
    return lru_cache(maxsize=20_000)(_SortedDictionary(path, phonemes).find)


@lru_cache(maxsize=16)
def _parsed(
    path: Path, content: bytes, phonemes: tuple[str, ...]
) -> dict[str, list[Pronunciation]]:
    """`content` is only the cache's key: a file's time stamp can miss a quick edit."""
    phoneme_set = PhonemeSet(phonemes)
    words: dict[str, list[Pronunciation]] = {}
    for entry in read_entries(path, phonemes):
        words.setdefault(entry.word, []).append(phoneme_set.resolve(entry, path))
    return words
