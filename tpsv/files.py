"""Reading the text files and configs that users write, and finding those that ship with tpsv."""

import csv
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from math import inf
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec
import msgspec.inspect as shapes

from tpsv.errors import TpsvError

T = TypeVar("T")
PathName: TypeAlias = str | os.PathLike[str]

MAX_TEXT_BYTES = 256 * 2**20
MAX_CONFIG_BYTES = 2**20

_PACKAGE = Path(__file__).parent
# A wheel holds these folders inside the package, a checkout beside it.
_DATA = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
CONFIGS = _DATA / "configs"
LEXICON = _DATA / "lexicon"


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


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise TpsvError(
            "unreadable_file", f"Cannot read {path}: {error.strerror}. Check the path."
        ) from error
    if len(data) > max_bytes:
        raise TpsvError(
            "too_large", f"{path} is over the limit of {max_bytes / 2**20:g} MB. Split it."
        )
    return data


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    return decode_text(read_bytes(path, max_bytes), path)


def decode_text(content: bytes, path: Path) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and end every line in a plain newline."""
    import charset_normalizer

    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=inf)
    # The first that fits is taken. The library's own ranking can misread a short UTF-8 text.
    text = min(decoded, key=lambda match: encodings.index(match.encoding), default=None)
    if text is None:
        raise TpsvError("bad_text_file", f"{path} is not text. Save it as UTF-8.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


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
        raise TpsvError("bad_config", f"{path} is not TOML: {error}.") from error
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
        case dict(), shapes.StructType() | shapes.DictType():
            known = _keys_of(shape, stated)
            for key, value in stated.items():
                if key in known:
                    yield from _unknown_keys(value, known[key], f"{table}.{key}".lstrip("."))
                else:
                    yield _unknown_key(key, table, list(known))


def _keys_of(
    shape: shapes.StructType | shapes.DictType, stated: dict[str, Any]
) -> dict[str, shapes.Type]:
    if isinstance(shape, shapes.StructType):
        return {field.encode_name: field.type for field in shape.fields}
    if isinstance(shape.key_type, shapes.EnumType):
        return {member.value: shape.value_type for member in shape.key_type.cls}
    return dict.fromkeys(stated, shape.value_type)


def _unknown_key(key: str, table: str, known: list[str]) -> str:
    nearest = get_close_matches(key.lower(), known, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Its keys are {', '.join(known)}."
    return f"{f'The table [{table}]' if table else 'The top level'} has no key {key!r}. {advice}"
