"""Runs and the kill switch."""

import contextlib
import json
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

from tests.support.lanes import Served, stamps, twin_lines
from tests.support.program import read_lines
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until


def test_a_lane_with_no_open_run_is_silent_and_takes_no_test_records(weir):
    served = Served(weir, "out.jsonl")
    assert served.post({"n": 1}) == 200
    assert "warning" not in served.process.stderr.lower()
    assert served.post({"n": 2}, stamps("r1", 0)) == 409
    assert served.process.stop() == 0
    assert str(weir.state) in served.process.stderr
    assert read_lines(weir.folder / "out.jsonl") == [{"n": 1}]
    assert not (weir.folder / "out_test").exists()


def test_it_stops_every_process_and_production_goes_on(weir):
    pipelines = [Served(weir, f"{name}.jsonl", file=f"{name}.yaml") for name in "ab"]
    weir.run("lane", "open", "r1")
    for served in pipelines:
        served.send("r1", [{"n": 1}])
    result = json.loads(weir.run("kill", "--json", "--wait", "30s").stdout)
    assert result["store"] == str(weir.state)
    assert [(p["name"], p["pid"], p["stopped"]) for p in result["runs"][0]["processes"]] == [
        (name, served.process.process.pid, True) for name, served in zip("ab", pipelines, strict=True)
    ]
    for served in pipelines:
        assert (served.post({}, stamps("r1", 1)), served.post({})) == (409, 200)
    assert json.loads(weir.run("lane", "list", "--json").stdout)[0]["state"] == "killed"


def test_it_breaks_off_a_fan_out_and_discards_what_is_queued(weir):
    served = Served(weir, {"url": "out.jsonl", "rate": 100}, [{"map": "{n: range(.)}"}])
    weir.run("lane", "open", "r1")
    twin = weir.folder / "out_test/r1"
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(served.post, 100_000, stamps("r1", 0))
        wait_until(lambda: twin_lines(twin), "the first outputs")
        weir.run("kill", "r1", "--wait", "30s")
        written = twin_lines(twin)
        assert reply.result() != 200
    assert served.post(30) == 200  # in which time the twin would have grown
    assert len(written) < 100_000
    assert twin_lines(twin) == written


def test_no_matching_run_is_a_failure_that_names_the_store(weir):
    assert str(weir.state) in weir.run("kill", expect=1).stderr
    weir.run("lane", "open", "sale-day")
    assert 'did you mean "sale-day"' in weir.run("kill", "sale-dya", expect=1).stderr
    weir.run("kill", "sale-day")


def test_a_process_that_does_not_confirm_is_named(weir):
    stuck = Served(weir, "out.jsonl")
    weir.run("lane", "open", "r1")
    # It is stopped while it holds no lock on the store.
    with contextlib.closing(sqlite3.connect(weir.state, timeout=60)) as store:
        store.execute("BEGIN IMMEDIATE")
        stuck.process.process.send_signal(signal.SIGSTOP)
    output = weir.run("kill", "--wait", "200ms", expect=1).stdout
    assert f"pid {stuck.process.process.pid}): DID NOT CONFIRM" in output
    stuck.process.process.send_signal(signal.SIGCONT)
    stuck.process.wait_for_log("left test run r1")


def test_a_run_ends_with_its_lease(weir):
    served = Served(weir, "out.jsonl")
    weir.run("lane", "open", "r1")
    weir.run("lane", "open", "r1", "--for", "500ms")
    served.process.wait_for_log("left test run r1, which is expired")
    assert served.post({}, stamps("r1", 0)) == 409


def test_an_unreachable_store_stops_test_traffic_but_not_production(weir, postgres):
    database = postgres.database()
    with Proxy(postgres.port) as proxy:
        served = Served(weir, "out.jsonl", arguments=["--state", postgres.url(database, proxy.port)])
        weir.run("lane", "open", "r1", "--state", postgres.url(database))
        served.send("r1", [{"n": 1}])
        proxy.cut()
        wait_until(lambda: served.post({}, stamps("r1", 1)) == 409, "the lane's end")
        assert served.post({"n": 2}) == 200
        proxy.restore()
        wait_until(lambda: served.post({}, stamps("r1", 2)) == 200, "the lane's return")
        weir.run("kill", "r1", "--wait", "30s", "--state", postgres.url(database))
    assert read_lines(weir.folder / "out.jsonl") == [{"n": 2}]


def test_a_failing_twin_never_blocks_production(weir, web):
    real, twin = web(), web(lambda _: 503)
    served = Served(weir, {"url": real.url, "twin": twin.url}, buffer="64KiB")
    weir.run("lane", "open", "r1")
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(served.post, {"text": "x" * 200_000}, stamps("r1", 0))
        wait_until(lambda: twin.requests, "the first attempt")
        assert served.post({}, stamps("r1", 1)) == 503
        assert [served.post({"n": n}) for n in range(20)] == [200] * 20
        weir.run("kill", "--wait", "30s")
        assert stuck.result() != 200
    assert [request.json() for request in real.requests] == [{"n": n} for n in range(20)]
