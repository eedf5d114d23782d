"""The ingest workload: Parquet files of events, of which about 5% are invalid."""

import subprocess
from pathlib import Path

from bench import datasets

# Rows `first` to `last`, of which 2% have no key, 2% a timestamp in seconds, and 1% a malformed environment.
EVENTS = """
    SELECT md5(i::VARCHAR)::UUID::VARCHAR id,
           CASE WHEN hash(i, 1) % 100 = 0 THEN 'unknown' ELSE 'env-' || hash(i, 2) % 12 END environmentId,
           ['page_view', 'click', 'purchase', 'signup', 'error'][(hash(i, 3) % 5)::INT + 1] eventType,
           CASE WHEN hash(i, 4) % 50 > 0 THEN 'metric-' || hash(i, 5) % 200 END AS key,
           (1767225600000 + i * 7 + (hash(i, 6) % 5000)::BIGINT) // if(hash(i, 7) % 50 = 0, 1000, 1)
               AS timestamp,
           CASE WHEN hash(i, 8) % 4 > 0 THEN (hash(i, 9) % 100000) / 100 END AS value,
           map(['browser', 'country'], ['browser-' || hash(i, 10) % 6, 'country-' || hash(i, 11) % 40])
               AS properties
    FROM range({first}, {last}) numbers(i)"""


def duckdb(sql: str) -> str:
    return subprocess.run(["duckdb", "-csv"], input=sql, check=True, stdout=subprocess.PIPE, text=True).stdout


def inbox(rows: int, files: int) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        each = rows // files
        queries = (EVENTS.format(first=i * each, last=(i + 1) * each) for i in range(files))
        duckdb("\n".join(f"COPY ({query}) TO '{folder}/{i}.parquet';" for i, query in enumerate(queries)))

    return datasets.cached(f"ingest-{rows}-in-{files}", write)
