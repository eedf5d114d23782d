"""Kafka to Kafka. Both sides write uncompressed, with acks=all, to a broker on the same machine."""

import collections
import contextlib
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.cases.mapping import FLATTEN, MAX_PEAK_MB, SUMMARY, Mapping
from bench.harness import Bench, Contender, benchmark, fingerprints
from bench.jvm import BROKER_OPTIONS, warm_jvm
from bench.kafka_feed import PARTITIONS, Feed
from bench.measure import Sample, memory_at_hand, run_command, watch_process
from tests.servers.kafka import Kafka, running_kafka
from tests.support.maven import class_path
from tests.support.program import PROGRAM, Running
from tests.support.waiting import wait_until

WARM_UP_SECONDS, LATENCY_SECONDS = 0.1, 4


class Topics:
    """A broker, an input topic that holds a data set, and the topics that it is mapped to."""

    def __init__(self, bench: Bench, kafka: Kafka, mapping: Mapping) -> None:
        self.bench, self.kafka, self.mapping = bench, kafka, mapping
        self.count = bench.scaled(mapping.dataset.count)
        self.lines = mapping.dataset.generate(self.count)
        self.input = kafka.topic(PARTITIONS)
        self.output = kafka.topic(PARTITIONS)
        self.run(self.lines, {"url": kafka.url(self.input), "key": ".id"})

    def run(self, source: object, sink: object, *steps: object) -> Sample:
        pipeline = self.bench.pipeline(source, sink, steps, name=self.kafka.name("bench"))
        return run_command([PROGRAM, "run", pipeline], env=self.bench.env)

    def renew(self, topic: str, **config: str) -> str:
        self.kafka.admin.delete_topics([topic])[topic].result()
        return self.kafka.topic(PARTITIONS, file_delete_delay_ms="0", **config)

    def renew_output(self) -> None:
        self.output = self.renew(self.output)

    def checksum(self) -> str:
        path = self.bench.path("output.jsonl")
        with path.open("wb") as file:
            for message in self.kafka.messages(self.output):
                place = b'{"key":"%s","partition":%d,' % (message.key(), message.partition())
                file.write(place + message.value()[1:] + b"\n")
        return fingerprints([path])[0]

    def map_with_weir(self) -> Sample:
        source = {"url": self.kafka.url(self.input), "until": "end"}
        return self.run(source, self.kafka.url(self.output), {"map": self.mapping.jq})

    def contender(self, name: str, run: Callable[[], Sample], **more: object) -> Contender:
        return Contender(name, run, output=self.checksum, before=self.renew_output, **more)


@contextlib.contextmanager
def loaded_broker(bench: Bench, mapping: Mapping) -> Iterator[Topics]:
    with running_kafka(bench.folder, java_options=BROKER_OPTIONS) as kafka:
        yield Topics(bench, kafka, mapping)


def beside_streams(bench: Bench, mapping: Mapping) -> None:
    jars = class_path(Path(__file__).parents[1] / "streams.pom.xml")
    options = ["-Xms2g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    with loaded_broker(bench, mapping) as topics:
        arguments = [
            mapping.dataset.name,
            topics.kafka.address,
            topics.input,
            topics.count,
            bench.path("streams"),
        ]
        with warm_jvm(bench, "StreamsMappings", jars, arguments, options) as run:
            streams = topics.contender(
                "Kafka Streams", lambda: run(topics.output), target=3, per_cpu_second=True, warm_up_runs=2
            )
            ours = topics.contender("weir run", topics.map_with_weir)
            bench.compare(f"{mapping.title}, Kafka to Kafka", topics.count, [ours], [streams], MAX_PEAK_MB)


def delays_ms(topics: Topics, firsts: dict[int, int]) -> list[int]:
    """From the broker's appending of a record to that of its result, which keeps the key and the order."""
    inputs: dict[int, list[tuple[bytes, int]]] = collections.defaultdict(list)
    for message in topics.kafka.messages(topics.input):
        inputs[message.partition()].append((message.key(), message.timestamp()[1]))
    unmatched, delays = {partition: iter(records) for partition, records in inputs.items()}, []
    for result in topics.kafka.messages(topics.output):
        key, appended = next(unmatched[result.partition()])
        while key != result.key():
            key, appended = next(unmatched[result.partition()])
        if result.offset() >= firsts[result.partition()]:
            delays.append(result.timestamp()[1] - appended)
    return delays


def under_steady_load(topics: Topics, feed: Feed) -> Sample:
    bench, kafka = topics.bench, topics.kafka
    topics.input = topics.renew(topics.input, message_timestamp_type="LogAppendTime")
    topics.output = topics.renew(topics.output, message_timestamp_type="LogAppendTime")
    steps = [{"map": topics.mapping.jq}]
    group = kafka.name("latency")
    pipeline = bench.pipeline(kafka.url(topics.input), kafka.url(topics.output), steps, name=group)
    weir = Running([PROGRAM, "run", pipeline], bench.path("latency"), env=bench.env, stdin=subprocess.DEVNULL)
    requests, sent = feed.requests_for(topics.input), []

    def await_results() -> None:
        wait_until(
            lambda: kafka.committed(group, topics.input) == kafka.ends(topics.input), "the last record"
        )

    try:
        weir.wait_until_ready()
        feed.send(requests, WARM_UP_SECONDS)  # in which weir connects to its sink
        await_results()
        early = kafka.ends(topics.output)
        with memory_at_hand(bench.folder, 2 * feed.bytes_in(LATENCY_SECONDS), LATENCY_SECONDS):
            sample = watch_process(
                weir.process.pid, lambda: sent.append(feed.send(requests, LATENCY_SECONDS))
            )
        await_results()
    finally:
        weir.stop()
    sample.records = sent[0]
    sample.p99_seconds = statistics.quantiles(delays_ms(topics, early), n=100)[-1] / 1000
    return sample


def at_half_load(bench: Bench, mapping: Mapping) -> None:
    with loaded_broker(bench, mapping) as topics:

        def flat_out() -> Sample:
            with memory_at_hand(bench.folder, topics.lines.stat().st_size, seconds=1):
                return topics.map_with_weir()

        full = topics.contender("weir run", flat_out)
        rate = topics.count / statistics.median(full.run_once().seconds for _ in range(5)) / 2
        feed = Feed(topics.kafka, topics.lines, "id", rate)
        ours = Contender("weir run", lambda: under_steady_load(topics, feed), warm_up_runs=2)
        title = f"{mapping.title}, Kafka to Kafka, offered {rate:,.0f} a second"
        bench.compare(title, topics.count, [ours], max_p99_seconds=0.01)


@benchmark("kafka-catalog")
def catalog(bench: Bench) -> None:
    """The catalog mapping from topic to topic, beside Kafka Streams in a warm JVM."""
    beside_streams(bench, SUMMARY)


@benchmark("kafka-clicks")
def clicks(bench: Bench) -> None:
    """The clicks mapping from topic to topic, beside Kafka Streams in a warm JVM."""
    beside_streams(bench, FLATTEN)


@benchmark("kafka-latency-catalog")
def catalog_latency(bench: Bench) -> None:
    """The catalog mapping's latency at half of its full rate."""
    at_half_load(bench, SUMMARY)


@benchmark("kafka-latency-clicks")
def clicks_latency(bench: Bench) -> None:
    """The clicks mapping's latency at half of its full rate."""
    at_half_load(bench, FLATTEN)
