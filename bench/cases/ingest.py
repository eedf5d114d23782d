"""Files into bronze, silver and events, with each file's counts, beside DuckDB and Spark."""

import dataclasses
import functools
import json
import os
import shutil
import tempfile
from pathlib import Path

from bench.event_files import duckdb, inbox
from bench.harness import Bench, Contender, benchmark
from bench.jvm import warm_jvm
from bench.measure import Sample, run_command
from tests.support.program import PROGRAM

ROWS = 10_000_000
LIMITS = {"max_peak_mb": 450, "max_p99_seconds": 2}

COLUMNS = {"id": "string", "environmentId": "string", "eventType": "string", "key": "string"}
VALIDATE = {
    "columns": COLUMNS | {"timestamp": "int64", "value": "double?"},
    "rules": [
        {"code": "INVALID_ENVIRONMENT_ID", "check": '.environmentId | startswith("env-")'},
        {"code": "INVALID_TIMESTAMP", "check": ".timestamp > 1e12"},
    ],
}
VERDICT = """concat_ws(',',
    CASE WHEN id IS NULL OR environmentId IS NULL OR eventType IS NULL OR key IS NULL OR timestamp IS NULL
         THEN 'REQUIRED_FIELDS_NULL' END,
    CASE WHEN NOT coalesce(environmentId LIKE 'env-%', false) THEN 'INVALID_ENVIRONMENT_ID' END,
    CASE WHEN NOT coalesce(timestamp > 1000000000000, false) THEN 'INVALID_TIMESTAMP' END)"""


def landed(lake: Path) -> str:
    """Checksums of the valid rows in both tables and of the others' verdicts, and the archive's size."""
    row = "hash(id, environmentId, eventType, key, timestamp, value, properties, _row, parse_filename(_file))"
    return duckdb(f"""
        SELECT count(*), sum({row}) FROM '{lake}/events/*.parquet';
        SELECT count(*), sum({row}) FROM '{lake}/silver/valid=true/*.parquet';
        SELECT count(*), sum(hash(parse_filename(_file), _row, code))
        FROM '{lake}/silver/valid=false/*.parquet';
        SELECT count(*), sum(size) FROM read_blob('{lake}/bronze/**');""")


def writing(lake: Path) -> dict[str, object]:
    def empty() -> None:
        shutil.rmtree(lake, ignore_errors=True)
        lake.mkdir()

    return {"before": empty, "output": functools.partial(landed, lake)}


def slowest_report(lake: Path) -> float:
    """The longest time from writing a file's last row to its report's appearing. It stands as the p99."""
    written: dict[str, float] = {}
    for part in lake.rglob("part-*.parquet"):
        file = part.stem.split("-")[1]
        written[file] = max(written.get(file, 0), part.stat().st_mtime)
    reports = (lake / "status").iterdir()
    return max(report.stat().st_ctime - written[json.loads(report.read_text())["id"]] for report in reports)


def weir(bench: Bench, source: Path, **contender: object) -> Contender:
    lake = bench.path("lake")
    valid, invalid, events = (
        {"url": f"{lake}/{name}/", "format": "parquet"}
        for name in ("silver/valid=true", "silver/valid=false", "events")
    )
    pipeline = bench.pipeline(
        {"url": f"{source}/", "archive": f"{lake}/bronze/", "reports": f"{lake}/status/"},
        [valid, events],
        [{"validate": VALIDATE}],
        dead_letters=invalid,
    )
    rejects_rows = ["sh", "-c", '"$0" run "$1"; test $? = 3', PROGRAM, pipeline]

    def run() -> Sample:
        sample = run_command(rejects_rows, env=bench.env)
        sample.p99_seconds = slowest_report(lake)
        return sample

    return Contender("weir run", run, **(writing(lake) | contender))


def in_duckdb(bench: Bench, source: Path, target: float | None) -> Contender:
    lake = bench.path("lake")
    sql = f"""SET threads = {os.process_cpu_count()}; SET preserve_insertion_order = false;
        CREATE VIEW judged AS
            SELECT * EXCLUDE (filename, file_row_number), filename _file, file_row_number + 1 _row,
                   {VERDICT} code
            FROM read_parquet('{source}/*.parquet', filename = true, file_row_number = true);
        COPY (SELECT *, code = '' AS valid FROM judged)
            TO '{lake}/silver' (FORMAT parquet, PARTITION_BY valid);
        COPY (SELECT * EXCLUDE code FROM judged WHERE code = '')
            TO '{lake}/events' (FORMAT parquet, PER_THREAD_OUTPUT);
        COPY (SELECT _file, code, count(*) FROM judged GROUP BY ALL) TO '{lake}/counts.json';"""
    command = ["sh", "-c", 'cp -r "$0" "$1" && duckdb -bail -c "$2"', source, lake / "bronze", sql]
    return bench.command("DuckDB", command, target=target, **writing(lake))


@benchmark("ingest")
def ingest(bench: Bench) -> None:
    """Ten million rows in 20 Parquet files, beside DuckDB."""
    rows = bench.scaled(ROWS)
    source = inbox(rows, 20)
    bench.compare("ingest", rows, [weir(bench, source)], [in_duckdb(bench, source, 2)], **LIMITS)


@benchmark("ingest-spark")
def ingest_spark(bench: Bench) -> None:
    """The same, beside a Spark that is warm."""
    rows, lake = bench.scaled(ROWS), bench.path("lake")
    source = inbox(rows, 20)
    jars = next(Path(os.environ["WEIR_PEERS"]).glob("lib/python3*/site-packages/pyspark/jars")) / "*"
    opened = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "java.net", "sun.nio.ch")]
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    options = [*opened, "-Dspark.log.level=ERROR", f"-Dspark.sql.warehouse.dir={bench.path('warehouse')}"]
    with warm_jvm(
        bench, "SparkIngest", jars, [source, lake, os.process_cpu_count(), VERDICT], options
    ) as run:
        spark = Contender("Spark", lambda: run(""), target=5, **writing(lake))
        bench.compare("ingest, beside Spark", rows, [weir(bench, source)], [spark], **LIMITS)


@benchmark("ingest-small")
def ingest_small(bench: Bench) -> None:
    """Ten thousand files of 100 rows, beside DuckDB, which merges them and writes no report for each."""
    files = bench.scaled(10_000)
    source = inbox(files * 100, files)
    bench.compare(
        "ingest, small files",
        files * 100,
        [weir(bench, source)],
        [in_duckdb(bench, source, None)],
        **LIMITS,
    )


@benchmark("ingest-huge")
def ingest_huge(bench: Bench) -> None:
    """One file of 5 GB, run once for its memory. It and its outputs take 22 GB of disk, and are not kept."""
    copies = bench.scaled(11)
    parts = [f"{inbox(ROWS, 20)}/*.parquet"] * copies
    with tempfile.TemporaryDirectory(dir=os.environ["WEIR_CACHE"]) as folder:
        on_disk = dataclasses.replace(bench, folder=Path(folder), runs=1)
        source, lake = on_disk.path("inbox"), on_disk.path("lake")
        source.mkdir()
        duckdb(
            "SET preserve_insertion_order = false;"
            f"COPY (FROM read_parquet({parts})) TO '{source}/all.parquet'"
        )

        def check() -> None:
            report = json.loads((lake / "status/all.parquet.report.json").read_text())
            found = duckdb(f"SELECT count(*) FROM '{lake}/events/*.parquet'").split()[-1]
            assert (report["rows"], report["valid"]) == (copies * ROWS, int(found)), report

        ours = weir(on_disk, source, warm_up_runs=0, output=check)
        on_disk.compare("ingest, one file", copies * ROWS, [ours], **LIMITS)
