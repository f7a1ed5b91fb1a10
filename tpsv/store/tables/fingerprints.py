"""The statements on the fingerprints of what a speaker was heard to say."""

from typing import Literal

from sqlalchemy import bindparam, delete, insert, select

from tpsv.store.database.schema import FINGERPRINTS, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import Fingerprints, Owner

Source = Literal["takes", "answers"]

_OWNED = FINGERPRINTS.c.speaker_id == bindparam("owner")
_FROM_SOURCE = _OWNED & (FINGERPRINTS.c.source == bindparam("from_source"))
_READ = select(FINGERPRINTS.c.sealed_fingerprints).where(_FROM_SOURCE)
_DELETE = delete(FINGERPRINTS).where(_FROM_SOURCE)
_INSERT = insert(FINGERPRINTS)
# One statement, so that the revision and the values are of the same moment.
_BY_NAME = (
    select(SPEAKERS.c.id, SPEAKERS.c.revision, FINGERPRINTS)
    .outerjoin_from(SPEAKERS, FINGERPRINTS)
    .where(SPEAKERS.c.name_hash == bindparam("name_hash"))
)


def find(tx: Transaction, name: str) -> Fingerprints | None:
    """None if nobody has the name."""
    rows = tx.run(_BY_NAME, name_hash=tx.sealer.name_hash(name))
    if not rows:
        return None
    owner = Owner(rows[0].id, name, rows[0].revision)
    found = {
        row.source: tx.sealer.unseal(
            row.sealed_fingerprints, owner.fingerprints_context(row.source)
        )
        for row in rows
        if row.source is not None
    }
    return Fingerprints(owner.revision, found.get("takes"), found.get("answers"))


def read(tx: Transaction, owner: Owner, source: Source) -> bytes | None:
    if (row := tx.first(_READ, owner=owner.id, from_source=source)) is None:
        return None
    return tx.sealer.unseal(row.sealed_fingerprints, owner.fingerprints_context(source))


def write(tx: Transaction, owner: Owner, source: Source, data: bytes | None) -> None:
    """None erases them."""
    tx.run(_DELETE, owner=owner.id, from_source=source)
    if data is not None:
        sealed = tx.sealer.seal(data, owner.fingerprints_context(source))
        row = {"speaker_id": owner.id, "source": source, "sealed_fingerprints": sealed}
        tx.run(_INSERT, **row)
