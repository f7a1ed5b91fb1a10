"""A prompt as a synthesiser should say it, for someone who listens instead of reading."""

import math
from dataclasses import dataclass
from functools import cache
from xml.sax.saxutils import escape, quoteattr

from tpsv.files import LEXICON, read_config
from tpsv.text.language import ENGLISH, LanguageSettings

_GROUP_DIGITS = 4
_BETWEEN_GROUPS = '<break time="600ms"/>'


@dataclass(frozen=True)
class SpokenPrompt:
    """`ssml` is a whole `<speak>` element. `text` is for a synthesiser that takes no SSML."""

    text: str
    ssml: str


def spoken(prompt: str, language: str | None = None) -> SpokenPrompt:
    """Digits come in groups. Commas keep them single in every engine, which `<say-as>` does not.

    `language` is the code of one that comes with tpsv.
    """
    # Engines assume English, and callers' programs cut off its root as a bare `<speak>`.
    code = None if language == ENGLISH.name else language
    words = prompt.split()
    if all(len(word) == 1 and word.isdecimal() for word in words):
        # In German, "5." is "fifth".
        names = [_digit_names(code)[int(word)] for word in words] if code else words
        parts = [f"{', '.join(group)}." for group in _groups(names)]
    else:
        parts = [" ".join(words)]
    content = _BETWEEN_GROUPS.join(escape(_without_controls(part)) for part in parts)
    root = f"speak xml:lang={quoteattr(code)}" if code else "speak"
    return SpokenPrompt(" ".join(parts), f'<{root}><prosody rate="90%">{content}</prosody></speak>')


@cache
def _digit_names(code: str) -> tuple[str, ...]:
    settings = read_config(LEXICON / code / "language.toml", LanguageSettings)
    return tuple(names[0] for names in settings.digits)


def _groups(digits: list[str]) -> list[list[str]]:
    """As even as can be, so that no digit is left alone at the end."""
    count = math.ceil(len(digits) / _GROUP_DIGITS)
    return [digits[len(digits) * n // count : len(digits) * (n + 1) // count] for n in range(count)]


def _without_controls(text: str) -> str:
    """XML has no way to write them, even escaped."""
    return "".join(character for character in text if " " <= character not in "\ufffe\uffff")
