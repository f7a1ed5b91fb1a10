"""Writing the language folder of a newly trained model."""

import math
import shutil
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from tpsv.files import read_text, write_text
from tpsv.text.borrowing import default_table
from tpsv.text.dictionary import Entry, PhonemeSet, read_entries
from tpsv.text.grammar import WORD_LIST_BITS, WORD_LIST_LENGTHS, read_grammar, read_word_list
from tpsv.text.transcript import Pronunciation

_GRAMMAR, _WORD_LIST = "prompts.toml", "words.txt"
_SETTINGS = "language.toml"
_FEW_WORDS = 30


def save_dictionary(folder: Path, lexicons: Sequence[Path], phonemes: Sequence[str]) -> None:
    """Merge the lexicons into one sorted base, which opens at once however large it is."""
    phoneme_set = PhonemeSet(phonemes)
    entries = (
        (entry.word, phoneme_set.resolve(entry, path))
        for path in lexicons
        for entry in read_entries(path, phonemes)
    )
    _save_sorted(folder, entries)


def save_ipa_dictionary(folder: Path, entries: Iterable[Entry]) -> None:
    """It stays in the IPA, so that the language's `[borrowed]` table can still be changed."""
    _save_sorted(folder, ((entry.word, entry.symbols) for entry in entries))
    _save_settings(folder, _settings(folder) | {"borrows": True})


def save_digits(folder: Path, names: Sequence[Sequence[str]]) -> None:
    _save_settings(folder, _settings(folder) | {"digits": names})


def keep_borrowing_table(folder: Path) -> None:
    """A network that has learnt one table must not be given a later release's."""
    stated = _settings(folder)
    _save_settings(folder, stated | {"borrowed": default_table() | stated.get("borrowed", {})})


def _settings(folder: Path) -> dict[str, Any]:
    path = folder / _SETTINGS
    return tomllib.loads(read_text(path)) if path.exists() else {}


def _save_settings(folder: Path, settings: dict[str, Any]) -> None:
    write_text(folder / _SETTINGS, tomli_w.dumps(settings))


def _save_sorted(folder: Path, entries: Iterable[tuple[str, Pronunciation]]) -> None:
    in_order = sorted(dict.fromkeys(entries), key=lambda entry: entry[0])
    lines = (f"{word} {' '.join(symbols)}\n" for word, symbols in in_order)
    write_text(folder / "dictionary.sorted", "".join(lines))
    _save_settings(folder, {"base": {"path": "dictionary.sorted"}})


def copy_language(source: Path, folder: Path, lexicons: Sequence[Path]) -> None:
    """Copy a language's folder, and add the `lexicons` to its dictionaries."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in filter(Path.is_file, source.iterdir()):
        shutil.copyfile(path, folder / path.name)
    for number, path in enumerate(lexicons, start=len(list(source.glob("*.dict"))) + 1):
        write_text(folder / f"{number}-{path.stem}.dict", read_text(path))


def save_prompts(folder: Path, source: Path) -> None:
    """Replace the folder's prompts with a user's grammar or word list."""
    is_grammar = source.suffix.lower() == ".toml"
    (read_grammar if is_grammar else read_word_list)(source)  # A fault names the user's file.
    (folder / _GRAMMAR).unlink(missing_ok=True)
    write_text(folder / (_GRAMMAR if is_grammar else _WORD_LIST), read_text(source))


def save_prompt_words(folder: Path, words: Sequence[str]) -> None:
    """Few words, such as the digits, make enough prompts only if a word may come again."""
    if len(words) >= _FEW_WORDS:
        write_text(folder / _WORD_LIST, "".join(f"{word}\n" for word in words))
        return
    length = min(math.ceil(WORD_LIST_BITS / math.log2(max(len(words), 2))), WORD_LIST_LENGTHS[-1])
    slots = {f"word{place}": " ".join(words) for place in range(1, length + 1)}
    pattern = " ".join(f"{{{name}}}" for name in slots)
    write_text(folder / _GRAMMAR, tomli_w.dumps({"patterns": [pattern], "slots": slots}))
