"""What the store needs of a kind of database, beyond the SQL that all of them share."""

from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

from sqlalchemy import Connection, Engine

from tpsv.errors import TpsvError
from tpsv.units import Seconds

LOCK_TIMEOUT: Seconds = 30.0

Access: TypeAlias = Literal["read", "snapshot", "login", "write", "exclusive"]
"""Each statement of a read sees the latest commits; a snapshot sees one moment throughout.
A login is a write too, but what it replaces may stay on the disk until the next other write.
An exclusive transaction keeps all other writers waiting, and may write more than memory holds."""


class Backend(ABC):
    """The defaults suit a server's database, which its administrator creates and may share."""

    engine: Engine
    name: str
    """Shown in messages, so it holds no password."""
    readers_block_writers = False

    def may_exist(self) -> bool:
        """False if there is nothing to connect to yet."""
        return True

    def is_foreign(self) -> bool:
        """Whether a database that holds no store belongs to another program."""
        return False

    def prepare(self) -> None:  # noqa: B027
        """Create whatever a new store needs before it can be connected to."""

    def abandon(self) -> None:  # noqa: B027
        """Remove what `prepare` made, if no store came of it."""

    @abstractmethod
    def begin(self, sql: Connection, access: Access) -> None: ...

    def leave_no_trace(self) -> None:  # noqa: B027
        """Have the login in progress erase from the disk what it deletes, as other writes do."""

    def committed(self, access: Access) -> None:  # noqa: B027
        """Finish whatever a commit leaves undone."""

    @abstractmethod
    def lock(self, sql: Connection, subject: str) -> None:
        """Keep other writers who lock `subject` waiting until the transaction ends."""

    @abstractmethod
    def explain(self, error: BaseException) -> TpsvError: ...


def not_a_store(name: str) -> TpsvError:
    return TpsvError(
        "not_a_store",
        f"{name} is not a tpsv store. "
        "Give --store or TPSV_STORE the path of a store, or of a new file.",
    )
