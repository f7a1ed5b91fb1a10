"""The statements on the takes that were learned from confirmed answers.

They belong to the speaker and not to a revision, so learning closes no login or enrolment.
"""

from collections.abc import Collection

import msgspec
from sqlalchemy import bindparam, delete, insert, select

from tpsv.store.database.schema import LEARNED_TAKES, SPEAKERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import Context, LearnedTake, Owner, StoredTake

_OWNED = LEARNED_TAKES.c.speaker_id == bindparam("owner")
_IDS = (
    select(LEARNED_TAKES.c.id)
    .join_from(LEARNED_TAKES, SPEAKERS)
    .where(SPEAKERS.c.name_hash == bindparam("name_hash"))
)
_DESCRIBED = select(LEARNED_TAKES.c.id, LEARNED_TAKES.c.sealed_about).where(_OWNED)
_PARTS = "text", "audio", "sounds"


def context(owner: Owner, take_id: str, part: str) -> Context:
    return (owner.id, owner.name, "learned", take_id, part)


def ids(tx: Transaction, name: str) -> set[str]:
    return {row.id for row in tx.run(_IDS, name_hash=tx.sealer.name_hash(name))}


def described(tx: Transaction, owner: Owner) -> list[LearnedTake]:
    """The oldest first."""
    rows = tx.sql.execute(_DESCRIBED, {"owner": owner.id}).all()
    packed = (tx.sealer.unseal(row.sealed_about, context(owner, row.id, "about")) for row in rows)
    found = (msgspec.json.decode(each, type=LearnedTake) for each in packed)
    return sorted(found, key=lambda each: (each.time, each.id))


def takes(tx: Transaction, owner: Owner) -> dict[str, StoredTake]:
    """By their ids."""
    found = {}
    for row in tx.sql.execute(select(LEARNED_TAKES).where(_OWNED), {"owner": owner.id}).all():
        text, audio, sounds = (
            tx.sealer.unseal(getattr(row, f"sealed_{part}"), context(owner, row.id, part))
            for part in _PARTS
        )
        found[row.id] = StoredTake(text.decode(), audio, sounds)
    return found


def add(tx: Transaction, owner: Owner, about: LearnedTake, take: StoredTake) -> None:
    plain = take.text.encode(errors="replace"), take.audio, take.sounds, msgspec.json.encode(about)
    sealed = {
        f"sealed_{part}": tx.sealer.seal(value, context(owner, about.id, part))
        for part, value in zip((*_PARTS, "about"), plain, strict=True)
    }
    tx.sql.execute(insert(LEARNED_TAKES), {"id": about.id, "speaker_id": owner.id, **sealed})


def remove(tx: Transaction, owner: Owner, take_ids: Collection[str]) -> None:
    chosen = _OWNED & LEARNED_TAKES.c.id.in_(take_ids)
    tx.sql.execute(delete(LEARNED_TAKES).where(chosen), {"owner": owner.id})
