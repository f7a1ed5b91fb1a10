"""The statements on first answers that wait for a second, of which a name has at most one."""

import msgspec
from sqlalchemy import bindparam, delete, insert, select

from tpsv.store.clock import is_current
from tpsv.store.database.schema import FIRST_ANSWERS
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import FirstAnswer

_NAMED = FIRST_ANSWERS.c.name_hash == bindparam("name_hash")
_READ = select(FIRST_ANSWERS).where(_NAMED)
_INSERT = insert(FIRST_ANSWERS)
_REMOVE = delete(FIRST_ANSWERS).where(_NAMED)


def waiting(tx: Transaction, name: str) -> FirstAnswer | None:
    row = tx.first(_READ, name_hash=tx.sealer.name_hash(name))
    if row is None:
        return None
    packed = tx.sealer.unseal(row.sealed_answer, ("first answer", name, row.expires))
    answer = msgspec.msgpack.decode(packed, type=FirstAnswer)
    return answer if is_current(tx.now, row.expires - answer.lifetime, row.expires) else None


def replace(tx: Transaction, name: str, answer: FirstAnswer) -> None:
    remove(tx, name)
    expires = float(tx.now + answer.lifetime)
    sealed = tx.sealer.seal(msgspec.msgpack.encode(answer), ("first answer", name, expires))
    row = {"name_hash": tx.sealer.name_hash(name), "expires": expires, "sealed_answer": sealed}
    tx.run(_INSERT, **row)


def remove(tx: Transaction, name: str) -> None:
    if tx.first(_READ, name_hash=(name_hash := tx.sealer.name_hash(name))):
        tx.run(_REMOVE, name_hash=name_hash)
        tx.backend.leave_no_trace()
