"""The statements on references."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import (
    Executable,
    bindparam,
    delete,
    func,
    insert,
    select,
)

from tpsv.errors import TpsvError
from tpsv.store.damage import Damage, pass_over, pseudonym_of
from tpsv.store.database.schema import RECORDINGS, REFERENCES, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import Context, NewReference
from tpsv.store.tables import recordings

_LAST_NUMBER = select(func.coalesce(func.max(REFERENCES.c.number), 0))
_IN_GROUP = REFERENCES.c.group_hash == bindparam("wanted")
# These are no joins, for which PostgreSQL may read every speaker.
_NAME_HASH, _REVISION, _AUDIO_HASH = (
    select(column).where(column.table.c.id == owner).scalar_subquery().label(column.name)
    for column, owner in (
        (SPEAKERS.c.name_hash, REFERENCES.c.speaker_id),
        (SPEAKERS.c.revision, REFERENCES.c.speaker_id),
        (RECORDINGS.c.audio_hash, REFERENCES.c.recording_id),
    )
)
_WITH_OWNER = select(REFERENCES, _NAME_HASH, _REVISION)
_SAMPLED_SPEAKERS, _SAMPLED_RECORDINGS = (
    select(owner, revision)
    .where(_IN_GROUP, owner.is_not(None))
    .order_by(owner)
    .limit(bindparam("count"))
    .subquery()
    for owner, revision in (
        (REFERENCES.c.speaker_id, _REVISION),
        (REFERENCES.c.recording_id, _AUDIO_HASH),
    )
)
_SAMPLE = select(_SAMPLED_SPEAKERS).union_all(select(_SAMPLED_RECORDINGS))
_OF_SPEAKERS, _OF_RECORDINGS = (
    _WITH_OWNER.where(owner.in_(bindparam("owners", expanding=True)), _IN_GROUP)
    for owner in (REFERENCES.c.speaker_id, REFERENCES.c.recording_id)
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


def save_for_recording(
    tx: Transaction, recording_id: str, model_id: str, new: Sequence[NewReference]
) -> None:
    """Does nothing if the recording is gone, or has been processed for this model."""
    lock(tx)
    if recordings.is_unprocessed(tx, recording_id, model_id):
        recordings.mark_processed(tx, recording_id, model_id)
        place = {"recording_id": recording_id, "model_id": model_id}
        _add(tx, place, (recording_id, model_id), new)


def lock(tx: Transaction) -> None:
    """Keep others from adding references or changing recordings. Lock any name before this."""
    tx.backend.lock(tx.sql, REFERENCES.name)


def sample(tx: Transaction, group: str, count: int) -> dict[str, str]:
    """As `References.sample`."""
    rows = tx.run(_SAMPLE, wanted=tx.sealer.group_hash(group), count=count)
    return {row[0]: row[1] for row in rows}


def with_name_hashes(
    tx: Transaction, group: str, ids: Sequence[str]
) -> dict[str, tuple[str, bytes]]:
    """As `References.read`. A recording's name may be a stranger's too, so it is not given."""
    own = _owned(tx, _OF_SPEAKERS, group, ids)
    found = {row.speaker_id: (row.name_hash, plain) for row, plain in own}
    return found | {each: ("", plain) for each, plain in of_recordings(tx, group, ids).items()}


def of_speakers(tx: Transaction, group: str, ids: Sequence[str]) -> dict[str, bytes]:
    """What each has in a group that holds at most one reference of theirs."""
    return {row.speaker_id: plain for row, plain in _owned(tx, _OF_SPEAKERS, group, ids)}


def of_recordings(tx: Transaction, group: str, ids: Sequence[str]) -> dict[str, bytes]:
    return {row.recording_id: plain for row, plain in _owned(tx, _OF_RECORDINGS, group, ids)}


def context(owner: Context, number: int, group_hash: str) -> Context:
    return ("reference", *owner, number, group_hash)


def _owned(
    tx: Transaction, query: Executable, group: str, ids: Sequence[str]
) -> Iterator[tuple[Any, bytes]]:
    group_hash = tx.sealer.group_hash(group)
    with tx.sql.execute(query, {"owners": [*ids], "wanted": group_hash}) as rows:
        yield from _intact(tx, rows, group_hash)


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
        sealed = tx.sealer.seal(reference.data, context(owner, number, group_hash))
        row = {"number": number, "group_hash": group_hash, "sealed_data": sealed, **place}
        tx.sql.execute(insert(REFERENCES), row)


def _owner(row: Any) -> Context:
    if row.speaker_id is None:
        return (row.recording_id, row.model_id)
    return (row.speaker_id, row.name_hash, row.revision, row.model_id)


def _intact(tx: Transaction, rows: Iterable[Any], group_hash: str) -> Iterator[tuple[Any, bytes]]:
    for row in rows:
        try:
            plain = tx.sealer.unseal(row.sealed_data, context(_owner(row), row.number, group_hash))
        except TpsvError:
            pass_over(_damage(tx, row))
        else:
            yield row, plain


def _damage(tx: Transaction, row: Any) -> Damage:
    part = f"reference {row.number}"
    if row.name_hash is not None:
        return Damage("speaker", pseudonym_of(row.name_hash), None, (part,))
    purpose = tx.sql.scalar(select(RECORDINGS.c.purpose).filter_by(id=row.recording_id))
    return recordings.damage_to(purpose, row.recording_id, None, part)
