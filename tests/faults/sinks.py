"""Where a trial's records end, each with an independent reader. `read` gives rows in order of arrival."""

import csv
import io
import json

import pyarrow.parquet as pq

from tests.faults.access import (
    PASSWORD,
    MongoAccess,
    PostgresAccess,
    SlowStartAccess,
    SqsAccess,
    ValkeyAccess,
    WebAccess,
)
from tests.faults.records import COLUMNS


def parse_or_keep(line):
    try:
        return json.loads(line)
    except ValueError:
        return {"unreadable": line}


def whole_lines(data):
    return [parse_or_keep(line) for line in data.split(b"\n")[:-1]]


class Sink:
    tells_order = True
    converts = False


class KafkaSink(Sink):
    title = "Kafka"

    def __init__(self, trial):
        self.access = trial.kafka
        self.topic = self.access.server.topic(3, replicas=self.access.replicas)
        self.endpoint = self.access.endpoint(self.topic)
        # A converter's key may not read the document, and it also writes tombstones and sweeps.
        self.converts = "changes" in trial.source.endpoint
        self.endpoint["key"] = '"one"' if self.converts else ".k"

    def read(self):
        messages = self.access.server.messages(self.topic)
        bodies = (message.value() for message in messages if message.key() != b"weir-sweep")
        return [parse_or_keep(body or b"") for body in bodies if body is not None or not self.converts]


class PostgresSink(Sink):
    """With no key, so that every delivery leaves a row."""

    title = "PostgreSQL"

    def __init__(self, trial):
        self.access = PostgresAccess(trial, trial.fixture("postgres"))
        self.access.sql(f"CREATE TABLE output (arrival bigserial, {COLUMNS})")
        self.endpoint = {"url": self.access.url, "table": "output"}

    def read(self):
        return self.access.sql("SELECT n, k, text, twice, padding FROM output ORDER BY arrival")


class MongoSink(Sink):
    title = "MongoDB"
    tells_order = False

    def __init__(self, trial):
        self.access = MongoAccess(trial, trial.fixture("mongodb"))
        self.collection = self.access.server.collection()
        self.endpoint = {"url": self.access.url, "collection": self.collection.name, "key": ".n"}

    def read(self):
        return list(self.collection.find(projection={"_id": False}))


class ValkeySink(Sink):
    title = "Valkey"
    tells_order = False

    def __init__(self, trial):
        self.access = ValkeyAccess(trial, trial.fixture("valkey"))
        self.endpoint = {"url": self.access.url, "key": '"out:\\(.n)"'}

    def read(self):
        client = self.access.server.client(self.access.database)
        return [parse_or_keep(value) for value in client.mget(client.keys("out:*") or ["none"]) if value]


class OpenSearchSink(Sink):
    title = "OpenSearch"
    tells_order = False

    def __init__(self, trial):
        server = trial.fixture("opensearch")
        self.access, self.index = (
            SlowStartAccess(trial, server, server.port),
            server.index(max_result_window=1 << 20),
        )
        url = f"opensearch://127.0.0.1:{self.access.proxy.port}/{self.index}"
        self.endpoint = {"url": url, "key": ".n"}

    def read(self):
        self.access.server.count(self.index)
        hits = self.access.server.call("GET", f"{self.index}/_search?size={1 << 20}")["hits"]["hits"]
        return [hit["_source"] for hit in hits]


class S3Sink(Sink):
    title = "S3"

    def __init__(self, trial):
        server = trial.fixture("s3")
        self.access, self.prefix = SlowStartAccess(trial, server, server.port), server.prefix()
        self.endpoint = server.endpoint(self.prefix, self.access.proxy.port, roll_every="200ms")

    def read(self):
        server = self.access.server
        return [row for key in server.keys(self.prefix) for row in whole_lines(server.get(key))]


class SqsSink(Sink):
    title = "SQS"

    def __init__(self, trial):
        self.access, self.taken = SqsAccess(trial, trial.fixture("aws"), ".fifo", FifoQueue="true"), []
        self.endpoint = self.access.endpoint | {"key": ".k"}

    def read(self):
        self.taken += [parse_or_keep(message["Body"]) for message in self.access.queue.take_all()]
        return list(self.taken)


class HttpSink(Sink):
    title = "HTTP"

    def __init__(self, trial):
        self.access = WebAccess(trial, trial.fixture("web"))
        url = f"http://127.0.0.1:{self.access.proxy.port}/"
        self.endpoint = {"url": url, "token": PASSWORD, "batch_size": 500, "batch_as": "array"}

    def read(self):
        return list(self.access.taken)


class FileSink(Sink):
    title = "JSON lines"
    name = "out.jsonl"

    def __init__(self, trial):
        self.endpoint = {"url": f"{trial.weir.folder}/disk/{self.name}"}
        self.path = trial.disk / self.name

    def contents(self):
        return self.path.read_bytes() if self.path.exists() else b""

    def read(self):
        return whole_lines(self.contents())


class CsvSink(FileSink):
    title = "CSV"
    name = "out.csv"

    def read(self):
        rows = csv.DictReader(io.StringIO(self.contents().decode(errors="replace"), newline=""))
        is_number = lambda name, cell: name in ("n", "twice", "padding") and str(cell).isdigit()  # noqa: E731
        return [{name: int(c) if is_number(name, c) else c for name, c in row.items()} for row in rows]


class RolledFiles(FileSink):
    """Read in the order of their names."""

    title = "Rolled files"
    name = "out/"
    options = (("roll_every", "100ms"),)

    def __init__(self, trial):
        super().__init__(trial)
        self.endpoint.update(self.options)

    def parts(self):
        return sorted(self.path.glob("part-*"))

    def read(self):
        return [parse_or_keep(line) for path in self.parts() for line in path.read_bytes().splitlines()]


class ParquetFiles(RolledFiles):
    title = "Parquet"
    options = (("roll_every", "100ms"), ("format", "parquet"))

    def read(self):
        return [
            row for path in self.parts() for row in pq.read_table(io.BytesIO(path.read_bytes())).to_pylist()
        ]
