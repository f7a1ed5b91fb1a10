"""Throwaway stores, on the PostgreSQL that .ci/services starts."""

import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import text

from tpsv.store.records import KeptAnswer, LearnedTake, Limits, StoredTake
from tpsv.store.tables import lockouts

LIMITS = Limits(challenge_seconds=120, challenges_per_hour=20, max_failures=5, lockout_seconds=60)

sqlite_only = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
postgres_only = pytest.mark.parametrize("database", ["postgres"], indirect=True)


def answer(store, name, words, decision="accept"):
    """Settles an attempt whose fingerprints are `words`."""
    store.attempts.challenge(name, "hello", LIMITS)
    spent = store.attempts.spend(name, LIMITS)
    store.attempts.settle(spent, decision, "why", remember=lambda old: (old or b"") + words)


def learn(store, name, take_id, channel="wideband", ticket=None):
    about = LearnedTake(take_id, 0, 3.5, channel, 2.0)
    take = StoredTake(f"{name} says {take_id}", f"{name} sounds {take_id}".encode())
    revision = store.speaker(name).revision
    store.learned.add(name, revision, [(about, take)], lambda old: old, ticket=ticket)


def keep_answer(store, ticket, sound):
    kept = KeptAnswer(StoredTake(ticket.prompt, sound), is_heard_before=False)
    store.attempts.settle(store.attempts.spend_ticket(ticket, LIMITS), "retry", "why", kept=kept)


def lockout_state(store, name):
    with store.database.transaction("read") as tx:
        return lockouts.read(tx, name)


def sampled(store, group="wide"):
    """The data of all the group's references, in order."""
    ids = [*store.references.sample(group, 999)]
    return sorted(data for _, data in store.references.read(group, ids).values()) if ids else []


def crowd(store, group, count):
    """Adds made-up speakers, with a reference each that cannot be opened. Their ids sort last."""
    speakers = """INSERT INTO tpsv_store_speakers
        WITH RECURSIVE made(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM made WHERE n < :count)
        SELECT 'z' || n, 'z' || n, '', 0, 0, 0, n, 0, :nothing, NULL FROM made"""
    references = """INSERT INTO tpsv_store_references
        SELECT 1000000 + take_count, id, NULL, '', :group, :nothing
        FROM tpsv_store_speakers WHERE id LIKE 'z%'"""
    with store.database.transaction("write") as tx:
        values = {"count": count, "group": tx.sealer.group_hash(group), "nothing": b""}
        for statement in speakers, references:
            tx.sql.execute(text(statement), values)


@contextmanager
def sqlite_steps(store):
    """A list that gains an item for each instruction that SQLite runs."""
    steps = []
    with store.database.transaction("read") as tx:  # The pool has only this connection.
        connection = tx.sql.connection.dbapi_connection
    connection.set_progress_handler(lambda: steps.append(1), 1)
    yield steps
    connection.set_progress_handler(None, 1)


def lacking(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def server_url(variable="TPSV_TEST_POSTGRES"):
    url = os.environ.get(variable)
    return url or lacking(f"needs a server: source .ci/services, or set {variable}")


def administer(*statements):
    import psycopg

    with psycopg.connect(server_url(), autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@contextmanager
def postgres_schema():
    """The URL of an empty schema, which is much quicker to make than a database."""
    name = f"test_{secrets.token_hex(8)}"
    administer(f"CREATE SCHEMA {name}")
    try:
        yield f"{server_url()}?options=-csearch_path%3D{name}"
    finally:
        administer(f"DROP SCHEMA {name} CASCADE")


@contextmanager
def postgres_database(options="", server="TPSV_TEST_POSTGRES"):
    name = f"test_{secrets.token_hex(8)}"
    url = f"{server_url(server).rpartition('/')[0]}/{name}"
    administer(f"CREATE DATABASE {name} {options}")
    try:
        yield url
    finally:
        administer(f"DROP DATABASE {name} WITH (FORCE)")


def pooled_database():
    """A new database, reached through PgBouncer in transaction mode."""
    return postgres_database(server="TPSV_TEST_PGBOUNCER")


@contextmanager
def outage(url):
    """Drops every connection to a `postgres_database`, and refuses new ones."""
    name = url.rpartition("/")[2]
    administer(
        f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'",
    )
    try:
        yield
    finally:
        administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
