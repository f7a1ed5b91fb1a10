"""All that tpsv knows of a language, from one folder of data files."""

import math
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Self

import msgspec

from tpsv.errors import TpsvError
from tpsv.files import LEXICON, MAX_CONFIG_BYTES, Settings, read_config, read_text
from tpsv.text.grammar import Grammar, RandBelow, read_grammar, read_lines, read_word_list
from tpsv.text.groups import Lattice, lattice_of, number_words
from tpsv.text.lexicon import Lexicon
from tpsv.text.phonemes import Phoneme, read_phonemes
from tpsv.text.transcriber import Transcriber
from tpsv.text.transcript import Token, Transcript, Word, words_of

ENGLISH = LEXICON / "en"
MAX_DIGITS = 32
DRAWN_ENROLMENT_SENTENCES = 12

_Names = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
_TenNames = Annotated[tuple[_Names, ...], msgspec.Meta(min_length=10, max_length=10)]


class BaseDictionary(Settings, frozen=True):
    """A sorted dictionary, in the language's folder or in an installed package."""

    path: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]
    # No dots: finding a submodule would import its parent.
    package: Annotated[str, msgspec.Meta(pattern=r"^\w+$")] | None = None

    def locate(self, folder: Path) -> Path:
        if self.package is None:
            return folder / self.path
        # English models of format 1 may name PocketSphinx's copy of the same dictionary.
        if (self.package, self.path) == ("pocketsphinx", "model/en-us/cmudict-en-us.dict"):
            return ENGLISH / "cmudict.sorted"
        spec = find_spec(self.package)
        if spec is None or spec.origin is None:
            raise TpsvError(
                "missing_package", f"The dictionary is in the package {self.package}. Install it."
            )
        return Path(spec.origin).parent / self.path


class LanguageSettings(Settings, frozen=True):
    base: BaseDictionary | None = None
    borrows: bool = False
    """Whether its dictionaries are in the IPA, to be said with the nearest English phonemes."""
    borrowed: dict[str, str] = msgspec.field(default_factory=dict)
    ignore_accents: bool = False
    digits: _TenNames = tuple((digit,) for digit in "0123456789")
    numbers: dict[str, dict[str, list[str]]] = msgspec.field(default_factory=dict)
    needs_pause: tuple[str, ...] = ()
    respellings: dict[str, str] = msgspec.field(default_factory=dict)


def built_in_languages() -> tuple[str, ...]:
    return tuple(sorted(path.parent.name for path in LEXICON.glob("*/language.toml")))


@dataclass(frozen=True)
class Language:
    """It holds paths instead of dictionaries, so it is small to pickle and sees every edit."""

    folder: Path
    phonemes: tuple[str, ...]
    settings: LanguageSettings
    base: Path | None
    dictionaries: tuple[Path, ...]

    @classmethod
    def load(
        cls, folder: Path, phonemes: Sequence[str], extra_lexicons: Sequence[Path] = ()
    ) -> Self:
        folder = folder.absolute()
        config = folder / "language.toml"
        settings = read_config(config, LanguageSettings) if config.exists() else LanguageSettings()
        base = settings.base.locate(folder) if settings.base else None
        dictionaries = (*sorted(folder.glob("*.dict")), *(p.absolute() for p in extra_lexicons))
        if base is None and not dictionaries:
            raise TpsvError("bad_lexicon", f"{folder} has no dictionary. Add a .dict file to it.")
        language = cls(folder, tuple(phonemes), settings, base, dictionaries)
        language.lexicon()  # A bad file is named now, not in the middle of a job.
        return language

    @property
    def code(self) -> str | None:
        """Such as `es`. None for the language of a trained model."""
        return self.folder.name if self.folder.parent == LEXICON.absolute() else None

    def lexicon(self) -> Lexicon:
        borrowed = self.settings.borrowed if self.settings.borrows else None
        return Lexicon(self.dictionaries, self.phonemes, self.base, borrowed)

    @cached_property
    def messages(self) -> dict[str, str]:
        """What speakers are told, by key. Empty for a folder without messages.json."""
        return _read_messages(self.folder)

    @property
    def inventory(self) -> dict[str, Phoneme]:
        return read_phonemes(self.folder)

    def transcribe(self, text: str) -> Transcript:
        return self.transcribe_all([text])[0]

    def transcribe_all(self, texts: Iterable[str]) -> list[Transcript]:
        """One error names the unknown words of all the texts."""
        return self._transcriber().transcribe(texts)

    def transcribe_loosely(self, text: str) -> Transcript:
        """A few words may be unknown. That suits a corpus, and never a prompt or a take."""
        return self._transcriber().transcribe_loosely(text)

    def check_words(self, texts: Iterable[str]) -> None:
        self._transcriber().check_words(texts)

    def _transcriber(self) -> Transcriber:
        rules = self.settings
        return Transcriber(
            self.lexicon(), rules.digits, rules.numbers, rules.ignore_accents, rules.respellings
        )

    @property
    def has_prompts(self) -> bool:
        return any((self.folder / name).exists() for name in ("prompts.toml", "words.txt"))

    @cached_property
    def grammar(self) -> Grammar:
        if (path := self.folder / "prompts.toml").exists():
            return read_grammar(path)
        if (path := self.folder / "words.txt").exists():
            return read_word_list(path)
        raise TpsvError(
            "bad_grammar", f"{self.folder} has no prompts. Add prompts.toml or words.txt to it."
        )

    @property
    def prompt_bits(self) -> float:
        """The entropy of a drawn sentence. All are equally likely, so it is the min-entropy too."""
        return math.log2(self.grammar.size)

    def sentence(self, randbelow: RandBelow = secrets.randbelow) -> str:
        prompt = self.grammar.sentence(randbelow(self.grammar.size))
        self.check_words([prompt])  # Nobody should be asked to read what cannot be verified.
        return prompt

    def digits(self, count: int, randbelow: RandBelow = secrets.randbelow) -> str:
        if not 1 <= count <= MAX_DIGITS:
            raise TpsvError("bad_digit_count", f"Ask for 1 to {MAX_DIGITS} digits, not {count}.")
        known = self.lexicon().pronunciations
        names = enumerate(self.settings.digits)
        if unnamed := [str(digit) for digit, own in names if not any(map(known, own))]:
            raise TpsvError(
                "unknown_words",
                f"The lexicon cannot say {', '.join(unnamed)}. Ask for a sentence, or list the ten "
                f"digits' words as `digits` in {self.folder / 'language.toml'}.",
            )
        return " ".join(str(randbelow(10)) for _ in range(count))

    def digits_if_all(self, transcript: Transcript) -> Transcript:
        """The `number_words`, if the text can be read as nothing but digits."""
        names = {name for own in self.settings.digits for name in own}
        are_digits = (
            any(all(word.spelling in names for word in reading) for reading in token.readings)
            for token in transcript
        )
        return self.number_words if all(are_digits) else ()

    def lattice(self, transcript: Transcript) -> Lattice:
        """The text as it is written, and with its digits in any of the language's groups."""
        return lattice_of(transcript, self._transcriber().group_readings)

    @cached_property
    def number_words(self) -> Transcript:
        digits = tuple(Token(word.spelling, ((word,),)) for word in self.digit_words)
        return number_words(digits, self._transcriber().group_readings)

    @cached_property
    def digit_words(self) -> list[Word]:
        """The names of digits that the lexicon can say."""
        names = [name for own in self.settings.digits for name in own]
        known = filter(self.lexicon().pronunciations, names)
        return [word for name in known for word in words_of(self.transcribe(name))]

    @cached_property
    def enrolment_sentences(self) -> tuple[str, ...]:
        """The lines of enrolment.txt, or drawn sentences for a language without one."""
        path = self.folder / "enrolment.txt"
        lines = read_lines(path) if path.exists() else []
        return tuple(lines or (self.sentence() for _ in range(DRAWN_ENROLMENT_SENTENCES)))


@cache
def built_in_messages(code: str | None) -> dict[str, str]:
    return _read_messages(LEXICON / code) if code else {}


def _read_messages(folder: Path) -> dict[str, str]:
    path = folder / "messages.json"
    if not path.exists():
        return {}
    try:
        return msgspec.json.decode(read_text(path, MAX_CONFIG_BYTES), type=dict[str, str])
    except msgspec.DecodeError as error:
        raise TpsvError(
            "bad_config", f"Mend {path}: {error}. Write one object of keys and texts."
        ) from error
