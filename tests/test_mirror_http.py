"""`weir mirror` with HTTP services as its sides, and its runs as jobs."""

import collections
import itertools
import json
import signal
import threading
import uuid

import pytest

from tests.support.comparing import counts, groups, mirror, plan
from tests.support.waiting import free_port, wait_until


def events(count):
    return [{"id": n} for n in range(count)]


def service(server, **more):
    return {"url": server.url + "/orders", "twin": "header"} | more


def echo(request):
    return 200, request.json() | {"receipt": str(uuid.uuid4())}


def test_status_body_and_headers_are_compared_at_the_twin(weir, web):
    def changed(request):
        number = request.json()["id"]
        if number == 3:
            return 500, {"error": "boom"}
        return (
            200,
            echo(request)[1] | ({"id": -1} if number == 5 else {}),
            {"X-Cache": "hit"} if number == 7 else {},
        )

    production, old, new = web(), web(echo), web(changed)
    candidate = service(production, twin=new.url + "/orders", in_flight=4)
    report = mirror(weir, plan(weir, events(30), service(old), candidate))
    assert groups(report) == {
        ("$status", "changed"): 1,
        (".id", "changed"): 1,
        ('$headers."x-cache"', "extra"): 1,
    }
    assert (len(production.requests), len(old.requests), len(new.requests)) == (0, 60, 30)
    assert {request.headers["load-test-id"] for request in old.requests + new.requests} == {report["run"]}


def test_a_map_makes_outcomes_of_responses(weir, web):
    old = service(
        web(lambda request: (200, {"data": request.json()})), map="{status: $meta.status, output: .data}"
    )
    new = service(web(lambda request: (200, request.json())), map="{status: $meta.status, output: .}")
    assert mirror(weir, plan(weir, events(3), old, new))["verdict"] == "pass"
    report = mirror(weir, plan(weir, events(3), old, new | {"map": "{outptu: .}"}))
    assert 'unknown member "outptu"' in report["reason"]


def test_status_is_never_noise(weir, web):
    numbers = itertools.count()
    flaky = web(lambda _: 200 if next(numbers) < 5 else 202)
    report = mirror(weir, plan(weir, events(5), service(flaky), service(web(lambda _: 202))))
    assert groups(report) == {("$status", "changed"): 5}


def test_a_recorded_request_keeps_its_method_path_and_query(weir, web):
    server = web()
    recorded = [
        {"method": "PUT", "path": "/a b", "query": {"q": "1&2"}, "headers": {"x-tenant": "t"}, "body": 1}
    ]
    both = {"url": server.url, "twin": "header"}
    assert mirror(weir, plan(weir, recorded, both, both))["verdict"] == "pass"
    seen = {(r.method, r.target, r.headers["x-tenant"], r.body) for r in server.requests}
    assert seen == {("PUT", "/a%20b?q=1%262", "t", b"1")}


def test_a_request_that_gets_no_answer_is_timed_out(weir, web):
    release = threading.Event()
    slow = web(lambda request: 200 if request.json()["id"] != 1 or release.wait(60) else 500)
    report = mirror(weir, plan(weir, events(3), service(web()), service(slow, timeout="3s")))
    release.set()
    assert counts(report) == {"timed_out": 1}


def test_a_service_that_is_down_aborts_the_run(weir, web):
    down = {"url": f"http://127.0.0.1:{free_port()}/", "twin": "header"}
    report = mirror(weir, plan(weir, events(3), service(web()), down))
    assert report["verdict"] == "aborted"
    assert report["reason"].startswith("candidate: ")


def test_a_twin_that_is_production_is_refused(weir, web):
    server = web()
    report = mirror(weir, plan(weir, events(3), service(web()), service(server, twin=server.url + "/orders")))
    assert "is a production address" in report["reason"]
    assert server.requests == []


@pytest.mark.parametrize("ending", ["crash", "kill switch", "signal"])
def test_a_job_shows_its_progress_and_resumes(weir, web, ending):
    reached, release, seen = threading.Event(), threading.Event(), collections.Counter()

    def answer(request):
        """Skips an order that it has seen. The candidate has a defect before the stop and one after it."""
        event = request.json()
        seen[event["order"]] += 1
        if event["id"] == 70 and not release.is_set():
            reached.set()
            release.wait(60)
        wrong = "candidate" in event["order"] and event["id"] in (5, 95)
        return 200, {"skipped": seen[event["order"]] > 1, "wrong": wrong}

    both = service(web(answer))
    path = plan(weir, events(100), both, both, amend='.order = "\\(.id) \\($run) \\($side) \\($pass)"')
    running = weir.start("mirror", path, "--json")
    wait_until(reached.is_set, "the fourth turn", 60)
    (job,) = json.loads(weir.run("mirror", path, "--jobs", "--json").stdout)["jobs"]
    assert (job["state"], job["done"], job["events"]) == ("running", 60, 100)

    if ending == "kill switch":
        weir.run("kill")
    else:
        running.stop(signal.SIGKILL if ending == "crash" else signal.SIGINT)
    if ending != "crash":
        assert running.wait() == 1
        stopped = json.loads(running.stdout)
        assert (stopped["verdict"], stopped["compared"], stopped["changed"]) == ("aborted", 60, 1)
    release.set()

    report = mirror(weir, path, "--resume", job["run"])
    assert (report["run"], report["compared"], groups(report)) == (
        job["run"],
        100,
        {(".wrong", "changed"): 2},
    )
    assert sum(order.startswith("5 ") for order in seen) == 3
    path.write_text(path.read_text() + "limit: 5\n")
    assert "has changed" in weir.run("mirror", path, "--resume", "last", expect=2).stderr
