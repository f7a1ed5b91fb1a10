"""A text as the sounds that it may be spoken with."""

from dataclasses import dataclass
from typing import TypeAlias

Pronunciation: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Word:
    spelling: str
    pronunciations: tuple[Pronunciation, ...]


@dataclass(frozen=True)
class Token:
    """One written item. A word has one reading; `63` has "sixty three" and "six three"."""

    text: str
    readings: tuple[tuple[Word, ...], ...]

    @property
    def usual_phonemes(self) -> list[str]:
        """The phonemes of the first reading, in each word's first pronunciation."""
        return [symbol for word in self.readings[0] for symbol in word.pronunciations[0]]


Transcript: TypeAlias = tuple[Token, ...]


def words_of(transcript: Transcript) -> list[Word]:
    """List the words of every reading."""
    return [word for token in transcript for reading in token.readings for word in reading]
