"""`weir diagnose` on endless inputs: OTLP from the OpenTelemetry SDK, and Kafka with several instances."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from confluent_kafka import KafkaException

from tests.support.examples import example
from tests.support.http_client import request
from tests.support.otlp import JSON, otlp_span, otlp_traces
from tests.support.program import ROOT, read_lines, write_lines
from tests.support.traffic import START_MS, Traffic, address, failed_traces
from tests.support.waiting import free_port, wait_until

BAD = address(28, 2)


def causes(result):
    return [(cause["kind"], cause["service"], cause["host"]) for cause in result["causes"]]


def wait_for_causes(running, expected):
    def shown():
        return expected in map(causes, read_lines(running.stdout_path))

    wait_until(shown, expected, timeout=60)


def listen(weir, *options):
    url = f"http://127.0.0.1:{free_port()}"
    return weir.start("diagnose", "--json", "--calls", f"{url}/v1/traces", *options).wait_until_ready(), url


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("none", []),
        ("error", [("failure", "stock", "stock-1")]),
        ("delay", [("slow", "orders", "orders-1")]),
        ("cpu", [("exhausted_host", "stock", "stock-1")]),
        ("retry", []),
    ],
)
def test_services_instrumented_with_the_sdk(weir, fault, expected):
    # Above the work of an exporter, and below what the faults do.
    (weir.folder / "settings.yaml").write_text("min_delay: 150ms")
    running, url = listen(weir, "settings.yaml")
    python = Path(os.environ["WEIR_SERVERS"]) / "bin" / "python"
    subprocess.run(
        [python, "-I", ROOT / "tests/support/instrumented_shop.py", url, fault], check=True, timeout=120
    )
    assert running.stop() == 0
    result = read_lines(running.stdout_path)[-1]
    assert causes(result)[:1] == expected
    assert result["failed_traces"] == (8 if fault in ("error", "retry") else 0)
    assert [retried["service"] for retried in result["retried"]] == (["stock"] if fault == "retry" else [])


def test_a_service_whose_spans_come_late_is_learned_too(weir):
    def send(service, name, parent):
        spans = [
            otlp_span(name, parent, start_ms=START_MS + 1000 * n)
            | {
                "traceId": f"{n + 1:032x}",
                "endTimeUnixNano": (START_MS + 1000 * n + (900 if n >= 30 else 5)) * 10**6,
            }
            for n in range(40)
        ]
        request(f"{url}/v1/traces", otlp_traces(service, *spans), headers=JSON)

    running, url = listen(weir)
    send("web", "01", "")
    wait_for_causes(running, [("slow", "web", None)])
    send("orders", "02", "01")
    assert running.stop() == 0
    assert causes(read_lines(running.stdout_path)[-1]) == [("slow", "orders", None)]


def test_a_late_span_updates_the_incident(weir, web):
    hook = web()
    running, url = listen(weir, "--to", hook.url)
    request(f"{url}/v1/traces", otlp_traces("web", otlp_span("01", status=500)), headers=JSON)
    wait_for_causes(running, [("failure", "web", None)])
    request(f"{url}/v1/traces", otlp_traces("orders", otlp_span("02", "01", status=500)), headers=JSON)
    wait_for_causes(running, [("failure", "orders", None)])
    wait_until(lambda: len(hook.requests) == 2, "both updates")
    assert len({sent.json()["id"] for sent in hook.requests}) == 1
    (incident,) = json.loads(weir.run("incidents", "--json").stdout)
    assert (incident["state"], incident["failed_traces"], causes(incident)) == (
        "open",
        1,
        [("failure", "orders", None)],
    )


def test_a_second_trouble_opens_an_incident_of_its_own(weir, web):
    def fail(service, traces):
        calls = [
            {
                "trace_id": f"{service}{n}",
                "timestamp": START_MS + n,
                "span_id": name,
                "parent_id": parent,
                "service": name,
                "code": 500,
            }
            for n in traces
            for name, parent in [("web", ""), (service, "web")]
        ]
        request(url, "\n".join(map(json.dumps, calls)))

    def kept():
        return {
            each["id"]: [(cause["service"], cause["traces"]) for cause in each["causes"]]
            for each in json.loads(weir.run("incidents", "--json").stdout)
        }

    hook, url = web(), f"http://127.0.0.1:{free_port()}/"
    weir.start("diagnose", "--calls", url, "--to", hook.url).wait_until_ready()
    fail("pay", range(30))
    (first,) = wait_until(kept, "an incident")
    fail("search", range(1))
    wait_until(lambda: kept() == {first: [("pay", 30), ("search", 1)]}, "one failure to be mentioned")
    fail("search", range(1, 50))
    wait_until(lambda: sorted(kept().values()) == [[("pay", 30)], [("search", 50)]], "two incidents")
    assert kept()[first] == [("pay", 30)]
    wait_until(lambda: {sent.json()["id"] for sent in hook.requests} == set(kept()), "an alert for each")


def test_scraped_metrics_explain_a_failure(weir, web):
    page = web(lambda _: (200, b'# TYPE pool_busy gauge\npool_busy{pool="db"} %d\n' % busy))
    busy = 3
    running, url = listen(weir, "--metrics", f"{{url: '{page.url}/metrics', host: orders, every: 20ms}}")
    wait_until(
        lambda: len(page.requests) > 2 and time.monotonic() - page.requests[2].time > 2.5, "a baseline"
    )
    busy = 50
    failure = otlp_span("01", status=500, start_ms=int(time.time() * 1000))
    request(f"{url}/v1/traces", otlp_traces("orders", failure), headers=JSON)
    wait_for_causes(running, [("exhausted_host", "orders", None)])


def test_the_example_keys_spans_by_trace_and_alerts(weir, kafka, web):
    hook, port = web(), free_port()
    topics = {name: kafka.topic(2) for name in ["CALLS", "METRICS", "LOGS"]}
    env = topics | {"KAFKA": kafka.address, "OTLP": f"127.0.0.1:{port}", "WEBHOOK": hook.url}
    settings, keying = example(weir, "diagnose-kafka")
    weir.start("run", keying, env=env).wait_until_ready()
    weir.start("diagnose", settings, env=env)
    answer = request(
        f"http://127.0.0.1:{port}/v1/traces", otlp_traces("web", otlp_span("01", status=500)), headers=JSON
    )
    assert answer.status == 200
    assert [message.key() for message in kafka.read(topics["CALLS"])] == [b"ab" * 16]
    assert causes(wait_until(lambda: hook.requests, "an alert", 60)[0].json()) == [("failure", "web", None)]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_instances_merge_and_a_rebalance_counts_nothing_twice(weir, kafka, store, request):
    if store == "postgres":
        postgres = request.getfixturevalue("postgres")
        weir.env["WEIR_STATE"] = postgres.url(postgres.database())
    topic, name, traffic, sent = kafka.topic(4), kafka.name("shop"), Traffic(failing={BAD: 0.5}), []
    quick = {"session.timeout.ms": 1500, "heartbeat.interval.ms": 100}
    source = json.dumps({"url": kafka.url(topic), "properties": quick})

    def start():
        return weir.start("diagnose", "--json", "--name", name, "--calls", source)

    def all_have_partitions(members):
        with contextlib.suppress(KafkaException):  # a new broker has no coordinator yet
            return [bool(owned) for owned in kafka.members(name)] == [True] * members

    def send_and_check(members):
        wait_until(lambda: all_have_partitions(members), "the group", 60)
        calls = traffic.calls(400, START_MS + len(sent))
        sent.extend(calls)
        kafka.produce(topic, [{"key": call["trace_id"], "value": json.dumps(call)} for call in calls])
        everything = write_lines(weir.folder / "sent.jsonl", sent)
        alone = json.loads(
            weir.run("diagnose", "--json", "--calls", everything, "--state", "other.db").stdout
        )
        assert alone["failed_traces"] == len(failed_traces(sent))

        def counts(*incidents):
            return [(each["calls"], each["failed_traces"], each["graph"]) for each in incidents]

        def kept():
            return counts(*json.loads(weir.run("incidents", "--json").stdout))

        wait_until(lambda: kept() == counts(alone), "one incident with the counts of a single reader")

    first = start()
    send_and_check(members=1)
    second = start()
    send_and_check(members=2)
    second.stop(signal.SIGKILL)
    send_and_check(members=1)
    wait_until(lambda: sum(map(len, kafka.members(name))) == 4, "all partitions")
    assert first.stop() == 0
    result = read_lines(first.stdout_path)[-1]
    assert (result["failed_traces"], causes(result)) == (
        len(failed_traces(sent)),
        [("failure", "svc28", BAD)],
    )
    assert result["calls"] == len(sent)
