import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.store.databases import (
    LIMITS,
    outage,
    pooled_database,
    postgres_database,
    postgres_only,
    server_url,
)
from tpsv.cli.main import run
from tpsv.errors import TpsvError
from tpsv.store.store import Store


def as_key_values(url):
    return psycopg.conninfo.make_conninfo(**psycopg.conninfo.conninfo_to_dict(url))


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgresql://tpsv:{secret}@{server}/postgres", "store_unavailable"),
        ("Postgres://tpsv@{server}/postgres?password={secret}", "store_unavailable"),
        ("postgresql+psycopg://tpsv:{secret}@{server}/postgres", "store_unavailable"),
        ("postgresql://tpsv:a@{secret}@{server}/postgres", "not_a_store"),
        ("postgresql://tpsv:a/{secret}@{server}/postgres", "not_a_store"),
        ("postgresql://tpsv:%zz{secret}@{server}/postgres", "not_a_store"),
        ("postgresql://127.0.0.1:{secret}", "not_a_store"),
        ("jdbc:postgresql://{server}/postgres?password={secret}", "not_a_store"),
        ("mysql://tpsv:{secret}@{server}/voices", "not_a_store"),
        ("'postgresql://tpsv:{secret}@{server}/postgres'", "not_a_store"),
        ("tpsv:{secret}@{server}/postgres", "not_a_store"),
        ("postgresql://{server}/postgres&password={secret}", "not_a_store"),
        ("postgresql://{server}/postgres?password=a&{secret}=b", "not_a_store"),
        ("{address} user=tpsv password={secret}", "store_unavailable"),
        ("password = 'a {secret}' user=tpsv {address}", "store_unavailable"),
        ("{address} password=a {secret}", "not_a_store"),
        ("{address} password=a {secret}=b", "not_a_store"),
        ("{address} password='{secret}", "not_a_store"),
        ("{address} user= password={secret}", "not_a_store"),
        ("{address} dbname=postgres;Pwd={secret}", "not_a_store"),
        ("{address} user=tpsv password=a:/{secret}@b", "store_unavailable"),
        ("{address} dbname=postgresql://tpsv:{secret}@{server}", "not_a_store"),
        ("usr=tpsv {address} password={secret}", "not_a_store"),
        ("Host=127.0.0.1;Password={secret}", "not_a_store"),
    ],
)
def test_no_message_holds_the_password(url, code, capsys):
    secret, server = "hunter2", urlsplit(server_url())
    address = f"host={server.hostname} port={server.port}"
    location = url.format(secret=secret, server=server.netloc.partition("@")[2], address=address)
    with pytest.raises(TpsvError) as raised:
        Store(location)
    assert raised.value.code == code
    assert "\n" not in raised.value.message
    assert secret not in "".join(traceback.format_exception(raised.value))
    assert run(["speakers", "--store", location]) == run(["restore", location]) == 2
    assert secret not in "".join(capsys.readouterr())


@postgres_only
def test_a_key_value_string_opens_the_same_store_as_its_url(store, enrol):
    info = enrol("Ann")
    settings = as_key_values(store.location)
    assert "password=" in settings and "://" not in settings
    with Store(settings) as same:
        assert (same.speakers(), same.database.name) == ([info], store.database.name)


@pytest.mark.parametrize("name", ["year=2020.db", "host=a.db", "a:b@c/voices.db"])
def test_a_path_may_hold_an_equals_sign(tmp_path, name):
    with Store(f"{tmp_path}/{name}") as store:
        assert store.location == (tmp_path / name).resolve()


@postgres_only
def test_an_unknown_parameter_is_named(store, fails):
    with fails("not_a_store", "no parameter 'pgbouncer'"):
        Store(f"{store.location}&pgbouncer=true")
    with fails("not_a_store", "no parameter 'schema'"):
        Store(f"schema=public {as_key_values(store.location)}")


@postgres_only
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN2"])
def test_a_database_that_is_not_utf_8(enrol, encoding):
    with postgres_database(f"ENCODING {encoding} TEMPLATE template0") as url, Store(url) as store:
        enrol("美咲", into=store)
        assert store.api_keys.name_of(store.api_keys.create("Łukasz")) == "Łukasz"
        assert store.takes("美咲")[0].text == "美咲 says 0"


@postgres_only
def test_even_a_read_gives_up_on_a_locked_table(enrol, fails, monkeypatch):
    enrol("Ann")
    monkeypatch.setattr("tpsv.store.database.postgres.LOCK_TIMEOUT", 0.05)
    with Store() as store, psycopg.connect(store.location) as other:
        other.execute("LOCK tpsv_store_speakers")
        with fails("store_unavailable", "lock timeout"):
            store.find("Ann")


@pytest.mark.slow
def test_pgbouncer_serves_many_clients_and_keeps_nothing_of_ours():
    with pooled_database() as url, Store(url) as store:
        key = store.api_keys.create("shop")

        def challenge(number):
            actor = store.api_keys.name_of(key)
            issued = store.attempts.issue(f"user {number}", "a prompt", LIMITS, actor)
            return store.ticket_for(issued.token).speaker

        with ThreadPoolExecutor(8) as threads:
            assert list(threads.map(challenge, range(200))) == [f"user {n}" for n in range(200)]
        # Two open transactions take both of the pool's server connections.
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            for client in (one, other):
                left = client.execute(
                    "SELECT name FROM pg_prepared_statements "
                    "UNION SELECT name FROM pg_settings WHERE name ~ 'timeout' "
                    "AND source = 'session' "
                    "UNION SELECT locktype FROM pg_locks "
                    "WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
                )
                assert left.fetchall() == []


def test_a_missing_driver_says_what_to_install(monkeypatch, fails):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with fails("missing_package", r"tpsv\[postgres\]"):
        Store("postgresql://127.0.0.1/voices")


@postgres_only
def test_a_second_machine_makes_no_key_of_its_own(enrol, tmp_path, fails):
    with Store(key_file=tmp_path / "second.key") as early:
        enrol("Ann")
        with fails("missing_key"):
            enrol("Bob", into=early)
    assert not (tmp_path / "second.key").exists()


@postgres_only
def test_a_store_stands_beside_other_tables(store, sql, enrol):
    sql("CREATE TABLE speakers AS SELECT 'theirs' AS name")
    enrol("Ann")
    assert sql("TABLE speakers") == [("theirs",)]


@postgres_only
def test_an_outage_is_an_error_that_passes(enrol, fails):
    with postgres_database() as url, Store(url) as store:
        enrol("Ann", into=store)
        with outage(url), fails("store_unavailable"):
            store.find("Ann")
        assert store.find("Ann")
        with outage(url):
            pass
        assert store.find("Ann")
