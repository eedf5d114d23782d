"""`weir diagnose` on faults of many kinds, simulated and real, and on other names for columns and hosts."""

import json
import tarfile

import pytest

from tests.support.program import read_lines, write_lines
from tests.support.ride_faults import Rides
from tests.support.shop_faults import FAULTS, SINCE_MS, UNTIL_MS, Shop, pod
from tests.support.traffic import write_csv


def diagnose(weir, since=SINCE_MS, until=UNTIL_MS, write=write_csv, **inputs):
    options = ["--since", since, "--until", until]
    for name, records in inputs.items():
        path = weir.folder / f"{name}.{'csv' if write is write_csv else 'jsonl'}"
        options += [f"--{name}", write(path, records) if isinstance(records, list) else records]
    return json.loads(weir.run("diagnose", "--json", *options).stdout)["causes"]


def services(causes):
    return [cause["service"] for cause in causes]


@pytest.mark.parametrize("service", ["storefront", "advice", "stock"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_service_at_fault_comes_first(weir, fault, service):
    shop = Shop(fault, service)
    causes = diagnose(weir, calls=shop.spans, metrics=shop.metrics(), logs=shop.lines)
    assert services(causes)[:1] == [service]
    assert causes[0]["evidence"] and causes[0]["examples"]


@pytest.mark.parametrize("seed", range(3))
def test_drifting_branches_stalls_and_more_load_are_no_cause(weir, seed):
    shop = Shop("none", "", seed)
    assert diagnose(weir, calls=shop.spans, metrics=shop.metrics(), logs=shop.lines) == []


@pytest.mark.parametrize(
    ("fault", "service", "kind"),
    [
        ("error", "postgres", "failure"),
        ("slow", "trips", "slow"),
        ("slow", "receipts", "slow"),
        ("delay", "tiles", "network"),
        ("early return", "match", "missing_logs"),
    ],
)
def test_an_application_of_another_shape(weir, fault, service, kind):
    rides = Rides(fault, service)
    spans = [span | {"kind": f"SPAN_KIND_{span['kind'].upper()}"} for span in rides.spans]
    best = diagnose(weir, calls=spans, logs=rides.lines)[0]
    assert (best["service"], best["kind"], best["tentative"]) == (service, kind, False)


@pytest.mark.parametrize(
    ("fault", "service"), [("error", "nearby"), ("delay", "nearby"), ("delay", "trips"), ("slow", "trips")]
)
def test_clocks_that_differ_and_work_that_nobody_waits_for_need_no_client_spans(weir, fault, service):
    causes = diagnose(weir, calls=Rides(fault, service).without_kinds())
    assert [cause["host"] for cause in causes] == [f"{service}-0"]


def test_that_application_in_health_has_no_cause(weir):
    rides = Rides("none", "")
    assert diagnose(weir, calls=rides.spans, logs=rides.lines) == []


def test_a_request_that_has_lost_all_its_lines_counts(weir):
    shop = Shop("none", "")
    alone = [
        span | {"trace_id": f"t{span['span_id']}", "service": "audit", "host": "a"}
        for span in shop.spans[::40]
    ]
    lines = [span | {"message": "checked"} for span in alone if span["timestamp"] < SINCE_MS * 1000]
    causes = diagnose(weir, write=write_lines, calls=shop.spans + alone, logs=shop.lines + lines)
    assert [(cause["kind"], cause["service"]) for cause in causes] == [("missing_logs", "audit")]


@pytest.mark.parametrize(
    ("in_calls", "in_metrics"),
    [
        (pod, lambda service: f"{pod(service).upper()}.shop.svc:9100"),
        (pod, lambda service: service),
        (lambda _: "", pod),
        (lambda service: f"10.0.0.{len(service)}", lambda service: f"{service}-0"),
    ],
)
def test_calls_and_metrics_may_name_a_host_differently(weir, in_calls, in_metrics):
    shop = Shop("memory", "basket")
    calls = [span | {"host": in_calls(span["service"])} for span in shop.spans]
    assert services(diagnose(weir, calls=calls, metrics=shop.metrics(in_metrics))) == ["basket"]


def test_another_pods_metrics_are_not_taken_for_this_ones(weir):
    shop = Shop("memory", "basket")
    assert (
        diagnose(weir, calls=shop.spans, metrics=shop.metrics(lambda service: f"{service}-7d9f8b6c5d-zzzzz"))
        == []
    )


@pytest.mark.parametrize("write", [write_csv, write_lines])
@pytest.mark.parametrize("length", ["EndTimeUnixNano", "duration_us", "duration_ns", "latency_ms"])
def test_columns_may_have_the_names_that_tracers_give_them(weir, length, write):
    def renamed(span):
        start, ms = span["timestamp"] * 1000, span["duration_ms"]
        lengths = {
            "EndTimeUnixNano": start + round(ms * 1e6),
            "duration_us": ms * 1e3,
            "duration_ns": ms * 1e6,
        }
        ids = {"TraceID": span["trace_id"], "SpanID": span["span_id"], "ParentSpanID": span["parent_id"]}
        names = {
            "PodName": span["host"],
            "service": span["service"],
            "service.name": "yields",
            "OperationName": span["method"],
        }
        return ids | names | {"StartTimeUnixNano": start, length: lengths.get(length, ms)}

    spans = Shop("delay", "basket").spans
    assert diagnose(weir, write=write, calls=list(map(renamed, spans)))[0] == diagnose(weir, calls=spans)[0]


def test_a_duration_without_a_unit_is_pointed_out(weir):
    (weir.folder / "calls.csv").write_text("trace_id,timestamp,duration\n1,2,3\n")
    assert "`duration` has no unit" in weir.run("diagnose", "--calls", "calls.csv").stderr


def test_real_injected_faults(weir, public_data):
    with tarfile.open(public_data / "faults" / "cases.tar.xz") as cases:
        cases.extractall(weir.folder, filter="data")
    right = 0
    labels = read_lines(public_data / "faults" / "labels.jsonl")
    for label in labels:
        inputs = {name: weir.folder / label["case"] / f"{name}.csv" for name in ("calls", "metrics", "logs")}
        right += services(diagnose(weir, label["since"], label["until"], **inputs))[:1] == [label["service"]]
    assert right >= 0.9 * len(labels)
