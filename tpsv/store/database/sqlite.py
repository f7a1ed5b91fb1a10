"""A store in one SQLite file."""

import logging
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, QueuePool, StaticPool, create_engine

from tpsv.errors import TpsvError
from tpsv.store.database.backend import LOCK_TIMEOUT, Access, Backend, not_a_store
from tpsv.store.database.schema import SQLITE_PAGE_BYTES
from tpsv.store.encryption.private_file import create_private_file
from tpsv.units import Seconds

# None of these writes to the file, which may prove to be someone else's.
_PRAGMAS = (
    "secure_delete = ON",
    "foreign_keys = ON",
    f"page_size = {SQLITE_PAGE_BYTES}",
    "synchronous = FULL",
    "wal_autocheckpoint = 0",
)
_READS = ("read", "snapshot")
_MOST_LOG_BYTES = 4 * 2**20
_RETRY: Seconds = 0.01

_log = logging.getLogger("tpsv.store")


class Sqlite(Backend):
    """A store that has logins keeps a write-ahead log, which makes a commit several times quicker.

    The log holds on to deleted rows, so it is emptied after every write but a login's.
    """

    readers_block_writers = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._has_log = self._must_empty_log = False
        self.name = str(path)
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    def may_exist(self) -> bool:
        if self._path.is_dir():
            raise not_a_store(self.name)
        return self._path.exists()

    def is_foreign(self) -> bool:
        return self._path.stat().st_size > 0

    def prepare(self) -> None:
        create_private_file(self._path, b"")
        self._path.chmod(0o600)  # The empty file may be one that the user made.

    def abandon(self) -> None:
        with suppress(OSError):
            if self._path.stat().st_size == 0:
                self.engine.dispose()
                self._path.unlink()

    def switch_to_copy(self) -> None:
        """Work on a temporary copy from now on. SQLite removes it on closing, or after a kill."""
        copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        with closing(self._connect()) as original:
            original.backup(copy)
        copy.execute("PRAGMA foreign_keys = ON")
        self.engine.dispose()
        self.engine = create_engine("sqlite://", creator=lambda: copy, poolclass=StaticPool)

    def begin(self, sql: Connection, access: Access) -> None:
        driver: Any = sql.connection.dbapi_connection
        if access == "login" and not self._has_log:
            # It fails while another connection writes, and the next login then tries again.
            with suppress(sqlite3.OperationalError):
                driver.execute("PRAGMA journal_mode = WAL")
                self._has_log = True
        if access not in _READS:
            # A write that is held in memory leaves nothing in free pages if it is rolled back.
            driver.execute(f"PRAGMA cache_spill = {'ON' if access == 'exclusive' else 'OFF'}")
        # Two writers that both began by reading would deadlock, so a writer locks at once.
        if access != "read":
            driver.execute("BEGIN" if access == "snapshot" else "BEGIN IMMEDIATE")

    def leave_no_trace(self) -> None:
        self._must_empty_log = True

    def committed(self, access: Access) -> None:
        may_wait = access == "login" and not self._must_empty_log
        if access in _READS or (may_wait and self._log_bytes() < _MOST_LOG_BYTES):
            return
        self._must_empty_log = False
        deadline = time.monotonic() + LOCK_TIMEOUT
        with self.engine.connect() as sql:
            # SQLite waits for readers and writers, but not for another connection's checkpoint.
            while sql.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    _log.warning("%s is busy, so deleted rows stay until a later write.", self.name)
                    return
                time.sleep(_RETRY)

    def _log_bytes(self) -> int:
        with suppress(FileNotFoundError):
            return Path(f"{self._path.resolve()}-wal").stat().st_size
        return 0

    def lock(self, sql: Connection, subject: str) -> None:
        """A writer has already locked the whole file."""

    def explain(self, error: BaseException) -> TpsvError:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return not_a_store(self.name)
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
            message = f"The file {self.name} is damaged ({error}). Restore a backup."
            return TpsvError("corrupt_store", message)
        cause = error.strerror if isinstance(error, OSError) else error
        return TpsvError(
            "store_unavailable",
            f"Cannot use the store {self.name}: {cause}. "
            "Check the file, its permissions and the free space, then try again.",
        )

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",  # SQLite would create a file that all can read.
            uri=True,
            timeout=LOCK_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
        )
        # Damaged text must fail where it is used, and not stop a query of many rows.
        connection.text_factory = partial(str, errors="replace")
        try:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection
