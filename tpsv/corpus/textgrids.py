"""Reading a recording's own Praat TextGrid, and writing one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import TypeAlias

from tpsv.corpus.labels import LABEL_FILE, is_pause, read_spellings
from tpsv.corpus.records import MAX_RECORDING_SECONDS, files_beside
from tpsv.errors import TpsvError
from tpsv.files import PathName, decode_text, read_bytes
from tpsv.text.language import Language
from tpsv.units import Seconds

MAX_TEXTGRID_BYTES = 64 * 2**20
SUFFIX = ".TextGrid"
WORD_TIER, PHONEME_TIER = "words", "phones"
_LABELS_SHOWN = 12
_ENTRY = attrgetter("start", "end", "label")

_PHONEME_NAME = re.compile(r"(\b|_)(phones?|phonemes?|phons?|phn|segments?|ipa|arpabet)\b", re.I)
_WORD_NAME = re.compile(r"(\b|_)(words?|wrd|ort|ort-mau)\b", re.I)
# Praat's long and short formats hold the same texts and numbers in the same order. The rest, such
# as `xmin =`, `item [1]:` or a line after `!`, is comment.
_VALUE = re.compile(r'"(?P<text>(?:[^"]++|"")*+)"|![^\n]*+|(?<![^\s=])(?P<number>[-+.\d]\S*+)')


@dataclass(frozen=True, slots=True)
class Segment:
    label: str
    start: Seconds
    end: Seconds


_Tier: TypeAlias = tuple[str, list[Segment]]


def textgrid_beside(audio_path: PathName) -> Path | None:
    return next(files_beside(audio_path, SUFFIX, ".textgrid", ".Textgrid", ".TEXTGRID"), None)


def read_phonemes(path: Path, language: Language, tier: str | None = None) -> tuple[Segment, ...]:
    """Read `tier`, or else the obvious one, as the lexicon's symbols, and drop the pauses."""
    spellings = read_spellings(language.folder, language.phonemes)
    name, segments = _phoneme_tier(path, _read_tiers(path), tier)
    symbols = {label: spellings.symbol(label) for label in sorted({s.label for s in segments})}
    if unknown := [label for label, symbol in symbols.items() if symbol is None]:
        shown = ", ".join(repr(label[:20]) for label in unknown[:_LABELS_SHOWN])
        raise TpsvError(
            "unknown_labels",
            f"Tier {name!r} of {path} has labels that are no phonemes: {shown}"
            f"{' and more' if unknown[_LABELS_SHOWN:] else ''}. "
            "Write the lexicon's symbols, name another tier with --tier, or map the labels in "
            f"{language.folder / LABEL_FILE}.",
        )
    phonemes = tuple(
        Segment(symbol, each.start, each.end)
        for each in segments
        if (symbol := symbols[each.label])
    )
    if not phonemes:
        raise _bad(path, f"has no phonemes in tier {name!r}. Name another with --tier.")
    return phonemes


def read_words(path: Path) -> tuple[Segment, ...] | None:
    """Read the word tier without its pauses. None if it is missing, empty or not the only one."""
    tiers = [segments for name, segments in _read_tiers(path) if _WORD_NAME.search(name)]
    if len(tiers) != 1:
        return None
    return tuple(word for word in tiers[0] if not is_pause(word.label)) or None


def format_textgrid(tiers: Mapping[str, Sequence[Segment]], duration: Seconds) -> str:
    """Praat's long format. No segments of a tier may overlap."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    span = {"xmin": 0, "xmax": duration}
    described = [
        {"class": "IntervalTier", "name": name, **span, "entries": [*map(_ENTRY, segments)]}
        for name, segments in tiers.items()
    ]
    text: str = getTextgridAsStr({**span, "tiers": described}, "long_textgrid", True)
    return text


def _phoneme_tier(path: Path, tiers: list[_Tier], wanted: str | None) -> _Tier:
    if wanted is None:
        found = [tier for tier in tiers if _PHONEME_NAME.search(tier[0])]
        found = found or [tier for tier in tiers if not _WORD_NAME.search(tier[0])]
    else:
        found = [tier for tier in tiers if tier[0] == wanted]
        found = found or [tier for tier in tiers if tier[0].lower() == wanted.strip().lower()]
    if len(found) == 1:
        return found[0]
    what = "of phonemes" if wanted is None else f"named {wanted!r}"
    names = ", ".join(repr(name) for name, _ in tiers) or "none"
    raise TpsvError(
        "unknown_tier",
        f"{path} has {'several tiers' if found else 'no tier'} {what}. "
        f"Name one with --tier; its interval tiers are: {names}.",
    )


def _read_tiers(path: Path) -> list[_Tier]:
    return _checked_tiers(path, read_bytes(path, MAX_TEXTGRID_BYTES))


@lru_cache(maxsize=1)  # All the segments of a long recording share one TextGrid.
def _checked_tiers(path: Path, content: bytes) -> list[_Tier]:
    if content.startswith(b"ooBinaryFile"):
        raise _bad(path, "is a binary TextGrid. Open it in Praat, and choose Save as text file.")
    try:
        tiers = _parse(decode_text(content, path))
    except ValueError as error:
        raise _bad(path, "is not a whole TextGrid. Save it from Praat as a text file.") from error
    for name, segments in tiers:
        times = [0, *(time for s in segments for time in (s.start, s.end)), MAX_RECORDING_SECONDS]
        if not all(a <= b + 1e-6 for a, b in pairwise(times)):
            raise _bad(path, f"has times out of order in tier {name!r}. Mend them in Praat.")
    return tiers


def _parse(content: str) -> list[_Tier]:
    """Return the interval tiers. praatio's reader is not used, as it drops intervals silently."""
    values = (match for match in _VALUE.finditer(content) if match.lastgroup)

    def take(kind: str) -> str:
        if (value := next(values, None)) is None or value.lastgroup != kind:
            raise ValueError(f"expected a {kind}")
        return value[kind].replace('""', '"').strip()

    def times() -> tuple[Seconds, Seconds]:
        return float(take("number")), float(take("number"))

    if not take("text").startswith("ooTextFile") or take("text") != "TextGrid":
        raise ValueError("not a TextGrid")
    times()
    tiers = []
    for _ in range(int(take("number"))):
        kind, name, _span, size = take("text"), take("text"), times(), int(take("number"))
        if kind == "IntervalTier":
            intervals = [(times(), take("text")) for _ in range(size)]
            tiers.append((name, [Segment(label, *span) for span, label in intervals]))
        else:
            for _ in range(size):  # A point tier holds a time and a mark for each point.
                take("number"), take("text")
    if next(values, None):
        raise ValueError("more intervals than the file counts")
    return tiers


def _bad(path: Path, what: str) -> TpsvError:
    return TpsvError("bad_textgrid", f"{path} {what}")
