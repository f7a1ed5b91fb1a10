"""Pronouncing dictionaries as CMUdict, Sphinx, Kaldi and Montreal Forced Aligner write them.

    TOMATO(1)  T AH0 M AA1 T OW2       CMUdict, with ;;; or # comments
    tomato(2) T AH M AA T OW           Sphinx
    tomato 0.4 T AH M AA T OW          Kaldi's lexiconp.txt; lexicon.txt has no number
    tomate 0.99 0.1 1.0 1.0 t ɔ m a t  Montreal Forced Aligner

Skipped are probabilities, noise entries (<unk>, [noise], !SIL), a lone . ‿ ˈ or ˌ, and phrases of
several words in the first column. After a pronunciation, # starts a comment, unless the model has
it as a phoneme or the file follows it with phonemes that it uses elsewhere. In training, stress
digits above 2 mean tones, and then all digits are kept.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from tpsv.errors import TpsvError
from tpsv.files import read_text, split_row
from tpsv.text.spelling import lookup_key
from tpsv.text.transcript import Pronunciation

MAX_DICTIONARY_BYTES = 64 * 2**20
MAX_WORD_PHONEMES = 100
MAX_PHONEMES = 1000

_COMMENT_LINE = re.compile(r'\s*"?(?:;;|#)|[\s,;"]*$')
# A spreadsheet puts its separator straight after the word. Anywhere else a comma or a semicolon
# is part of a symbol, or of a number such as 1,000.
_SEPARATOR = re.compile(r'\s*(?!\d[\d,]*\d\s)(?:"[^"]*"|[^\s,;]+)([,;])')
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NOT_A_WORD = re.compile(r"<.*>|\[.*\]|\{.*\}|\+\+.*\+\+|!sil")
_FIRST_WORD = re.compile(r'^(?:[^\S\n]|")*([^\s,;"(]*)', re.MULTILINE)
_UNINDEXED = re.compile(r"[^\w\n]|[\dʼ]")
_SAMPLED_LINES = 200
_MFA_COLUMNS = 4
_FEW_ENTRIES = 5
_PROBABILITY = re.compile(r"[01]|\d*[.,]\d+(?:e[-+]?\d+)?|\d+e[-+]\d+", re.IGNORECASE)
_FRACTION = re.compile(r"\d+[.,]\d+")
_STRESS = re.compile(r"^[ˈˌ]|(?<=\D)\d$")
_SOUNDLESS = frozenset("ˈˌ.‿")
_LIKE_A_WORD = re.compile(r"[A-Za-z]{5,}")


class Entry(NamedTuple):
    word: str
    symbols: Pronunciation
    line: int | None
    written: str = ""
    """The word before its letter case was folded."""

    def place(self, path: Path) -> str:
        return f"{path}, line {self.line}" if self.line else str(path)


class PhonemeSet:
    """A model's phonemes, and the ways in which a dictionary may spell them."""

    def __init__(self, phonemes: Sequence[str]) -> None:
        self._phonemes = phonemes
        # Letter case is ignored only where it tells no two phonemes apart, as it does in SAMPA.
        folded = Counter(_composed(phoneme).casefold() for phoneme in phonemes)
        self._exact = {_composed(phoneme): phoneme for phoneme in phonemes}
        self._caseless = {
            symbol.casefold(): phoneme
            for symbol, phoneme in self._exact.items()
            if folded[symbol.casefold()] == 1
        }

    def resolve(self, entry: Entry, path: Path) -> Pronunciation:
        return tuple(self._exact.get(s) or self._respell(s, entry, path) for s in entry.symbols)

    def _respell(self, symbol: str, entry: Entry, path: Path) -> str:
        for form in (symbol, _STRESS.sub("", symbol)):
            if phoneme := self._exact.get(form) or self._caseless.get(form.casefold()):
                return phoneme
        fault = f"is not one of the model's phonemes, which are {' '.join(self._phonemes)}"
        raise _bad_symbol(symbol, entry, path, fault)


def read_entries(path: Path, phonemes: Collection[str] = ()) -> list[Entry]:
    """Every pronunciation in a file, with its symbols as written.

    A model's `phonemes` help to tell a symbol that starts with # from a comment.
    """
    lines = _composed(read_text(path, MAX_DICTIONARY_BYTES)).splitlines()
    rows = _rows(enumerate(lines, 1))
    return _entries(rows, _has_columns(rows), path, phonemes)


class IndexedDictionary:
    """A file of which only the words are read at first. A line is parsed when it is looked up."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = read_text(path, MAX_DICTIONARY_BYTES).splitlines()
        step = len(self._lines) // _SAMPLED_LINES + 1
        self._has_columns = _has_columns(_rows(enumerate(self._lines[::step])))
        # One long string is folded many times faster than each of its words.
        words = "\n".join(_FIRST_WORD.findall("\n".join(self._lines)))
        self._words = f"\n{_index_key(words)}\n"

    def entries(self, word: str) -> list[Entry]:
        first_word = _FIRST_WORD.findall(word)[0]
        wanted, lines, number, counted = f"\n{_index_key(first_word)}\n", [], 0, 0
        while (at := self._words.find(wanted, counted)) >= 0:
            number += self._words.count("\n", counted, at + 1)
            counted = at + 1
            lines.append((number, _composed(self._lines[number - 1])))
        found = _entries(_rows(lines), self._has_columns, self._path, ())
        return [entry for entry in found if entry.word == word]


def _index_key(words: str) -> str:
    """Coarser than `lookup_key`, and quick."""
    return _UNINDEXED.sub("", unicodedata.normalize("NFKD", words.casefold()))


def _rows(lines: Iterable[tuple[int, str]]) -> dict[int, list[str]]:
    return {number: _cells(line) for number, line in lines if not _COMMENT_LINE.match(line)}


def _has_columns(rows: dict[int, list[str]]) -> bool:
    return 2 * sum(len(cells) > 1 and " " not in cells[0] for cells in rows.values()) > len(rows)


def _entries(
    rows: dict[int, list[str]], has_columns: bool, path: Path, phonemes: Collection[str]
) -> list[Entry]:
    entries = [entry for n, cells in rows.items() if (entry := _entry(cells, n, has_columns))]
    entries = _without_comments(entries, phonemes)
    weighted = all(_leading_numbers(entry) for entry in entries)
    return [_checked(_without_probabilities(entry, weighted), path) for entry in entries]


def phonemes_in(paths: Iterable[Path]) -> tuple[str, ...]:
    """The phoneme set that a new model needs for these dictionaries.

    Stress marks go. Digits other than CMUdict's 0, 1 and 2 mean tones, so then all digits stay.
    """
    written = {symbol for path in paths for symbol in _symbols_in(path)}
    symbols = {symbol.lstrip("ˈˌ") or symbol for symbol in written}
    if all(symbol[-1] in "012" for symbol in symbols if _STRESS.search(symbol)):
        symbols = {_STRESS.sub("", symbol) or symbol for symbol in symbols}
    return tuple(sorted(symbols))


def _symbols_in(path: Path) -> Iterable[str]:
    """Refuse a title or header, whose words would become phonemes of the new model."""
    entries = read_entries(path)
    uses = Counter(symbol for entry in entries for symbol in entry.symbols)
    if not 1 <= len(uses) <= MAX_PHONEMES:
        raise TpsvError(
            "bad_lexicon",
            f"{path} has {len(uses):,} different phonemes, not 1 to {MAX_PHONEMES:,}. Write lines "
            "of `word PH ON EMES`, with spaces between the phonemes.",
        )
    lone = [entry for entry in entries if entry.symbols[1:] == () and uses[entry.symbols[0]] == 1]
    if len(lone) > max(len(entries) / 2, _FEW_ENTRIES):
        raise _bad_symbol(
            lone[0].symbols[0], lone[0], path, "is one phoneme, as most words here are"
        )
    for symbol, count in uses.items():
        if count == 1 and _LIKE_A_WORD.fullmatch(symbol):
            entry = next(entry for entry in entries if symbol in entry.symbols)
            raise _bad_symbol(symbol, entry, path, "looks like a word")
    return uses


def _cells(line: str) -> list[str]:
    """Only quotes around a whole cell are taken off: in X-SAMPA one marks stress."""
    separator = found[1] if (found := _SEPARATOR.match(line)) else "\t"
    return [cell for cell in split_row(line, separator) if cell]


def _entry(cells: list[str], line: int, has_columns: bool) -> Entry | None:
    """Return None for an entry that is not one word: `<unk>`, a phrase or a lone accent."""
    written, *symbols = " ".join(cells).split() or [""]
    is_phrase = has_columns and len(cells) > 1 and cells[0] != written and cells[1][0] != "#"
    written = _VARIANT.sub("", written)
    word = lookup_key(written)
    if is_phrase or word.split() != [word] or _NOT_A_WORD.fullmatch(word):
        return None
    return Entry(
        word, tuple(symbol for symbol in symbols if symbol not in _SOUNDLESS), line, written
    )


def _without_comments(entries: list[Entry], phonemes: Collection[str]) -> list[Entry]:
    """A # starts a comment, unless the file follows it with phonemes that it uses elsewhere."""
    known = {symbol for entry in entries for symbol in _before_marks(entry.symbols)}
    marks = {
        symbol
        for _, symbols, *_ in entries
        for at, symbol in enumerate(symbols[:-1][:MAX_WORD_PHONEMES])
        if symbol[0] == "#" and known.issuperset(symbols[at + 1 :])
    }
    known.update(marks, phonemes)
    return [entry._replace(symbols=_before_comment(entry.symbols, known)) for entry in entries]


def _before_marks(symbols: Pronunciation) -> Iterable[str]:
    return takewhile(lambda symbol: symbol[0] != "#", symbols)


def _before_comment(symbols: Pronunciation, known: set[str]) -> Pronunciation:
    mark = None
    for at, symbol in enumerate(symbols):
        mark = at if symbol[0] == "#" else mark
        if symbol not in known:
            return symbols[:mark]
    return symbols


def _leading_numbers(entry: Entry) -> list[str]:
    return list(takewhile(_PROBABILITY.fullmatch, entry.symbols[:_MFA_COLUMNS]))


def _without_probabilities(entry: Entry, weighted: bool) -> Entry:
    """`weighted` says that every line of the file starts with a number."""
    numbers = _leading_numbers(entry)
    columns = len(numbers)
    if columns < _MFA_COLUMNS:
        # A bare `1` is also a phoneme of X-SAMPA, so it counts only in a whole column of numbers.
        columns = max(int(weighted), len(list(takewhile(lambda n: not n.isdecimal(), numbers))))
    return entry._replace(symbols=entry.symbols[columns:]) if columns else entry


def _checked(entry: Entry, path: Path) -> Entry:
    if not 1 <= len(entry.symbols) <= MAX_WORD_PHONEMES:
        raise TpsvError(
            "bad_lexicon",
            f"{entry.place(path)}: give {entry.word[:40]!r} 1 to {MAX_WORD_PHONEMES} "
            f"phonemes on its line, as in `word PH ON EMES`, or start the line with #.",
        )
    if number := next(filter(_FRACTION.fullmatch, entry.symbols), None):
        raise _bad_symbol(number, entry, path, "is a number among the phonemes")
    return entry


def _bad_symbol(symbol: str, entry: Entry, path: Path, fault: str) -> TpsvError:
    return TpsvError(
        "bad_lexicon",
        f"{entry.place(path)}: {symbol[:40]!r} in {entry.word[:40]!r} {fault}. Put spaces between "
        "phonemes, and start a title, header or comment with #.",
    )


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
