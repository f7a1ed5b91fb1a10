"""Pronunciations in the IPA, said with the nearest English phonemes."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tpsv.errors import TpsvError
from tpsv.files import LEXICON, read_config
from tpsv.text.dictionary import Entry
from tpsv.text.transcript import Pronunciation

TABLE = LEXICON / "borrowed.toml"
MAX_VARIANTS = 4
"""Of one pronunciation. Each makes alignment dearer, and a wrong word likelier to fit."""

# Spaces, stress, syllables and brackets part sounds. espeak-ng names a word's language, as (en).
_BOUNDARY = re.compile(r"\([a-z]{2,3}(?:-[a-z]+)*\)|[\sˈˌ'.‿|‖/\[\]()⁽⁾_↗↘↑↓-]")
# WikiPron writes a diphthong as two sounds, of which the second is marked as no syllable.
_BEFORE_GLIDE = re.compile(r" (?=\S[\u0300-\u036f]*\u032f)")
_BETWEEN_PRONUNCIATIONS = re.compile(r"[,;~](?= *[/\[])|, |(?<=[/\]]) (?=[/\[])")
_MARK_CATEGORIES = ("Mn", "Lm", "Sk", "Nd", "No", "Cf")


class _Letter(NamedTuple):
    base: str
    marks: frozenset[str]


_Key: TypeAlias = tuple[_Letter, ...]
_Choices: TypeAlias = tuple[Pronunciation, ...]


class Sound(NamedTuple):
    """A key of the table, and the English phonemes that may stand for it."""

    ipa: str
    choices: _Choices


class NotIpaError(ValueError):
    """Its argument is the symbol."""


class Borrowing:
    def __init__(self, phonemes: Sequence[str], overrides: Mapping[str, str]) -> None:
        self._phonemes = frozenset(phonemes)
        self._marks: dict[str, Sound] = {}
        self._runs: dict[str, list[Sound]] = {}
        sounds: dict[_Key, Sound] = {}
        for ipa, english in (*default_table().items(), *overrides.items()):
            sound = Sound(ipa, self._choices(ipa, english))
            if key := _letters(ipa):
                sounds[key] = sound
            else:
                self._marks[ipa] = sound
        self._by_first_letter: dict[str, list[tuple[_Key, Sound]]] = {}
        for key in sorted(sounds, key=_specificity, reverse=True):
            self._by_first_letter.setdefault(key[0].base, []).append((key, sounds[key]))

    def _choices(self, ipa: str, english: str) -> _Choices:
        choices = tuple(tuple(choice.split()) for choice in english.split("|"))
        if unknown := {phoneme for choice in choices for phoneme in choice} - self._phonemes:
            raise TpsvError(
                "bad_config",
                f"{ipa[:40]!r} cannot borrow {min(unknown)[:40]!r}. Mend `[borrowed]` in "
                f"language.toml: the model's phonemes are {' '.join(sorted(self._phonemes))}.",
            )
        return choices

    def resolve(self, entry: Entry, path: Path) -> list[Pronunciation]:
        """An entry that is all English phonemes, in capitals, is taken as it is."""
        english = tuple(symbol.rstrip("012") for symbol in entry.symbols)
        if self._phonemes.issuperset(english):
            return [english]
        try:
            if found := self.pronunciations(" ".join(entry.symbols)):
                return found
            fault = f"{entry.word[:40]!r} has no sound"
        except NotIpaError as error:
            fault = f"{error.args[0]!r} in {entry.word[:40]!r} is not a symbol of the IPA"
        raise TpsvError(
            "bad_lexicon",
            f"{entry.place(path)}: {fault}. Mend the line, or start it with #.",
        )

    def pronunciations(self, ipa: str) -> list[Pronunciation]:
        """The nearest comes first. `ipa` may be several, as in `/a/, /b/`."""
        each = map(self.sounds, _BETWEEN_PRONUNCIATIONS.split(ipa))
        return list(dict.fromkeys(found for sounds in each for found in _variants(sounds)))

    def sounds(self, ipa: str) -> list[Sound]:
        runs = _BOUNDARY.split(_BEFORE_GLIDE.sub("", unicodedata.normalize("NFD", ipa)))
        for run in runs:
            if run not in self._runs:
                self._runs[run] = list(self._cut(_letters(run)))
        return [sound for run in runs for sound in self._runs[run]]

    def _cut(self, letters: _Key) -> Iterator[Sound]:
        while letters:
            candidates = self._by_first_letter.get(letters[0].base, ())
            key, sound = next((each for each in candidates if _fits(each[0], letters)), ((), None))
            if sound is None:
                raise NotIpaError(letters[0].base)
            yield sound
            left = {m for k, own in zip(key, letters, strict=False) for m in own.marks - k.marks}
            yield from (self._marks[mark] for mark in sorted(left & self._marks.keys()))
            letters = letters[len(key) :]


@cache
def default_table() -> dict[str, str]:
    return read_config(TABLE, dict[str, str])


def _letters(ipa: str) -> _Key:
    """Each letter with the diacritics, length and tone that follow it."""
    letters: list[_Letter] = []
    for character in unicodedata.normalize("NFD", ipa):
        if unicodedata.category(character) not in _MARK_CATEGORIES and character not in ':"':
            letters.append(_Letter(character, frozenset()))
        elif letters and character not in "\u0361\u035c":  # A tie bar is written or not, at will.
            letters[-1] = _Letter(letters[-1].base, letters[-1].marks | {character})
    return tuple(letters)


def _specificity(key: _Key) -> tuple[int, int]:
    return len(key), sum(len(letter.marks) for letter in key)


def _fits(key: _Key, letters: _Key) -> bool:
    return len(key) <= len(letters) and all(
        wanted.base == letter.base and wanted.marks <= letter.marks
        for wanted, letter in zip(key, letters, strict=False)
    )


def _variants(sounds: Sequence[Sound]) -> list[Pronunciation]:
    """Those that depart least from the first choices. A doubled phoneme is said once."""
    departures: dict[Pronunciation, int] = {(): 0}
    for sound in sounds:
        longer = sorted(
            (
                (so_far + rank, said + (choice[1:] if choice[:1] == said[-1:] else choice))
                for said, so_far in departures.items()
                for rank, choice in enumerate(sound.choices)
            ),
            key=lambda variant: variant[0],
        )
        departures = {}
        for count, said in longer[:MAX_VARIANTS]:
            departures.setdefault(said, count)
    return [said for said in departures if said]
