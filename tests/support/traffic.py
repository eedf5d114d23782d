"""Seeded requests through a made-up system of services, with faults to choose."""

import csv
import random
from dataclasses import dataclass, field

START_MS = 1_767_225_600_000
COLUMNS = ["trace_id", "timestamp", "client_ip", "server_ip", "duration_ms", "code", "service", "method"]
LAYERS, HOSTS = 4, 4


def address(service, host):
    return f"10.1.{service}.{host}"


@dataclass
class Traffic:
    """Each service calls those of the next layer, one after another, and fails if one of them does."""

    seed: int = 1
    services: int = 40
    failing: dict = field(default_factory=dict)  # by address, the share of its calls that fail
    slow: dict = field(default_factory=dict)  # by address, the milliseconds added to its own work
    far: dict = field(default_factory=dict)  # by address, the milliseconds added on the way to it

    def __post_init__(self):
        self.random = random.Random(self.seed)

    def _call(self, calls, layer, client, start):
        draw, width = self.random, self.services // LAYERS
        service = layer * width + draw.randrange(width)
        server = address(service, draw.randrange(HOSTS))
        start += self.far.get(server, 0)
        end, code = start + 1, 200
        for _ in range(draw.choice([1, 2, 2]) if layer + 1 < LAYERS else 0):
            end, below = self._call(calls, layer + 1, server, end)
            code = max(code, below)
        end += round(draw.lognormvariate(0.5, 0.7)) + self.slow.get(server, 0)
        if draw.random() < self.failing.get(server, 0):
            code = 500
        calls.append((start, client, server, end - start, code, f"svc{service}", f"op{draw.randrange(4)}"))
        return end, code

    def request(self):
        """The calls of one request that starts at 0, in order of completion, without the trace id."""
        calls = []
        self._call(calls, 0, f"10.0.0.{self.random.randrange(200)}", 0)
        return calls

    def calls(self, requests, start_ms=START_MS, every_ms=10):
        records = []
        for number in range(requests):
            trace, base = f"{self.random.getrandbits(128):032x}", start_ms + int(number * every_ms)
            for start, *rest in self.request():
                records.append(dict(zip(COLUMNS, (trace, base + start, *rest), strict=True)))
        return sorted(records, key=lambda call: call["timestamp"] + call["duration_ms"])


def failed_traces(calls):
    return {call["trace_id"] for call in calls if call["code"] >= 500}


def write_csv(path, records):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    return path
