"""A store in a PostgreSQL database, which any number of machines may share.

Nothing outlives a transaction: no prepared statement, setting or lock. A pooler such as PgBouncer
may then give each transaction a different server connection.
"""

import hashlib
import os
import re
import selectors
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, create_engine, event
from sqlalchemy.exc import DisconnectionError

from tpsv.errors import TpsvError
from tpsv.store.database.backend import LOCK_TIMEOUT, Access, Backend

# Left to itself, libpq waits many minutes for a host that has gone. The user may override these.
_TIMEOUTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}
_DEFAULT_CERTIFICATE = "~/.postgresql/postgresql.crt"
_NO_FILE = f"{os.devnull}/none"
_PASSWORD = re.compile(r"(?i)(password|pwd)\s*=")
_WHOLE_STORE = 0x74707376  # "tpsv"
# A writer is READ COMMITTED, so that it sees what was committed while it waited for a lock.
# The idle timeout frees the locks of an instance whose machine has died.
# A bitmap scan, which stale statistics invite, reads all of a group's rows before a LIMIT applies.
_BEGIN = (
    "BEGIN ISOLATION LEVEL {isolation}; SET LOCAL lock_timeout = {wait}; "
    "SET LOCAL idle_in_transaction_session_timeout = {idle}; "
    "SET LOCAL enable_bitmapscan = off; {lock}"
)
_LOCKS = {
    **dict.fromkeys(("login", "write"), f"SELECT pg_advisory_xact_lock_shared({_WHOLE_STORE})"),
    "exclusive": f"SELECT pg_advisory_xact_lock({_WHOLE_STORE})",
}


class Postgres(Backend):
    def __init__(self, connection_string: str) -> None:
        stated = _parse(connection_string)
        port = f":{stated['port']}" if "port" in stated else ""
        self.name = f"postgresql://{stated.get('host', '')}{port}/{stated.get('dbname', '')}"
        # Without a client encoding, an SQL_ASCII database would give its text as bytes.
        settings = {"application_name": "tpsv"} | _TIMEOUTS | stated | {"client_encoding": "UTF8"}
        conninfo = make_conninfo(**settings | _tls_settings(stated))
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(conninfo, autocommit=True, prepare_threshold=None),
            pool_size=8,
            max_overflow=-1,
            use_native_hstore=False,
            hide_parameters=True,
        )
        event.listen(self.engine, "checkout", _refuse_dropped)

    def begin(self, sql: Connection, access: Access) -> None:
        isolation = "REPEATABLE READ" if access == "snapshot" else "READ COMMITTED"
        wait, lock = round(LOCK_TIMEOUT * 1000), _LOCKS.get(access, "")
        sql.exec_driver_sql(_BEGIN.format(isolation=isolation, wait=wait, idle=2 * wait, lock=lock))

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


def _tls_settings(stated: dict[str, str]) -> dict[str, str]:
    """libpq gives up on TLS if it cannot read a client certificate, and then tries plain text.

    So one that is named makes TLS a must, and none is looked for in an unreadable home.
    """
    defaults = psycopg.pq.Conninfo.get_defaults()  # They include the environment's.
    settings = {each.keyword.decode(): os.fsdecode(each.val or b"") for each in defaults} | stated
    if settings["sslcert"]:
        return {"sslmode": "require"} if settings["sslmode"] == "prefer" else {}
    try:
        os.stat(os.path.expanduser(_DEFAULT_CERTIFICATE))  # noqa: PTH111, PTH116
    except OSError as error:
        return {"sslcert": _NO_FILE} if isinstance(error, PermissionError) else {}
    return {}


def _refuse_dropped(connection: psycopg.Connection[Any], *_: object) -> None:
    """An idle connection with data to read was closed by the server. This needs no round trip."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        if selector.select(timeout=0):
            raise DisconnectionError


def _parse(text: str) -> dict[str, str]:
    """Parse a URL or a key=value string. No error quotes what could be part of a password."""
    malformed = TpsvError(
        "not_a_store",
        "Write the store as postgresql://user:password@host:port/database, with any @, /, ?, &, % "
        "or space in the password percent-encoded, or as host=HOST dbname=NAME password='WORDS'.",
    )
    if re.match(r"(?s)postgresql://.*?[@/?].*@", text):
        raise malformed
    try:
        stated = {key: str(value) for key, value in conninfo_to_dict(text).items()}
    except (psycopg.ProgrammingError, UnicodeError) as error:
        unknown = re.match(r'invalid (connection option|URI query parameter:) "(\w+)"', str(error))
        # A word after the password may be the rest of a password that was not quoted.
        if unknown and not _PASSWORD.search(text.rpartition(unknown[2])[0]):
            message = f"libpq has no parameter {unknown[2]!r}. Remove it from the store's address."
            raise TpsvError("not_a_store", message) from None
        raise malformed from None
    # After a slip such as `user= password=x`, the password is in a value that messages show.
    shown = " ".join(value for key, value in stated.items() if key != "password")
    if _PASSWORD.search(shown) or "://" in shown or re.search("[^0-9,]", stated.get("port", "")):
        raise malformed
    return stated
