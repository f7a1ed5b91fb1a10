"""What the transcripts hold: how common each phoneme is, and which words suit a prompt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tpsv.text.language import Language
from tpsv.text.transcript import Word
from tpsv.training.data.grouping import by_speaker
from tpsv.training.data.survey import UsableUtterance, transcribed

_PROMPT_WORDS = 500
_ENOUGH_WORDS = 100
WORD_PHONEMES = range(4, 10)
_TOKENS_A_PHONEME = 30


@dataclass(frozen=True)
class Vocabulary:
    """Counts of phonemes, of the speakers who said each word, and of the ways it was written."""

    phonemes: Counter[str]
    speakers: Counter[Word]
    written: Counter[tuple[Word, str]]

    @classmethod
    def of(cls, language: Language, speech: Sequence[UsableUtterance]) -> Self:
        counts = cls(Counter(), Counter(), Counter())
        for own in by_speaker(transcribed(speech)).values():
            said = {}
            for each in own:
                for token in language.transcribe_loosely(each.utterance.text or ""):
                    words = token.readings[0]
                    counts.phonemes.update(token.usual_phonemes)
                    # An elided word, such as l', cannot be said alone.
                    if len(words) == 1 and token.is_known and not token.text.endswith("'"):
                        said[words[0]] = 1
                        counts.written[words[0], token.text] += 1
            counts.speakers.update(said)
        return counts

    def rare_phonemes(self, symbols: Sequence[str]) -> list[str]:
        return [symbol for symbol in symbols if self.phonemes[symbol] < _TOKENS_A_PHONEME]

    def prompt_words(self) -> list[str]:
        """Those that most speakers said. No two sound alike, or the entropy would be overstated."""
        words, sounds = [], set[tuple[str, ...]]()
        for word, _ in self.speakers.most_common():
            if sounds.isdisjoint(word.pronunciations):
                sounds.update(word.pronunciations)
                words.append(word)
        # If too few words are suitable, all of them are used.
        for suits in self._is_well_trained, _is_of_middle_length, self._is_shared:
            if len(better := list(filter(suits, words))) >= min(_ENOUGH_WORDS, len(words)):
                words = better
        usual = {word: text for (word, text), _ in reversed(self.written.most_common())}
        return [w.spelling if usual[w].isupper() else usual[w] for w in words[:_PROMPT_WORDS]]

    def _is_well_trained(self, word: Word) -> bool:
        return not any(map(self.rare_phonemes, word.pronunciations))

    def _is_shared(self, word: Word) -> bool:
        return self.speakers[word] > 1


def _is_of_middle_length(word: Word) -> bool:
    return all(len(sounds) in WORD_PHONEMES for sounds in word.pronunciations)
