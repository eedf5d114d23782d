"""Steady load for a topic at almost no cost, as from producers on other machines.

A real producer would take as much of the two cores as the program that is measured. So the records are
written once beforehand, and the batches in the broker's log are then sent again as they are.
"""

import itertools
import json
import socket
import struct
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.servers.kafka import Kafka

PARTITIONS = 4
REQUESTS_A_SECOND = 500
PRODUCE, VERSION = 0, 3
LENGTH_AT, COUNT_AT = 8, 57  # in a batch, which starts with its first offset


def logged_batches(folder: Path) -> Iterator[bytes]:
    for segment in sorted(folder.glob("*.log")):
        with segment.open("rb") as log:
            while head := log.read(LENGTH_AT + 4):
                yield bytes(LENGTH_AT) + head[LENGTH_AT:] + log.read(int.from_bytes(head[LENGTH_AT:]))


def records_in(batch: bytes) -> int:
    return int.from_bytes(batch[COUNT_AT : COUNT_AT + 4])


def produce_request(topic: str, batches: dict[int, bytes]) -> bytes:
    no_text, leader_only, timeout_ms = -1, 1, 30_000
    body = struct.pack(">hhihhhii", PRODUCE, VERSION, 0, no_text, no_text, leader_only, timeout_ms, 1)
    body += struct.pack(">h", len(topic)) + topic.encode() + struct.pack(">i", len(batches))
    body += b"".join(struct.pack(">ii", number, len(batch)) + batch for number, batch in batches.items())
    return struct.pack(">i", len(body)) + body


class Feed:
    """A file of JSON lines, keyed by the field `key`, ready to be sent at `rate` a second."""

    def __init__(self, kafka: Kafka, path: Path, key: str, rate: float) -> None:
        self.kafka, self.rate = kafka, rate
        staging = kafka.topic(PARTITIONS, file_delete_delay_ms="0")
        batch_size = max(1, round(rate / REQUESTS_A_SECOND / PARTITIONS))
        producer = kafka.producer(
            **{"batch.num.messages": batch_size, "batch.size": 1_000_000, "linger.ms": 10_000}
        )
        with path.open("rb") as lines:
            for some in itertools.batched(lines, 50_000, strict=False):
                for line in some:
                    producer.produce(staging, line.rstrip(), json.loads(line)[key])
                producer.flush()
        logs = [logged_batches(kafka.folder / "data" / f"{staging}-{number}") for number in range(PARTITIONS)]
        self.writes = [
            {number: batch for number, batch in enumerate(batches) if batch}
            for batches in itertools.zip_longest(*logs)
        ]
        kafka.admin.delete_topics([staging])[staging].result()

    def bytes_in(self, seconds: float) -> int:
        batches = [batch for write in self.writes for batch in write.values()]
        return round(seconds * self.rate * sum(map(len, batches)) / sum(map(records_in, batches)))

    def requests_for(self, topic: str) -> list[tuple[int, bytes]]:
        """Each with its number of records."""
        return [
            (sum(map(records_in, write.values())), produce_request(topic, write)) for write in self.writes
        ]

    def send(self, requests: list[tuple[int, bytes]], seconds: float) -> int:
        """Goes round the requests until that time's worth is answered. Gives the number of records."""
        address = ("127.0.0.1", self.kafka.port())
        with socket.create_connection(address, timeout=60) as broker, ThreadPoolExecutor() as pool:
            broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            plan, records = [], 0
            for count, request in itertools.cycle(requests):
                plan.append((records / self.rate, request))
                if (records := records + count) >= seconds * self.rate:
                    break
            answered, start = pool.submit(await_answers, broker, len(plan)), time.perf_counter()
            for due, request in plan:
                time.sleep(max(0, start + due - time.perf_counter()))
                broker.sendall(request)
            answered.result()
        return records


def await_answers(broker: socket.socket, count: int) -> None:
    with broker.makefile("rb") as answers:
        for _ in range(count):
            assert answers.read(int.from_bytes(answers.read(4))), "the broker refused a request"
