"""Customers' files, the pipeline that ingests them, and what DuckDB finds in the lake."""

import io
import json
import urllib.parse

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.converting import duckdb

NOW = 1_767_225_600_000
VALIDATE = {
    "validate": {
        "columns": {"environmentId": "string", "key": "string", "timestamp": "int64", "value": "double?"},
        "rules": [{"code": "INVALID_TIMESTAMP", "check": ".timestamp > 1e12"}],
    }
}
PLACES = {"archive": "lake/bronze/", "reports": "status/"}


def events(name, count):
    """Every tenth is invalid."""
    return [
        {
            "environmentId": "e",
            "key": f"{name}-{i}",
            "timestamp": 5 if i % 10 == 9 else NOW + i,
            "value": i / 2,
        }
        for i in range(count)
    ]


def valid_keys(records):
    return sorted(record["key"] for record in records if record["timestamp"] > 1e12)


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def as_parquet(records, **options):
    out = io.BytesIO()
    pq.write_table(
        records if isinstance(records, pa.Table) else pa.Table.from_pylist(records), out, **options
    )
    return out.getvalue()


def drop(weir, name, data, folder="inbox"):
    """Puts a file into the inbox in one step."""
    path = weir.folder / folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (weir.folder / "dropping").write_bytes(data)
    (weir.folder / "dropping").rename(path)


def ingest(weir, source="inbox/", steps=(VALIDATE,), to=None, **more):
    source = PLACES | ({"url": source} if isinstance(source, str) else source)
    sinks = to or [{"url": f"lake/{name}/", "format": "parquet"} for name in ("silver/valid=true", "events")]
    letters = {"url": "lake/silver/valid=false/", "format": "parquet"}
    return weir.pipeline(source, sinks, steps, dead_letters=letters, **more)


def reports(weir, folder="status"):
    found = [json.loads(path.read_text()) for path in (weir.folder / folder).rglob("*.report.json")]
    return {report["file"]: report for report in found}


def counts(report):
    errors = {error["code"]: error["rows"] for error in report["errors"]}
    return report["rows"], report["valid"], report["invalid"], errors


def table(weir, name):
    return f"read_parquet('{weir.folder}/lake/{name}/**/*.parquet', union_by_name = true)"


def landed_keys(weir, name="events"):
    return sorted(row["key"] for row in duckdb(f"SELECT key FROM {table(weir, name)}"))


def lake_files(weir):
    return sorted(str(p.relative_to(weir.folder)) for p in (weir.folder / "lake").rglob("*") if p.is_file())


def notification(bucket, *keys, name="ObjectCreated:Put", version="2.1"):
    records = [
        {
            "eventVersion": version,
            "eventName": name,
            "awsRegion": "us-east-1",
            "s3": {"bucket": {"name": bucket}, "object": {"key": urllib.parse.quote_plus(key, safe="/")}},
        }
        for key in keys
    ]
    return {"Records": records}
