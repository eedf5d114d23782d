"""The generator: its schedule, its measurements and its reports."""

import json
import os
import pty
import signal
import subprocess
import threading
import time
from xml.etree import ElementTree

import pytest

from tests.support.lanes import Served
from tests.support.loading import by_header, failures, is_probe, load, plan, send, sequence
from tests.support.program import PROGRAM, read_lines, write_lines
from tests.support.waiting import free_port, wait_until


def events_of(server):
    return sorted((request for request in server.requests if not is_probe(sequence(request))), key=sequence)


def twin_lines(weir, report, stem="out"):
    files = sorted((weir.folder / f"{stem}_test" / report["run"]).iterdir())
    return [line for path in files for line in read_lines(path)]


def test_rate_times_duration_is_an_exact_count_on_the_planned_times(weir, web):
    server = web()
    write_lines(weir.folder / "sample.jsonl", [{"id": "a", "n": 1}, {"id": "b", "n": 2}])
    stages = [{"rate": 100, "for": "500ms"}, {"ramp_to": 300, "for": "1s"}, {"rate": 0, "for": "100ms"}]
    stages += [{"rate": 30, "for": "100ms"}]
    entry = send(by_header(server), events="sample.jsonl", map='.id = "test-\\($seq)"', stages=stages)
    report = load(weir, plan(weir, [entry]))

    assert report["planned"] == report["sent"] == report["send_latency_ms"]["count"] == 50 + 200 + 3
    events = events_of(server)
    assert [e.json() for e in events] == [{"id": f"test-{n}", "n": 2 - n % 2} for n in range(1, 254)]
    assert {e.headers["load-test-id"] for e in events} == {report["run"]}
    times = [int(e.headers["src-timestamp"]) - int(events[0].headers["src-timestamp"]) for e in events]
    # Half-way up the ramp, 75 of its events have been due.
    assert [times[i] for i in (1, 50, 125, 250)] == pytest.approx([10, 500, 1000, 1600], abs=1)
    assert len(server.requests) == len(events) + 1


def test_one_stall_shows_in_p99_although_only_one_request_saw_it(weir, web):
    server = web(lambda request: time.sleep(1.4 if sequence(request) == 10 else 0) or 200)
    entry = send(by_header(server), rate=200, seconds=2, connections=1)
    report = load(weir, plan(weir, [entry], thresholds={"p99": "500ms"}), expect=3)
    assert report["send_latency_ms"]["p99"] >= 1380
    assert failures(report) == {"p99"}


def test_a_slow_answer_does_not_hold_up_the_next_request(weir, web):
    all_came = threading.Barrier(50, timeout=60)
    server = web(lambda request: 200 if is_probe(sequence(request)) or all_came.wait() >= 0 else 500)
    assert load(weir, plan(weir, [send(by_header(server), rate=100, seconds=0.5)]))["sent"] == 50


def test_falling_short_of_the_rate_cannot_pass(weir, web):
    server = web(lambda _: time.sleep(0.02) or 200)
    entry = send(by_header(server), rate=400, seconds=0.25, connections=1)
    report = load(weir, plan(weir, [entry], thresholds={"p99": "1h"}), expect=3)
    [check] = [check for check in report["checks"] if check["verdict"] == "fail"]
    assert check["name"] == "rate" and "fell short" in check["details"][0]


def test_a_failed_request_is_an_error_and_is_not_repeated(weir, web):
    server = web(lambda request: (503, b"busy") if sequence(request) % 10 == 0 else 200)
    report = load(weir, plan(weir, [send(by_header(server), rate=100)]), expect=3)
    assert (report["sent"], report["errors"], failures(report)) == (90, 10, {"errors"})
    assert "503" in report["send"][0]["first_error"]
    assert len(events_of(server)) == 100
    load(weir, plan(weir, [send(by_header(server), rate=100)], thresholds={"errors": "10%"}))


def test_latencies_keep_fractions_of_a_millisecond(weir):
    latency = load(weir, plan(weir, [send("out.jsonl", seconds=0.5)]))["send_latency_ms"]
    assert any(latency[name] % 1 for name in ("p50", "p90", "p95", "p99", "max"))


def test_files_are_written_at_a_byte_rate_and_only_to_the_twin(weir):
    entry = send("out.jsonl", rate="100KB/s", seconds=0.5, map='{text: ("x" * 88)}')
    report = load(weir, plan(weir, [entry]))
    assert report["sent"] == 500  # each line has 100 bytes
    assert len(twin_lines(weir, report)) == 501
    assert not (weir.folder / "out.jsonl").exists()


def test_memory_does_not_grow_with_the_number_of_events(weir):
    def peak(count):
        entry = send("out.jsonl", rate=count, seconds=1, map="{}")
        path = plan(weir, [entry], [{"from": "out.jsonl"}], timeout="2m")
        running = weir.start("load", path, "--json")
        _, _, usage = os.wait4(running.process.pid, 0)
        assert json.loads(running.stdout)["watch"][0]["received"] == count
        return usage.ru_maxrss * 1024

    assert peak(1_500_000) - peak(100_000) < 25e6


def test_an_interrupted_run_still_writes_its_report(weir, web):
    server = web()
    running = weir.start(
        "load", plan(weir, [send(by_header(server), seconds=600)]), "--json", "--junit", "r.xml"
    )
    wait_until(lambda: len(server.requests) > 20, "events")
    assert running.stop(signal.SIGINT) == 1
    report = json.loads(running.stdout)
    assert (report["verdict"], report["reason"], report["planned"]) == ("aborted", "interrupted", 120_000)
    assert 0 < report["sent"] < 120_000
    assert ElementTree.parse(weir.folder / "r.xml").getroot().get("errors") == "1"
    assert json.loads(weir.run("report", "--json", expect=1).stdout) == report


def test_reports_are_kept_in_every_form(weir):
    path = plan(weir, [send("out.jsonl", seconds=0.2)], [{"from": "out.jsonl", "expect": 2}], timeout="2s")
    text = weir.run("load", path, "--run", "first", expect=3).stdout
    assert "40 of 80 received, 40 lost" in text and "FAIL  watch out.jsonl: lost" in text
    assert weir.run("report", "first", "--junit", "r.xml", expect=3).stdout == text
    failed = [
        case.get("name") for case in ElementTree.parse(weir.folder / "r.xml").iter("testcase") if len(case)
    ]
    assert "lost" in failed and "errors" not in failed
    assert "choose another name" in weir.run("load", path, "--run", "first", expect=2).stderr
    assert "no report" in weir.run("report", "other", expect=1).stderr


def test_a_terminal_shows_the_test_as_it_goes(weir):
    ours, theirs = pty.openpty()
    path = plan(weir, [send("out.jsonl", seconds=600)], [{"from": "out.jsonl"}])
    with subprocess.Popen(
        [PROGRAM, "load", path], env=weir.env, stdout=subprocess.PIPE, stderr=theirs
    ) as running:
        os.close(theirs)
        shown = b""
        while b"awaited  watch out.jsonl" not in shown:
            shown += os.read(ours, 4096)
        running.terminate()
    os.close(ours)
    assert b"of 600 s" in shown and b"\x1b[J" in shown


def test_a_dry_run_prints_the_twins_and_touches_nothing(weir):
    service = {"url": f"http://127.0.0.1:{free_port()}/in", "twin": "header"}
    seed = {"to": "prices.csv", "map": "{}", "count": 5}
    path = plan(weir, [send(service), send("inbox/")], [{"from": "out.jsonl"}], seed=seed)
    printed = json.loads(weir.run("load", path, "--dry-run", "--json").stdout)["addresses"]
    assert [(a["role"], a["address"].removeprefix(str(weir.folder))) for a in printed] == [
        ("seed", "/prices_test/RUN/*.csv"),
        ("send", service["url"]),
        ("send", "/inbox_test/RUN/"),
        ("watch", "/out_test/RUN/*.jsonl"),
    ]
    assert list(weir.folder.iterdir()) == [path]


def test_a_dry_run_prints_what_the_running_pipelines_would_write(weir):
    Served(weir, ["out.jsonl", {"url": "real.jsonl", "twin": "none"}], dead_letters="bad.jsonl")
    Served(weir, "apart.jsonl", file="apart.yaml", test_lane=False)
    path = plan(weir, [send("inbox/")])

    def written():
        printed = json.loads(weir.run("load", path, "--dry-run", "--run", "r1", "--json").stdout)["addresses"]
        return {
            (a["pipeline"], a["address"].removeprefix(str(weir.folder)))
            for a in printed
            if a["role"] == "write"
        }

    assert wait_until(written, "the pipeline") == {
        ("pipeline", "/out_test/r1/*.jsonl"),
        ("pipeline", "/bad_test/r1/*.jsonl"),
    }
    assert not list(weir.folder.glob("*_test"))


def test_a_recorded_request_is_sent_as_it_was_made(weir, web):
    server = web()
    log = [
        {
            "method": "GET",
            "path": "/a b",
            "query": {"q": "x&y"},
            "headers": {"accept": "text/html", "host": "shop"},
        },
        {"method": "PUT", "path": "/cart", "headers": {"load-test-id": "earlier"}, "body": {"n": 1}},
    ]
    write_lines(weir.folder / "log.jsonl", log)
    report = load(weir, plan(weir, [send(by_header(server, ""), rate=20, seconds=0.1, events="log.jsonl")]))
    first, second = events_of(server)
    assert (first.method, first.target, first.headers["accept"]) == ("GET", "/a%20b?q=x%26y", "text/html")
    assert first.headers.get_all("host") == [server.url.removeprefix("http://")]
    assert (second.method, second.target, second.json()) == ("PUT", "/cart", {"n": 1})
    assert second.headers.get_all("load-test-id") == [report["run"]]


def test_the_limit_is_found_and_the_stage_that_gave_way_is_named(weir, web):
    times = []

    def answer(request):
        """Fails any event that was planned under 20 ms after the one before."""
        times.append(int(request.headers["src-timestamp"]))
        return 503 if sequence(request) > 1 and len(times) > 1 and times[-1] - times[-2] < 20 else 200

    entry = send(by_header(web(answer)), rate=20, seconds=0.2, connections=1, name="shop")
    path = plan(weir, [entry], thresholds={"errors": "40%"})

    def search():
        """Nothing if a busy machine, and not the service, set the limit."""
        result = weir.run("load", path, "--find-limit", "--json", expect=None)
        return "fell short" not in result.stderr and json.loads(result.stdout)

    report = wait_until(search, "an undisturbed search", 120)
    assert report["verdict"] == "pass"
    limit = report["limit"]
    assert [round["rate"] for round in limit["rounds"]][:3] == [20, 40, 80]
    assert 40 <= limit["rate"] < limit["gave_way"]["rate"] <= 1.1 * limit["rate"] <= 60
    assert limit["gave_way"]["stage"] == "send shop"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"to": "http://127.0.0.1:1/events"}, "has no twin"),
        ({"stages": [{"for": "1s"}]}, "needs a `rate` or a `ramp_to`"),
        ({"stages": [{"rate": "fast", "for": "1s"}]}, "expected events a second"),
        ({"stages": [{"rate": 0, "for": "1s"}]}, "no event at all"),
        ({"map": "1, 2"}, "yields 2 values"),
        ({"events": "broken.jsonl"}, "broken.jsonl line 2"),
        ({"events": "empty.jsonl"}, "holds no events"),
        ({"thresholds": {"lost": "few"}}, "expected a whole number"),
        ({"stagse": []}, 'did you mean "stages"'),
    ],
)
def test_a_bad_plan_is_refused_before_a_run_is_opened(weir, change, message):
    (weir.folder / "broken.jsonl").write_text('{"id": 1}\n{"id":\n')
    (weir.folder / "empty.jsonl").touch()
    assert message in weir.run("load", plan(weir, [send("out.jsonl") | change]), expect=2).stderr
    assert weir.run("lane", "list").stdout == ""


def test_init_writes_a_plan_that_works(weir):
    weir.run("init", "load")
    assert "a valid load" in weir.run("check", "load.yaml").stdout
    assert load(weir, "load.yaml")["watch"][0]["received"] == 1200
