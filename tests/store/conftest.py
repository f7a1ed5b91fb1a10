from contextlib import ExitStack, contextmanager
from itertools import count

import pytest
from sqlalchemy import text

from tests.store.databases import pooled_database, postgres_schema
from tpsv.errors import TpsvError
from tpsv.store.database.location import backend_at
from tpsv.store.database.schema import METADATA
from tpsv.store.store import NewSpeaker, Store, StoredTake


class Clock:
    now = 1000

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite", "postgres", pytest.param("pgbouncer", marks=pytest.mark.slow)])
def database(request):
    return request.param


@pytest.fixture
def new_location(database, tmp_path):
    """Gives places for stores, in the kind of database under test."""
    numbers = count()
    with ExitStack() as stack:
        if database == "sqlite":
            yield lambda: str(tmp_path / "store" / f"voices{next(numbers)}.db")
        else:
            make = postgres_schema if database == "postgres" else pooled_database
            yield lambda: stack.enter_context(make())


@pytest.fixture
def store(clock, new_location, monkeypatch):
    monkeypatch.setenv("TPSV_STORE", new_location())
    with Store(clock=clock) as opened:
        yield opened


@pytest.fixture
def enrol(store):
    """Saves a speaker whose two takes, voiceprint and fingerprints are made from the name."""

    def save(name, revision=None, into=store):
        takes = [StoredTake(f"{name} says {n}", f"{name} sounds {n}".encode()) for n in range(2)]
        new = NewSpeaker(takes, 9.5, "m1", f"{name} print".encode(), (), f"{name} bits".encode())
        return into.save_speaker(name, new, expected_revision=revision)

    return save


@pytest.fixture
def sql(store):
    """Runs a statement on the store's database, behind the store's back."""
    engine = backend_at(store.location).engine

    def run(statement, **parameters):
        with engine.begin() as connection:
            result = connection.execute(text(statement), parameters)
            return result.all() if result.returns_rows else None

    yield run
    engine.dispose()


@pytest.fixture
def everything(store, sql, database):
    """All that a thief would get: SQLite's files, or the values in PostgreSQL's tables."""

    def read():
        if database == "sqlite":
            files = store.location.parent.glob(f"{store.location.name}*")
            return b"".join(path.read_bytes() for path in files if path.suffix != ".key")
        values = (v for name in METADATA.tables for row in sql(f"TABLE {name}") for v in row)
        return b" ".join(v if isinstance(v, bytes) else str(v).encode() for v in values)

    return read


@pytest.fixture
def fails():
    @contextmanager
    def expect(code, match=None):
        with pytest.raises(TpsvError, match=match) as raised:
            yield
        assert raised.value.code == code
        assert "\n" not in raised.value.message

    return expect
