"""The load generator at its highest rate. Each plan asks for all its events at once, so it falls short."""

import contextlib
import dataclasses
import itertools
import json
from pathlib import Path
from typing import Any

import yaml

from bench.harness import Bench, Contender, benchmark
from bench.jvm import BROKER_OPTIONS, warm_jvm
from bench.kafka_feed import PARTITIONS
from bench.measure import Sample, run_command
from bench.web import requests_made, running_nginx, wrk_command
from tests.servers.kafka import running_kafka
from tests.support.maven import class_path
from tests.support.program import PROGRAM

EVENT_BYTES = 200


def event_file(bench: Bench) -> Path:
    event = json.dumps({"id": 1, "text": "x" * (EVENT_BYTES - 18)}, separators=(",", ":"))
    assert len(event) == EVENT_BYTES
    bench.path("event.json").write_text(event)
    return bench.path("event.json")


def generate(bench: Bench, count: int, send: dict[str, Any], watch: list[Any] | None = None) -> Sample:
    stages = [{"rate": count * 1000, "for": "1ms"}]
    plan, report = bench.path("plan.yaml"), bench.path("report.json")
    plan.write_text(
        yaml.safe_dump({"send": send | {"stages": stages}, "watch": watch or [], "timeout": "30m"})
    )
    command = ["sh", "-c", '"$@"; test $? -ne 1', "sh", PROGRAM, "load", plan, "--json"]
    sample = run_command(command, stdout=report, env=bench.env)
    found = json.loads(report.read_text())
    assert found["sent"] == count and all(point["received"] == count for point in found["watch"]), found
    return sample


@benchmark("load-kafka")
def load_kafka(bench: Bench) -> None:
    """Stamped events of 200 bytes to Kafka, beside kafka-producer-perf-test with and without the stamps."""
    count, events = bench.scaled(3_000_000), event_file(bench)
    jars = class_path(Path(__file__).parents[1] / "producer.pom.xml")
    with running_kafka(bench.folder, java_options=BROKER_OPTIONS) as kafka, contextlib.ExitStack() as jvms:
        topics = [kafka.topic(PARTITIONS)]

        def renew() -> None:
            kafka.admin.delete_topics(topics[-1:])[topics[-1]].result()
            topics.append(kafka.topic(PARTITIONS, file_delete_delay_ms="0"))

        def run_weir() -> Sample:
            return generate(
                bench, count, {"to": {"url": kafka.url("events"), "twin": topics[-1]}, "events": str(events)}
            )

        def written(probes: int) -> tuple[int, set[tuple[object, ...]]]:
            some = itertools.islice(kafka.messages(topics[-1]), 1000)
            shapes = {(message.value(), *dict(message.headers() or ())) for message in some}
            return kafka.count(topics[-1]) - probes, shapes

        def peer(name: str, request: str, **more: Any) -> Contender:
            """In a JVM of its own, which is compiled for that work alone."""
            settings = [f"bootstrap.servers={kafka.address}", "acks=all", "batch.size=1000000", "linger.ms=5"]
            arguments = ["--num-records", count, "--throughput", -1, "--payload-file", events]
            arguments += ["--producer-props", *settings]
            options = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
            run = jvms.enter_context(warm_jvm(bench, "ProducerPeer", jars, arguments, options))
            return Contender(
                name,
                lambda: run(topics[-1] + request),
                before=renew,
                per_cpu_second=True,
                warm_up_runs=2,
                **more,
            )

        ours = Contender("weir load", run_weir, lambda: written(probes=1), renew)
        stamped = peer("perf-test", " stamped", output=lambda: written(probes=0), target=2)
        bench.compare("load generator to Kafka", count, [ours], [stamped, peer("perf-test, unstamped", "")])


def beside_wrk(bench: Bench, url: str, connections: int) -> None:
    count, events, report = bench.scaled(400_000), event_file(bench), bench.path("wrk.txt")
    send = {"to": {"url": url, "twin": "header"}, "events": str(events), "connections": connections}

    def run_wrk() -> Sample:
        sample = run_command(wrk_command(url, events, connections, 2), stdout=report)
        return dataclasses.replace(sample, records=requests_made(report.read_text()))

    bench.compare(
        f"load generator to HTTP, {connections} connections",
        count,
        [Contender("weir load", lambda: generate(bench, count, send), warm_up_runs=0)],
        [Contender("wrk", run_wrk, target=0.7, warm_up_runs=0)],
    )


@benchmark("load-http")
def load_http(bench: Bench) -> None:
    """Stamped events of 200 bytes posted to nginx, beside wrk posting one body again and again."""
    with running_nginx(bench.folder) as (url, _):
        beside_wrk(bench, url, 16)
        beside_wrk(bench, url, 256)


@benchmark("load-memory")
def load_memory(bench: Bench) -> None:
    """Memory after 100 million events, each accounted for at a watch, against that after 10 million."""
    with running_kafka(bench.folder) as kafka:

        def run(count: int) -> Sample:
            twin = kafka.topic(file_delete_delay_ms="0")
            topic = {"url": kafka.url("events"), "twin": twin}
            send = {"to": topic | {"compression": "lz4"}, "map": "{}"}
            sample = generate(bench, count, send, [{"from": topic, "check_production": False}])
            kafka.admin.delete_topics([twin])[twin].result()
            return sample

        few, many = bench.scaled(10_000_000), bench.scaled(100_000_000)
        short = Contender("weir load", lambda: run(few), warm_up_runs=0)
        bench.compare("load generator with a watch, short run", few, [short])
        limit_mb = 1.1 * short.median(lambda sample: sample.peak_bytes) / 1e6
        long = Contender("weir load", lambda: run(many), warm_up_runs=0)
        bench.compare("load generator with a watch, ten times as long", many, [long], max_peak_mb=limit_mb)
