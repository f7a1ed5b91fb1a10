"""Restores a backup, less the people who are known to have been deleted since it was made."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from tpsv.errors import TpsvError
from tpsv.parallel import Progress, no_progress
from tpsv.store.backup import copy_store
from tpsv.store.damage import Damage, pseudonym_of
from tpsv.store.database.location import Location, backend_at, locate
from tpsv.store.database.schema import HEADER
from tpsv.store.database.transactions import Transaction
from tpsv.store.store import Store
from tpsv.store.tables import deletions, speakers
from tpsv.store.tables.audit import LOCAL
from tpsv.units import Seconds


@dataclass(frozen=True)
class Restored:
    """`consulted` names the stores whose deletions were applied, and `deleted` the people."""

    damaged: list[Damage]
    consulted: list[str]
    deleted: list[str]


def restore_store(
    backup: Store,
    target: Store,
    deletions_from: str | None = None,
    progress: Progress = no_progress,
) -> Restored:
    """Deletions are read from the backup's origin, the usual store and `deletions_from`.

    Only the last must be readable, as the others may be what was lost.
    """
    with backup.database.transaction("snapshot") as tx:
        lineage, known = tx.sealer.lineage, deletions.times(tx.sql)
        origin = tx.sql.scalar(select(HEADER.c.origin))
    found = dict([_deletions_in(locate(deletions_from), lineage)] if deletions_from else [])
    for place in {None, Path(url2pathname(urlparse(origin).path)) if origin else None}:
        with suppress(TpsvError):
            if (location := locate(place)) != backup.location:
                found.update([_deletions_in(location, lineage)])
    later: dict[str, Seconds] = {}
    for times in found.values():
        later |= {each: t for each, t in times.items() if t > later.get(each, known.get(each, 0))}
    deleted = []

    def delete_again(tx: Transaction) -> None:
        for name_hash, time in later.items():
            if name := speakers.name_of(tx, name_hash):
                deleted.append(name)
            speakers.remove(tx, name_hash, LOCAL, "delete")
            deletions.record(tx, name_hash, time)

    damaged, gone = copy_store(backup, target, progress, delete_again), {*map(pseudonym_of, later)}
    return Restored([d for d in damaged if d.id not in gone], sorted(found), sorted(deleted))


def _deletions_in(location: Location, lineage: str) -> tuple[str, dict[str, Seconds]]:
    """This needs no key, so the store may have changed its key since. Nothing is upgraded."""
    backend, cause = backend_at(location), "It is another store."
    try:
        with backend.engine.connect() as sql:
            if sql.scalar(select(HEADER.c.lineage)) == lineage:
                return backend.name, deletions.times(sql)
    except DBAPIError as error:
        cause = backend.explain(error.orig or error).message
    finally:
        backend.engine.dispose()
    raise TpsvError(
        "not_a_store",
        f"Cannot read this backup's later deletions from {backend.name}. {cause} Name the store "
        "that was backed up. If an older tpsv used it last, run `tpsv speakers` on it first.",
    )
