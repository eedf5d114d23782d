"""PostgreSQL's changes to Kafka, beside Debezium, and bulk reads of a converter's target."""

import contextlib
import dataclasses
import json
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from bench.harness import Bench, Contender, benchmark
from bench.measure import Sample, run_command, watch_process
from bench.web import peer, requests_made
from tests.servers.kafka import Kafka, running_kafka
from tests.servers.postgres import Postgres, running_postgres
from tests.servers.valkey import PASSWORD, running_valkey
from tests.support.debezium import Debezium, running_debezium
from tests.support.http_client import request
from tests.support.program import PROGRAM, Running
from tests.support.server_process import server_process
from tests.support.waiting import free_port, is_listening, wait_until

JAVA_OPTIONS = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"]
COLUMNS = "id bigint PRIMARY KEY, customer int, status text, note text, amount float8, paid bool"
ROWS = "SELECT n, n % 9973, 'new', md5(n::text) || md5((-n)::text), n / 8.0, n % 2 = 0"
DEBEZIUM_AT_ITS_BEST = {
    "converter_schemas_enable": "false",
    "max_batch_size": 16384,
    "max_queue_size": 65536,
    "snapshot_fetch_size": 50000,
}


class Capture:
    """Each run has a table and a topic of its own. A stream's changes wait in a slot before it starts."""

    def __init__(self, bench: Bench, postgres: Postgres, kafka: Kafka, debezium: Debezium) -> None:
        self.bench, self.postgres, self.kafka, self.debezium = bench, postgres, kafka, debezium
        self.count = bench.scaled(500_000)
        self.table = self.topic = ""

    def renew(self) -> None:
        wait_until(
            lambda: not self.postgres.sql("SELECT 1 FROM pg_replication_slots WHERE active"), "idle slots"
        )
        self.postgres.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
        if self.table:
            self.postgres.sql(f"DROP TABLE {self.table}")
            self.kafka.admin.delete_topics([self.topic])[self.topic].result()
        self.table = self.postgres.table(COLUMNS)
        self.topic = self.kafka.topic(4, file_delete_delay_ms="0", message_timestamp_type="LogAppendTime")

    def fill(self) -> None:
        with self.postgres.connect() as connection:
            for first in range(0, self.count, 1000):
                last = min(first + 1000, self.count) - 1
                connection.execute(f"INSERT INTO {self.table} {ROWS} FROM generate_series({first}, {last}) n")

    @contextlib.contextmanager
    def weir(self, *steps: object) -> Iterator[Running]:
        source = {"url": self.postgres.url(), "changes": self.table}
        command = [PROGRAM, "run", self.bench.pipeline(source, self.kafka.url(self.topic), steps)]
        running = Running(command, self.bench.path("weir"), env=self.bench.env)
        try:
            yield running
        finally:
            running.stop()

    def run_weir(self) -> Sample:
        with self.weir() as running:
            return watch_process(
                running.process.pid,
                lambda: wait_until(lambda: self.kafka.count(self.topic) >= self.count, "the changes", 120),
            )

    def run_debezium(self, snapshot_mode: str) -> Sample:
        self.debezium.start(
            self.table, "peer", self.topic, self.count, snapshot_mode=snapshot_mode, **DEBEZIUM_AT_ITS_BEST
        )
        seconds: list[float] = []
        sample = watch_process(self.debezium.process.pid, lambda: seconds.append(self.debezium.wait()))
        return dataclasses.replace(sample, seconds=seconds[0])

    def run_recvlogical(self) -> Sample:
        end = self.postgres.sql("SELECT pg_current_wal_lsn()::text AS lsn")[0]["lsn"]
        command = ["pg_recvlogical", "-d", self.postgres.url(), "-S", "peer", "--start", "-E", end, "-F", "0"]
        return run_command(
            [
                *command,
                "-f",
                "/dev/null",
                "-o",
                "proto_version=1",
                "-o",
                f"publication_names=debezium_{self.table}",
            ]
        )

    def before_snapshot(self) -> None:
        self.renew()
        self.fill()

    def before_weir_stream(self) -> None:
        self.renew()
        with self.weir() as running:
            running.wait_for_log("following changes")
        self.fill()

    def before_peer_stream(self) -> None:
        self.renew()
        self.postgres.sql(f"CREATE PUBLICATION debezium_{self.table} FOR TABLE {self.table}")
        self.postgres.sql("SELECT pg_create_logical_replication_slot('peer', 'pgoutput')")
        self.fill()

    def checksum(self) -> tuple[int, int]:
        events = (json.loads(message.value()) for message in self.kafka.messages(self.topic))
        hashes = [hash(tuple(event.get("after", event).values())) for event in events]
        return len(hashes), sum(hashes)

    def contender(
        self, name: str, run: Callable[[], Sample], before: Callable[[], None], **more: object
    ) -> Contender:
        return Contender(name, run, output=self.checksum, before=before, **more)

    def lag(self, rate: int) -> Sample:
        """Rows are committed every 10 ms. Each notes when it was written, and Kafka when it arrived."""
        self.renew()
        rows, started = rate // 100, time.monotonic()
        now = "extract(epoch FROM statement_timestamp()) * 1000"

        def write() -> None:
            with self.postgres.connect() as connection:
                for tick in range(200):
                    time.sleep(max(0, started + tick / 100 - time.monotonic()))
                    numbers = f"generate_series({tick * rows}, {(tick + 1) * rows - 1}) n"
                    connection.execute(
                        f"INSERT INTO {self.table} {ROWS.replace('n / 8.0', now)} FROM {numbers}"
                    )
            wait_until(lambda: self.kafka.count(self.topic) >= 200 * rows, "the changes")

        with self.weir() as running:
            running.wait_for_log("following changes")
            started = time.monotonic()
            sample = watch_process(running.process.pid, write)
        lags = [m.timestamp()[1] - json.loads(m.value())["amount"] for m in self.kafka.messages(self.topic)]
        return dataclasses.replace(
            sample, records=len(lags), p99_seconds=statistics.quantiles(lags, n=100)[98] / 1000
        )


@contextlib.contextmanager
def capturing(bench: Bench) -> Iterator[Capture]:
    for name in ("postgres", "kafka"):
        bench.path(name).mkdir()
    with (
        running_postgres(bench.path("postgres")) as postgres,
        running_kafka(bench.path("kafka"), java_options=JAVA_OPTIONS) as kafka,
        running_debezium(bench.folder, postgres, kafka, JAVA_OPTIONS) as debezium,
    ):
        yield Capture(bench, postgres, kafka, debezium)


@benchmark("changes-snapshot")
def changes_snapshot(bench: Bench) -> None:
    """A table's snapshot to Kafka. Debezium is timed from its first event, and weir from its start."""
    with capturing(bench) as capture:
        ours = capture.contender("weir run", capture.run_weir, capture.before_snapshot)
        theirs = capture.contender(
            "Debezium", lambda: capture.run_debezium("initial"), capture.before_snapshot, target=3
        )
        bench.compare("changes-snapshot", capture.count, [ours], [theirs])


@benchmark("changes-stream")
def changes_stream(bench: Bench) -> None:
    """A backlog of inserts to Kafka, beside Debezium and pg_recvlogical; then the lag at half that rate."""
    with capturing(bench) as capture:
        ours = capture.contender("weir run", capture.run_weir, capture.before_weir_stream)
        theirs = capture.contender(
            "Debezium", lambda: capture.run_debezium("no_data"), capture.before_peer_stream, target=3
        )
        ceiling = Contender(
            "pg_recvlogical",
            capture.run_recvlogical,
            before=capture.before_peer_stream,
            target=0.8,
            warm_up_runs=0,
        )
        bench.compare("changes-stream", capture.count, [ours], [theirs, ceiling])
        rate = round(capture.count / ours.median(lambda sample: sample.seconds) / 2)
        paced = Contender("weir run", lambda: capture.lag(rate), warm_up_runs=0)
        bench.compare(f"changes-stream, lag at {rate:,} a second", 2 * rate, [paced], max_p99_seconds=0.1)


@benchmark("bulk-reads")
def bulk_reads(bench: Bench) -> None:
    """20 keys a request over HTTP on 64 connections, beside valkey-benchmark's MGET of as many."""
    seconds, port = 3, free_port()
    url, keys = f"http://127.0.0.1:{port}/products", 10_000
    with running_valkey(bench.folder) as valkey:
        product = {
            "n": "x" * 40,
            "b": "brand",
            "p": 19.99,
            "s": ["S", "M"],
            "m": "https://example.com/" + "y" * 60,
        }
        valkey.client().mset({f"p:{n:012}": json.dumps(product, separators=",:") for n in range(keys)})
        bodies = [
            json.dumps({"ids": [f"p:{n:012}" for n in range(first, keys, keys // 20)]})
            for first in range(keys // 20)
        ]
        script = bench.path("requests.lua")
        script.write_text(
            "local all, at = {}, 0\n"
            "function init()\n"
            + "".join(f"  table.insert(all, wrk.format('POST', nil, nil, '{body}'))\n" for body in bodies)
            + "end\nfunction request() at = at % #all + 1 return all[at] end\n"
        )
        lookup = {"from": valkey.url(), "key": ".ids", "into": ".", "cache": False, "on_miss": "reject"}
        pipeline = bench.pipeline({"url": url, "reply": True}, [], [{"lookup": lookup}])
        command = ["env", f"XDG_STATE_HOME={bench.path('state')}", PROGRAM, "run", pipeline]

        def run_weir() -> Sample:
            made: list[int] = []
            wrk = [peer("wrk"), "-t1", "-c64", f"-d{seconds}s", "-s", script, url]
            with server_process(
                command, bench.path("weir.log"), lambda: is_listening(port), signal.SIGTERM
            ) as weir:
                assert request(url, bodies[0]).json() == [product] * 20
                sample = watch_process(
                    weir.pid, lambda: made.append(requests_made(subprocess.check_output(wrk, text=True)))
                )
            return dataclasses.replace(sample, records=made[0])

        count = bench.scaled(100_000)
        mget = [
            "valkey-benchmark",
            "-p",
            str(valkey.port),
            "-a",
            PASSWORD,
            "-c",
            "64",
            "-n",
            str(count),
            "-r",
            str(keys),
            "-q",
            "MGET",
        ]
        ceiling = bench.command(
            "valkey-benchmark",
            [*mget, *["p:__rand_int__"] * 20],
            stdout=bench.path("mget.txt"),
            target=0.5,
            warm_up_runs=0,
        )
        bench.compare("bulk-reads", count, [Contender("weir run", run_weir, warm_up_runs=0)], [ceiling])
