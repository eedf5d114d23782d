"""The OTLP source, scraping, and remote-write."""

import gzip
import json
import time

import pytest

from tests.support.examples import example
from tests.support.http_client import request
from tests.support.otlp import JSON, attributes, otlp_span, otlp_traces
from tests.support.program import read_lines, write_lines
from tests.support.traffic import START_MS
from tests.support.waiting import free_port, wait_until

PROTOBUF = {"Content-Type": "application/x-protobuf"}


@pytest.fixture
def listen(weir):
    def start(to="out.jsonl", steps=(), **options):
        port = free_port()
        weir.start(
            "run", weir.pipeline({"url": f"otlp://127.0.0.1:{port}"} | options, to, steps)
        ).wait_until_ready()
        return f"http://127.0.0.1:{port}/v1"

    return start


def test_old_and_new_attribute_names_give_one_record(weir, listen):
    old = {"http.status_code": "503", "peer.service": "pay"}
    new = {"http.response.status_code": 503, "service.peer.name": "pay", "server.address": "10.0.0.1"}
    spans = [
        otlp_span("01") | {"kind": "SPAN_KIND_CLIENT", "attributes": attributes(names)}
        for names in [old, new]
    ]
    answer = request(f"{listen()}/traces", otlp_traces("web", *spans), headers=JSON)
    assert (answer.status, answer.json()) == (200, {})
    record = {"trace_id": "ab" * 16, "span_id": "01" * 8, "timestamp": START_MS * 1000, "duration_ms": 5}
    record |= {"service": "web", "error": False, "kind": "client", "code": 503, "peer": "pay"}
    assert read_lines(weir.folder / "out.jsonl") == [record, record]


def test_log_records(weir, listen):
    line = {
        "observedTimeUnixNano": "5000",
        "severityText": "WARN",
        "body": {"stringValue": "late"},
        "traceId": "0A",
    }
    request(
        f"{listen()}/logs",
        json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [line]}]}]}),
        headers=JSON,
    )
    assert read_lines(weir.folder / "out.jsonl") == [
        {"timestamp": 5, "trace_id": "0a", "level": "WARN", "message": "late"}
    ]


def test_bad_requests_are_refused_and_a_bad_span_costs_only_itself(weir, listen):
    url = listen(steps=[{"map": 'if .code == 500 then error("no") end'}], max_body_size="64KB")
    good = otlp_traces("web", otlp_span("01"), otlp_span("02", status=500))
    for path, body, headers, status in [
        ("traces", b"\x0a\x7f\x01", PROTOBUF, 400),
        ("traces", b"", PROTOBUF, 200),
        ("traces", "{", JSON, 400),
        ("traces", '{"spans": 1}', JSON, 400),
        ("traces", good, {"Content-Type": "text/plain"}, 415),
        ("profiles", good, JSON, 404),
        ("traces", gzip.compress(b" " * 1_000_000), JSON | {"Content-Encoding": "gzip"}, 413),
    ]:
        assert request(f"{url}/{path}", body, headers=headers).status == status, body[:20]
    answer = request(
        f"{url}/traces", gzip.compress(good.encode()), headers=JSON | {"Content-Encoding": "gzip"}
    )
    assert (answer.status, answer.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert [record["code"] for record in read_lines(weir.folder / "out.jsonl")] == [200]


def test_what_is_not_delivered_is_answered_with_a_status_that_exporters_retry(listen):
    url = listen("/dev/full")
    assert request(f"{url}/traces", otlp_traces("web", otlp_span("01")), headers=JSON).status == 503


def test_scraped_samples_reach_prometheus(weir, web, prometheus):
    prometheus = prometheus()
    text = b"""# HELP jobs_total Jobs.
# TYPE jobs_total counter
jobs_total{queue="a \\"b\\"\\n",zone="}"} 1.5e3
idle NaN
  temperature -3.25
"""
    env = {
        "TARGET": web(lambda _: (200, text)).url.removeprefix("http://"),
        "PROMETHEUS": f"127.0.0.1:{prometheus.port}",
    }
    weir.start("run", *example(weir, "forward-metrics"), env=env | {"EVERY": "100ms"})
    wait_until(lambda: len(prometheus.query('{host="web-1"}')) == 2, "both series")
    assert sorted(
        (series["value"][1], series["metric"]) for series in prometheus.query('{host="web-1"}')
    ) == [
        ("-3.25", {"__name__": "temperature", "host": "web-1"}),
        ("1500", {"__name__": "jobs_total", "host": "web-1", "queue": 'a "b"\n', "zone": "}"}),
    ]


def test_remote_write_mends_names_and_rejects_only_the_bad_samples(weir, prometheus):
    prometheus = prometheus()
    sample = {
        "timestamp": time.time() - 1,
        "name": "jvm.gc.time",
        "value": "7",
        "labels": {"gc.name": "young"},
    }
    samples = [sample, sample | {"value": "many"}, sample | {"name": "ancient", "timestamp": 1}]
    source = write_lines(weir.folder / "samples.jsonl", samples)
    weir.run("run", weir.pipeline(str(source), f"prometheus://127.0.0.1:{prometheus.port}"), expect=3)
    assert [series["value"][1] for series in prometheus.query('jvm_gc_time{gc_name="young"}')] == ["7"]
    assert sorted(letter["position"] for letter in weir.dead_letters()) == [2, 3]


def test_every_refusal_gives_its_reason_as_a_status_message(listen):
    url = listen(max_body_size="1KB", token="sesame")
    token = {"Authorization": "Bearer sesame"}
    for path, body, headers, status in [
        ("traces", b"\x0a\x7f\x01", token, 400),
        ("traces", b"{}", {}, 401),
        ("profiles", b"{}", token, 404),
        ("traces", b" " * 2000, token, 413),
        ("traces", gzip.compress(b" " * 2000), token | {"Content-Encoding": "gzip"}, 413),
        ("traces", b"{}", token | {"Content-Encoding": "unheard-of"}, 415),
    ]:
        assert request(f"{url}/{path}", body, headers=JSON | headers).json()["message"], status
        answer = request(f"{url}/{path}", body, headers=PROTOBUF | headers)
        assert (answer.status, answer.headers["Content-Type"]) == (status, PROTOBUF["Content-Type"])
        assert answer.body[:2] == bytes([0x12, len(answer.body) - 2])  # field 2, and its length
