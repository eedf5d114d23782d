"""Ingesting the files of a folder or prefix."""

import gzip
import json
import os
import shutil
import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import lake
from tests.support.converting import duckdb
from tests.support.examples import example
from tests.support.lake import VALIDATE, as_lines, as_parquet, counts, drop, events, ingest, reports
from tests.support.program import read_lines
from tests.support.waiting import wait_until

TENTH = (100, 90, 10, {"INVALID_TIMESTAMP": 10})


def as_csv(records):
    return "\n".join(",".join(map(str, row)) for row in [records[0], *(r.values() for r in records)]).encode()


def test_each_format_lands_in_bronze_silver_and_events_with_a_report(weir):
    writers = {"a.parquet": as_parquet, "deep/b.jsonl": as_lines, "c.csv": as_csv}
    files = {name: write(events(name, 100)) for name, write in writers.items()}
    for name, data in files.items():
        drop(weir, name, data)
    weir.run("run", ingest(weir), expect=3)

    found = reports(weir)
    assert {name: counts(report) for name, report in found.items()} == dict.fromkeys(files, TENTH)
    assert found["a.parquet"]["errors"][0]["example_rows"] == list(range(10, 101, 10))
    assert ".timestamp > 1e12" in found["a.parquet"]["errors"][0]["explanation"]
    assert found["c.csv"]["started"] <= found["c.csv"]["finished"]
    bronze = [path.read_bytes() for path in (weir.folder / "lake/bronze").rglob("*") if path.is_file()]
    assert sorted(bronze) == sorted(files.values())
    wanted = lake.valid_keys([event for name in files for event in events(name, 100)])
    assert lake.landed_keys(weir) == lake.landed_keys(weir, "silver/valid=true") == wanted
    silver = duckdb(f"SELECT _file, _row, valid, code FROM {lake.table(weir, 'silver')}")
    assert len({(row["_file"], row["_row"]) for row in silver}) == len(silver) == 300
    assert {"_file": "c.csv", "_row": 11, "valid": "false", "code": "INVALID_TIMESTAMP"} in silver


def test_all_files_of_a_table_have_the_declared_types(weir):
    for name, more in {"whole": {"value": 1}, "null": {"value": None}, "absent": {}}.items():
        record = {"environmentId": "e", "key": "k", "timestamp": lake.NOW} | more
        drop(weir, f"{name}.jsonl", as_lines([record]))
        drop(weir, f"{name}.parquet", as_parquet([record]))
    weir.run("run", ingest(weir))
    schemas = [pq.read_schema(path) for path in (weir.folder / "lake/events").iterdir()]
    assert [schema.field("value").type for schema in schemas] == [pa.float64()] * 6


def test_a_version_lands_once_however_often_and_from_wherever_it_is_run(weir):
    drop(weir, "a.jsonl", as_lines(events("a", 100)))
    weir.run("run", ingest(weir), expect=3)
    first = lake.lake_files(weir)
    drop(weir, "a.jsonl", as_lines(events("a", 100)))
    weir.run("run", "pipeline.yaml", expect=3)
    assert lake.lake_files(weir) == first
    drop(weir, "a.jsonl", as_lines(events("new", 100)))
    weir.run("run", "pipeline.yaml", expect=3)
    assert len(lake.lake_files(weir)) == 2 * len(first)
    assert lake.landed_keys(weir) == lake.valid_keys(events("a", 100) + events("new", 100))


def test_the_lake_can_be_rebuilt_from_bronze(weir):
    drop(weir, "a.csv", as_csv(events("a", 100)))
    weir.run("run", ingest(weir), expect=3)
    shutil.rmtree(weir.folder / "lake/events")
    weir.run("run", ingest(weir, {"url": "lake/bronze/", "archive": "again/"}), expect=3)
    assert lake.landed_keys(weir) == lake.valid_keys(events("a", 100))


def test_broken_files_get_verdicts_and_stop_nothing(weir):
    twice = pa.Table.from_pylist(events("twice", 1)).append_column("key", pa.array(["again"]))
    files = {
        "cut.parquet": as_parquet(events("cut", 100))[:-20],
        "cut.jsonl.gz": gzip.compress(as_lines(events("gz", 5)))[:12],
        "garbage.jsonl": b"{no\n" * 20_000,
        "other.parquet": as_parquet([{"x": 1}] * 20_000),
        "empty.csv": b"",
        "twice.parquet": as_parquet(twice),
        "z.jsonl": as_lines(events("z", 100)),
    }
    for name, data in files.items():
        drop(weir, name, data)
    weir.run("run", ingest(weir), expect=3)
    assert {name: counts(report) for name, report in reports(weir).items()} == {
        "cut.parquet": (0, 0, 0, {"UNREADABLE_FILE": 0}),
        "cut.jsonl.gz": (0, 0, 0, {"UNREADABLE_FILE": 0}),
        "garbage.jsonl": (20_000, 0, 20_000, {"UNREADABLE_FILE": 20_000}),
        "other.parquet": (20_000, 0, 20_000, {"INVALID_SCHEMA": 20_000, "INVALID_TIMESTAMP": 20_000}),
        "empty.csv": (0, 0, 0, {}),
        "twice.parquet": (1, 1, 0, {}),
        "z.jsonl": TENTH,
    }


def test_huge_files_hold_up_no_other(weir):
    # Each member is 100,000 rows. The run is ended long before it has read any of these files.
    member = gzip.compress(b'{"n":1}\n' * 100_000)
    # The size of the last three does not give them away.
    for number, members in enumerate([10_000, 10_000, 10_000, 5_000, 5_000, 5_000]):
        drop(weir, f"a{number}.jsonl.gz", member * members)
    drop(weir, "b.jsonl", b'{"n":2}\n')
    source = {"url": "inbox/", "files_at_once": 2}
    running = weir.start("run", ingest(weir, source, steps=[{"filter": ".n == 2"}]))
    assert list(wait_until(lambda: reports(weir), "the small file's report", 120)) == ["b.jsonl"]
    assert running.stop() == 1
    assert list(reports(weir)) == ["b.jsonl"]


def test_parts_follow_from_the_range_of_their_rows(weir):
    def lines(day, count):
        return gzip.compress(b'{"day":%d}\n' % day * 100_000) * (count // 100_000)

    drop(
        weir,
        "a.jsonl.gz",
        lines(1, 1_100_000) + lines(2, 1_000_000) + gzip.compress(b"{no\n") + lines(2, 100_000)[:12],
    )
    sink = {"url": "lake/events/", "format": "parquet", "path": '"d\\(.day)/"'}
    weir.run("run", ingest(weir, steps=[], to=sink), expect=3)
    file = reports(weir)["a.jsonl.gz"]["id"]

    def parts():
        found = {name: weir.folder / name for name in lake.lake_files(weir) if "bronze" not in name}
        rows = {name: pq.read_table(path, columns=["_row"])["_row"] for name, path in found.items()}
        return {name: (row[0].as_py(), row[-1].as_py(), len(row)) for name, row in rows.items()}

    wanted = {
        f"lake/events/d1/part-{file}.parquet": (1, 1_000_000, 1_000_000),
        f"lake/events/d1/part-{file}-1000001.parquet": (1_000_001, 1_100_000, 100_000),
        f"lake/events/d2/part-{file}-1000001.parquet": (1_100_001, 2_000_000, 900_000),
        f"lake/events/d2/part-{file}-2000001.parquet": (2_000_001, 2_100_000, 100_000),
        f"lake/silver/valid=false/part-{file}-2000001.parquet": (2_100_001, 2_100_001, 1),
        f"lake/silver/valid=false/part-{file}-0.parquet": (0, 0, 1),
    }
    assert parts() == wanted
    drop(weir, f"part-{file}.parquet", b"all the rows of the second day", folder="lake/events/d2")
    weir.run("run", "pipeline.yaml", expect=3)
    assert parts() == wanted


def test_a_partition_holds_no_value_of_another(weir):
    records = [{"customer": f"customer-{i % 2}", "tags": [f"secret-{i % 2}"]} for i in range(50_000)]
    drop(weir, "a.parquet", as_parquet(records, row_group_size=20_000))
    sink = {"url": "lake/events/", "format": "parquet", "compression": "none", "path": '"c=\\(.customer)/"'}
    weir.run("run", ingest(weir, steps=[], to=sink))
    (part,) = (weir.folder / "lake/events/c=customer-0").iterdir()
    assert pq.read_table(part).select(["customer", "tags"]).to_pylist() == records[::2]
    assert b"customer-1" not in part.read_bytes()
    assert b"secret-1" not in part.read_bytes()


def test_other_sinks_and_a_lookup_in_sql(weir):
    with sqlite3.connect(weir.folder / "app.db") as database:
        database.executescript("CREATE TABLE known (id TEXT PRIMARY KEY); INSERT INTO known VALUES ('a-1')")
    drop(weir, "a.jsonl", as_lines(events("a", 3)))
    steps = [
        {"lookup": {"from": {"url": "sqlite:app.db", "table": "known"}, "key": ".key", "as": "known"}},
        {"validate": {"rules": [{"code": "UNKNOWN", "check": "$known", "explanation": "Who?"}]}},
        {"map": "{key, file: $meta.file}"},
    ]
    weir.run(
        "run",
        ingest(weir, steps=steps, to=["one.jsonl", "lines/", {"url": "csv/", "format": "csv"}]),
        expect=3,
    )
    wanted = [{"key": "a-1", "file": "a.jsonl"}]
    assert read_lines(weir.folder / "one.jsonl") == read_lines(*(weir.folder / "lines").iterdir()) == wanted
    assert duckdb(f"FROM '{weir.folder}/csv/*.csv'") == wanted
    error = {"code": "UNKNOWN", "rows": 2, "explanation": "Who?", "example_rows": [1, 3]}
    assert reports(weir)["a.jsonl"]["errors"] == [error]


def test_a_watched_inbox_skips_its_reports_and_remembers_its_files(weir):
    (weir.folder / "inbox").mkdir()
    source = {"url": "inbox/", "watch": True, "poll_every": "20ms", "reports": "inbox/status/"}
    pipeline = ingest(weir, source, to=["seen.jsonl", {"url": "lake/events/", "format": "parquet"}])
    for name in ("a", "b"):
        running = weir.start("run", pipeline).wait_until_ready()
        drop(weir, f"{name}.jsonl", as_lines(events(name, 100)))
        wait_until(lambda name=name: f"{name}.jsonl" in reports(weir, "inbox"), "its report")
        assert running.stop() == 0
    assert len(reports(weir, "inbox")) == 2
    assert len(read_lines(weir.folder / "seen.jsonl")) == len(lake.landed_keys(weir)) == 180


def test_one_customers_unwritable_place_stops_no_one_else(weir):
    for customer in ("acme", "zenith"):
        drop(weir, f"{customer}/a.jsonl", as_lines(events(customer, 100)))
    drop(weir, "to-acme", b"in the way", folder="status")
    places = {"url": "inbox/", "reports": {"url": "status/", "path": '"to-\\(.key | split("/")[0])"'}}
    assert "1 file could not be completed" in weir.run("run", ingest(weir, places), expect=1).stderr
    assert list(reports(weir)) == list(reports(weir, "status/to-zenith")) == ["zenith/a.jsonl"]

    running = weir.start("run", ingest(weir, places | {"watch": True, "poll_every": "20ms"}, to="seen.jsonl"))
    running.wait_for_log("but not its report")
    os.remove(weir.folder / "status/to-acme")
    wait_until(lambda: len(reports(weir)) == 2, "the report that was owed")
    assert counts(reports(weir, "status/to-acme")["acme/a.jsonl"]) == TENTH
    assert sum(row["key"].startswith("acme") for row in read_lines(weir.folder / "seen.jsonl")) == 90


def test_a_prefix_lands_in_a_bucket(weir, s3):
    prefix = s3.prefix()
    for i in (1, 2):
        s3.put(f"{prefix}in/{i}.parquet", as_parquet(events(i, 100)))
    source = s3.endpoint(f"{prefix}in/") | {
        name: f"s3://weir/{prefix}{name}/" for name in ("archive", "reports")
    }
    pipeline = weir.pipeline(source, s3.endpoint(f"{prefix}events/", format="parquet"), [VALIDATE])
    for _ in range(2):
        weir.run("run", pipeline, expect=3)
    assert [counts(json.loads(s3.get(key))) for key in s3.keys(f"{prefix}reports/")] == [TENTH] * 2
    assert [s3.get(key) for key in s3.keys(f"{prefix}archive/")].count(as_parquet(events(2, 100))) == 1
    parts = [pq.read_table(pa.BufferReader(s3.get(key))) for key in s3.keys(f"{prefix}events/")]
    assert [part.num_rows for part in parts] == [90, 90]


def test_a_test_run_has_its_own_archive_reports_and_lake(weir):
    (weir.folder / "inbox").mkdir()
    pipeline = ingest(weir, {"url": "inbox/", "watch": True, "poll_every": "20ms"}, test_lane=True)
    running = weir.start("run", pipeline).wait_until_ready()
    weir.run("lane", "open", "r1")
    drop(weir, "a.jsonl", as_lines(events("a", 100)), folder="inbox_test/r1")
    assert counts(wait_until(lambda: reports(weir, "status_test/r1"), "its report")["a.jsonl"]) == TENTH
    assert lake.landed_keys(weir, "events_test/r1") == lake.valid_keys(events("a", 100))
    assert len(list((weir.folder / "lake/bronze_test/r1").rglob("a.jsonl"))) == 1
    assert all("_test/" in name for name in lake.lake_files(weir))
    assert reports(weir) == {}
    weir.run("kill", "r1")
    assert running.stop() == 0
    weir.run("lane", "purge", "r1")
    assert lake.lake_files(weir) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"archive": "inbox/copy/"}, "also this pipeline's input"),
        ({"reports": "kafka://localhost/reports"}, "expected a folder"),
        ({"follow": True}, "need whole files"),
    ],
)
def test_mistakes_are_named(weir, options, message):
    assert message in weir.run("check", ingest(weir, {"url": "inbox/"} | options), expect=2).stderr


def test_the_example(weir):
    weir.run("run", *example(weir, "ingest"), expect=3)
    codes = {
        "INVALID_ENVIRONMENT_ID": 1,
        "INVALID_SCHEMA": 1,
        "INVALID_TIMESTAMP": 2,
        "REQUIRED_FIELDS_NULL": 1,
    }
    assert {name: counts(report) for name, report in reports(weir).items()} == {
        "checkout.csv": (5, 2, 3, codes | {"INTEGRATION_CONFIG_NOT_FOUND": 1}),
        "signups.jsonl": (2, 1, 1, {"INTEGRATION_CONFIG_NOT_FOUND": 1}),
    }
    invalid = [pq.read_schema(path) for path in (weir.folder / "lake/silver/valid=false").iterdir()]
    assert [schema.names for schema in invalid] == [["code", "reason", "body", "_file", "_row"]] * 2
    days = duckdb(f"SELECT day, count(*) n FROM {lake.table(weir, 'events')} GROUP BY 1 ORDER BY 1")
    assert days == [{"day": "2026-01-01", "n": 2}, {"day": "2026-01-02", "n": 1}]


def test_init_writes_a_pipeline_that_ingests(weir):
    weir.run("init", "ingest")
    weir.run("run", "ingest.yaml", expect=3)
    assert [counts(report) for report in reports(weir).values()] == [(3, 2, 1, {"INVALID_TIMESTAMP": 1})]
