"""The steps that upgrade a store from each format to the next.

To change the format, edit schema.py and append a step here. All pending steps run in one exclusive
transaction, so a step must not commit. It must keep working when schema.py changes again, which
the tests check by upgrading a store of format 1. Dropping a table cascades to rows that refer to it
on SQLite, so do not rebuild a table in order to alter it.
"""

from collections.abc import Callable

from sqlalchemy import Connection

from tpsv.store.encryption.sealing import Sealer

STEPS: list[Callable[[Connection, Sealer], None]] = []
"""The first step upgrades format 1 to format 2."""


def current_format() -> int:
    return len(STEPS) + 1
