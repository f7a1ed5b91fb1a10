"""The statements on the recordings that an operator adds as references."""

import secrets

from sqlalchemy import ColumnElement, delete, exists, insert, select, update

from tpsv.errors import TpsvError
from tpsv.store.database.schema import PROCESSED_RECORDINGS, RECORDINGS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import ReferenceRecording
from tpsv.units import Seconds

_IDS = select(RECORDINGS.c.id)


def corrupt_recording() -> TpsvError:
    return TpsvError(
        "corrupt_store",
        "A reference recording in the store is damaged or was altered. "
        "Restore a backup, or run `tpsv references clear` and add the recordings again.",
    )


def audio_hashes(tx: Transaction) -> set[str]:
    return set(tx.sql.scalars(select(RECORDINGS.c.audio_hash)))


def add(tx: Transaction, name: str, seconds: Seconds, audio: bytes, audio_hash: str) -> str:
    """Return the new recording's id."""
    recording_id = secrets.token_hex(16)
    row = {"id": recording_id, "audio_hash": audio_hash, "added": tx.now, "seconds": float(seconds)}
    sealed = _sealed_columns(tx, recording_id, name.encode(errors="replace"), audio)
    tx.sql.execute(insert(RECORDINGS), row | sealed)
    return recording_id


def everything(tx: Transaction) -> list[ReferenceRecording]:
    query = _IDS.add_columns(RECORDINGS.c.sealed_name, RECORDINGS.c.seconds, RECORDINGS.c.added)
    found = [
        ReferenceRecording(
            _unseal(tx, row.sealed_name, row.id, "name").decode(), row.seconds, row.added, row.id
        )
        for row in tx.sql.execute(query).all()
    ]
    return sorted(found, key=lambda each: (each.added, each.name, each.id))


def unprocessed(tx: Transaction, model_id: str, limit: int | None) -> list[tuple[str, bytes]]:
    query = _IDS.where(~_is_processed(model_id)).order_by(RECORDINGS.c.added, RECORDINGS.c.id)
    # The audio is read apart, or the database would sort all of it, perhaps in a temporary file.
    audio = select(RECORDINGS.c.sealed_audio)
    return [
        (each, _unseal(tx, tx.sql.execute(audio.filter_by(id=each)).scalar_one(), each, "audio"))
        for each in tx.sql.scalars(query.limit(limit)).all()
    ]


def is_unprocessed(tx: Transaction, recording_id: str, model_id: str) -> bool:
    """False also if there is no such recording."""
    query = _IDS.filter_by(id=recording_id).where(~_is_processed(model_id))
    return tx.sql.scalar(query) is not None


def mark_processed(tx: Transaction, recording_id: str, model_id: str) -> None:
    row = {"recording_id": recording_id, "model_id": model_id}
    tx.sql.execute(insert(PROCESSED_RECORDINGS), row)


def remove_all(tx: Transaction) -> int:
    return tx.sql.execute(delete(RECORDINGS)).rowcount


def reseal(old: Transaction, new: Transaction) -> None:
    """Seal every recording under the key of `new`."""
    for recording_id in old.sql.scalars(_IDS).all():
        row = old.sql.execute(select(RECORDINGS).filter_by(id=recording_id)).one()
        name = _unseal(old, row.sealed_name, recording_id, "name")
        audio = _unseal(old, row.sealed_audio, recording_id, "audio")
        sealed = _sealed_columns(new, recording_id, name, audio)
        new.sql.execute(update(RECORDINGS).filter_by(id=recording_id).values(sealed))


def _is_processed(model_id: str) -> ColumnElement[bool]:
    marks = PROCESSED_RECORDINGS.c
    return exists().where(marks.recording_id == RECORDINGS.c.id, marks.model_id == model_id)


def _sealed_columns(
    tx: Transaction, recording_id: str, name: bytes, audio: bytes
) -> dict[str, bytes]:
    return {
        "sealed_name": tx.sealer.seal(name, ("recording", recording_id, "name")),
        "sealed_audio": tx.sealer.seal(audio, ("recording", recording_id, "audio")),
    }


def _unseal(tx: Transaction, sealed: bytes, recording_id: str, role: str) -> bytes:
    try:
        return tx.sealer.unseal(sealed, ("recording", recording_id, role))
    except TpsvError as error:
        raise corrupt_recording() from error
