"""What the store needs of a kind of database, beyond the SQL that all of them share."""

from typing import Literal, Protocol, TypeAlias

from sqlalchemy import Connection, Engine

from tpsv.errors import TpsvError
from tpsv.units import Seconds

LOCK_TIMEOUT: Seconds = 30.0

Access: TypeAlias = Literal["read", "snapshot", "write", "exclusive"]
"""In a read each statement stands alone, which is quickest; a snapshot sees one moment throughout.
An exclusive transaction keeps all other writers waiting."""


class Backend(Protocol):
    engine: Engine
    name: str
    """For messages, and so without a password."""

    def may_exist(self) -> bool:
        """False if there is not even anything to connect to."""

    def is_foreign(self) -> bool:
        """Asked where there is no store: whether something else is in its place."""

    def prepare(self) -> None:
        """Make something to connect to, for a new store."""

    def begin(self, sql: Connection, access: Access) -> None: ...

    def lock(self, sql: Connection, subject: str) -> None:
        """Keep other writers who hold `subject` waiting until the transaction ends."""

    def explain(self, error: BaseException) -> TpsvError: ...


def not_a_store(name: str) -> TpsvError:
    return TpsvError(
        "not_a_store",
        f"{name} is not a tpsv store. "
        "Give --store or TPSV_STORE the path of a store, or of a new file.",
    )
