"""The keys with which backends call the service. Only their hashes are kept."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import bindparam, insert, select, update

from tpsv.errors import TpsvError
from tpsv.store.database.schema import API_KEYS
from tpsv.store.database.transactions import Database, Transaction
from tpsv.store.tables import audit
from tpsv.store.tables.audit import LOCAL
from tpsv.units import Seconds

FIRST_KEY = "first"

_NAME = re.compile(r"[\w.-]{1,64}")
_NAMES = select(API_KEYS.c.name)
_VALID = _NAMES.where(API_KEYS.c.key_hash == bindparam("key_hash"), API_KEYS.c.revoked.is_(None))
_REVOKED = _NAMES.where(API_KEYS.c.name == bindparam("name"), API_KEYS.c.revoked.is_not(None))


class Scope(StrEnum):
    """What a key may do. docs/service.md lists each one's routes."""

    VERIFY = "verify"
    ENROL = "enrol"
    CONFIRM = "confirm"
    MANAGE = "manage"
    SUPPORT = "support"
    WATCHLIST = "watchlist"
    METRICS = "metrics"


def scopes_of(key: str) -> tuple[Scope, ...]:
    """Of a valid key. They follow its secret, each after a dot, and one that names none has all."""
    named = key.split(".")[1:]
    return tuple(scope for scope in Scope if not named or scope in named)


@dataclass(frozen=True)
class KeyInfo:
    name: str
    created: Seconds
    revoked: Seconds | None
    scopes: tuple[Scope, ...] = tuple(Scope)


class ApiKeys:
    """A revoked key keeps its name, so that a name in the audit trail is never ambiguous."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, scopes: Collection[Scope] = ()) -> str:
        """Return the new key, which cannot be read again. With no `scopes` it has them all."""
        if not _NAME.fullmatch(name) or name == LOCAL:
            raise TpsvError(
                "bad_name",
                f"Name the key with up to 64 letters, digits, dots and dashes, and not {LOCAL!r}.",
            )
        self._database.create()
        with self._database.transaction("write") as tx:
            tx.backend.lock(tx.sql, API_KEYS.name)
            if tx.sql.scalar(_NAMES.filter_by(name=name)):
                raise TpsvError("key_exists", f"The name {name!r} has been used. Choose another.")
            return _add(tx, name, scopes)

    def create_first(self, scopes: Collection[Scope] = ()) -> str | None:
        """Create a key for a new service. Return None if the store has ever had one."""
        self._database.create()
        with self._database.transaction("write") as tx:
            tx.backend.lock(tx.sql, API_KEYS.name)
            return None if tx.sql.scalar(_NAMES.limit(1)) else _add(tx, FIRST_KEY, scopes)

    def all(self) -> list[KeyInfo]:
        if not self._database.exists():
            return []
        with self._database.transaction("read") as tx:
            rows = tx.sql.execute(select(API_KEYS).order_by(API_KEYS.c.created, API_KEYS.c.name))
            return [KeyInfo(r.name, r.created, r.revoked, scopes_of(r.scopes or "")) for r in rows]

    def revoke(self, name: str) -> None:
        """Its tickets end too. This waits for other writers, so none is acted on afterwards."""
        if name not in (key.name for key in self.all()):
            raise TpsvError("unknown_key", f"No key is named {name!r}. Run `tpsv keys list`.")
        statement = update(API_KEYS).filter_by(name=name, revoked=None)
        with self._database.transaction("exclusive") as tx:
            if tx.sql.execute(statement.values(revoked=tx.now)).rowcount:
                audit.record(tx, LOCAL, "revoke-key", detail=name)

    def name_of(self, key: str) -> str:
        """Nothing is cached, so a revocation holds on every instance at once."""
        with self._database.transaction("read") as tx:
            row = tx.first(_VALID, key_hash=tx.sealer.secret_hash(key))
        if row is None:
            raise TpsvError(
                "bad_api_key",
                "Send a valid API key as `Authorization: Bearer KEY`. "
                "Whoever runs the service can make one.",
            )
        return str(row.name)


def is_revoked(tx: Transaction, name: str) -> bool:
    return bool(tx.run(_REVOKED, name=name))


def _add(tx: Transaction, name: str, scopes: Collection[Scope] = ()) -> str:
    ending = "".join(f".{scope}" for scope in Scope if scope in scopes)
    key = f"tpsv_{secrets.token_urlsafe(32)}{ending}"
    row = {
        "name": name,
        "key_hash": tx.sealer.secret_hash(key),
        "created": tx.now,
        "scopes": ending,
    }
    tx.sql.execute(insert(API_KEYS), row)
    audit.record(tx, LOCAL, "create-key", detail=name)
    return key
