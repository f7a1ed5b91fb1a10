"""The statements on challenges, of which a name has at most one."""

import secrets

from sqlalchemy import bindparam, delete, insert, select

from tpsv.store.database.schema import CHALLENGES
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import Challenge
from tpsv.units import Seconds

# A prompt of digits is sealed together with their count.
_BEFORE_DIGITS = "\0"
_NAMED = CHALLENGES.c.name_hash == bindparam("name_hash")
_READ = select(CHALLENGES).where(_NAMED)
_INSERT = insert(CHALLENGES)
_REMOVE = delete(CHALLENGES).where(_NAMED)


def read(tx: Transaction, name: str) -> Challenge | None:
    """The name's challenge, expired or not."""
    row = tx.sql.execute(_READ, {"name_hash": tx.sealer.name_hash(name)}).first()
    if row is None:
        return None
    plain = tx.sealer.unseal(row.sealed_prompt, ("challenge", row.id, name, row.expires))
    prompt, _, digits = plain.decode().partition(_BEFORE_DIGITS)
    return Challenge(row.id, prompt, row.expires, row.issued, int(digits) if digits else None)


def outstanding(tx: Transaction, name: str) -> Challenge | None:
    challenge = read(tx, name)
    return challenge if challenge and challenge.is_current(tx.now) else None


def replace(
    tx: Transaction, name: str, prompt: str, lifetime: Seconds, digits: int | None = None
) -> Challenge:
    remove(tx, name)
    challenge = Challenge(secrets.token_hex(16), prompt, tx.now + lifetime, tx.now, digits)
    plain = prompt if digits is None else f"{prompt}{_BEFORE_DIGITS}{digits}"
    context = ("challenge", challenge.id, name, challenge.expires)
    row = {
        "name_hash": tx.sealer.name_hash(name),
        "id": challenge.id,
        "expires": challenge.expires,
        "issued": challenge.issued,
        "sealed_prompt": tx.sealer.seal(plain.encode(), context),
    }
    tx.sql.execute(_INSERT, row)
    return challenge


def remove(tx: Transaction, name: str) -> None:
    tx.sql.execute(_REMOVE, {"name_hash": tx.sealer.name_hash(name)})
