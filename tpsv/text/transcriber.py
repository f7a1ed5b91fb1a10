"""Text as people type it, to the words and sounds that it may be spoken with."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from tpsv.errors import TpsvError
from tpsv.text.lexicon import Lexicon
from tpsv.text.numbers import Rules, number_phrases, phrases_by
from tpsv.text.spelling import (
    CUTS,
    cut,
    hidden_boundaries,
    lower_case,
    respell,
    tidy,
    without_accents,
)
from tpsv.text.transcript import Token, Transcript, Word, unknown_words, words_of

# Two minutes of fast speech is about 450 words and 2,500 characters.
MAX_TEXT_CHARACTERS = 10_000
MAX_TEXT_WORDS = 3_000
"""Counts the words of every reading of a number, since each one costs alignment time."""
MAX_UNSPACED_WORD_CHARACTERS = 16
MAX_UNKNOWN_SHARE = 0.34
"""Of the words of a corpus's transcript. With more, too little is left to hold an alignment."""

LEXICON_ADVICE = (
    "Mend the spelling, or write a file of `word PH ON EMES` lines and give it with "
    "--lexicon FILE or TPSV_LEXICON. For a built-in language other than English, write the "
    "sounds in IPA and name the file for it, as words.es.dict."
)


class UnknownWordsError(TpsvError):
    words: tuple[str, ...] = ()

    @classmethod
    def of(cls, words: Collection[str]) -> Self:
        error = cls("unknown_words", f"{not_in_lexicon(words)} {LEXICON_ADVICE}")
        error.words = tuple(words)
        return error


def not_in_lexicon(words: Iterable[str]) -> str:
    return f"Not in the lexicon: {', '.join(words)}."


@dataclass(frozen=True)
class Transcriber:
    lexicon: Lexicon
    digit_names: Sequence[Sequence[str]]
    number_rules: Rules
    ignore_accents: bool
    respellings: Mapping[str, str]

    def transcribe(self, texts: Iterable[str]) -> list[Transcript]:
        transcripts = [self._transcript(text) for text in texts]
        _refuse_unknown(transcripts)
        return transcripts

    def transcribe_loosely(self, text: str) -> Transcript:
        transcript = self._transcript(text)
        if sum(not token.is_known for token in transcript) > MAX_UNKNOWN_SHARE * len(transcript):
            _refuse_unknown([transcript])
        return transcript

    def check_words(self, texts: Iterable[str]) -> None:
        """Keeps no transcripts, so that a list of any length fits in memory."""
        _refuse_unknown(map(self._transcript, dict.fromkeys(texts)))

    def group_readings(self, digits: str) -> list[Transcript]:
        """Each way to say the digits together whose words the lexicon has, with a token a word."""
        phrases = phrases_by("group", digits, self.number_rules)
        readings = (tuple(map(self._number_word, phrase)) for phrase in phrases)
        return [
            tuple(Token(word.spelling, ((word,),)) for word in words)
            for words in readings
            if all(word.pronunciations for word in words)
        ]

    def _transcript(self, text: str) -> Transcript:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise _too_long(f"{MAX_TEXT_CHARACTERS:,} characters")
        tokens = tuple(self._tokens(tidy(text), 0))
        words = words_of(tokens)
        if not words:
            raise TpsvError("empty_text", "The text has no words. Give the words that are spoken.")
        if len(words) > MAX_TEXT_WORDS:
            raise _too_long(f"{MAX_TEXT_WORDS:,} words")
        return tokens

    def _tokens(self, text: str, level: int) -> Iterator[Token]:
        """Split the text, and split each piece further only while it is unknown."""
        for piece in cut(text, CUTS[level]):
            word = self._word(piece)
            if not word.pronunciations and (readings := self._number(piece)):
                yield Token(piece.strip("'"), readings)
            elif word.pronunciations:
                yield Token(piece.strip("'"), ((word,),))
            elif level < len(CUTS) - 1:
                yield from self._tokens(piece, level + 1)
            else:
                yield from (Token(part, ((self._exactly(part),),)) for part in self._parts(piece))

    def _word(self, piece: str) -> Word:
        # An outer apostrophe may be a quotation mark or part of the word, as in 'em.
        bare = piece.strip("'")
        word = self._exactly(bare, piece)
        if word.pronunciations:
            return word
        plain = without_accents(bare) if self.ignore_accents else bare
        # The candidates are tried in turn, and the first known one is taken.
        candidates = [[f"{bare}.", plain], *([each] for each in respell(plain, self.respellings))]
        found = (self._any_of(spellings).pronunciations for spellings in candidates)
        return Word(word.spelling, next(filter(None, found), ()))

    def _exactly(self, *written: str) -> Word:
        """Look a word up ignoring only its letter case. In Turkish, I is the capital of ı."""
        forms = (form for each in written for form in (each, each.replace("I", "ı")))
        return self._any_of([*dict.fromkeys(map(lower_case, forms))])

    def _parts(self, piece: str) -> list[str]:
        """Split `piece` into the fewest known words, followed by any remainder that is unknown."""
        places = [0, *hidden_boundaries(piece), len(piece)]
        best = {0: (0, 0)}  # For each position: the words needed to reach it, and the last cut.
        for number, start in enumerate(places):
            if start not in best:
                continue
            count = best[start][0] + 1
            for end in places[number + 1 : number + 1 + MAX_UNSPACED_WORD_CHARACTERS]:
                is_better = end not in best or count <= best[end][0]
                if is_better and self._exactly(piece[start:end]).pronunciations:
                    best[end] = count, start
        ends = [len(piece), max(best)]
        while ends[-1]:
            ends.append(best[ends[-1]][1])
        return [piece[start:end] for start, end in pairwise(reversed(ends)) if start < end]

    def _number(self, piece: str) -> tuple[tuple[Word, ...], ...]:
        phrases = number_phrases(piece.strip("'").lower(), self.number_rules)
        return tuple(tuple(map(self._number_word, phrase)) for phrase in phrases)

    def _number_word(self, item: str) -> Word:
        is_digit = len(item) == 1 and item.isdecimal()
        return self._any_of(self.digit_names[int(item)] if is_digit else item.split("|"))

    def _any_of(self, spellings: Sequence[str]) -> Word:
        """Join the pronunciations of all the spellings, under the first known one."""
        known = {name: own for name in spellings if (own := self.lexicon.pronunciations(name))}
        sounds = dict.fromkeys(each for own in known.values() for each in own)
        return Word(next(iter(known), spellings[0]), tuple(sounds))


def _too_long(limit: str) -> TpsvError:
    return TpsvError(
        "text_too_long", f"The text is over the limit of {limit}. Split it and its recording."
    )


def _refuse_unknown(transcripts: Iterable[Transcript]) -> None:
    if unknown := dict.fromkeys(word for each in transcripts for word in unknown_words(each)):
        raise UnknownWordsError.of(unknown)
