"""The statements on the recordings that an operator adds: references, and watched voices."""

import secrets
from typing import Literal, TypeAlias

from sqlalchemy import ColumnElement, bindparam, delete, exists, insert, select

from tpsv.errors import TpsvError
from tpsv.store.damage import Damage, pass_over
from tpsv.store.database.schema import PROCESSED_RECORDINGS, RECORDINGS
from tpsv.store.database.transactions import Transaction
from tpsv.store.names import normalised
from tpsv.store.records import Context, Recording
from tpsv.units import Seconds

Purpose: TypeAlias = Literal["reference", "watchlist"]

_IDS = select(RECORDINGS.c.id)
_FOR_PURPOSE = RECORDINGS.c.purpose == bindparam("wanted")
_IDS_FOR_PURPOSE = _IDS.where(_FOR_PURPOSE)
_DESCRIBED = _IDS.add_columns(RECORDINGS.c.sealed_name, RECORDINGS.c.seconds, RECORDINGS.c.added)


def context(recording_id: str, part: str) -> Context:
    return ("recording", recording_id, part)


def damage_to(purpose: object, recording_id: str, name: str | None, *parts: str) -> Damage:
    return Damage("watchlist" if purpose == "watchlist" else "reference", recording_id, name, parts)


def audio_hash(tx: Transaction, purpose: Purpose, audio: bytes) -> str:
    """One recording may serve both purposes."""
    return tx.sealer.audio_hash(audio if purpose == "reference" else purpose.encode() + audio)


def audio_hashes(tx: Transaction, purpose: Purpose) -> set[str]:
    return set(tx.sql.scalars(select(RECORDINGS.c.audio_hash).filter_by(purpose=purpose)))


def ids(tx: Transaction, purpose: Purpose) -> list[str]:
    return [row.id for row in tx.run(_IDS_FOR_PURPOSE, wanted=purpose)]


def ids_of(tx: Transaction, name_hash: str) -> list[str]:
    """Of the reference recordings that were added under a name, oldest first."""
    query = _IDS.filter_by(name_hash=name_hash).order_by(RECORDINGS.c.added, RECORDINGS.c.id)
    return [*tx.sql.scalars(query)]


def add(tx: Transaction, purpose: Purpose, name: str, seconds: Seconds, audio: bytes) -> Recording:
    made = Recording(name, float(seconds), tx.now, secrets.token_hex(16))
    row = {
        "id": made.id,
        "purpose": purpose,
        "audio_hash": audio_hash(tx, purpose, audio),
        "added": made.added,
        "seconds": made.seconds,
        "sealed_name": tx.sealer.seal(name.encode(errors="replace"), context(made.id, "name")),
        "sealed_audio": tx.sealer.seal(audio, context(made.id, "audio")),
        "name_hash": tx.sealer.name_hash(normalised(name)) if purpose == "reference" else None,
    }
    tx.sql.execute(insert(RECORDINGS), row)
    return made


def described(tx: Transaction, purpose: Purpose, only: str | None = None) -> list[Recording]:
    """By time and then by name. One whose name is damaged is called by its id."""
    query = _DESCRIBED.where(_FOR_PURPOSE)
    found = []
    for row in tx.sql.execute(query.filter_by(id=only) if only else query, {"wanted": purpose}):
        name = _open(tx, purpose, row.id, "name", row.sealed_name) or f"#{row.id}".encode()
        found.append(Recording(name.decode(), row.seconds, row.added, row.id))
    return sorted(found, key=lambda each: (each.added, each.name, each.id))


def unprocessed(tx: Transaction, purpose: Purpose, model_id: str) -> list[str]:
    query = _IDS_FOR_PURPOSE.where(~_is_processed(model_id))
    query = query.order_by(RECORDINGS.c.added, RECORDINGS.c.id)
    return [*tx.sql.scalars(query, {"wanted": purpose})]


def audio(tx: Transaction, purpose: Purpose, recording_id: str) -> bytes:
    sealed = tx.sql.scalar(select(RECORDINGS.c.sealed_audio).filter_by(id=recording_id))
    return b"" if sealed is None else _open(tx, purpose, recording_id, "audio", sealed)


def is_unprocessed(tx: Transaction, recording_id: str, model_id: str) -> bool:
    """False also if there is no such recording."""
    query = _IDS.filter_by(id=recording_id).where(~_is_processed(model_id))
    return tx.sql.scalar(query) is not None


def mark_processed(tx: Transaction, recording_id: str, model_id: str) -> None:
    row = {"recording_id": recording_id, "model_id": model_id}
    tx.sql.execute(insert(PROCESSED_RECORDINGS), row)


def remove(tx: Transaction, purpose: Purpose, only: str | None = None) -> int:
    statement = delete(RECORDINGS).filter_by(purpose=purpose)
    return tx.sql.execute(statement if only is None else statement.filter_by(id=only)).rowcount


def remove_all_of(tx: Transaction, name_hash: str) -> int:
    return tx.sql.execute(delete(RECORDINGS).filter_by(name_hash=name_hash)).rowcount


def _is_processed(model_id: str) -> ColumnElement[bool]:
    marks = PROCESSED_RECORDINGS.c
    return exists().where(marks.recording_id == RECORDINGS.c.id, marks.model_id == model_id)


def _open(tx: Transaction, purpose: Purpose, recording_id: str, part: str, sealed: bytes) -> bytes:
    try:
        return tx.sealer.unseal(sealed, context(recording_id, part))
    except TpsvError:
        pass_over(damage_to(purpose, recording_id, None, part))
        return b""
