"""`weir diagnose`: the calls workload from files, and how soon a cause shows live."""

import concurrent.futures
import itertools
import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from bench import calls
from bench.harness import Bench, Contender, benchmark
from bench.measure import Sample, run_command, watch_process
from tests.servers.kafka import running_kafka
from tests.support.http_client import request
from tests.support.otlp import JSON, otlp_span, otlp_traces
from tests.support.program import PROGRAM, Running, read_lines
from tests.support.traffic import START_MS
from tests.support.waiting import free_port, wait_until

MAX_PEAK_MB = 256
LIVE_SECONDS = 4
JOIN = "COPY (FROM input WHERE trace_id IN (SELECT trace_id FROM input WHERE code >= 500)) TO '{}'"
OTLP_SPANS = """(
    SELECT span.traceId trace_id, span.spanId, span.parentSpanId, span.startTimeUnixNano,
           span.endTimeUnixNano, CASE span.status.code WHEN 2 THEN 500 END code
    FROM (SELECT unnest(flatten([s.spans FOR s IN flatten([r.scopeSpans FOR r IN resourceSpans])])) span
          FROM read_json('{}', format = 'newline_delimited', columns = {{resourceSpans: 'STRUCT(
              scopeSpans STRUCT(spans STRUCT(
                  traceId VARCHAR, spanId VARCHAR, parentSpanId VARCHAR, startTimeUnixNano VARCHAR,
                  endTimeUnixNano VARCHAR, status STRUCT(code INTEGER))[])[])[]'}})))"""


def beside_duckdb(bench: Bench, title: str, count: int, path: Path, table: str, target: float | None) -> None:
    ours, theirs = bench.path("diagnosis.json"), bench.path("joined.csv")

    def diagnosed() -> tuple[int, str]:
        result = json.loads(ours.read_text())
        return result["failed_traces"], result["causes"][0]["host"]

    def joined() -> tuple[int, str]:
        query = ["duckdb", "-list", "-noheader", "-c", f"SELECT count(DISTINCT trace_id) FROM '{theirs}'"]
        return int(subprocess.check_output(query)), calls.FAILING_HOST

    weir = bench.weir("diagnose", "--json", "--calls", path, stdout=ours, output=diagnosed)
    duckdb = bench.duckdb(
        f"CREATE VIEW input AS FROM {table}; {JOIN.format(theirs)}", output=joined, target=target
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


def time_to_cause(
    weir: Running, records: int, load: Callable[[], object], fail: Callable[[], object]
) -> Sample:
    """One request fails in a service of its own, halfway through `load`. Its delay stands as the p99."""

    def is_named() -> bool:
        return any(c["service"] == "probe" for each in read_lines(weir.stdout_path) for c in each["causes"])

    with concurrent.futures.ThreadPoolExecutor() as pool:
        loading = pool.submit(watch_process, weir.process.pid, load)
        time.sleep(LIVE_SECONDS / 2)
        ended = time.perf_counter()
        fail()
        wait_until(is_named, "the cause")
        delay = time.perf_counter() - ended
        sample = loading.result()
    sample.records, sample.p99_seconds = records, delay
    return sample


@benchmark("diagnose-kafka")
def from_kafka(bench: Bench) -> None:
    """The highest rate from a topic, and how soon a cause shows at half of it."""
    count = bench.scaled(3_000_000)
    path = calls.as_json(count)
    probe = {"trace_id": "p", "timestamp": START_MS, "service": "probe", "code": 500}
    with running_kafka(bench.folder, java_options=["-Xms2g", "-Xmx2g", "-XX:+UseParallelGC"]) as kafka:

        def feed(topic: str, **limits: float) -> Sample:
            sink = {"url": kafka.url(topic), "key": ".trace_id"} | limits
            return run_command([PROGRAM, "run", bench.pipeline(path, sink)], env=bench.env)

        def at_half_load(rate: float) -> Sample:
            topic = kafka.topic(4)
            return with_diagnosis(
                bench,
                kafka.url(topic),
                lambda weir: time_to_cause(
                    weir,
                    count,
                    lambda: feed(topic, rate=rate),
                    lambda: kafka.produce(topic, [json.dumps(probe)]),
                ),
            )

        feed(full := kafka.topic(4))
        backlog = bench.weir("diagnose", "--calls", f"{{url: '{kafka.url(full)}', until: end}}")
        bench.compare("calls from Kafka", count, [backlog])
        rate = count / backlog.median(lambda sample: sample.seconds) / 2
        live = Contender("weir diagnose", lambda: at_half_load(rate), warm_up_runs=0)
        bench.compare(f"calls from Kafka, offered {rate:,.0f} a second", count, [live], max_p99_seconds=3)


@benchmark("diagnose-otlp")
def from_otlp(bench: Bench) -> None:
    """The highest rate of OTLP over HTTP in each encoding, and how soon a cause shows at half of it."""
    count, address = bench.scaled(1_000_000), f"127.0.0.1:{free_port()}"
    url, lines = f"http://{address}/v1/traces", calls.as_otlp(count)

    def post(
        bodies: list[bytes], headers: dict[str, str], rounds: int = 1, rate: float = float("inf")
    ) -> None:
        start = time.perf_counter()

        def send(number: int, body: bytes) -> None:
            time.sleep(max(0, start + number * count / len(bodies) / rate - time.perf_counter()))
            while request(url, body, headers=headers).status != 200:
                time.sleep(0.001)

        with concurrent.futures.ThreadPoolExecutor(os.process_cpu_count() + 1) as pool:
            list(pool.map(send, itertools.count(), bodies * rounds))

    def measure(name: str, path: Path, headers: dict[str, str]) -> None:
        bodies = (
            path.read_bytes().splitlines()
            if path == lines
            else [*map(bytes.fromhex, path.read_text().split())]
        )

        def flat_out(weir: Running) -> Sample:
            return watch_process(weir.process.pid, lambda: post(bodies, headers))

        def at_half_load(weir: Running) -> Sample:
            rounds, probe = (
                int(LIVE_SECONDS * rate / count) + 1,
                otlp_traces("probe", otlp_span("01", status=500)),
            )
            return time_to_cause(
                weir,
                count * rounds,
                lambda: post(bodies, headers, rounds, rate),
                lambda: post([probe.encode()], JSON),
            )

        full = Contender("weir diagnose", lambda: with_diagnosis(bench, f"otlp://{address}", flat_out))
        bench.compare(f"spans as OTLP {name}", count, [full])
        rate = count / full.median(lambda sample: sample.seconds) / 2
        live = Contender(
            "weir diagnose", lambda: with_diagnosis(bench, f"otlp://{address}", at_half_load), warm_up_runs=0
        )
        bench.compare(f"spans as OTLP {name}, offered {rate:,.0f} a second", count, [live], max_p99_seconds=3)

    measure("protobuf", calls.as_otlp_protobuf(count), {"Content-Type": "application/x-protobuf"})
    measure("JSON", lines, JSON)
