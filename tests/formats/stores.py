"""Copies of the sample store of each format, in either kind of database."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
from sqlalchemy import inspect

from tests.store.databases import pooled_database, postgres_schema

FOLDER = Path(__file__).parent / "store-1"
KEY = FOLDER / "test-only.key"
NAME = "Zoë 007"

_PADDING = bytes(4096)


def format_1_store(database, folder):
    return sample_store(FOLDER, database, folder)


@contextmanager
def sample_store(sample, database, folder):
    file = Path(shutil.copy(sample / "voices.db", folder / "old.db"))
    if database == "sqlite":
        yield file
        return
    with postgres_schema() if database == "postgres" else pooled_database() as url:
        with closing(sqlite3.connect(file)) as source, psycopg.connect(url) as target:
            target.prepare_threshold = None
            target.execute((sample / "postgres.sql").read_text())
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid"
            for (table,) in source.execute(tables).fetchall():
                for row in source.execute(f"SELECT * FROM {table}"):
                    values = [v.removeprefix(_PADDING) if isinstance(v, bytes) else v for v in row]
                    places = ", ".join(["%s"] * len(values))
                    target.execute(f"INSERT INTO {table} VALUES ({places})", values)
                if table.endswith("_audit"):
                    sequence = f"pg_get_serial_sequence('{table}', 'number')"
                    target.execute(f"SELECT setval({sequence}, max(number)) FROM {table}")
        yield url


def layout(store):
    """Each table's columns, keys and indexes, as the database reports them."""
    with store.database.transaction("snapshot") as tx:
        found = inspect(tx.sql)
        return {
            table: (
                {c["name"]: (str(c["type"]), c["nullable"]) for c in found.get_columns(table)},
                found.get_pk_constraint(table)["constrained_columns"],
                sorted(each["column_names"] for each in found.get_unique_constraints(table)),
                sorted((each["column_names"], each["unique"]) for each in found.get_indexes(table)),
                sorted(
                    (each["constrained_columns"], each["referred_table"], str(each["options"]))
                    for each in found.get_foreign_keys(table)
                ),
            )
            for table in found.get_table_names()
        }
