"""A TextGrid's labels, however they are spelled, as the lexicon's phoneme symbols."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec

from tpsv.errors import TpsvError
from tpsv.files import Settings, read_config
from tpsv.text.phonemes import read_phonemes

LABEL_FILE = "labels.toml"
LEFT_OUT = ""
"""The symbol of a pause, a noise, or a sound that matches no single phoneme."""

_PAUSE = re.compile(r"(sil|sp|pau|epi|h#|spn|nsn|[#_]|<.*>|\[.*\]|\{.*\}|\+.*\+)?", re.IGNORECASE)
_PLACE_IN_WORD = re.compile(r"_[BIES]$", re.IGNORECASE)  # Kaldi adds it.
_STRESS_DIGIT = re.compile(r"(?<=\D)[012]$")
# IPA's stress marks, syllable breaks and tie bars, and the slashes around a phoneme.
_MARKS = re.compile("[ˈˌ'./\u0361\u035c]")


class _LabelFile(Settings, frozen=True):
    left_out: tuple[str, ...] = ()
    same_as: dict[str, str] = msgspec.field(default_factory=dict)


@dataclass(frozen=True)
class Spellings:
    symbol_of: dict[str, str]
    all_capitals: bool
    """Whether all the lexicon's symbols are in capitals. If not, case may tell phonemes apart."""

    def symbol(self, label: str) -> str | None:
        """None for an unknown label."""
        # `#` and `_` are pauses to some labellers, and sounds in some lexicons.
        if is_pause(label) and not (len(label) == 1 and label in self.symbol_of):
            return LEFT_OUT
        bare = _PLACE_IN_WORD.sub("", label)
        plain = _plain(bare)
        unstressed = _STRESS_DIGIT.sub("", plain)
        folded = unstressed.upper() if self.all_capitals else unstressed
        forms = (label, bare, plain, folded, plain.removesuffix("ː"))
        return next((self.symbol_of[form] for form in forms if form in self.symbol_of), None)


def is_pause(label: str) -> bool:
    return _PAUSE.fullmatch(label) is not None


@lru_cache(maxsize=4)
def read_spellings(folder: Path, symbols: tuple[str, ...]) -> Spellings:
    path = folder / LABEL_FILE
    others = read_config(path, _LabelFile) if path.exists() else _LabelFile()
    if strangers := set(others.same_as.values()) - set(symbols):
        raise TpsvError("bad_config", f"Mend {path}: the model has no phoneme {min(strangers)!r}.")
    symbol_of = {_plain(symbol): symbol for symbol in symbols}
    symbol_of |= dict.fromkeys(map(_plain, others.left_out), LEFT_OUT) | others.same_as
    for symbol, phoneme in read_phonemes(folder).items():
        if symbol in symbols:
            symbol_of |= dict.fromkeys(map(_plain, (phoneme.ipa, *phoneme.other_ipa)), symbol)
    symbol_of.pop("", None)
    all_capitals = all(symbol == symbol.upper() or is_pause(symbol) for symbol in symbols)
    return Spellings(symbol_of | {symbol: symbol for symbol in symbols}, all_capitals)


def _plain(label: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFC", label)).replace(":", "ː")
