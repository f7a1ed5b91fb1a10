"""Opening, checking and creating the database, and its transactions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, insert, inspect, select
from sqlalchemy.exc import DBAPIError

from tpsv.errors import TpsvError
from tpsv.store.database.backend import Access, Backend, not_a_store
from tpsv.store.database.schema import FORMAT_VERSION, HEADER, METADATA
from tpsv.store.encryption.key_file import key_for_new_store, read_key
from tpsv.store.encryption.sealing import Sealer, key_check
from tpsv.units import Seconds

_KEY_CHECK = select(HEADER.c.key_check)


@dataclass(frozen=True)
class Transaction:
    sql: Connection
    sealer: Sealer
    now: Seconds
    backend: Backend

    def lock_name(self, name: str) -> str:
        """Keep other writers off this name until the end, and return its hash.

        Every write to a name's rows starts here, whether or not the name is enrolled.
        """
        name_hash = self.sealer.name_hash(name)
        self.backend.lock(self.sql, name_hash)
        return name_hash


class Database:
    """A database and its key, neither of which need exist before `create`."""

    def __init__(self, backend: Backend, key_file: Path, clock: Callable[[], Seconds]) -> None:
        self.name = backend.name
        self._backend = backend
        self._key_file = key_file
        self._clock = clock
        self._sealer: Sealer | None = None

    def close(self) -> None:
        self._backend.engine.dispose()

    def exists(self) -> bool:
        """Whether there is a store yet. When one is first seen, its format and key are checked."""
        if self._sealer is None:
            with self.explaining_errors():
                if self._backend.may_exist():
                    with self._begin("snapshot") as sql:
                        self._sealer = self._check(sql)
        return self._sealer is not None

    def no_store(self) -> TpsvError:
        return TpsvError(
            "no_store", f"There is no store at {self.name} yet. Check --store or TPSV_STORE."
        )

    def create(self) -> None:
        """Make the store unless it exists, or join the one that another process is making."""
        if self.exists():
            return
        if self._key_file.exists():
            read_key(self._key_file)  # A bad key should leave no file behind.
        with self.creating() as sql:
            if sql is not None:
                sealer = Sealer.for_new_store(key_for_new_store(self._key_file))
                sql.execute(insert(HEADER), {"format_version": FORMAT_VERSION, **sealer.header()})

    @contextmanager
    def creating(self) -> Iterator[Connection | None]:
        """Empty tables, which the block must give a header; None if there is a store already."""
        with self.explaining_errors():
            self._backend.prepare()
            with self._begin("exclusive") as sql:
                is_new = self._check(sql) is None
                if is_new:
                    METADATA.create_all(sql, checkfirst=False)
                yield sql if is_new else None

    @contextmanager
    def transaction(self, access: Access) -> Iterator[Transaction]:
        """Commit unless the block raises."""
        if not self.exists() or self._sealer is None:
            raise self.no_store()
        with self.explaining_errors(), self._begin(access) as sql:
            # The key may have been rotated, and nothing may be sealed under the old one.
            sealer = self._sealer if access == "read" else self._current(sql, self._sealer)
            try:
                yield Transaction(sql, sealer, float(self._clock()), self._backend)
            except TpsvError as error:
                # A read spares itself that check until a value does not open.
                if error.code == "corrupt_store" and self._current(sql, sealer) is not sealer:
                    raise TpsvError(
                        "store_unavailable", f"The key of {self.name} has just changed. Try again."
                    ) from error
                raise

    def _current(self, sql: Connection, known: Sealer) -> Sealer:
        if sql.scalar(_KEY_CHECK) != known.key_check:
            known = self._sealer = self._unlock(sql)
        return known

    @contextmanager
    def _begin(self, access: Access) -> Iterator[Connection]:
        with self._backend.engine.begin() as sql:
            self._backend.begin(sql, access)
            yield sql

    def _check(self, sql: Connection) -> Sealer | None:
        """The store's sealer, or None if the database is still empty."""
        if not inspect(sql).has_table(HEADER.name):
            if self._backend.is_foreign():
                raise not_a_store(self.name)
            return None
        version = sql.scalar(select(HEADER.c.format_version))
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise TpsvError(
                "newer_store",
                f"{self.name} has store format {version}, and this tpsv reads format "
                f"{FORMAT_VERSION}. Upgrade tpsv.",
            )
        if version != FORMAT_VERSION:
            raise not_a_store(self.name)
        return self._unlock(sql)

    def _unlock(self, sql: Connection) -> Sealer:
        key = read_key(self._key_file)
        header = sql.execute(select(HEADER)).first()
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
        except DBAPIError as error:
            raise self._backend.explain(error.orig or error) from error
        except OSError as error:
            raise self._backend.explain(error) from error
