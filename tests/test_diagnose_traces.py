"""`weir diagnose` on spans: odd traces, retries, logs, and the formats of tracing systems."""

import json
import re

import pytest

from tests.support.program import write_lines
from tests.support.traffic import START_MS

LATER_MS = START_MS + 100_000


def span(name, parent, service, start=0, duration=10, code=200, trace="t", **more):
    ids = {"trace_id": trace, "span_id": name, "parent_id": parent}
    return (
        ids
        | {"timestamp": START_MS + start, "duration_ms": duration, "service": service, "code": code}
        | more
    )


def run(weir, path, *options):
    return json.loads(weir.run("diagnose", "--json", "--calls", path, *options).stdout)


def diagnose(weir, spans, *options):
    return run(weir, write_lines(weir.folder / "spans.jsonl", spans), *options)


def causes(result):
    return [(cause["kind"], cause["service"]) for cause in result["causes"]]


def edges(result):
    return {(edge["from"], edge["to"]) for edge in result["graph"]["edges"]}


def test_spans_twice_without_parents_as_their_own_parents_and_in_a_ring(weir):
    spans = [
        span("a", "a", "web", code=500),
        *[span("b", "a", "orders", 1, 8, 500)] * 2,
        span("c", "lost", "mail"),
        span("d", "e", "ring"),
        span("e", "d", "ring"),
    ]
    result = diagnose(weir, spans)
    assert (result["failed_traces"], causes(result), edges(result)) == (
        1,
        [("failure", "orders")],
        {("web", "orders")},
    )
    assert result["causes"][0]["evidence"][0].startswith("1 of ")


def test_a_callee_whose_clock_is_behind_is_still_the_callee(weir):
    result = diagnose(weir, [span("a", "", "web", 5000, code=500), span("b", "a", "orders", 0, 5, 500)])
    assert edges(result) == {("web", "orders")}
    assert result["causes"][0]["since"] == "2026-01-01T00:00:00Z"


def test_a_failure_that_was_retried_with_success_is_not_the_cause(weir):
    retry = [
        span("b", "a", "stock", 1, 5, 503),
        span("x", "b", "db", 2, 2, 500),
        span("c", "a", "stock", 7, 5),
    ]
    result = diagnose(weir, [span("a", "", "web", 0, 30), *retry])
    assert (result["causes"], result["retried"]) == ([], [{"service": "db", "host": None, "calls": 1}])
    then_fails = [span("a", "", "web", 0, 30, 500), *retry, span("d", "a", "pay", 14, 5, 500)]
    assert causes(diagnose(weir, then_fails)) == [("failure", "pay")]
    side_by_side = [
        span("a", "", "web", 0, 30, 500),
        span("b", "a", "stock", 1, 9, 500),
        span("c", "a", "stock", 1, 9),
    ]
    assert causes(diagnose(weir, side_by_side)) == [("failure", "stock")]


def test_a_timeout_blames_what_was_waited_for(weir):
    spans = [
        span("a", "", "web", 0, 1000, 504),
        span("b", "a", "orders", 1, 3000),
        span("c", "b", "db", 2, 2990),
    ]
    assert causes(diagnose(weir, spans)) == [("timeout", "db")]


def test_a_trace_of_50000_spans_does_not_starve_the_rest(weir):
    deep = [
        span(f"s{n}", f"s{n - 1}", f"svc{n % 3}", n, 99_000 - n, 500, method=f"/job/{n}")
        for n in range(25_000)
    ]
    wide = [span(f"w{n}", "s0", "cache", n, 1) for n in range(25_000)]
    others = [span("a", "", "pay", n, 5, 500, trace=f"other{n}") for n in range(3)]
    result = diagnose(weir, deep + wide + others)
    assert (result["failed_traces"], causes(result)) == (4, [("failure", "pay"), ("failure", "svc0")])


def requests(count, start, extra_wait=0):
    for number in range(count):
        at, trace = start + 500 * number, f"{start}-{number}"
        yield span("a", "", "web", at, 20 + extra_wait, trace=trace, host="w", method="page")
        yield span("b", "a", "web", at + 1, 15 + extra_wait, trace=trace, host="w", method="GET")
        yield span("c", "b", "orders", at + 2, 12, trace=trace, host="o", method="list")


def test_a_few_slow_calls_are_a_tentative_cause(weir):
    spans = [*requests(30, 0), *requests(3, 100_000, 100)]
    (cause,) = diagnose(weir, spans, "--since", LATER_MS)["causes"]
    assert cause["tentative"]
    assert "tentative" in weir.run("diagnose", "--calls", "spans.jsonl", "--since", LATER_MS).stdout


def test_a_stray_slow_call_long_before_does_not_hide_a_busy_host(weir):
    def is_slow(second):
        return second == 100 or second >= 580

    spans = [span("a", "", "web", 1000 * n, 900 if is_slow(n) else 10, trace=f"t{n}") for n in range(600)]
    metrics = [
        {
            "timestamp": START_MS + 1000 * n,
            "host": "web",
            "name": "cpu_percent",
            "value": 20 + 79 * (n >= 580),
        }
        for n in range(600)
    ]
    result = diagnose(weir, spans, "--metrics", write_lines(weir.folder / "metrics.jsonl", metrics))
    assert causes(result) == [("exhausted_host", "web")]


@pytest.mark.parametrize(
    ("good", "bad"), [(200, 503), (1, 2), ("STATUS_CODE_OK", "STATUS_CODE_ERROR"), ({"code": 1}, {"code": 2})]
)
def test_a_status_stands_in_for_a_code(weir, good, bad):
    spans = [
        span("a", "", "web", code=None, status=good),
        span("a", "", "pay", code="", status=bad, trace="u"),
    ]
    assert causes(diagnose(weir, spans)) == [("failure", "pay")]


def test_an_input_that_meets_no_call_is_pointed_out(weir):
    def warnings(host, trace, since):
        sample = {"timestamp": START_MS, "host": host, "name": "cpu", "value": 1}
        write_lines(weir.folder / "metrics.jsonl", [sample])
        write_lines(weir.folder / "logs.jsonl", [{"timestamp": START_MS, "trace_id": trace, "message": "hi"}])
        inputs = ["--calls", "calls.jsonl", "--metrics", "metrics.jsonl", "--logs", "logs.jsonl"]
        return re.findall(r"warning: no (\w+)", weir.run("diagnose", *inputs, "--since", since).stderr)

    write_lines(weir.folder / "calls.jsonl", [span("a", "", "web", host="w ")])
    assert warnings(" w", "t", START_MS) == []
    assert warnings("x", "u", LATER_MS) == ["call", "metric", "log"]


def test_time_lost_between_a_client_span_and_its_server(weir):
    result = diagnose(weir, [*requests(30, 0), *requests(10, 100_000, 800)])
    assert causes(result) == [("network", "orders")]
    assert "lost 803 ms between caller and callee" in result["causes"][0]["evidence"][0]


@pytest.mark.parametrize("options", [[], ["--since", LATER_MS]])
@pytest.mark.parametrize(
    ("during", "expected"),
    [
        (["read cart 7 of {}", "priced cart"], []),
        (["read cart 7 of {}"], [("missing_logs", "orders")]),
        (["read cart 7 of {}", "priced cart", "WARN no tax table"], [("new_logs", "orders")]),
    ],
)
def test_log_lines_that_appear_or_stop(weir, options, during, expected):
    spans = [*requests(60, 0), *requests(30, 100_000)]
    lines = [
        {key: own[key] for key in ["timestamp", "trace_id", "span_id", "service"]}
        | {"message": message.format(["ada", "bo", "cy", "di"][number % 4])}
        for number, own in enumerate(spans)
        if own["service"] == "orders"
        for message in (during if own["timestamp"] >= LATER_MS else ["read cart 3 of {}", "priced cart"])
    ]
    result = diagnose(weir, spans, "--logs", write_lines(weir.folder / "logs.jsonl", lines), *options)
    assert causes(result) == expected


@pytest.mark.parametrize("last_line", ["WARN the cart is empty", "INFO priced the cart"])
def test_a_rare_branch_that_is_cut_short(weir, last_line):
    def messages(number, own):
        if number % 4 > 0:
            return ["INFO listed the orders"]
        return ["INFO opened the cart", last_line][: 1 if own["timestamp"] >= LATER_MS else 2]

    spans = [*requests(120, 0), *requests(80, 100_000)]
    served = [own for own in spans if own["service"] == "orders"]
    # A few healthy calls have lost their lines.
    lines = [
        own | {"message": text}
        for n, own in enumerate(served)
        if not 40 < n < 48
        for text in messages(n, own)
    ]
    logs = write_lines(weir.folder / "logs.jsonl", lines)
    assert causes(diagnose(weir, spans, "--logs", logs, "--since", LATER_MS)) == [("missing_logs", "orders")]


def test_zipkins_halves_share_an_id(weir):
    def half(name, parent, service, kind, **tags):
        ids = {"traceId": "ab", "id": name} | ({"parentId": parent} if parent else {})
        times = {"timestamp": START_MS * 1000, "duration": 900}
        return ids | times | {"kind": kind, "localEndpoint": {"serviceName": service}, "tags": tags}

    trace = [
        half("1", None, "web", "SERVER", error=""),
        half("2", "1", "web", "CLIENT", error="500"),
        half("2", "1", "orders", "SERVER", **{"http.status_code": "500"}),
        half("3", "2", "orders", "CLIENT", error="refused") | {"remoteEndpoint": {"serviceName": "mysql"}},
    ]
    for document in [trace, [trace]]:
        (weir.folder / "zipkin.json").write_text(json.dumps(document, indent=1))
        result = run(weir, "zipkin.json")
        assert (result["calls"], causes(result)) == (4, [("failure", "mysql")])
        assert edges(result) == {("web", "orders"), ("orders", "mysql")}


def test_jaegers_query_result(weir):
    def jaeger(name, parent, process):
        references = [{"refType": "CHILD_OF", "traceID": "ab", "spanID": parent}] if parent else []
        times = {"startTime": START_MS * 1000, "duration": 900}
        tags = [{"key": "error", "type": "bool", "value": True}]
        return times | {
            "traceID": "ab",
            "spanID": name,
            "references": references,
            "processID": process,
            "tags": tags,
        }

    processes = {
        "p1": {"serviceName": "web"},
        "p2": {"serviceName": "orders", "tags": [{"key": "hostname", "value": "o-1"}]},
    }
    trace = {
        "traceID": "ab",
        "spans": [jaeger("1", None, "p1"), jaeger("2", "1", "p2")],
        "processes": processes,
    }
    result = diagnose(weir, [{"data": [trace]}])
    assert (causes(result), result["causes"][0]["host"]) == ([("failure", "orders")], "o-1")


@pytest.mark.parametrize(
    ("name", "calls", "failed"),
    [
        ("jaeger.json", 4, 0),
        ("otlp-trace.json", 1, 0),
        ("zipkin-messaging-kafka.json", 28, 1),
        ("zipkin-messaging2.json", 11, 0),
        ("zipkin-skew.json", 4, 0),
        ("zipkin-yelp.json", 16, 0),
    ],
)
def test_public_traces(weir, public_data, name, calls, failed):
    result = run(
        weir, public_data / "traces" / name, "--metrics", public_data / "traces" / "otlp-metrics.json"
    )
    assert (result["calls"], result["failed_traces"], bool(result["causes"])) == (calls, failed, failed > 0)
