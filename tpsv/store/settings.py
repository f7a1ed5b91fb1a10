"""What a store remembers of its model, languages and policy."""

from contextlib import closing
from pathlib import Path
from time import time
from typing import Any

import msgspec
from sqlalchemy import update

from tpsv.errors import TpsvError
from tpsv.files import Settings
from tpsv.store.database.location import backend_at, key_path, locate
from tpsv.store.database.schema import HEADER
from tpsv.store.database.transactions import Database
from tpsv.store.tables import audit
from tpsv.store.tables.audit import LOCAL


class StoreSettings(Settings, frozen=True):
    """Paths are absolute."""

    model: str
    """The name of one that comes with tpsv, or a folder."""
    embedding: str | None = None
    """A file in place of the model's download."""
    language: str | None = None
    """That of new speakers."""
    lexicons: tuple[str, ...] = ()
    policy: dict[str, Any] = {}  # noqa: RUF012
    """The keys that differ from the default policy's."""


class RememberedSettings:
    """A store that `tpsv init` has not set up has none."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self) -> StoreSettings | None:
        if not self._database.exists():
            return None
        with self._database.transaction("snapshot") as tx:
            return _decoded(tx.sealer.settings)

    def required(self) -> StoreSettings:
        if settings := self.read():
            return settings
        raise TpsvError(
            "no_settings",
            f"{self._database.name} has not been set up, so each command goes by its own --model "
            "and --config. Run `tpsv init`, which keeps all that a store holds.",
        )

    def hold(self) -> StoreSettings | None:
        """Read them. If they ever change, every later transaction raises `settings_changed`."""
        self._database.held_settings = self._database.peek_settings()
        return _decoded(self._database.held_settings)

    def save(self, new: StoreSettings, *, replacing: StoreSettings | None) -> None:
        """A new store is made with them, so that it is never seen without."""
        encoded = msgspec.json.encode(new)
        self._database.create(encoded)
        with self._database.transaction("exclusive") as tx:
            if _decoded(tx.sealer.settings) not in (replacing, new):
                raise TpsvError(
                    "settings_changed",
                    "Someone else has just changed the store's settings. See `tpsv settings show`.",
                )
            if _decoded(tx.sealer.settings) != new:
                tx.sql.execute(update(HEADER).values(tx.sealer.with_settings(encoded).header()))
                audit.record(tx, LOCAL, "change-settings", detail=Path(new.model).name)


def peek_settings() -> StoreSettings | None:
    """Those of the usual store, if there is one. Nothing is created or upgraded."""
    found = locate(None)
    database = Database(backend_at(found), key_path(None, found), time, is_backup=False)
    with closing(database):
        return _decoded(database.peek_settings())


def _decoded(encoded: bytes) -> StoreSettings | None:
    return msgspec.json.decode(encoded, type=StoreSettings) if encoded else None
