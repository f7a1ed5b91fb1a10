"""The forms in which written words are compared, and the places where text may be cut."""

import re
import unicodedata
from collections.abc import Mapping

from tpsv.errors import TpsvError

MAX_RESPELLINGS = 32

_LOOKALIKES = str.maketrans(dict.fromkeys("’‘‛ʼ`´′", "'") | dict.fromkeys("‐‑", "-"))
JOINERS = "\u200c\u200d"
"""Invisible, but part of the spelling of Persian and Indic names."""
_ZERO_WIDTH_SPACE = "\u200b"
# Unicode files these under punctuation, but a reader says them aloud.
_SPOKEN_MARKS = "&%@#"
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
)

# Ever finer cuts, as patterns over a text's shape: L a letter, D a digit, S a spoken symbol.
CUTS = (
    re.compile(r"'?[LDS](?:\S*[LDS])?'?"),  # iron-grey, u.s.a
    re.compile(r"D+(?:[,.:]D+)+L*|'?[LD]+(?:'[LD]+)*'?|S"),  # 1,000  3.5  don't
    re.compile(r"'?[LD]+(?:'[LD]+)*'?|S"),  # 4,8,1
    re.compile(r"L+(?:'L+)*|D+|S"),  # b12
)


def tidy(text: str) -> str:
    """Normalise look-alikes to plain apostrophes and ASCII digits, and drop invisible marks."""
    if text.isascii():
        return text.replace("`", "'")
    text = text.translate(_LOOKALIKES).replace(_ZERO_WIDTH_SPACE, " ")
    visible = (str(unicodedata.decimal(c, c)) for c in text if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFKC", "".join(visible))


def printable(text: str) -> str:
    """Replace line breaks and escape codes with spaces, so that the text is safe to print."""
    return "".join(c if c.isprintable() or c in JOINERS else " " for c in text)


def lookup_key(word: str) -> str:
    """Fold the letter case, so that these match: `STRASSE` and `Straße`, `ΟΔΌΣ` and `οδός`."""
    return unicodedata.normalize("NFC", lower_case(tidy(word)).casefold())


def lower_case(word: str) -> str:
    """Like `str.lower`, which however gives the Turkish İ a second dot."""
    return word.lower().replace("i\u0307", "i")


def capitalised(sentence: str) -> str:
    """Capitalise the first letter, unless its capital is ambiguous, as for i (I or İ) and ß."""
    first, capital = sentence[0], sentence[0].title()
    return capital + sentence[1:] if first != "i" and capital.lower() == first else sentence


def without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def respell(word: str, rules: Mapping[str, str]) -> list[str]:
    """Return the other spellings that any combination of the regex substitutions gives."""
    spellings = [lower_case(word)]
    try:
        for pattern, replacement in rules.items():
            changed = [re.sub(pattern, replacement, each) for each in spellings]
            spellings = [*dict.fromkeys(spellings + changed)][:MAX_RESPELLINGS]
    except (re.error, IndexError) as error:
        raise TpsvError("bad_config", f"Mend the respellings in language.toml: {error}.") from error
    return spellings[1:]


def cut(text: str, pattern: re.Pattern[str]) -> list[str]:
    """The pieces of `text` whose shape matches one of `CUTS`."""
    shape = "".join(map(_shape, text))
    return [text[match.start() : match.end()] for match in pattern.finditer(shape)]


def hidden_boundaries(piece: str) -> list[int]:
    """Where a word may end with no space after it: in `l'eau`, or in a script without spaces."""
    return [
        at
        for at in range(1, len(piece))
        # What follows an elision is a word, and the s of a possessive is none.
        if (piece[at - 1] == "'" and piece[at:].lower() != "s")
        or (_UNSPACED.search(piece, at - 1, at + 1) and unicodedata.category(piece[at])[0] != "M")
    ]


def _shape(character: str) -> str:
    # Not `\w`, which leaves out the vowel signs of scripts such as Devanagari and Thai.
    category = unicodedata.category(character)
    if character.isspace():
        return " "
    if category == "Nd":
        return "D"
    if category[0] in "LMN":
        return "L"
    if category[0] == "S" or character in _SPOKEN_MARKS:
        return "S"
    return character if character in "',.:" else "-"
