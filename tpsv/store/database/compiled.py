"""Runs the statements of a login on the driver, as SQLAlchemy's handling costs five times as much.

SQLAlchemy still writes their SQL, once for each database. Nothing is prepared on a server.
"""

from collections import namedtuple
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import ClauseElement, Dialect
from sqlalchemy.sql.compiler import SQLCompiler

from tpsv.store.database.schema import Erasable, unpadded

_ERASABLE = Erasable()


class Compiled:
    """Of the columns' types, only `Erasable` is one that the drivers cannot convert themselves."""

    def __init__(self, statement: ClauseElement, dialect: Dialect, names: tuple[str, ...]) -> None:
        """names: of the values that it is to be given"""
        compiled = statement.compile(dialect=dialect, column_keys=[*names])
        assert isinstance(compiled, SQLCompiler)
        self.text, self._order, self._dialect = compiled.string, compiled.positiontup, dialect
        self._constants = {k: v for k, v in compiled.params.items() if v is not None}
        self._padded = [name for name in names if isinstance(compiled.binds[name].type, Erasable)]
        columns = getattr(statement, "selected_columns", {})
        self._row: Any = namedtuple("Row", columns.keys())  # type: ignore[misc]
        self._unpadded = [at for at, c in enumerate(columns) if isinstance(c.type, Erasable)]

    def run(self, connection: Any, given: Mapping[str, object]) -> list[Any]:
        """connection: the driver's own"""
        values = {**self._constants, **given}
        for name in self._padded:
            values[name] = _ERASABLE.process_bind_param(values[name], self._dialect)
        ordered = values if self._order is None else [values[name] for name in self._order]
        cursor = connection.execute(self.text, ordered)
        rows = cursor.fetchall() if self._row._fields else []
        return [*map(self._row._make, map(self._without_padding, rows) if self._unpadded else rows)]

    def _without_padding(self, row: tuple[object, ...]) -> list[object]:
        """As views, since a voiceprint is too large to copy for nothing."""
        return [
            unpadded(value, self._dialect) if at in self._unpadded and value is not None else value
            for at, value in enumerate(row)
        ]


compiled = lru_cache(256)(Compiled)
