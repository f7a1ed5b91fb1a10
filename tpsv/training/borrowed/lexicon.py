"""A user's lexicons as IPA: whether they are, and which of their words suit a prompt."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tpsv.corpus.problems import Problem
from tpsv.errors import TpsvError
from tpsv.text.borrowing import Borrowing, NotIpaError
from tpsv.text.dictionary import Entry, read_entries
from tpsv.text.language import Language
from tpsv.text.transcript import Pronunciation
from tpsv.training.data.vocabulary import WORD_PHONEMES

MOST_FAULTY_SHARE = 0.02
"""A lexicon from the web has some lines that are not IPA. With more, it is in other symbols."""
_PROMPT_WORDS = 200
_ENOUGH_WORDS = 30
_CANDIDATES = 5000
# Pinyin, ARPAbet and plain spelling can be read as IPA too, but have none of these.
_IPA_LETTER = re.compile("[\u0250-\u02afŋθβχˈː]")


@dataclass(frozen=True)
class IpaLexicon:
    """faults: a problem for each line that is not IPA, which `entries` leave out"""

    entries: list[Entry]
    faults: list[Problem]
    has_ipa_letters: bool

    @classmethod
    def read(cls, paths: Sequence[Path], phonemes: Sequence[str]) -> Self:
        borrowing, entries, faults, characters = Borrowing(phonemes, {}), [], [], set[str]()
        for path in paths:
            own = read_entries(path)
            characters.update(*{symbol for entry in own for symbol in entry.symbols})
            # Only lines with a strange character are borrowed now, since all would take a minute.
            strange = {each for each in characters if not _is_ipa(borrowing, each)}
            for entry in own:
                try:
                    if not strange.isdisjoint("".join(entry.symbols)):
                        borrowing.resolve(entry, path)
                    entries.append(entry)
                except TpsvError as error:
                    what = error.message.removeprefix(f"{entry.place(path)}: ")
                    faults.append(Problem(entry.place(path), what))
        return cls(entries, faults, bool(_IPA_LETTER.search("".join(characters))))

    @property
    def can_be_borrowed(self) -> bool:
        return len(self.faults) <= MOST_FAULTY_SHARE * (len(self.entries) + len(self.faults))

    def prompt_words(self, language: Language, seed: int) -> list[str]:
        """A random few. Those of middle length that are no names are taken, if there are enough."""
        order = np.random.default_rng(seed).permutation(len(self.entries))
        spelt = dict.fromkeys(self.entries[place].written for place in order[:_CANDIDATES].tolist())
        words = [word for word in spelt if _is_plain(word)]
        best = _distinct(language, [word for word in words if word == word.lower()], WORD_PHONEMES)
        if len(best) < _ENOUGH_WORDS:
            best = _distinct(language, words, range(1, WORD_PHONEMES.stop * 2))
        return sorted(best)


def _is_ipa(borrowing: Borrowing, character: str) -> bool:
    try:
        borrowing.sounds(character)
    except NotIpaError:
        return False
    return True


def _is_plain(word: str) -> bool:
    return word.isalpha() or all(unicodedata.category(each)[0] in "LM" for each in word)


def _distinct(language: Language, words: Sequence[str], lengths: range) -> list[str]:
    """Any two differ by more than one phoneme, however each is said."""
    lexicon, chosen, taken = language.lexicon(), list[str](), set[Pronunciation]()
    for word in words:
        if len(chosen) == _PROMPT_WORDS:
            break
        try:
            sounds = lexicon.pronunciations(word)
        except TpsvError:
            continue  # It has no sound, as a lone glottal stop.
        near = {each for said in sounds for each in _with_one_unknown(said)}
        if sounds and len(sounds[0]) in lengths and taken.isdisjoint(near):
            chosen.append(word)
            taken |= near
    return chosen


def _with_one_unknown(said: Pronunciation) -> Iterator[Pronunciation]:
    """Two pronunciations share one of these if they are at most one edit apart."""
    for at in range(len(said) + 1):
        yield *said[:at], "?", *said[at:]
        yield *said[:at], "?", *said[at + 1 :]
