"""The metrics of lanes, and the dashboard's queries on a Prometheus that scrapes them."""

import json
import math
import re
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers.web import in_turn
from tests.support.http_client import request
from tests.support.lanes import Served, stamps
from tests.support.program import ROOT
from tests.support.waiting import free_port, wait_until

DASHBOARD = json.loads((ROOT / "dashboards/weir.json").read_text())


def send_traffic(served):
    for run in ["r1", "r2"]:
        assert served.post({"n": 1}, stamps(run, 0, int(time.time() * 1000) - 3000)) == 200
        assert served.post({"n": []}, stamps(run, 1, int(time.time() * 1000))) == 400
    assert served.post({"n": 1}, stamps("closed", 0)) == 409
    assert served.post({"n": 1}) == 200


@pytest.fixture
def served(weir, web):
    port = free_port()
    to = {"url": web(in_turn(503, 200)).url, "twin": "header"}
    pipeline = Served(weir, to, [{"map": "{n: (.n + 1)}"}], arguments=["--metrics", port])
    pipeline.metrics_port = port
    for run in ["r1", "r2"]:
        weir.run("lane", "open", run)
    send_traffic(pipeline)
    return pipeline


def test_metrics_carry_the_lane_the_run_and_the_age_at_each_component(served):
    def samples(name, **labels):
        text = request(f"http://127.0.0.1:{served.metrics_port}/metrics").body.decode()
        found = (s for family in text_string_to_metric_families(text) for s in family.samples)
        return [s for s in found if s.name == name and labels.items() <= s.labels.items()]

    def delivered():
        found = samples("weir_records_total", outcome="delivered", component="http")
        return {(s.labels["lane"], s.labels.get("run")): s.value for s in found}

    expected = {("production", None): 1, ("test", "r1"): 1, ("test", "r2"): 1}
    wait_until(lambda: delivered() == expected, "the counts")
    ages = {s.labels["component"]: s.value for s in samples("weir_test_age_seconds_sum", run="r1")}
    assert all(ages[component] >= 2.9 for component in ["source", "map", "http"])
    assert sum(s.value for s in samples("weir_records_total", outcome="discarded")) == 1


def test_every_query_has_data_and_obeys_the_run_filter(served, prometheus):
    server = prometheus(served.metrics_port)

    def series(expression):
        send_traffic(served)
        for name, value in {"$pipeline": ".*", "$run": "r1", "$__rate_interval": "5m"}.items():
            expression = expression.replace(name, value)
        return [one for one in server.query(expression) if not math.isnan(float(one["value"][1]))]

    for target in (target for panel in DASHBOARD["panels"] for target in panel["targets"]):
        found = wait_until(lambda target=target: series(target["expr"]), target["expr"], timeout=90)
        assert {one["metric"].get("run") for one in found} <= {"r1", None}
        labels = {label for one in found for label in one["metric"]} | {"run"}
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= labels

    choices = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        choices[variable["name"]] = {one["metric"].get(label) for one in series(selector)} - {None}
    assert choices == {"pipeline": {"pipeline"}, "run": {"r1", "r2"}}
