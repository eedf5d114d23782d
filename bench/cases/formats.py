"""Each file format, read and written, beside DuckDB; and S3 beside boto3's transfer manager."""

import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.compute
import pyarrow.csv

from bench import calls, datasets
from bench.harness import Bench, Contender, benchmark
from bench.measure import watch_process
from tests.servers.s3 import BUCKET, KEY_ID, SECRET, running_s3

SIZES = {"large": 1_000_000, "small": 10_000}
HALF = 0.5
COLUMNS = "{id: 'VARCHAR', ts: 'BIGINT', type: 'VARCHAR', country: 'VARCHAR', page: 'VARCHAR'}"
AS_TEXT = COLUMNS.replace("BIGINT", "VARCHAR")
NAMES = ["id", "ts", "type", "country", "page"]
LINES = "columns = {line: 'VARCHAR'}, header = false, auto_detect = false, delim = '\t', quote = ''"
PAIRS = ", ".join(
    f"split_part(split_part(line, '|', {i + 1}), '=', 2) AS {name}" for i, name in enumerate(NAMES)
)
JOINED = " || '|' || ".join(f"'{name}=' || {name}" for name in NAMES)
PLAIN = "FORMAT csv, HEADER false, QUOTE ''"

# For each extension: DuckDB's query that reads a file, and its statement that writes `input` to one.
FORMATS = {
    "jsonl.gz": (f"FROM read_json('@', columns = {COLUMNS})", "COPY input TO '@' (FORMAT json)"),
    "jsonl.zst": (f"FROM read_json('@', columns = {COLUMNS})", "COPY input TO '@' (FORMAT json)"),
    "json": (f"FROM read_json('@', columns = {COLUMNS})", "COPY input TO '@' (FORMAT json, ARRAY true)"),
    "csv": (f"FROM read_csv('@', columns = {AS_TEXT}, header = true)", "COPY input TO '@' (FORMAT csv)"),
    "kv": (
        f"SELECT {PAIRS} FROM read_csv('@', {LINES})",
        f"COPY (SELECT {JOINED} FROM input) TO '@' ({PLAIN})",
    ),
    "parquet": ("FROM read_parquet('@')", "COPY input TO '@' (FORMAT parquet)"),
}


def duckdb(sql: str) -> str:
    return subprocess.run(["duckdb", "-csv", "-c", sql], check=True, stdout=subprocess.PIPE, text=True).stdout


def flat_events(bench: Bench, count: int) -> Path:
    path = bench.path("events.jsonl")
    duckdb(
        f"""COPY (SELECT md5(ts::VARCHAR) id, ts, type, "user".country country, context.page page
            FROM read_json('{datasets.clicks(count)}', columns = {datasets.CLICKS_COLUMNS})) TO '{path}'"""
    )
    return path


def checksum(query: str) -> str:
    return duckdb(f"SELECT count(*), sum(hash({', '.join(NAMES)})) FROM ({query})")


def read_and_write(bench: Bench, extension: str) -> None:
    read, write = FORMATS[extension]
    ours, theirs = bench.path(f"weir.{extension}"), bench.path(f"duckdb.{extension}")
    our_lines, their_lines = bench.path("weir.jsonl"), bench.path("duckdb.jsonl")
    for size, full_count in SIZES.items():
        count = bench.scaled(full_count)
        events = flat_events(bench, count)
        view = f"CREATE VIEW input AS FROM read_json('{events}', columns = {COLUMNS});"
        ours_read, theirs_read = (
            functools.partial(checksum, read.replace("@", str(p))) for p in (ours, theirs)
        )
        bench.compare(
            f"write {extension}, {size}",
            count,
            [bench.weir("run", bench.pipeline(events, ours), output=ours_read)],
            [bench.duckdb(view + write.replace("@", str(theirs)), output=theirs_read, target=HALF)],
        )
        copy = f"COPY ({read.replace('@', str(theirs))}) TO '{their_lines}'"
        bench.compare(
            f"read {extension}, {size}",
            count,
            [bench.weir("map", ".", theirs, stdout=our_lines, output=our_lines)],
            [bench.duckdb(copy, output=their_lines, target=HALF)],
        )


def register(extension: str) -> None:
    def run(bench: Bench) -> None:
        read_and_write(bench, extension)

    run.__doc__ = f"JSON lines to .{extension} and back, beside DuckDB."
    benchmark(f"format-{extension.split('.')[-1]}")(run)


for known in FORMATS:
    register(known)


@benchmark("format-csv-reader")
def csv_reader(bench: Bench) -> None:
    """A search of request logs in CSV, beside Arrow's reader, which weir would otherwise use."""
    count = bench.scaled(calls.CALLS_COUNT // 2)
    source, ours, found = calls.as_csv(count), bench.path("weir.txt"), []
    wanted = {"trace_id": pyarrow.string(), "code": pyarrow.string()}
    options = pyarrow.csv.ConvertOptions(column_types=wanted, include_columns=list(wanted))

    def search() -> None:
        table = pyarrow.csv.read_csv(source, convert_options=options)
        found[:] = table["trace_id"].filter(pyarrow.compute.equal(table["code"], "500")).to_pylist()

    program = 'select(.code == "500") | .trace_id'
    bench.compare(
        "CSV reader",
        count,
        [bench.weir("map", "-r", program, source, stdout=ours, output=lambda: ours.read_text().split())],
        [Contender("Arrow", lambda: watch_process(os.getpid(), search), lambda: found, target=2)],
    )


@benchmark("format-text")
def text(bench: Bench) -> None:
    """Lines of text filtered into another file, beside DuckDB."""
    ours, theirs = bench.path("weir.txt"), bench.path("duckdb.txt")
    for size, full_count in SIZES.items():
        count = bench.scaled(full_count)
        source = datasets.clicks(count)
        pipeline = bench.pipeline(
            {"url": source, "format": "text"}, ours, [{"filter": 'contains("purchase")'}]
        )
        query = f"FROM read_csv('{source}', {LINES}) WHERE contains(line, 'purchase')"
        bench.compare(
            f"text, {size}",
            count,
            [bench.weir("run", pipeline, output=ours.read_bytes)],
            [bench.duckdb(f"COPY ({query}) TO '{theirs}' ({PLAIN})", output=theirs.read_bytes, target=HALF)],
        )


@benchmark("format-columns")
def columns(bench: Bench) -> None:
    """Parquet filtered into Parquet, beside DuckDB."""
    count = bench.scaled(3 * SIZES["large"])
    source, ours, theirs = (bench.path(f"{name}.parquet") for name in ("events", "weir", "duckdb"))
    duckdb(f"COPY (FROM read_json('{flat_events(bench, count)}', columns = {COLUMNS})) TO '{source}'")
    pipeline = bench.pipeline(source, ours, [{"filter": '.type != "heartbeat"'}])
    sql = f"COPY (FROM '{source}' WHERE type != 'heartbeat') TO '{theirs}'"
    bench.compare(
        "Parquet to Parquet",
        count,
        [bench.weir("run", pipeline, output=lambda: checksum(f"FROM '{ours}'"))],
        [bench.duckdb(sql, output=lambda: checksum(f"FROM '{theirs}'"), target=HALF)],
    )


@benchmark("s3")
def s3(bench: Bench) -> None:
    """JSON lines to and from one object, beside boto3's transfer manager, which only copies bytes."""
    bench.path("s3").mkdir()
    copy = bench.path("copy.jsonl")
    with running_s3(bench.path("s3")) as server:
        client = (
            f"import boto3; boto3.client('s3', 'us-east-1', endpoint_url='http://127.0.0.1:{server.port}',"
            f" aws_access_key_id='{KEY_ID}', aws_secret_access_key='{SECRET}')"
        )
        for size, full_count in SIZES.items():
            count, key = bench.scaled(full_count), f"{size}.jsonl"
            source = flat_events(bench, count)
            up = [sys.executable, "-c", f"{client}.upload_file('{source}', '{BUCKET}', '{key}')"]
            down = [sys.executable, "-c", f"{client}.download_file('{BUCKET}', '{key}', '{copy}')"]

            def stored(key: str = key) -> str:
                return hashlib.sha256(server.get(key)).hexdigest()

            bench.compare(
                f"S3 write, {size}",
                count,
                [bench.weir("run", bench.pipeline(source, server.endpoint(key)), output=stored)],
                [bench.command("boto3", up, output=stored, target=HALF)],
            )
            bench.compare(
                f"S3 read, {size}",
                count,
                [bench.weir("run", bench.pipeline(server.endpoint(key), copy), output=copy.read_bytes)],
                [bench.command("boto3", down, output=copy.read_bytes, target=HALF)],
            )
