"""The calls workload: 40 services of 4 hosts, of which one fails a tenth of its calls."""

import collections
import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.datasets import cached, write_lines
from tests.support.traffic import COLUMNS, START_MS, Traffic, address

CALLS_COUNT = 10_200_000
FAILING_HOST = address(28, 2)
DUCKDB_COLUMNS = """{trace_id: 'VARCHAR', timestamp: 'BIGINT', client_ip: 'VARCHAR', server_ip: 'VARCHAR',
                     duration_ms: 'INTEGER', code: 'INTEGER', service: 'VARCHAR', method: 'VARCHAR'}"""

CSV_TAIL = ",{},{},{},{},{},{}\n"
JSON_TAIL = ',"client_ip":"{}","server_ip":"{}","duration_ms":{},"code":{},"service":"{}","method":"{}"}}\n'


def lines(count: int, head: str, tail: str) -> Iterator[str]:
    """Two requests start each millisecond, and their calls come in order of completion."""
    traffic, draw = Traffic(failing={FAILING_HOST: 0.1}), random.Random(3)
    requests = [
        [(start, start + rest[2], tail.format(*rest)) for start, *rest in traffic.request()]
        for _ in range(min(50_000, count // 10))
    ]
    ending: dict[int, list[str]] = collections.defaultdict(list)
    now = START_MS
    while count > 0 or ending:
        for request in draw.choices(requests, k=2 if count > 0 else 0):
            trace = head.format(f"{draw.getrandbits(128):032x}")
            for start, end, text in request[:count]:
                ending[now + end].append(f"{trace}{now + start}{text}")
            count = max(0, count - len(request))
        yield from ending.pop(now, ())
        now += 1


def as_csv(count: int) -> Path:
    def with_header() -> Iterator[str]:
        yield ",".join(COLUMNS) + "\n"
        yield from lines(count, "{},", CSV_TAIL)

    return cached(f"calls-{count}.csv", lambda path: write_lines(path, with_header()))


def as_json(count: int) -> Path:
    head = '{{"trace_id":"{}","timestamp":'
    return cached(f"calls-{count}.jsonl", lambda path: write_lines(path, lines(count, head, JSON_TAIL)))


def otlp_requests(count: int) -> Iterator[str]:
    traffic, draw = Traffic(failing={FAILING_HOST: 0.1}), random.Random(4)

    def attribute(key: str, value: str | int) -> dict[str, object]:
        return {"key": key, "value": {"stringValue" if isinstance(value, str) else "intValue": str(value)}}

    now = START_MS
    while count > 0:
        by_host: dict[tuple[str, str], list[object]] = collections.defaultdict(list)
        for _ in range(200):
            now += 1
            trace, serving = f"{draw.getrandbits(128):032x}", {}
            for start, client, server, duration, code, service, method in traffic.request()[::-1][:count]:
                count -= 1
                serving[server] = f"{draw.getrandbits(64):016x}"
                span = {
                    "traceId": trace,
                    "spanId": serving[server],
                    "parentSpanId": serving.get(client, ""),
                    "name": method,
                    "kind": 2,
                    "startTimeUnixNano": f"{now + start}000000",
                    "endTimeUnixNano": f"{now + start + duration}000000",
                    "attributes": [
                        attribute("http.request.method", "GET"),
                        attribute("http.response.status_code", code),
                    ],
                    "status": {"code": 2} if code >= 500 else {},
                }
                by_host[service, server].append(span)
        resources = [
            {
                "resource": {
                    "attributes": [attribute("service.name", service), attribute("host.name", host)]
                },
                "scopeSpans": [{"spans": spans}],
            }
            for (service, host), spans in by_host.items()
        ]
        yield json.dumps({"resourceSpans": resources}, separators=(",", ":")) + "\n"


def as_otlp(count: int) -> Path:
    """Export requests of about 2,000 spans, one a line, as the OpenTelemetry Collector writes them."""
    return cached(f"calls-{count}.otlp.jsonl", lambda path: write_lines(path, otlp_requests(count)))


def as_otlp_protobuf(count: int) -> Path:
    """The same requests, encoded by OpenTelemetry's own classes: one a line, in hex."""

    def convert(path: Path) -> None:
        python = Path(os.environ["WEIR_SERVERS"]) / "bin" / "python"
        with as_otlp(count).open() as lines, path.open("w") as out:
            script = Path(__file__).with_name("otlp_to_protobuf.py")
            subprocess.run([python, "-I", script], stdin=lines, stdout=out, check=True)

    return cached(f"calls-{count}.otlp.hex", convert)
