"""The console's API: who may ask it, and that its answers are as its description says."""

import csv
import json
import re
import shutil
import signal
import sqlite3

import pytest

from tests.servers.postgres import PASSWORD
from tests.support import console_data as data
from tests.support.console import Console
from tests.support.http_client import request
from tests.support.program import ROOT, read_lines, write_lines
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until


def test_the_token_is_made_once_and_stays_out_of_the_log(weir):
    first = Console(weir)
    assert re.fullmatch(rf"{first.url}/#token=[0-9a-f]{{64}}", first.address)
    first.call("getStatus")
    assert first.process.stop() == 0
    assert first.token not in first.process.stderr
    assert Console(weir).token == first.token

    renewed = Console(weir, "--new-token")
    assert renewed.send("getStatus", headers={"Authorization": f"Bearer {first.token}"}).status == 401
    assert Console(weir).token == renewed.token


def test_every_route_is_described_and_needs_the_token(weir):
    console = Console(weir)
    sources = "".join(path.read_text() for path in (ROOT / "src/server/console").glob("*_routes.cpp"))
    served = set(re.findall(r'\{"([A-Z]+)", "(/api/[^"]*)"', sources))
    assert served == {
        (method, path.replace("{name}", "*")) for method, path, _ in console.operations.values()
    }
    for operation in console.operations:
        for given in [{}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {console.token[:-1]}x"}]:
            assert console.send(operation, "x", headers=given, token=console.token).status == 401


def test_another_host_or_origin_is_refused(weir):
    console = Console(weir, "--host", "weir.example", ".")
    weir.run("lane", "open", "trial")
    token = {"Authorization": f"Bearer {console.token}"}
    for host in ["other.example", f"127.0.0.1.other.example:{console.port}", "10.1.2.3", ""]:
        assert console.send("killAll", headers=token | {"Host": host}).status == 403
        assert request(console.url + "/", headers={"Host": host}).status == 403
    for origin in ["http://other.example", "null", "http://127.0.0.1:1", console.url + ".other.example"]:
        assert console.send("killAll", headers=token | {"Origin": origin}).status == 403
    for host in ["localhost:9", "[::1]:9", "Weir.Example"]:
        answer = console.send("getStatus", headers=token | {"Host": host, "Origin": f"https://{host}"})
        assert [run["id"] for run in answer.json()["open_runs"]] == ["trial"]


def test_the_page_has_a_strict_policy_and_probes_are_elsewhere(weir):
    console = Console(weir)
    page = request(console.url + "/")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert (page.headers["Referrer-Policy"], page.headers["Cache-Control"]) == ("no-referrer", "no-store")
    assert [request(console.url + path).status for path in ["/metrics", "/healthz", "/readyz"]] == [404] * 3


def test_only_the_operators_plans_and_pipelines_can_be_named(weir):
    shop = data.Shop(weir)
    shop.plan("broken", [{"rate": "fast", "for": "1s"}])
    private = shop.plan("private", [{"rate": 1, "for": "1s"}]).rename(weir.folder / "private.yaml")
    console = Console(weir, "plans")
    [broken] = console.call("listPlans")["plans"]
    assert "broken.yaml:" in broken["error"]
    assert console.call("startPlan", "broken", expect=422)["error"] == broken["error"]
    for name in ["private", "../private", "../private.yaml", str(private), "totals.yaml"]:
        console.call("startPlan", name, expect=404)
        console.call("replayDeadLetters", name, expect=404)
        console.call("openTap", name, expect=404)
    assert console.call("listRuns")["runs"] == []
    assert "absent.yaml" in weir.run("console", "absent.yaml", expect=2).stderr


def test_bad_requests_are_told_why(weir):
    console = Console(weir)
    assert "offset" in console.call("listFiles", offset="-1", expect=400)["error"]
    assert "UTF-8" in console.call("listFiles", search=b"\xff", expect=400)["error"]
    assert "JSON object" in console.call("rollBackFlag", "f", [1], expect=400)["error"]
    assert "version" in console.call("rollBackFlag", "f", expect=400)["error"]
    console.call("rollBackFlag", "f", {"version": 1}, expect=404)
    for operation in ["getRun", "killRun", "getFlag", "getFile", "getIncident", "takeFromTap", "closeTap"]:
        assert "a'b" in console.call(operation, "a'b", expect=404)["error"]


def flows(console, run=""):
    pipelines = console.call("listPipelines")["pipelines"]
    return {one["name"]: lane["flow"] for one in pipelines for lane in one["lanes"] if lane["run"] == run}


def replay(console, pipeline, **body):
    console.call("replayDeadLetters", pipeline, body or None)
    wait_until(
        lambda: console.call("listDeadLetters", pipeline)["replay"]["state"] != "running", "the replay"
    )
    return console.call("listDeadLetters", pipeline)["replay"]


def walk_pipelines(console, shop):
    shop.post(*map(data.order, range(1, 11)), data.order(11) | {"cents": "many"})

    def counts():
        variants = console.call("getFlag", "new-totals")["variants"]
        by_pipeline = {name: (flow["records"], flow["errors"]) for name, flow in flows(console).items()}
        return by_pipeline, sum(variant["records"] for variant in variants)

    wait_until(lambda: counts() == ({"orders": (11, 0), "totals": (9, 1)}, 9), "the snapshot")

    [letter] = console.call("listDeadLetters", "totals")["letters"]
    assert json.loads(letter["body"])["cents"] == "many"
    shop.write_totals(".cents")
    assert replay(console, "totals", component="price") == {"state": "done", "replayed": 1, "failed_again": 0}

    tap = console.call("openTap", "orders", {"component": "source"})["tap"]
    with shop.traffic():
        [record, *_] = wait_until(lambda: console.call("takeFromTap", tap)["records"], "a tapped record")
        assert json.loads(record["body"]) == data.order(json.loads(record["body"])["id"])
        wait_until(
            lambda: any(one["rate"] for one in console.call("getPipelineHistory", "orders")["moments"]),
            "a rate",
        )
    console.call("closeTap", tap)


def walk_runs(console, weir):
    assert console.call("listPlans")["plans"][0]["seconds"] == 300
    run = console.call("startPlan", "soak")["run"]
    console.call("startPlan", "soak", expect=409)
    [sample, *_] = wait_until(lambda: console.call("getRun", run)["samples"], "a sample", 60)
    assert [point["name"] for point in sample["points"]] == ["send orders", "watch totals"]
    wait_until(lambda: flows(console, run).get("totals", {}).get("records"), "the run's lane")
    weir.run("lane", "open", "other")
    assert console.call("killRun", run)["killed"] == [run]
    assert [one["id"] for one in console.call("getStatus")["open_runs"]] == ["other"]
    assert console.call("killAll")["killed"] == ["other"]
    assert flows(console, run) == {}
    report = wait_until(lambda: console.call("getRun", run).get("report"), "the report")
    assert report == json.loads(weir.run("report", run, "--json", expect=1).stdout)

    mirrored = data.mirror_a_faulty_rewrite(weir)
    assert console.call("getRun", mirrored["run"])["report"] == mirrored
    speed = mirrored["speed"][0]
    for side in ["primary", "candidate"]:
        assert sum(bucket[side] for bucket in speed["distribution"]) == speed["events"]
    assert [one["summary"]["changed"] for one in console.call("listRuns", kind="mirror")["runs"]] == [301]


def walk_flags(console, weir):
    weir.run("flag", "set", "new-totals", "--percent", "60")
    console.call("rollBackFlag", "new-totals", {"version": 1}, expect=409)
    restored = console.call("rollBackFlag", "new-totals", {"version": 2})
    assert restored["definition"] == console.call("getFlag", "new-totals")["history"][0]["definition"]
    console.call("rollBackFlag", "new-totals", {"version": 2}, expect=409)
    assert console.call("listFlags")["flags"] == [{"name": "new-totals", "current": restored}]


def walk_files_and_incidents(console, weir):
    data.ingest(weir, 70)
    pages = [console.call("listFiles", offset=offset)["files"] for offset in (0, 50)]
    assert len({file["id"] for page in pages for file in page}) == 70
    assert console.call("listFiles", search="ACM")["total"] == 10
    assert [console.call("listFiles", search=text)["total"] for text in ["%", "events_", "'"]] == [0, 0, 0]
    found = console.call("listFiles", customer="acme", code="INVALID_TIME")
    assert sorted(file["report"]["file"][-8:-6] for file in found["files"]) == ["00", "28", "56"]
    report = console.call("getFile", found["files"][0]["id"])["report"]
    assert [report] == read_lines(weir.folder / "status" / f"{report['file']}.report.json")

    incident = data.diagnose_a_failing_host(weir)
    assert [one["id"] for one in console.call("listIncidents")["incidents"]] == [incident["id"]]
    assert console.call("getIncident", incident["id"]) == incident
    threads, failures = incident["causes"][0]["metrics"]
    assert [value for _, value in threads["points"][99:101]] == [11, 200]
    assert failures["points"][0][1] == 0 < failures["points"][-1][1]
    with (weir.folder / "calls.csv").open() as file:
        calls = list(csv.DictReader(file))
    traces = incident["causes"][0]["example_traces"]
    assert [trace["id"] for trace in traces] == incident["causes"][0]["examples"]
    for trace in traces:
        given = [
            (c["service"], int(c["duration_ms"]), c["code"] == "500")
            for c in calls
            if c["trace_id"] == trace["id"]
        ]
        assert sorted(
            (c["service"], c["duration_us"] // 1000, c["failed"]) for c in trace["calls"]
        ) == sorted(given)
        assert [call["depth"] for call in trace["calls"][:4]] == [0, 1, 2, 3]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_every_operation_answers_as_it_is_described(weir, store, request):
    if store == "postgres":
        postgres = request.getfixturevalue("postgres")
        weir.env["WEIR_STATE"] = postgres.url(postgres.database())
    shop = data.Shop(weir)
    console = Console(weir, shop.plan("soak", [{"rate": 50, "for": "5m"}]))
    walk_pipelines(console, shop)
    walk_runs(console, weir)
    walk_flags(console, weir)
    walk_files_and_incidents(console, weir)
    assert console.succeeded == set(console.operations)


def test_each_generator_leaves_samples_and_a_search_for_the_limit_goes_on_in_time(weir):
    shop = data.Shop(weir)
    plan = shop.plan("pair", [{"rate": 20, "for": "1s"}])
    plan.write_text(plan.read_text() + "find_limit: {up_to: 40}\n")
    generators = [weir.start("load", plan, "--run", "pair", "--generators", 2, "--find-limit") for _ in "ab"]
    for generator in generators:
        generator.wait(120)
    run = Console(weir).call("getRun", "pair")
    assert run["report"]["limit"]["rounds"]
    assert {sample["generator"] for sample in run["samples"]} == {0, 1}
    assert run["samples"][-1]["second"] >= len(run["report"]["limit"]["rounds"])


def test_an_outage_of_the_store_is_reported_and_outlasted(weir, postgres):
    with Proxy(postgres.port) as proxy:
        weir.env["WEIR_STATE"] = postgres.url(postgres.database(), proxy.port)
        console = Console(weir)
        proxy.cut()
        for operation in ["getStatus", "listPipelines", "killAll"]:
            assert PASSWORD not in console.call(operation, expect=503)["error"]
        proxy.restore()
        console.call("listPipelines")


def test_stopping_the_console_ends_its_load_tests_with_a_report(weir):
    plan = data.Shop(weir).plan("soak", [{"rate": 10, "for": "5m"}])
    store = weir.state
    weir.env["WEIR_STATE"] = "another.db"
    console = Console(weir, plan, "--state", store)
    run = console.call("startPlan", "soak")["run"]
    assert console.process.stop(signal.SIGINT) == 0
    assert "interrupted" in weir.run("report", run, "--state", store, expect=1).stdout


def test_a_stopped_pipelines_letters_are_paged_cut_short_and_replayed(weir):
    write_lines(weir.folder / "in.jsonl", ["x" * 100_000, *map(str, range(59))])
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", [{"map": ". + 1"}], name="-odd"), expect=3)
    with sqlite3.connect(weir.state) as store:
        store.execute("DELETE FROM weir_processes")  # as after an hour
    console = Console(weir)
    assert console.call("listPipelines")["pipelines"][0]["dead_letters"] == 60
    first = console.call("listDeadLetters", "-odd")
    last = console.call("listDeadLetters", "-odd", after=first["next"])
    assert (len(first["letters"]), len(last["letters"]), "next" in last) == (50, 10, False)
    assert len(first["letters"][0]["body"]) < 20_000

    weir.pipeline("in.jsonl", "out.jsonl", [{"map": "("}], name="-odd")
    assert "pipeline.yaml:" in replay(console, "-odd")["error"]
    weir.pipeline("in.jsonl", "out.jsonl", [{"map": "length"}], name="-odd")
    assert replay(console, "-odd")["replayed"] == 60
    assert read_lines(weir.folder / "out.jsonl")[0] == 100_000


def test_a_replay_never_takes_another_pipelines_letters(weir):
    for name in ["first", "second"]:
        weir.run("run", weir.pipeline("-", "out.jsonl", [{"map": ". + 1"}], name=name), stdin='"a"', expect=3)
    weir.pipeline("-", "out.jsonl", [{"map": "."}], name="second")
    assert 'no longer the pipeline "first"' in replay(Console(weir), "first")["error"]
    assert len(weir.dead_letters()) == 2


def test_old_file_reports_expire(weir):
    data.ingest(weir, 3)
    with sqlite3.connect(weir.state) as store:
        store.execute("UPDATE weir_file_reports SET finished_ms = 0 WHERE customer <> 'acme'")
    assert Console(weir).call("listFiles")["total"] == 1
    shutil.rmtree(weir.folder / "inbox")
    data.ingest(weir, 1)
    with sqlite3.connect(weir.state) as store:
        assert store.execute("SELECT count(*) FROM weir_file_reports WHERE finished_ms = 0").fetchall() == [
            (0,)
        ]
