"""Corpora and trial lists that may be in a language of their own, with borrowed phonemes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from tpsv.errors import TpsvError
from tpsv.training.recipe import Source
from tpsv.training.request import Request


def expanded(request: Request, sources: Sequence[Source]) -> Iterator[Source]:
    """A path with a `*` stands for each that it matches, unless another source names that one."""
    named = {source.path for source in sources}
    for source in sources:
        if "*" not in source.path:
            yield source
            continue
        data = request.data
        paths = sorted(path.relative_to(data).as_posix() for path in data.glob(source.path))
        if not paths:
            raise TpsvError("bad_config", f"{data} has no {source.path}. Mend the recipe.")
        yield from (msgspec.structs.replace(source, path=p) for p in paths if p not in named)


def has_own_language(folder: Path) -> bool:
    return (folder / "language.toml").exists()
