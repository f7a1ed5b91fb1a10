"""Reading the text files and configs that users write, and finding those that ship with tpsv."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec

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


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a config file. A mistyped key is an error that names it."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Around whatever makes or writes `path`: a failure becomes a line for the user."""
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
    import charset_normalizer

    text = charset_normalizer.from_bytes(
        read_bytes(path, max_bytes), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if text is None:
        raise TpsvError("bad_text_file", f"{path} is not text. Save it as UTF-8.")
    return str(text)


def read_config(path: Path, shape: type[T], defaults: T | None = None) -> T:
    """With `defaults` the file need state only the keys that it changes, at any depth."""
    try:
        stated = tomllib.loads(read_text(path, MAX_CONFIG_BYTES))
        return msgspec.convert(_merged(msgspec.to_builtins(defaults or {}), stated), shape)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise TpsvError("bad_config", f"Mend {path}: {error}.") from error


def _merged(default: Any, stated: Any) -> Any:
    """Tables are merged key by key. Anything else that is stated, a list too, replaces."""
    if not (isinstance(default, dict) and isinstance(stated, dict)):
        return stated
    return default | {key: _merged(default.get(key), value) for key, value in stated.items()}
