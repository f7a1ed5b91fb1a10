"""The statements on references and on the index of their keys."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    Executable,
    String,
    bindparam,
    cast,
    column,
    delete,
    func,
    insert,
    select,
    text,
    update,
)

from tpsv.errors import TpsvError
from tpsv.store.database.schema import REFERENCE_KEYS, REFERENCES, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.encryption.sealing import Context
from tpsv.store.ranking import rank
from tpsv.store.records import MAX_ENTRIES_A_KEY, NewReference
from tpsv.store.tables import audit, recordings

_LAST_NUMBER = select(func.coalesce(func.max(REFERENCES.c.number), 0))
_OWN = (
    select(REFERENCES.c.number)
    .join_from(REFERENCES, SPEAKERS)
    .where(SPEAKERS.c.name_hash == bindparam("without"))
)
_READ = (
    select(REFERENCES, SPEAKERS.c.name_hash, SPEAKERS.c.revision)
    .outerjoin_from(REFERENCES, SPEAKERS)
    .where(REFERENCES.c.number.in_(bindparam("numbers", expanding=True)))
)


def replace_for_speaker(
    tx: Transaction,
    speaker_id: str,
    name: str,
    revision: str,
    model_id: str,
    new: Sequence[NewReference],
) -> None:
    """Replace a speaker's references for one model. The caller has locked the name."""
    place = {"speaker_id": speaker_id, "model_id": model_id}
    tx.sql.execute(delete(REFERENCES).filter_by(**place))
    _add(tx, place, (speaker_id, tx.sealer.name_hash(name), revision, model_id), new)


def add_for_recording(
    tx: Transaction, recording_id: str, model_id: str, new: Sequence[NewReference]
) -> None:
    _add(tx, {"recording_id": recording_id, "model_id": model_id}, (recording_id, model_id), new)


def lock(tx: Transaction) -> None:
    """Keep others from adding references or changing recordings. Lock any name before this."""
    tx.backend.lock(tx.sql, REFERENCES.name)


def nearest(
    tx: Transaction, group: str, keys: Sequence[int], count: int, without: str | None
) -> list[bytes]:
    """As `References.nearest`. The transaction must be a snapshot, as there are two statements."""
    group_hash = tx.sealer.group_hash(group)
    hashes = {f"key{n}": each for n, each in enumerate(tx.sealer.key_hashes(group, keys))}
    if not hashes:
        return []
    own = tx.sealer.name_hash(without) if without else ""
    holders = tx.sql.scalars(_holders(len(hashes)), {"without": own, **hashes}).all()
    numbers = rank((map(int, each.split(",")) for each in holders if each), count)
    with tx.sql.execute(_READ, {"numbers": numbers}) as rows:
        data = {row.number: _unseal(tx, row, group_hash) for row in rows}
    if len(data) != len(numbers):
        raise TpsvError("corrupt_store", "A reference is missing from the store. Restore a backup.")
    return [data[number] for number in numbers]


def reseal(old: Transaction, new: Transaction) -> None:
    """Seal every reference under the key of `new`. Its number and its hashes stay the same."""
    for number in old.sql.scalars(select(REFERENCES.c.number)).all():
        row = old.sql.execute(_READ, {"numbers": [number]}).one()
        context = _context(_owner(row), number, row.group_hash)
        sealed = new.sealer.seal(_unseal(old, row, row.group_hash), context)
        new.sql.execute(update(REFERENCES).filter_by(number=number).values(sealed_data=sealed))


@lru_cache(maxsize=16)
def _holders(key_count: int) -> Executable:
    """For each key, the numbers of its oldest references. One text is quicker than their rows."""
    values = ", ".join(f"(:key{n})" for n in range(key_count))
    wanted = text(f"VALUES {values}").columns(column("column1")).subquery("wanted")
    key_hash, number = REFERENCE_KEYS.c.key_hash, REFERENCE_KEYS.c.number
    # With `=`, PostgreSQL may expect few rows and sort them all, or walk the index of numbers.
    # A range that is ordered by both columns leads it to the primary key.
    oldest = (
        select(number)
        .where(key_hash.between(wanted.c.column1, wanted.c.column1), number.not_in(_OWN))
        .order_by(key_hash, number)
        .limit(MAX_ENTRIES_A_KEY)
        .correlate(wanted)
        .subquery("oldest")
    )
    listed = select(func.aggregate_strings(cast(oldest.c.number, String), ","))
    return select(listed.scalar_subquery()).select_from(wanted)


def _add(
    tx: Transaction, place: dict[str, str], owner: Context, new: Sequence[NewReference]
) -> None:
    if not new:
        return
    # The numbers are not a sequence's, which a restored PostgreSQL store would leave behind.
    lock(tx)
    first = tx.sql.execute(_LAST_NUMBER).scalar_one() + 1
    for number, reference in enumerate(new, first):
        group_hash = tx.sealer.group_hash(reference.group)
        sealed = tx.sealer.seal(reference.data, _context(owner, number, group_hash))
        row = {"number": number, "group_hash": group_hash, "sealed_data": sealed, **place}
        tx.sql.execute(insert(REFERENCES), row)
        hashes = tx.sealer.key_hashes(reference.group, reference.keys)
        if entries := [{"key_hash": each, "number": number} for each in hashes]:
            tx.sql.execute(insert(REFERENCE_KEYS), entries)


def _owner(row: Any) -> Context:
    if row.speaker_id is None:
        return (row.recording_id, row.model_id)
    return (row.speaker_id, row.name_hash, row.revision, row.model_id)


def _context(owner: Context, number: int, group_hash: str) -> Context:
    return ("reference", *owner, number, group_hash)


def _unseal(tx: Transaction, row: Any, group_hash: str) -> bytes:
    try:
        return tx.sealer.unseal(row.sealed_data, _context(_owner(row), row.number, group_hash))
    except TpsvError as error:
        if row.name_hash is None:
            raise recordings.corrupt_recording() from error
        # The message reaches whoever is being verified, so it must not name another speaker.
        raise TpsvError(
            "corrupt_store",
            "A speaker's reference in the store is damaged or was altered. Restore a backup, or "
            f"find the pseudonym {audit.pseudonym_of(row.name_hash)} in `tpsv audit --json` and "
            "enrol that speaker again.",
        ) from error
