"""`weir diagnose`: the calls workload from files, and how soon a cause shows live."""

import concurrent.futures
import itertools
import json
import math
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from bench import calls
from bench.harness import Bench, Contender, benchmark
from bench.jvm import BROKER_OPTIONS
from bench.kafka_feed import PARTITIONS, Feed
from bench.measure import Sample, memory_at_hand, run_command, watch_process
from tests.servers.kafka import running_kafka
from tests.support.http_client import request
from tests.support.otlp import JSON, otlp_span, otlp_traces
from tests.support.program import PROGRAM, Running
from tests.support.traffic import START_MS
from tests.support.waiting import free_port, wait_until

MAX_PEAK_MB = 256
LIVE_SECONDS = 5
FULL_ROUNDS = 12  # of the OTLP requests, which are slow to make
JOIN = "COPY (FROM input WHERE trace_id IN (SELECT trace_id FROM input WHERE code >= 500)) TO '{}'"
# Ten times as fast as reading the nested lists with a schema.
OTLP_SPANS = """(
    SELECT span.traceId trace_id, span.spanId, span.parentSpanId, span.startTimeUnixNano,
           span.endTimeUnixNano, CASE span.status.code WHEN 2 THEN 500 END code
    FROM (SELECT json_transform(
                     unnest(json_extract(json, '$.resourceSpans[*].scopeSpans[*].spans[*]')),
                     '{{"traceId": "VARCHAR", "spanId": "VARCHAR", "parentSpanId": "VARCHAR",
                       "startTimeUnixNano": "VARCHAR", "endTimeUnixNano": "VARCHAR",
                       "status": {{"code": "INTEGER"}}}}') span
          FROM read_ndjson_objects('{}')))"""


def beside_duckdb(bench: Bench, title: str, count: int, path: Path, table: str, target: float | None) -> None:
    ours, theirs = bench.path("diagnosis.json"), bench.path("joined.csv")

    def diagnosed() -> tuple[int, str]:
        result = json.loads(ours.read_text())
        return result["failed_traces"], result["causes"][0]["host"]

    def joined() -> tuple[int, str]:
        query = ["duckdb", "-list", "-noheader", "-c", f"SELECT count(DISTINCT trace_id) FROM '{theirs}'"]
        return int(subprocess.check_output(query)), calls.FAILING_HOST

    weir = bench.weir("diagnose", "--json", "--calls", path, stdout=ours, output=diagnosed)
    kind = (
        "TABLE" if ".otlp" in path.suffixes else "VIEW"
    )  # only spans are quicker to keep than to read twice
    duckdb = bench.duckdb(
        f"CREATE {kind} input AS FROM {table}; {JOIN.format(theirs)}", output=joined, target=target
    )
    bench.compare(title, count, [weir], [duckdb], MAX_PEAK_MB)


@benchmark("diagnose")
def from_csv(bench: Bench) -> None:
    """The whole diagnosis of the calls workload, beside DuckDB's join alone."""
    count = bench.scaled(calls.CALLS_COUNT)
    path = calls.as_csv(count)
    table = f"read_csv('{path}', header = true, auto_detect = false, columns = {calls.DUCKDB_COLUMNS})"
    beside_duckdb(bench, "calls", count, path, table, target=4)


@benchmark("diagnose-json")
def from_json(bench: Bench) -> None:
    """The same from JSON lines, and from OTLP's JSON."""
    count = bench.scaled(3_000_000)
    path = calls.as_json(count)
    table = f"read_json('{path}', format = 'newline_delimited', columns = {calls.DUCKDB_COLUMNS})"
    beside_duckdb(bench, "calls as JSON lines", count, path, table, target=None)
    count = bench.scaled(1_000_000)
    path = calls.as_otlp(count)
    beside_duckdb(bench, "calls as OTLP JSON", count, path, OTLP_SPANS.format(path), target=None)


def with_diagnosis(bench: Bench, source: str, work: Callable[[Running], Sample]) -> Sample:
    command = [PROGRAM, "diagnose", "--json", "--name", f"bench-{time.time_ns()}", "--calls", source]
    weir = Running(command, bench.path("live"), env=bench.env, stdin=subprocess.DEVNULL)
    try:
        return work(weir.wait_until_ready())
    finally:
        weir.stop()


def time_to_cause(weir: Running, load: Callable[[], int], fail: Callable[[str], object]) -> Sample:
    """During `load`, which gives its count, a request fails in one new service after another.

    The longest delay stands as the p99.
    """

    def delay_of(service: str) -> float:
        time.sleep(LIVE_SECONDS / 6)
        ended = time.perf_counter()
        fail(service)
        wait_until(lambda: f'"service":"{service}"' in weir.stdout, "the cause")
        return time.perf_counter() - ended

    with concurrent.futures.ThreadPoolExecutor() as pool:
        sent, delays = [], []
        loading = pool.submit(watch_process, weir.process.pid, lambda: sent.append(load()))
        while len(delays) < 4 and not loading.done():
            delays.append(delay_of(f"probe-{len(delays)}"))
        sample = loading.result()
    sample.records, sample.p99_seconds = sent[0], max(delays)
    return sample


@benchmark("diagnose-kafka")
def from_kafka(bench: Bench) -> None:
    """The highest rate from a topic, and how soon a cause shows at half of it."""
    count = bench.scaled(3_000_000)
    path = calls.as_json(count)
    with running_kafka(bench.folder, java_options=BROKER_OPTIONS) as kafka:

        def at_half_load(feed: Feed) -> Sample:
            topic = kafka.topic(PARTITIONS, file_delete_delay_ms="0")
            requests = feed.requests_for(topic)

            def fail(service: str) -> None:
                call = {"trace_id": service, "timestamp": START_MS, "service": service, "code": 500}
                kafka.produce(topic, [json.dumps(call)])

            def work(weir: Running) -> Sample:
                with memory_at_hand(bench.folder, feed.bytes_in(LIVE_SECONDS), LIVE_SECONDS):
                    return time_to_cause(weir, lambda: feed.send(requests, LIVE_SECONDS), fail)

            sample = with_diagnosis(bench, kafka.url(topic), work)
            assert kafka.count(topic) >= sample.records, "the broker did not take the feed"
            kafka.admin.delete_topics([topic])[topic].result()
            return sample

        full = kafka.topic(PARTITIONS)
        keyed = bench.pipeline(path, {"url": kafka.url(full), "key": ".trace_id"})
        run_command([PROGRAM, "run", keyed], env=bench.env)
        backlog = bench.weir("diagnose", "--calls", f"{{url: '{kafka.url(full)}', until: end}}")
        bench.compare("calls from Kafka", count, [backlog])
        rate = count / backlog.median(lambda sample: sample.seconds) / 2
        feed = Feed(kafka, path, "trace_id", rate)
        live = Contender("weir diagnose", lambda: at_half_load(feed), warm_up_runs=0)
        bench.compare(f"calls from Kafka, offered {rate:,.0f} a second", count, [live], max_p99_seconds=3)


@benchmark("diagnose-otlp")
def from_otlp(bench: Bench) -> None:
    """The highest rate of OTLP over HTTP in each encoding, and how soon a cause shows at half of it."""
    count, address = bench.scaled(250_000), f"127.0.0.1:{free_port()}"
    url, lines = f"http://{address}/v1/traces", calls.as_otlp(count)

    def post(
        bodies: list[bytes], headers: dict[str, str], rounds: int = 1, rate: float = float("inf")
    ) -> int:
        start = time.perf_counter()

        def send(number: int, body: bytes) -> None:
            time.sleep(max(0, start + number * count / len(bodies) / rate - time.perf_counter()))
            while request(url, body, headers=headers).status != 200:
                time.sleep(0.001)

        with concurrent.futures.ThreadPoolExecutor(os.process_cpu_count() + 1) as pool:
            list(pool.map(send, itertools.count(), bodies * rounds))
        return count * rounds

    def measure(name: str, path: Path, headers: dict[str, str]) -> None:
        bodies = (
            path.read_bytes().splitlines()
            if path == lines
            else [*map(bytes.fromhex, path.read_text().split())]
        )

        def flat_out(weir: Running) -> Sample:
            return watch_process(weir.process.pid, lambda: post(bodies, headers, FULL_ROUNDS))

        def at_half_load(weir: Running) -> Sample:
            def fail(service: str) -> None:
                span = otlp_span("01", status=500) | {"traceId": service.encode().hex().zfill(32)}
                post([otlp_traces(service, span).encode()], JSON)

            rounds = math.ceil(LIVE_SECONDS * rate / count)
            return time_to_cause(weir, lambda: post(bodies, headers, rounds, rate), fail)

        full = Contender("weir diagnose", lambda: with_diagnosis(bench, f"otlp://{address}", flat_out))
        bench.compare(f"spans as OTLP {name}", count * FULL_ROUNDS, [full])
        rate = count * FULL_ROUNDS / full.median(lambda sample: sample.seconds) / 2
        live = Contender(
            "weir diagnose", lambda: with_diagnosis(bench, f"otlp://{address}", at_half_load), warm_up_runs=0
        )
        bench.compare(f"spans as OTLP {name}, offered {rate:,.0f} a second", count, [live], max_p99_seconds=3)

    measure("protobuf", calls.as_otlp_protobuf(count), {"Content-Type": "application/x-protobuf"})
    measure("JSON", lines, JSON)
