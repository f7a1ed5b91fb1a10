"""The statements on challenges. A name has one of each form at most, all spent together."""

import secrets
from dataclasses import replace
from typing import Any

from sqlalchemy import bindparam, delete, insert, select

from tpsv.store.database.schema import CHALLENGES
from tpsv.store.database.transactions import Transaction
from tpsv.store.records import Challenge, Form
from tpsv.units import Seconds

# A prompt is sealed together with the rest of what it is. Older formats lack the last fields.
_BETWEEN = "\0"
_NAMED = CHALLENGES.c.name_hash == bindparam("name_hash")
_READ = select(CHALLENGES).where(_NAMED)
_INSERT = insert(CHALLENGES)
_REMOVE = delete(CHALLENGES).where(_NAMED)
_REMOVE_ONE = delete(CHALLENGES).where(CHALLENGES.c.id == bindparam("id"))


def read(tx: Transaction, name: str) -> list[Challenge]:
    """The name's challenges, expired or not, the latest first."""
    rows = tx.run(_READ, name_hash=tx.sealer.name_hash(name))
    return sorted((_open(tx, name, row) for row in rows), key=lambda each: -each.issued)


def outstanding(tx: Transaction, name: str) -> list[Challenge]:
    return [each for each in read(tx, name) if each.is_current(tx.now)]


def add(tx: Transaction, name: str, prompt: str, lifetime: Seconds, form: Form) -> Challenge:
    """It takes the place of any of the same form, and of those that have expired."""
    for each in read(tx, name):
        if each.form == form or not each.is_current(tx.now):
            tx.run(_REMOVE_ONE, id=each.id)
    challenge = Challenge(secrets.token_hex(16), prompt, tx.now + lifetime, tx.now, form)
    _insert(tx, name, challenge)
    return challenge


def make_local(tx: Transaction, name: str, chosen: Challenge) -> Challenge:
    """Of the name's challenges, this becomes the one that is answered with no ticket."""
    for each in read(tx, name):
        if each.is_local != (each.id == chosen.id):
            tx.run(_REMOVE_ONE, id=each.id)
            _insert(tx, name, replace(each, is_local=not each.is_local))
    return replace(chosen, is_local=True)


def remove(tx: Transaction, name: str) -> None:
    tx.run(_REMOVE, name_hash=tx.sealer.name_hash(name))


def _insert(tx: Transaction, name: str, challenge: Challenge) -> None:
    fields = challenge.prompt, *challenge.form, "local" * challenge.is_local
    plain = _BETWEEN.join(str(each or "") for each in fields)
    context = ("challenge", challenge.id, name, challenge.expires)
    row = {
        "name_hash": tx.sealer.name_hash(name),
        "id": challenge.id,
        "expires": challenge.expires,
        "issued": challenge.issued,
        "sealed_prompt": tx.sealer.seal(plain.encode(), context),
    }
    tx.run(_INSERT, **row)


def _open(tx: Transaction, name: str, row: Any) -> Challenge:
    plain = tx.sealer.unseal(row.sealed_prompt, ("challenge", row.id, name, row.expires))
    prompt, digits, language, local, *_ = [*plain.decode().split(_BETWEEN), "", "", ""]
    form = Form(int(digits) if digits else None, language or None)
    return Challenge(row.id, prompt, row.expires, row.issued, form, bool(local))
