"""PostgreSQL's logical replication as a source."""

import json
import signal

import pytest

from tests.support.converters import (
    FOLLOWING,
    STEPS,
    RedisTarget,
    Table,
    await_equal,
    drop_slots,
    follow,
    slots,
)
from tests.support.program import parse_lines
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until

LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


@pytest.fixture(autouse=True)
def no_slots_left(weir, postgres):
    yield
    drop_slots(weir, postgres)


@pytest.fixture
def target(request):
    return RedisTarget(request)


def copy_whole(weir, postgres, table, target):
    return follow(weir, {"url": postgres.url(), "changes": table}, target.sink, [])


def test_the_snapshot_and_the_stream_convert_types_as_a_plain_read_does(weir, postgres, target):
    postgres.sql("CREATE DOMAIN weight AS numeric")
    columns = (
        "t text, b bool, d numeric, f float8, j jsonb, a int[], y bytea, z timestamptz, w weight, e text"
    )
    table = postgres.table(f"id bigint PRIMARY KEY, {columns}")
    values = r"""E'\\N\té\n\\"', true, 0.1234567890123456789012, 'NaN', '{"a": [1, "\n"]}', '{1,NULL}',
                 '\x00ff', '2026-01-31 12:00+02', 1.5, NULL"""
    postgres.sql(f"INSERT INTO {table} VALUES (1, {values})")
    copy_whole(weir, postgres, table, target)
    postgres.sql(f"INSERT INTO {table} VALUES (228930314431312345, {values})")
    rows = weir.map(".", json.dumps({"url": postgres.url(), "table": table}))
    await_equal(target.read, {str(row["id"]): row for row in rows})
    assert b'"d":0.1234567890123456789012' in target.client.get("p:228930314431312345")


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_unchanged_large_columns_and_changed_keys(weir, postgres, target, identity):
    table = postgres.table("shop text, id int, n int, large text, PRIMARY KEY (shop, id)")
    postgres.sql(f"ALTER TABLE {table} REPLICA IDENTITY {identity}, ALTER large SET STORAGE EXTERNAL")
    postgres.sql(f"INSERT INTO {table} SELECT 'it''s \\', i, 0, {LARGE} FROM generate_series(1, 3) i")
    copy_whole(weir, postgres, table, target)
    postgres.sql(f"UPDATE {table} SET n = 1; UPDATE {table} SET id = 9 WHERE id = 2")
    postgres.sql(f"UPDATE {table} SET n = 2 WHERE id = 3; DELETE FROM {table} WHERE id = 3")
    rows = postgres.sql(f"SELECT * FROM {table}")
    await_equal(target.read, {json.dumps([r["shop"], r["id"]], separators=",:"): r for r in rows})


def test_new_and_generated_columns_and_partitions(weir, postgres, target):
    postgres.sql("CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY LIST (id)")
    postgres.sql("CREATE TABLE part_1 PARTITION OF parted FOR VALUES IN (1)")
    postgres.sql("CREATE TABLE part_2 PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (1)")
    copy_whole(weir, postgres, "parted", target)
    postgres.sql("ALTER TABLE parted ADD n int; UPDATE parted SET id = 2, n = 5")
    await_equal(target.read, {"2": {"id": 2, "n": 5}})
    postgres.sql(
        "ALTER TABLE parted ADD twice int GENERATED ALWAYS AS (2 * n) STORED; UPDATE parted SET n = 6"
    )
    await_equal(target.read, {"2": {"id": 2, "n": 6, "twice": 12}})


@pytest.mark.parametrize(
    ("columns", "alteration", "statement"),
    [
        ("id int", "REPLICA IDENTITY DEFAULT", "ADD PRIMARY KEY"),
        ("id int", "REPLICA IDENTITY FULL", "ADD PRIMARY KEY"),
        ("id int PRIMARY KEY", "REPLICA IDENTITY NOTHING", "REPLICA IDENTITY DEFAULT;"),
        ("id int PRIMARY KEY", "SET UNLOGGED", "SET LOGGED;"),
    ],
)
def test_an_unfit_table_is_refused_before_it_is_published(weir, postgres, columns, alteration, statement):
    table = postgres.table(columns)
    postgres.sql(f"ALTER TABLE {table} {alteration}; INSERT INTO {table} VALUES (1)")
    result = weir.run("run", weir.pipeline({"url": postgres.url(), "changes": table}, "-"), expect=1)
    assert f"run ALTER TABLE {table} {statement}" in result.stderr
    assert postgres.sql(f"UPDATE {table} SET id = 2 RETURNING id") == [{"id": 2}]
    assert slots(postgres) == []


def test_the_statements_that_a_role_is_given_make_it_work(weir, postgres, target):
    table = Table(postgres, 1)
    postgres.sql("CREATE ROLE reader LOGIN PASSWORD 'postgres-test-password'")
    source = table.source() | {"url": postgres.url().replace("weir:", "reader:")}
    for start in ["ALTER ROLE reader REPLICATION", "GRANT SELECT", "CREATE PUBLICATION"]:
        message = weir.run("run", weir.pipeline(source, target.sink), expect=1).stderr
        statement = message[message.index(f"run {start}") + 4 :]
        postgres.sql(statement[: statement.index(";")])
    follow(weir, source, target.sink)
    assert target.read() == table.expected()


def test_versions_follow_commits_and_not_the_positions_of_rows(weir, postgres):
    table = Table(postgres, 1)
    running = weir.start("map", "[.id, $meta.version, $meta.timestamp]", json.dumps(table.source()))
    wait_until(lambda: running.stdout, "the snapshot")
    with postgres.connect() as early, early.transaction():
        early.execute(f"INSERT INTO {table.name} VALUES (3), (4)")
        table.sql("INSERT INTO @ VALUES (2)")
    wait_until(lambda: running.stdout.count("\n") == 4, "the changes")
    ids, versions, times = zip(*parse_lines(running.stdout), strict=True)
    assert ids == (1, 2, 3, 4)
    assert list(versions) == sorted(set(versions))
    now_ms = postgres.sql("SELECT extract(epoch FROM now()) * 1000 AS ms")[0]["ms"]
    assert 0 <= now_ms - times[1] < 600_000
    running.stop()
    wait_until(lambda: slots(postgres) == [], "a bystander's slot to go")


def test_an_idle_table_lets_the_log_go_but_not_while_a_change_is_in_flight(weir, postgres, valkey, target):
    table, other = Table(postgres, 1), Table(postgres)

    def write_elsewhere():
        other.sql("INSERT INTO @ SELECT coalesce(max(id), 0) + 1 FROM @")
        return postgres.sql("SELECT pg_current_wal_lsn()::text AS lsn")[0]["lsn"]

    def has_passed(view, column, lsn):
        return postgres.sql(f"SELECT 1 FROM {view} WHERE {column} >= '{lsn}'")

    with Proxy(valkey.port) as proxy:
        sink = target.sink | {"url": target.sink["url"].replace(str(valkey.port), str(proxy.port))}
        running = follow(weir, table.source(), sink)
        lsn = write_elsewhere()
        wait_until(lambda: has_passed("pg_replication_slots", "confirmed_flush_lsn", lsn), "the slot to move")
        proxy.cut()
        table.sql("UPDATE @ SET price = 7")
        lsn = write_elsewhere()
        wait_until(lambda: has_passed("pg_stat_replication", "write_lsn", lsn), "a report from the reader")
        assert not has_passed("pg_replication_slots", "confirmed_flush_lsn", lsn)
        proxy.restore()
        assert running.stop() == 0
    assert has_passed("pg_replication_slots", "confirmed_flush_lsn", lsn)
    assert target.read() == table.expected()


def test_a_snapshot_that_was_read_but_not_delivered_is_taken_again(weir, postgres, valkey, target):
    table = Table(postgres, 5)
    with Proxy(valkey.port) as proxy:
        proxy.cut()
        sink = target.sink | {"url": target.sink["url"].replace(str(valkey.port), str(proxy.port))}
        running = weir.start("run", weir.pipeline(table.source(), sink, STEPS))
        wait_until(
            lambda: postgres.sql("SELECT 1 FROM pg_stat_replication WHERE flush_lsn > '0/0'"), "a stream"
        )
        running.stop(signal.SIGKILL)
        proxy.restore()
        follow(weir, table.source(), sink)
    assert target.read() == table.expected()


def test_a_restart_resumes_unless_something_else_has_moved_the_slot(weir, postgres, target):
    table = Table(postgres, 2)
    follow(weir, table.source(), target.sink).stop()
    table.sql("UPDATE @ SET price = 5")
    resumed = weir.start("run", "pipeline.yaml")
    await_equal(target.read, table.expected())
    assert resumed.stop() == 0
    assert "snapshot" not in resumed.stderr
    table.sql("UPDATE @ SET price = 6")
    wait_until(lambda: not slots(postgres)[0]["active"], "the reader to leave")
    postgres.sql(
        "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) FROM pg_replication_slots"
    )
    assert "something else has moved it on" in follow(weir, table.source(), target.sink).stderr
    assert target.read() == table.expected()
    assert len(slots(postgres)) == 1


def test_a_transaction_larger_than_the_memory_that_it_is_given(weir, postgres, target):
    table = Table(postgres)
    running = follow(weir, table.source(), target.sink, [{"map": ".name | length"}], buffer="2MB")
    before = running.peak_bytes()
    table.sql("ALTER TABLE @ ALTER name SET COMPRESSION lz4")
    table.sql("INSERT INTO @ SELECT n, repeat('x', 100000) FROM generate_series(1, 1500) n")
    await_equal(target.read, {str(n): 100_000 for n in range(1, 1501)})
    assert running.peak_bytes() - before < 75_000_000


def test_a_table_that_is_made_anew_is_read_anew(weir, postgres, target):
    table = Table(postgres, 3)
    running = follow(weir, table.source(), target.sink | {"sweep_limit": 100})
    table.sql(
        "DROP TABLE @; CREATE TABLE @ (id int PRIMARY KEY, name text, price int, stock int);"
        "INSERT INTO @ VALUES (7, 'new', 1, 1)"
    )
    wait_until(lambda: running.stderr.count(FOLLOWING) == 2, "a second snapshot")
    assert target.read() == table.expected()
    wait_until(lambda: len(slots(postgres)) == 1, "the old slot to go")


def test_a_standby_takes_over(weir, postgres, target):
    table = Table(postgres, 2)
    first = follow(weir, table.source(), target.sink)
    second = weir.start("run", "pipeline.yaml")
    second.wait_for_log("standby")
    first.stop(signal.SIGKILL)
    table.sql("UPDATE @ SET price = 9")
    await_equal(target.read, table.expected())
    assert "snapshot" not in second.stderr


def test_a_new_group_wins_over_the_old_one_and_drops_its_slot_once_it_stops(weir, postgres, target):
    table = Table(postgres, 20)
    old = follow(weir, table.source(), target.sink, [{"map": '"old"'}], file="v1.yaml")
    new = follow(weir, table.source("v2"), target.sink, file="v2.yaml")
    table.sql("UPDATE @ SET price = 9; INSERT INTO @ VALUES (21, 'late', 1, 1)")
    await_equal(target.read, table.expected())
    assert old.stop() == 0
    assert target.read() == table.expected()
    wait_until(
        lambda: [slot["slot_name"][:7] for slot in slots(postgres)] == ["weir_v2"], "the old slot to go"
    )
    assert "stop that one first" in weir.run("run", "v1.yaml", expect=1).stderr
    new.stop()
    wait_until(
        lambda: not postgres.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"), "the lock to go"
    )
    weir.start("run", "v1.yaml")
    await_equal(target.read, dict.fromkeys(table.expected(), "old"))
