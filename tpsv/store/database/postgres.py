"""A store in a PostgreSQL database, which any number of machines may share."""

import hashlib
import re
import selectors
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, create_engine, event
from sqlalchemy.exc import DisconnectionError

from tpsv.errors import TpsvError
from tpsv.store.database.backend import LOCK_TIMEOUT, Access

# Left to itself, libpq waits many minutes for a host that has gone. A URL may override these.
_TIMEOUTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}
_WHOLE_STORE = 0x74707376  # "tpsv"
_SHARE = f"SELECT pg_advisory_xact_lock_shared({_WHOLE_STORE})"
# A writer's statements must see what was committed while it waited for a lock.
_BEGIN_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_BEGIN = {
    "snapshot": "BEGIN ISOLATION LEVEL REPEATABLE READ",
    "write": f"{_BEGIN_WRITING}; {_SHARE}",
    "exclusive": f"{_BEGIN_WRITING}; SELECT pg_advisory_xact_lock({_WHOLE_STORE})",
}


class Postgres:
    def __init__(self, url: str) -> None:
        stated = _parse(url)
        port = f":{stated['port']}" if "port" in stated else ""
        self.name = f"postgresql://{stated.get('host', '')}{port}/{stated.get('dbname', '')}"
        self._settings = make_conninfo(**{"application_name": "tpsv"} | _TIMEOUTS | stated)
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            pool_size=8,
            max_overflow=-1,
            use_native_hstore=False,
            hide_parameters=True,
        )
        event.listen(self.engine, "checkout", _refuse_dropped)

    def may_exist(self) -> bool:
        return True

    def is_foreign(self) -> bool:
        """The store's tables have names of their own, and may stand beside others."""
        return False

    def prepare(self) -> None:
        """The database is for its administrator to create."""

    def begin(self, sql: Connection, access: Access) -> None:
        if access != "read":
            sql.exec_driver_sql(_BEGIN[access])

    def lock(self, sql: Connection, subject: str) -> None:
        # Unlike a row's lock, this one can be taken on a name that has no row yet.
        number = int.from_bytes(hashlib.sha256(subject.encode()).digest()[:8], signed=True)
        sql.exec_driver_sql("SELECT pg_advisory_xact_lock(%s::bigint)", (number,))

    def explain(self, error: BaseException) -> TpsvError:
        cause = str(error).partition("\n")[0]
        return TpsvError(
            "store_unavailable",
            f"Cannot use the store {self.name}: {cause}. "
            "Check the server, the URL and the user's rights, then try again.",
        )

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self._settings, autocommit=True)
        limit = round(LOCK_TIMEOUT * 1000)
        # The second frees what an instance held when its machine died.
        connection.execute(
            f"SET lock_timeout = {limit}; SET idle_in_transaction_session_timeout = {2 * limit}"
        )
        return connection


def _refuse_dropped(connection: psycopg.Connection[Any], *_: object) -> None:
    """A server speaks unasked only to hang up. Seeing that costs no round trip, as a ping does."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        if selector.select(timeout=0):
            raise DisconnectionError


def _parse(url: str) -> dict[str, str]:
    """Refuses, without quoting it, a URL whose password could be taken for its host or port."""
    bad_url = TpsvError(
        "not_a_store",
        "Write the store's URL as postgresql://user:password@host:port/database, "
        "with any @, /, ?, % or space in the password percent-encoded.",
    )
    rest = url.partition("://")[2]
    if re.search(r"[@/?].*@", rest, re.DOTALL):
        raise bad_url
    try:
        stated = {
            key: str(value) for key, value in conninfo_to_dict(f"postgresql://{rest}").items()
        }
    except (psycopg.ProgrammingError, UnicodeError):
        raise bad_url from None
    if not re.fullmatch(r"[0-9,]*", stated.get("port", "")):
        raise bad_url
    return stated
