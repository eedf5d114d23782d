"""What the PostgreSQL and SQLite connectors share, beyond the conformance suite."""

import json
import subprocess

import pytest

from tests.conformance.records import as_lines
from tests.support.program import parse_lines
from tests.support.sqlite import Sqlite
from tests.support.waiting import wait_until


@pytest.fixture(params=["postgres", "sqlite"])
def database(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return Sqlite(tmp_path / "shop.db")


def write(weir, database, table, records, steps=(), expect=0, **options):
    sink = {"url": database.url(), "table": table, **options}
    return weir.run("run", weir.pipeline("-", sink, steps), stdin=as_lines(records), expect=expect)


def read(weir, database, program=".", **options):
    return weir.map(program, json.dumps({"url": database.url(), **options}))


def rows(database, table):
    return [tuple(row.values()) for row in database.sql(f"SELECT * FROM {table} ORDER BY 1, 2")]


def reasons(weir):
    return [letter["reason"] for letter in weir.dead_letters()]


def test_the_primary_key_makes_an_upsert_without_being_named(weir, database):
    table = database.table("id integer PRIMARY KEY, name text")
    for name in ("first", "second"):
        write(weir, database, table, [{"id": 1, "name": name}, {"id": 2.0, "name": "other"}])
    assert rows(database, table) == [(1, "second"), (2, "other")]


def test_a_column_that_a_record_leaves_out_keeps_its_value_and_null_clears_it(weir, database):
    table = database.table("id integer PRIMARY KEY, a text, b text DEFAULT 'default'")
    changes = [{"id": 1, "a": "a"}, {"id": 2, "b": "b"}, {"id": 1, "b": "b"}, {"id": 2, "a": "x", "b": None}]
    write(weir, database, table, [*changes, {"id": 3}, {"id": 2, "a": "y"}])
    assert rows(database, table) == [(1, "a", "b"), (2, "y", None), (3, None, "default")]


def test_a_table_without_a_key_takes_every_record(weir, database):
    table = database.table("a integer, b text")
    write(weir, database, table, [{"a": 1}, {"b": "x", "a": 2}, {"a": 1}])
    assert rows(database, table) == [(1, None), (1, None), (2, "x")]


def test_the_key_fills_its_columns(weir, database):
    table = database.table("shop text, sku integer, n integer, PRIMARY KEY (shop, sku)")
    write(weir, database, table, [{"n": 1}, {"n": 2}], key='["a", 7]')
    write(weir, database, table, [{"n": 3}], key='{sku: 8, shop: "a"}')
    assert rows(database, table) == [("a", 7, 2), ("a", 8, 3)]
    assert read(weir, database, "$key", table=table) == ['["a",7]', '["a",8]']


def test_a_key_that_names_a_field_upserts_by_its_unique_index(weir, database):
    table = database.table("id integer PRIMARY KEY, sku text UNIQUE, n integer")
    write(weir, database, table, [{"id": 1, "sku": "a"}, {"id": 5, "sku": "a", "n": 2}], key=".sku")
    assert rows(database, table) == [(5, "a", 2)]
    result = write(weir, database, table, [{"id": 6, "n": 2}], key=".n", expect=1)
    assert "need a unique index" in result.stderr


def test_a_sources_key_does_not_overwrite_rows_that_the_table_numbers(weir, database):
    source = database.table("id integer PRIMARY KEY, name text")
    serial = "integer" if isinstance(database, Sqlite) else "serial"
    log = database.table(f"id {serial} PRIMARY KEY, name text")
    database.sql(f"INSERT INTO {source} VALUES (1, 'new')")
    database.sql(f"INSERT INTO {log} (name) VALUES ('old')")
    endpoints = [{"url": database.url(), "table": table} for table in (source, log)]
    weir.run("run", weir.pipeline(*endpoints, [{"map": "{name}"}]))
    assert rows(database, log) == [(1, "old"), (2, "new")]


def test_nothing_is_dropped_silently(weir, database):
    table = database.table("id integer PRIMARY KEY, name text")
    records = [{"id": 1, "nme": "a"}, [1], {"id": None}, {"id": 2, "name": "a", "NAME": "b"}, {"ID": 3}]
    write(weir, database, table, records, expect=3)
    assert rows(database, table) == [(3, None)]
    for expected in ('did you mean "name"', "of type array", "key column", "the same column"):
        assert any(expected in reason for reason in reasons(weir)), reasons(weir)


def test_a_key_that_contradicts_the_record_is_refused(weir, database):
    table = database.table("id integer PRIMARY KEY, n integer")
    write(weir, database, table, [{"id": 1}], key=".id + 1", expect=3)
    assert rows(database, table) == []
    assert "the key gives 2" in reasons(weir)[0]


def test_names_stay_names(weir, database):
    table, column = 'odd "table"; --', 'a", "b $1'
    database.sql('CREATE TABLE "odd ""table""; --" (id integer PRIMARY KEY, "a"", ""b $1" text)')
    for value in ("inserted", "updated"):
        write(weir, database, table, [{"id": 1, column: value}])
    assert read(weir, database, table=table) == [{"id": 1, column: "updated"}]


def test_json_booleans_and_null_come_back_as_they_went_in(weir, database):
    table = database.table("id integer PRIMARY KEY, doc json, flag boolean")
    documents = [{"a": [1, "\n"]}, "123", 5, True, None, []]
    records = [{"id": n, "doc": doc, "flag": n % 2 == 0} for n, doc in enumerate(documents)]
    for _ in range(2):
        write(weir, database, table, records)
        assert json.dumps(read(weir, database, table=table)) == json.dumps(records)


def test_a_missing_table_is_named(weir, database):
    database.table("id integer")
    endpoint = {"url": database.url(), "table": "absent"}
    for pipeline in (("-", endpoint), (endpoint, "-")):
        result = weir.run("run", weir.pipeline(*pipeline), stdin="{}\n", expect=1)
        assert 'there is no table "absent"' in result.stderr


def test_a_column_that_is_added_while_running_is_used(weir, database):
    table = database.table("id integer PRIMARY KEY")
    pipeline = weir.pipeline("-", {"url": database.url(), "table": table})
    running = weir.start("run", pipeline, stdin=subprocess.PIPE)
    running.feed('{"id": 1}\n')
    wait_until(lambda: database.sql(f"SELECT * FROM {table}"), "the first row")
    database.sql(f"ALTER TABLE {table} ADD COLUMN name text")
    running.process.communicate(b'{"id": 2, "name": "new"}\n')
    assert running.wait() == 0
    assert rows(database, table) == [(1, None), (2, "new")]


def test_a_query_is_read_and_cannot_write(weir, database):
    table = database.table("a integer, b text")
    database.sql(f"INSERT INTO {table} VALUES (1, 'x'), (2, 'x'), (5, 'y')")
    query = f"SELECT b, sum(a) AS total FROM {table} GROUP BY b ORDER BY b DESC;"
    assert read(weir, database, query=query) == [{"b": "y", "total": 5}, {"b": "x", "total": 3}]
    bad = [f"DELETE FROM {table} RETURNING a", f"SELECT 1; DELETE FROM {table}", "SELECT 1 a, 2 a", "SELEC"]
    for query in bad:
        weir.run("run", weir.pipeline({"url": database.url(), "query": query}, "-"), expect=1, timeout=30)
    assert len(rows(database, table)) == 3


@pytest.mark.parametrize("option", ["table", "query"])
def test_copies_between_tables_of_one_database_under_back_pressure(weir, database, option):
    source, target = (database.table("id integer PRIMARY KEY, pad text") for _ in range(2))
    numbers = "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 8000)"
    database.sql(f"INSERT INTO {source} {numbers} SELECT n, '{'x' * 10_000}' FROM s")
    origin = {"url": database.url(), option: source if option == "table" else f"SELECT * FROM {source}"}
    sink = {"url": database.url(), "table": target}
    weir.run("run", weir.pipeline(origin, sink, [{"map": "{id}"}]))
    assert rows(database, target) == [(n, None) for n in range(1, 8001)]


def test_writing_over_the_source_is_refused(weir, database):
    endpoint = {"url": database.url(), "table": database.table("id integer")}
    weir.run("run", weir.pipeline(endpoint, dict(endpoint)), expect=2)


def test_a_lookup_by_another_column_refuses_only_its_ambiguous_keys(weir, database):
    table = database.table("id integer PRIMARY KEY, code integer")
    database.sql(f"INSERT INTO {table} VALUES (1, 10), (2, 20), (3, 20)")
    lookup = {"from": {"url": database.url(), "table": table, "key_column": "code"}, "key": ".", "into": "."}
    result = weir.run("run", weir.pipeline("-", "-", [{"lookup": lookup}]), stdin="20\n10\n30\n", expect=3)
    assert parse_lines(result.stdout) == [{"id": 1, "code": 10}, None]
    assert "several rows" in reasons(weir)[0]


def test_sqlite_refuses_a_number_that_its_column_would_round(weir, tmp_path):
    database = Sqlite(tmp_path / "shop.db")
    table = database.table("id INTEGER PRIMARY KEY, price NUMERIC")
    prices = [
        "0.1",
        "0.30000000000000004",
        "1e22",
        "0.1234567890123456789012",
        "9223372036854775809",
        "1e999",
    ]
    prices.append('"123456789012345678901234567890"')
    lines = "".join(f'{{"id":{n},"price":{price}}}\n' for n, price in enumerate(prices))
    weir.run("run", weir.pipeline("-", {"url": database.url(), "table": table}), stdin=lines, expect=3)
    assert rows(database, table) == [(0, 0.1), (1, 0.1 + 0.2), (2, 1e22)]
    assert ["would round" in reason for reason in reasons(weir)] == [True] * 4


def test_sqlite_waits_for_a_lock(weir, tmp_path):
    database = Sqlite(tmp_path / "shop.db")
    table = database.table("a, b")
    (tmp_path / "in.jsonl").write_text('{"a": 1, "b": "1"}\n')
    with database.connect() as connection:
        connection.execute("BEGIN EXCLUSIVE")
        sink = {"url": database.url(), "table": table, "timeout": "50ms"}
        running = weir.start("run", weir.pipeline("in.jsonl", sink))
        running.wait_for_log("database is locked")
    assert running.wait() == 0
    assert rows(database, table) == [(1, "1")]


def test_sqlite_names_a_missing_file(weir):
    result = weir.run("run", weir.pipeline({"url": "sqlite:absent.db", "table": "t"}, "-"), expect=1)
    assert "absent.db" in result.stderr
    assert not (weir.folder / "absent.db").exists()


def test_postgres_types(weir, postgres):
    table = postgres.table(
        "id uuid PRIMARY KEY, at timestamptz, local timestamp, day date, tags text[], grid int[],"
        "docs jsonb[], ratio float8, price numeric, data bytea, code char(3)"
    )
    record = {
        "id": "6f2bf862-fd67-0591-9552-35a4e05e8c5f",
        "at": "2026-01-31T12:30:00.5Z",
        "local": "2026-01-31T12:30:00",
        "day": "2026-01-31",
        "tags": ["a b", 'q"\\', "NULL", None, "", "{}"],
        "grid": [[1, 2], [3, None]],
        "docs": [{"a": [1]}, "s", [2]],
        "ratio": 1e-7,
        "price": "NaN",
        "code": "abc",
    }
    endpoint = json.dumps({"url": postgres.url(), "table": f"public.{table.upper()}"})
    for _ in range(2):
        write(weir, postgres, table, [record | {"data": "\\x00"}])
        assert weir.map(".", endpoint, env={"PGTZ": "UTC"}) == [record | {"data": "XHgwMA=="}]
    assert postgres.sql(f"SELECT tags, data FROM {table}") == [{"tags": record["tags"], "data": b"\\x00"}]
    assert weir.map(".at", endpoint, env={"PGTZ": "Europe/Berlin"}) == ["2026-01-31T13:30:00.5+01:00"]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_postgres_refuses_a_value_that_does_not_fit(weir, postgres, key):
    table = postgres.table(f"id int {key}, code varchar(3), n int")
    bad = [{"id": 1, "code": "long"}, {"id": 2, "n": 1.5}, {"id": 3, "code": "a\0b"}, {"id": 4, "n": 2**31}]
    write(weir, postgres, table, [*bad, {"id": 5, "code": "ok"}], expect=3)
    assert rows(postgres, table) == [(5, "ok", None)]
    assert len(reasons(weir)) == len(bad)


def test_postgres_blames_the_row_that_breaks_a_deferred_constraint(weir, postgres):
    table = postgres.table("id int PRIMARY KEY, parent int")
    postgres.sql(f"ALTER TABLE {table} ADD FOREIGN KEY (parent) REFERENCES {table} INITIALLY DEFERRED")
    write(weir, postgres, table, [{"id": 1}, {"id": 2, "parent": 9}, {"id": 3, "parent": 1}], expect=3)
    assert rows(postgres, table) == [(1, None), (3, 1)]


def test_postgres_writes_no_more_than_batch_size_at_once(weir, postgres):
    table = postgres.table("id int")
    write(weir, postgres, table, [{"id": n} for n in range(100)], batch_size=30)
    writes = postgres.sql(f"SELECT count(*) FROM {table} GROUP BY xmin::text ORDER BY 1")
    assert [row["count"] for row in writes] == [10, 30, 30, 30]


def test_postgres_writes_through_a_view(weir, postgres):
    table = postgres.table("id serial, name text")
    postgres.sql(f"CREATE VIEW {table}_view AS SELECT * FROM {table}")
    write(weir, postgres, f"{table}_view", [{"name": "a"}])
    assert rows(postgres, table) == [(1, "a")]


def test_a_lookup_goes_on_after_a_column_changes_its_type(weir, postgres):
    table = postgres.table("id integer PRIMARY KEY, name varchar(10)")
    postgres.sql(f"INSERT INTO {table} VALUES (1, 'ann'), (2, 'bob')")
    lookup = {"from": {"url": postgres.url(), "table": table}, "key": ".", "into": "."}
    file = weir.pipeline({"url": "-", "follow": True}, "-", [{"lookup": lookup}])
    running = weir.start("run", file, stdin=subprocess.PIPE)
    running.feed("1\n")
    wait_until(lambda: "ann" in running.stdout, "the first answer")
    postgres.sql(f"ALTER TABLE {table} ALTER name TYPE text")
    running.feed("2\n")
    wait_until(lambda: "bob" in running.stdout, "the second answer")
