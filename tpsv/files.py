"""Reading the text files and configs that users write, and finding those that ship with tpsv."""

import csv
import hashlib
import io
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from math import inf
from pathlib import Path
from typing import Any, TextIO, TypeAlias, TypeVar

import msgspec
import msgspec.inspect as shapes

from tpsv.errors import TpsvError

T = TypeVar("T")
PathName: TypeAlias = str | os.PathLike[str]

MAX_TEXT_BYTES = 256 * 2**20
MAX_CONFIG_BYTES = 2**20
MAX_LINE_CHARACTERS = 500_000

_PACKAGE = Path(__file__).parent
# A wheel holds these folders inside the package, a checkout beside it.
_DATA = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
CONFIGS = _DATA / "configs"
LEXICON = _DATA / "lexicon"


# A megabyte from the first byte that is not ASCII. It goes on, two bytes at a time, while they
# may be the rest of a character in UTF-8 or UTF-16.
_SAMPLE = re.compile(rb"(?s)[\x80-\xff].{,1048575}(?:[\x80-\xbf\xdc-\xdf].?|.[\xdc-\xdf]){,9999}")
_QUOTED = re.compile(r'^"([^"]*)"$')


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a config file. A mistyped key is an error that names it."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to make or write `path` into an error for the user."""
    try:
        yield
    except OSError as error:
        raise TpsvError(
            "unwritable_file", f"Cannot write {path}: {error.strerror}. Choose another place."
        ) from error


@contextmanager
def reading(path: PathName) -> Iterator[None]:
    """Turn a failure to open or read `path` into an error for the user."""
    try:
        yield
    except OSError as error:
        raise TpsvError(
            "unreadable_file", f"Cannot read {path}: {error.strerror}. Check the path."
        ) from error


def check_size(size: int, max_bytes: int, name: PathName) -> None:
    if size > max_bytes:
        raise TpsvError(
            "too_large", f"{name} is over the limit of {max_bytes / 2**20:g} MB. Split it."
        )


def read_bytes(path: Path, max_bytes: int) -> bytes:
    with reading(path), path.open("rb") as file:
        data = file.read(max_bytes + 1)
    check_size(len(data), max_bytes, path)
    return data


def sha256_of(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with plain newlines, and make the file's folder if it is missing."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    return decode_text(read_bytes(path, max_bytes), path)


def decode_text(content: bytes, path: Path) -> str:
    with _decoding(content, path) as file:
        return file.read()


def decode_lines(content: bytes, path: Path, blank: str = "") -> Iterator[tuple[int, str]]:
    """Yield each line and its number, unless it holds only spaces and characters of `blank`.

    A block is decoded at a time, since a list of lines can take fifty times a file's size.
    """
    blank += " \t\n"
    start = 1
    with _decoding(content, path) as file:
        while block := file.read(MAX_LINE_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS + 1):
            if len(block.removesuffix("\n").rpartition("\n")[2]) > MAX_LINE_CHARACTERS:
                raise TpsvError(
                    "too_large",
                    f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. Split it.",
                )
            if block.strip(blank):
                lines = enumerate(block.split("\n"), start)
                yield from ((number, line) for number, line in lines if line.strip(blank))
            start += block.count("\n")


def read_lines(path: Path, blank: str = "") -> Iterator[tuple[int, str]]:
    return decode_lines(read_bytes(path, MAX_TEXT_BYTES), path, blank)


@contextmanager
def _decoding(content: bytes, path: Path) -> Iterator[TextIO]:
    """Decode UTF-8, UTF-16 or Windows-1252, and end every line in a plain newline."""
    import charset_normalizer

    encodings = ["utf_8", "utf_16", "cp1252"]
    # The library keeps several decoded copies of what it is given.
    sample = found[0] if (found := _SAMPLE.search(content)) else b""
    fitting = charset_normalizer.from_bytes(sample, cp_isolation=encodings, threshold=inf)
    # The first that fits is taken. The library's own ranking can misread a short UTF-8 text.
    encoding = min((match.encoding for match in fitting), key=encodings.index, default="utf_8")
    try:
        yield io.TextIOWrapper(io.BytesIO(content), encoding.replace("utf_8", "utf_8_sig"))
    except UnicodeError as error:
        raise TpsvError("bad_text_file", f"{path} is not text. Save it as UTF-8.") from error


def split_row(line: str, separator: str) -> list[str]:
    """Split one line into trimmed cells. Quotes that do not enclose a whole cell are text."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error:
        cells = [_QUOTED.sub(r"\1", cell.strip()) for cell in line.split(separator)]
    return [cell.strip() for cell in cells]


def read_config(path: Path, shape: type[T], defaults: T | None = None) -> T:
    """With `defaults` the file need state only the keys that it changes, at any depth."""
    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        stated = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        advice = "Write `key = value`, with plain spaces, decimal points and straight quotes."
        raise TpsvError("bad_config", f"{path} is not TOML: {error}. {advice}") from error
    try:
        merged = _merged(msgspec.to_builtins(defaults or {}), stated)
        return msgspec.convert(merged, shape, strict=False)
    except msgspec.ValidationError as error:
        faults = " ".join(_unknown_keys(stated, shapes.type_info(shape), "")) or f"{error}."
        raise TpsvError("bad_config", f"Mend {path}: {faults}") from error


def _merged(default: Any, stated: Any) -> Any:
    """Tables are merged key by key. Anything else that is stated, a list too, replaces."""
    if not (isinstance(default, dict) and isinstance(stated, dict)):
        return stated
    return default | {key: _merged(default.get(key), value) for key, value in stated.items()}


def _unknown_keys(stated: Any, shape: shapes.Type, table: str) -> Iterator[str]:
    """Describe each unknown key. msgspec names only the first, and suggests no right one."""
    match stated, shape:
        case _, shapes.UnionType(types=choices):
            for choice in choices:
                yield from _unknown_keys(stated, choice, table)
        case list(), shapes.CollectionType(item_type=item_shape):
            for item in stated:
                yield from _unknown_keys(item, item_shape, table)
        case dict(), shapes.StructType(fields=fields):
            yield from _check_keys(stated, {each.encode_name: each.type for each in fields}, table)
        case dict(), shapes.DictType(key_type=key, value_type=value):
            keys = [each.value for each in key.cls] if isinstance(key, shapes.EnumType) else stated
            yield from _check_keys(stated, dict.fromkeys(keys, value), table)


def _check_keys(stated: dict[str, Any], known: dict[str, shapes.Type], table: str) -> Iterator[str]:
    place = f"The table [{table}]" if table else "The top level"
    for key, value in stated.items():
        if key in known:
            yield from _unknown_keys(value, known[key], f"{table}.{key}".lstrip("."))
        elif nearest := get_close_matches(key.lower(), known, n=1):
            yield f"{place} has no key {key!r}. Did you mean {nearest[0]!r}?"
        else:
            yield f"{place} has no key {key!r}. Its keys are {', '.join(known)}."
