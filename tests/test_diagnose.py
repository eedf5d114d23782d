"""`weir diagnose` on files of calls: counts, causes and output."""

import json
import random
import subprocess
import time
from datetime import UTC, datetime

import pytest

from tests.support.examples import example
from tests.support.program import read_lines, write_lines
from tests.support.traffic import START_MS, Traffic, address, failed_traces, write_csv
from tests.support.waiting import wait_until

BAD = address(28, 2)
LATER_MS = START_MS + 100_000


def diagnose(weir, calls, *options, expect=0):
    if isinstance(calls, list):
        calls = write_csv(weir.folder / "calls.csv", calls)
    return json.loads(weir.run("diagnose", "--json", "--calls", calls, *options, expect=expect).stdout)


def causes(result):
    return [(cause["kind"], cause["service"], cause["host"]) for cause in result["causes"]]


def failing_calls(requests=2000):
    return Traffic(failing={BAD: 0.3}).calls(requests)


def healthy_then(**fault):
    return Traffic(1).calls(6000) + Traffic(2, **fault).calls(3000, LATER_MS)


def test_the_failing_host_is_the_only_cause(weir):
    calls = failing_calls()
    result, failed = diagnose(weir, calls), failed_traces(calls)
    assert (result["calls"], result["failed_traces"]) == (len(calls), len(failed))
    assert causes(result) == [("failure", "svc28", BAD)]
    cause = result["causes"][0]
    assert cause["traces"] + result["retried"][0]["calls"] == len(
        failed
    )  # one call made twice looks like a retry
    assert len(cause["examples"]) == 3
    assert set(cause["examples"]) <= failed
    assert "failed with 500" in cause["evidence"][0]
    assert (
        sum(edge["traces"] for edge in result["graph"]["edges"] if edge["to"] == "svc28") == cause["traces"]
    )


@pytest.mark.parametrize("options", [[], ["--since", LATER_MS]])
def test_healthy_traffic_yields_no_cause(weir, options):
    assert diagnose(weir, healthy_then(), *options)["causes"] == []


@pytest.mark.parametrize("options", [[], ["--since", LATER_MS]])
@pytest.mark.parametrize(("fault", "kind"), [("slow", "slow"), ("far", "network")])
def test_a_delay_is_put_down_to_its_host(weir, options, fault, kind):
    result = diagnose(weir, healthy_then(**{fault: {BAD: 300}}), *options)
    assert causes(result) == [(kind, "svc28", BAD)]


def test_a_host_that_was_always_slow_stands_out_from_its_peers(weir):
    assert causes(diagnose(weir, Traffic(slow={BAD: 300}).calls(9000)))[0] == ("slow", "svc28", BAD)


def test_the_baseline_may_come_after_the_window(weir):
    calls = Traffic(2, slow={BAD: 300}).calls(2000) + Traffic(1).calls(3000, LATER_MS)
    assert causes(diagnose(weir, calls, "--until", LATER_MS - 1)) == [("slow", "svc28", BAD)]


def test_failures_as_common_in_the_baseline_are_no_cause(weir):
    chronic = {address(33, 1): 0.2}
    during = Traffic(2, failing=chronic | {BAD: 0.2}).calls(2000, LATER_MS)
    result = diagnose(weir, Traffic(1, failing=chronic).calls(2000) + during, "--since", LATER_MS)
    assert causes(result) == [("failure", "svc28", BAD)]
    assert result["failed_traces"] == len(failed_traces(during))


def test_a_few_failures_everywhere_are_no_cause(weir):
    noise = {address(service, host): 0.001 for service in range(40) for host in range(4)}
    result = diagnose(weir, Traffic(failing=noise | {BAD: 0.1}).calls(9000))
    assert causes(result)[0] == ("failure", "svc28", BAD)
    assert len(result["causes"]) <= 2


def test_a_full_pool_explains_the_failures_but_a_busy_bystander_does_not(weir):
    def reading(second, host, name, value):
        return {"timestamp": START_MS // 1000 + second, "host": host, "name": name, "value": value}

    metrics = [reading(s, "pay-3", "thread_pool_active", 200 if s >= 100 else 10 + s % 7) for s in range(130)]
    metrics += [reading(s, "batch-1", "cpu_percent", 99 if s >= 100 else 5) for s in range(130)]
    options = ["--metrics", write_csv(weir.folder / "m.csv", metrics), "--hosts", f"{{{BAD}: pay-3}}"]
    result = diagnose(weir, healthy_then(failing={BAD: 0.5}), *options)
    assert causes(result) == [("exhausted_host", "svc28", "pay-3")]
    assert result["causes"][0]["evidence"][0].startswith("thread_pool_active was 200, against 1")


def iso(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")


@pytest.mark.parametrize(
    "spell", [iso, lambda ms: ms / 1000, lambda ms: ms * 1000, lambda ms: str(ms * 1_000_000)]
)
@pytest.mark.parametrize("write", [write_csv, write_lines])
def test_headers_and_times_may_be_spelled_freely(weir, spell, write):
    calls = failing_calls(500)
    respelled = [
        {name.upper(): spell(value) if name == "timestamp" else value for name, value in call.items()}
        for call in calls
    ]
    path = write(weir.folder / ("other.csv" if write is write_csv else "other.jsonl"), respelled)
    ours, plain = diagnose(weir, path), diagnose(weir, calls)
    assert plain["causes"]
    assert ours | {"id": ""} == plain | {"id": ""}


def test_a_mapping_reads_another_layout(weir):
    calls = failing_calls(500)
    write_lines(weir.folder / "nested.jsonl", [{"request": call} for call in calls])
    result = diagnose(weir, "{url: nested.jsonl, map: .request}")
    assert (result["failed_traces"], causes(result)) == (
        len(failed_traces(calls)),
        [("failure", "svc28", BAD)],
    )


def test_a_4xx_blames_no_server_unless_told_to(weir):
    calls = [call | {"code": 429 if call["code"] == 500 else 200} for call in failing_calls(500)]
    assert (diagnose(weir, calls)["failed_traces"], diagnose(weir, calls)["causes"]) == (0, [])
    assert causes(diagnose(weir, calls, "--failure", ".code >= 429")) == [("failure", "svc28", BAD)]


def test_order_repeats_and_a_time_far_ahead_change_nothing(weir):
    calls = failing_calls(9000)
    failed = len(failed_traces(calls))
    mixed = calls + calls[::7]
    random.Random(1).shuffle(mixed)
    result = diagnose(weir, mixed)
    assert (result["failed_traces"], causes(result)) == (failed, [("failure", "svc28", BAD)])

    # The true causes come 20 s late, with a call from the year 2500 in between.
    calls = Traffic(failing={BAD: 0.3}).calls(9000, every_ms=2)
    late = [call for call in calls if call["server_ip"] == BAD]
    future = calls[0] | {"trace_id": "future", "timestamp": 16_725_225_600_000}
    early = [call for call in calls if call["server_ip"] != BAD]
    result = diagnose(weir, [*early[:60_000], future, *early[60_000:], *late], "--memory", "32MiB")
    assert causes(result) == [("failure", "svc28", BAD)]
    assert not result["horizon"]["shortened"]


def test_with_every_request_failing_memory_stays_in_the_budget(weir):
    def peak_and_result(requests):
        running = weir.start(
            "diagnose",
            "--json",
            "--memory",
            "32MiB",
            "--calls",
            "{url: '-', format: csv, follow: true}",
            stdin=subprocess.PIPE,
        )
        running.feed("trace_id,timestamp,client_ip,server_ip,duration_ms,code,service,method\n")
        for first in range(0, requests, 1000):
            running.feed(
                "".join(
                    f"{n},{START_MS + n // 100},b,c,1,500,stock,/items/{n}\n"
                    f"{n},{START_MS + n // 100},a,b,2,500,web,get\n"
                    for n in range(first, first + 1000)
                )
            )
        wait_until(lambda: running.stdout, "a cause")
        peak = running.peak_bytes()
        running.process.stdin.close()
        assert running.wait() == 0
        return peak, read_lines(running.stdout_path)[-1]

    (idle, _), (peak, result) = peak_and_result(1000), peak_and_result(1_000_000)
    assert (result["failed_traces"], causes(result)[0]) == (1_000_000, ("failure", "stock", "c"))
    assert "/items/{id}" in result["causes"][0]["evidence"][0]
    assert result["horizon"]["shortened"]
    assert result["horizon"]["seconds"] < 60
    assert peak - idle < (32 + 24) << 20  # the budget, and what is on its way through the pipeline


def test_bad_records_are_named_and_the_rest_is_diagnosed(weir):
    calls = failing_calls(500)
    calls[3:3] = [
        calls[0] | {"timestamp": "noon"},
        calls[0] | {"trace_id": ""},
        calls[0] | {"duration_ms": "x"},
    ]
    write_csv(weir.folder / "calls.csv", calls)
    result = weir.run("diagnose", "--json", "--calls", "calls.csv", expect=3)
    assert json.loads(result.stdout)["calls"] == len(calls) - 3
    assert 'line 5: the timestamp "noon" is neither' in result.stderr
    assert "line 6: it has no trace_id" in result.stderr
    assert 'line 7: the duration_ms "x" is not a number' in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give --calls"),
        (["--calls", "missing.csv"], 2, "missing.csv"),
        (["--calls", "other.csv"], 1, "has no column trace_id, only id, timestamp"),
        (["--calls", "other.csv", "--since", "noon"], 2, "--since: expected a time"),
        (["--calls", "other.csv", "--since", "1m", "--until", "2m"], 2, "must come after"),
        (["--calls", "other.csv", "--memory", "1MB"], 2, "at least 16"),
        (["--calls", "other.csv", "--to", "other.csv"], 2, "is also an input"),
    ],
)
def test_mistakes_are_explained(weir, arguments, status, message):
    (weir.folder / "other.csv").write_text("id,timestamp\n1,2\n")
    assert message in weir.run("diagnose", *arguments, expect=status).stderr


def test_the_example_as_a_tree_and_as_graphviz(weir):
    settings = example(weir, "diagnose")[0]
    tree = weir.run("diagnose", settings).stdout
    assert (
        "web (2)\n└─ orders (2)\n   └─ stock (2)\n      └─ [1] exhausted_host in stock on stock-2 (2)\n"
        in tree
    )
    graph = weir.run("diagnose", settings, "--graphviz").stdout
    assert graph.startswith("digraph")
    assert '"orders" -> "stock" [label=2];' in graph


def test_incidents_are_sent_kept_found_and_expire(weir, web):
    def found(*query):
        return json.loads(weir.run("incidents", "--json", *query).stdout)

    hook = web()
    result = diagnose(weir, failing_calls(500), "--to", hook.url, "--to", "incidents.jsonl")
    assert (
        [request.json() for request in hook.requests]
        == read_lines(weir.folder / "incidents.jsonl")
        == [result]
    )
    assert diagnose(weir, "calls.csv") == result
    assert found() == found("--service", "svc28", "--since", START_MS, "--until", LATER_MS) == [result]
    assert found("--service", "svc39") == found("--since", LATER_MS) == found("--until", START_MS - 1) == []

    (weir.folder / "brief.yaml").write_text("calls: calls.csv\nkeep: 1ms\n")
    weir.run("diagnose", "brief.yaml")
    time.sleep(0.01)
    assert found() == []


def test_unrelated_faults_are_separate_incidents(weir):
    other = address(35, 1)
    calls = Traffic(failing={address(31, 2): 0.5, other: 0.3}).calls(1500)
    result = diagnose(weir, calls, "--to", "sent.jsonl")
    assert sorted(causes(result)) == [("failure", "svc31", address(31, 2)), ("failure", "svc35", other)]
    sent = read_lines(weir.folder / "sent.jsonl")
    assert [each["causes"] for each in sent] == [[cause] for cause in result["causes"]]
    assert result["id"] == sent[0]["id"] != sent[1]["id"]
    diagnose(weir, "calls.csv")
    kept = json.loads(weir.run("incidents", "--json").stdout)
    assert sorted(kept, key=str) == sorted(sent, key=str)
