"""The statements on the names that have been deleted. Only their keyed hashes are kept."""

from sqlalchemy import Connection, delete, exists, insert, select

from tpsv.errors import TpsvError
from tpsv.store.database.schema import DELETIONS, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.names import normalised
from tpsv.units import Seconds


def record(tx: Transaction, name_hash: str, time: Seconds) -> None:
    """The row outlasts a new enrolment, so that a restore still leaves the earlier one out."""
    tx.sql.execute(delete(DELETIONS).filter_by(name_hash=name_hash))
    tx.sql.execute(insert(DELETIONS), {"name_hash": name_hash, "deleted": time})


def times(sql: Connection) -> dict[str, Seconds]:
    """When each name was last deleted, by its hash."""
    return {row.name_hash: row.deleted for row in sql.execute(select(DELETIONS))}


def refuse_deleted(tx: Transaction, name: str) -> None:
    """Raise if the name was deleted, and has not been enrolled since."""
    is_enrolled = exists().where(SPEAKERS.c.name_hash == DELETIONS.c.name_hash)
    query = select(DELETIONS).filter_by(name_hash=tx.sealer.name_hash(normalised(name)))
    if tx.sql.execute(query.where(~is_enrolled)).first():
        raise TpsvError(
            "speaker_deleted", f"{name!r} was deleted. If they agree to it, enrol them by name."
        )
