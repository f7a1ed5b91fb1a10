"""Keeps a corpus's spoofs from being taken for its speakers' own speech."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tpsv.corpus.manifest import find_table
from tpsv.corpus.records import Utterance, audio_path, is_file
from tpsv.corpus.tables import fields_of, read_table
from tpsv.corpus.trials import Kind, parse_kind
from tpsv.errors import TpsvError


def without_spoofs(corpus: Path, utterances: Iterable[Utterance]) -> list[Utterance]:
    """Less those that have the kind `spoof` in the corpus's table, or in trials beside it."""
    folder = corpus if corpus.is_dir() else corpus.parent
    own = find_table(folder, "corpus") if corpus.is_dir() else corpus
    paths: set[Path] = set()
    for table in filter(None, (own, find_table(folder, "trials"))):
        # A table with no such columns calls nothing a spoof.
        with suppress(TpsvError):
            for _, cells in read_table(table, ("audio", "kind"), report=lambda _: None):
                if parse_kind(cells["kind"]) == Kind.SPOOF:
                    paths.add(audio_path(folder, cells["audio"]).resolve())
    # One of Kaldi's two names is the enrolment, which genuine trials name too.
    spoofed: set[str] = set()
    honest: set[str] = set()
    for _, fields in fields_of(folder / "trials") if is_file(folder / "trials") else ():
        (spoofed if Kind.SPOOF in map(parse_kind, fields) else honest).update(fields)
    spoofed -= honest
    return [u for u in utterances if u.id not in spoofed and u.path.resolve() not in paths]
