"""A language's phonemes, with their IPA symbols and phonetic groups."""

from pathlib import Path

from tpsv.files import Settings, read_config

PHONEME_FILE = "phonemes.toml"


class Phoneme(Settings, frozen=True):
    ipa: str = ""
    group: str = ""
    other_ipa: tuple[str, ...] = ()

    @property
    def is_vowel(self) -> bool:
        return self.group.endswith("vowels")

    def label(self, symbol: str) -> str:
        return symbol if self.ipa in ("", symbol) else f"{symbol} {self.ipa}"


class _PhonemeFile(Settings, frozen=True):
    phonemes: dict[str, Phoneme]


def read_phonemes(folder: Path) -> dict[str, Phoneme]:
    """By the lexicon's symbol. Empty for a language whose folder has no phonemes.toml."""
    path = folder / PHONEME_FILE
    return read_config(path, _PhonemeFile).phonemes if path.exists() else {}
