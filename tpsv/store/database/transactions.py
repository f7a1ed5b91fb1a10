"""Opens, creates and upgrades the database, and runs its transactions."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ClauseElement, Connection, insert, inspect, select, update
from sqlalchemy.exc import DBAPIError

from tpsv.errors import TpsvError
from tpsv.store.database.backend import Access, Backend, not_a_store
from tpsv.store.database.compiled import compiled
from tpsv.store.database.migrations import STEPS, current_format
from tpsv.store.database.schema import AUDIT, HEADER, METADATA
from tpsv.store.database.sqlite import Sqlite
from tpsv.store.encryption.key_file import KeyPlace, key_for_new_store, read_key
from tpsv.store.encryption.sealing import Sealer, key_check
from tpsv.units import Seconds

_VERSION = select(HEADER.c.format_version)
_VERSION_AND_KEY = _VERSION.add_columns(HEADER.c.key_check, HEADER.c.sealed_pepper)
_KEYS = select(HEADER.c.key_check, HEADER.c.sealed_pepper)

_log = logging.getLogger("tpsv.store")


@dataclass(frozen=True)
class Transaction:
    sql: Connection
    sealer: Sealer
    now: Seconds
    backend: Backend

    def run(self, statement: ClauseElement, /, **values: object) -> list[Any]:
        """As `sql.execute`, but quicker, for a statement that is built once. Gives all its rows."""
        return _run(self.sql, statement, values)

    def first(self, statement: ClauseElement, /, **values: object) -> Any:
        """None if it has no row."""
        return next(iter(_run(self.sql, statement, values)), None)

    def lock_name(self, name: str) -> str:
        """Lock the name against other writers until the transaction ends, and return its hash.

        Every write to a name's rows starts here, whether or not the name is enrolled.
        """
        name_hash = self.sealer.name_hash(name)
        self.backend.lock(self.sql, name_hash)
        return name_hash


def _run(sql: Connection, statement: ClauseElement, values: dict[str, object]) -> list[Any]:
    own = compiled(statement, sql.dialect, tuple(values))
    return own.run(sql.connection.dbapi_connection, values)


class Database:
    """A database and its key, neither of which need exist before `create`."""

    def __init__(
        self, backend: Backend, key_file: KeyPlace, clock: Callable[[], Seconds], *, is_backup: bool
    ) -> None:
        self.is_backup = is_backup
        self.name = backend.name
        self.backend = backend
        self._key_file = key_file
        self._clock = clock
        self._sealer: Sealer | None = None
        self.held_settings: bytes | None = None
        """If set, a transaction raises `settings_changed` once the store has others."""

    def close(self) -> None:
        self.backend.engine.dispose()

    def exists(self) -> bool:
        """Whether there is a store yet. The first time, check its key and upgrade its format."""
        if self._sealer:
            return True
        with self.explaining_errors():
            if self.backend.may_exist():
                with self._begin("snapshot") as sql:
                    if (version := self._version(sql)) is None:
                        return False
                    sealer = self._unlock(sql)
                self._sealer = sealer if version == current_format() else self._upgrade(version)
        return self._sealer is not None

    def peek_settings(self) -> bytes:
        """Nothing is upgraded: a store of an older format has none."""
        with self.explaining_errors():
            if self.backend.may_exist():
                with self._begin("snapshot") as sql:
                    if self._version(sql) == current_format():
                        return self._unlock(sql).settings
        return b""

    @property
    def is_outdated(self) -> bool:
        """Whether a transaction has found other settings than the `held_settings`."""
        return self._sealer is not None and self.held_settings not in (None, self._sealer.settings)

    def sealer(self) -> Sealer:
        """Its key may be out of date, which only a transaction checks. Its hashes never are."""
        if not self.exists() or (known := self._sealer) is None:
            raise self.no_store()
        return known

    def no_store(self) -> TpsvError:
        return TpsvError(
            "no_store", f"There is no store at {self.name} yet. Check --store or TPSV_STORE."
        )

    def create(self, settings: bytes = b"") -> None:
        """Make the store unless it exists, or join the one that another process is making."""
        if self.exists():
            return
        if self._key_file.exists():
            read_key(self._key_file)  # A bad key should leave no file behind.
        with self.creating() as sql:
            if sql is not None:
                sealer = Sealer.for_new_store(key_for_new_store(self._key_file), settings)
                sql.execute(insert(HEADER), {"format_version": current_format(), **sealer.header()})

    @contextmanager
    def creating(self) -> Iterator[Connection | None]:
        """Create the tables, for the block to write the header. Yield None if a store exists."""
        with self.explaining_errors():
            self.backend.prepare()
            with self._begin("exclusive") as sql:
                is_new = self._version(sql) is None
                if is_new:
                    METADATA.create_all(sql, checkfirst=False)
                yield sql if is_new else None

    @contextmanager
    def transaction(self, access: Access) -> Iterator[Transaction]:
        """Commit unless the block raises."""
        known = self.sealer()
        with self.explaining_errors(), self._begin(access) as sql:
            # Another process may have rotated the key or upgraded the store since it was opened.
            sealer = self._current(sql, known, needs_key=access != "read")
            if self.held_settings not in (None, sealer.settings):
                raise TpsvError(
                    "settings_changed", f"The settings of {self.name} have changed. Open it again."
                )
            try:
                yield Transaction(sql, sealer, float(self._clock()), self.backend)
            except TpsvError as error:
                # A read needs the new key only when a value fails to decrypt.
                if error.code == "corrupt_store" and self._current(sql, sealer) is not sealer:
                    raise TpsvError(
                        "store_unavailable", f"The key of {self.name} has just changed. Try again."
                    ) from error
                raise

    def _current(self, sql: Connection, known: Sealer, *, needs_key: bool = True) -> Sealer:
        version, check, sealed = next(iter(_run(sql, _VERSION_AND_KEY, {})), (None, None, b""))
        if version != current_format():
            self._version(sql)  # It raises if a later release has upgraded the store.
            self._sealer = None
            raise TpsvError("store_unavailable", f"{self.name} was just replaced. Try again.")
        if needs_key and check != known.key_check:
            known = self._sealer = self._unlock(sql)
        elif check == known.key_check and sealed != known.sealed_header:
            known = self._sealer = known.with_header(sealed)
        return known

    @contextmanager
    def _begin(self, access: Access) -> Iterator[Connection]:
        with self.backend.engine.begin() as sql:
            self.backend.begin(sql, access)
            yield sql
        self.backend.committed(access)

    def _upgrade(self, version: int) -> Sealer:
        try:
            if self.is_backup and isinstance(self.backend, Sqlite):
                self.backend.switch_to_copy()
            with self._begin("exclusive") as sql:
                # Another process may have upgraded the store while this one waited for the lock.
                version, sealer = self._version(sql) or version, self._unlock(sql)
                for step in STEPS[version - 1 :]:
                    step(sql, sealer)
                sql.execute(update(HEADER).values(format_version=current_format()))
                change = f"from format {version} to {current_format()}"
                if is_news := version < current_format() and not self.is_backup:
                    event = {"actor": "local", "action": "upgrade", "detail": change}
                    sql.execute(insert(AUDIT).values(time=self._clock(), **event))
        except (DBAPIError, sqlite3.Error) as error:
            cause = self.backend.explain(getattr(error, "orig", error))
            message = f"The upgrade from store format {version} failed. {cause.message}"
            raise TpsvError(cause.code, message) from error
        if is_news:
            _log.warning(
                "Upgraded the store %s %s. Older releases of tpsv can no longer use it, "
                "even if they are running: upgrade and restart every instance.",
                self.name,
                change,
            )
        return sealer

    def _version(self, sql: Connection) -> int | None:
        """The store's format, or None if the database is still empty."""
        if not inspect(sql).has_table(HEADER.name):
            if self.backend.is_foreign():
                raise not_a_store(self.name)
            return None
        version = sql.scalar(_VERSION)
        if not isinstance(version, int) or version < 1:
            raise not_a_store(self.name)
        if version > current_format():
            raise TpsvError(
                "newer_store",
                f"{self.name} has store format {version}, and this tpsv reads format "
                f"{current_format()}. Upgrade tpsv.",
            )
        return version

    def _unlock(self, sql: Connection) -> Sealer:
        key = read_key(self._key_file)
        header = sql.execute(_KEYS).first()
        if header is None or header.key_check != key_check(key):
            raise TpsvError(
                "wrong_key",
                f"{self._key_file} is not the key of {self.name}. "
                "Set TPSV_KEY_FILE to the store's current key.",
            )
        return Sealer.from_header(key, header.sealed_pepper)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, OSError, self.backend.engine.dialect.loaded_dbapi.Error) as error:
            raise self.backend.explain(getattr(error, "orig", error)) from error
