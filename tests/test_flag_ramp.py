import contextlib
import json
import threading
import time

import pytest
import yaml

from tests.support.examples import example
from tests.support.flags import evaluate, history
from tests.support.http_client import request
from tests.support.program import read_lines
from tests.support.waiting import free_port, wait_until


@contextlib.contextmanager
def orders_flowing(url):
    """Posts the example's orders, for two minutes at most. Yields those that have been answered."""
    sent, done = [], threading.Event()

    def send():
        for first in range(0, 1_200_000, 200):
            numbers = range(first, first + 200)
            orders = [
                {"id": n, "customer": n % 997, "price": 20, "discount": 5 if n % 10 else None}
                for n in numbers
            ]
            assert request(url, "\n".join(map(json.dumps, orders))).status < 500
            sent.extend(orders)
            if done.wait(0.02):
                return

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield sent
    finally:
        done.set()
        sender.join()


def start_example(weir, mapping=None):
    example(weir, "rollout")
    weir.env["ORDERS"] = f"127.0.0.1:{free_port()}"
    if mapping:
        weir.pipeline("channel://v2", "totals-v2.jsonl", [{"map": mapping}], file="v2.yaml")
    running = weir.start("run", "router.yaml", "v1.yaml", "v2.yaml")
    running.wait_for_log("router: ready")
    return running, f"http://{weir.env['ORDERS']}/orders"


def plan(weir, *percents, length="1s", **more):
    """With a floor under the latency that a busy machine does not reach."""
    stages = [{"percent": percent, "for": length} for percent in percents]
    document = {"flag": "order-totals", "stages": stages, **more}
    document["limits"] = {"p99_floor": "1m"} | more.get("limits", {})
    (weir.folder / "plan.yaml").write_text(yaml.safe_dump(document))
    return "plan.yaml"


PIPELINES = {"old": {"pipeline": "v1"}, "new": {"pipeline": "v2"}}
SOUND = "{id, total: (.price - (.discount // 0))}"


def ramp(weir, path, expect):
    return json.loads(weir.run("flag", "ramp", path, "--json", expect=expect).stdout)


def failures(report):
    return [check["name"] for check in report["checks"] if check["verdict"] == "fail"]


def is_rolled_back(weir):
    first, *_, last = history(weir, "order-totals")
    return last["definition"] == first["definition"]


def test_the_example_rolls_its_faulty_pipeline_back_and_loses_no_event(weir):
    running, url = start_example(weir)
    with orders_flowing(url) as sent:
        report = ramp(weir, "ramp.yaml", expect=3)
        assert (report["verdict"], report["rolled_back"], failures(report)[0]) == ("fail", True, "errors")
        assert [stage["percent"] for stage in report["stages"]] == [10]
        assert is_rolled_back(weir)

        def old_has_every_customer_again():
            last_round = range(len(sent) - 1000, len(sent))
            return ids(weir, "v1") >= set(last_round)

        wait_until(old_has_every_customer_again, "the rollback to take effect")
    assert running.stop() == 0
    assert ids(weir, "v2") and weir.dead_letters()
    mended = weir.folder / "v2.yaml"
    mended.write_text(mended.read_text().replace("- .discount", "- (.discount // 0)"))
    weir.run("dead-letters", "replay", "v2.yaml")
    totals = read_lines(weir.folder / "totals-v1.jsonl") + read_lines(weir.folder / "totals-v2.jsonl")
    wanted = [{"id": order["id"], "total": 20 - (order["discount"] or 0)} for order in sent]
    assert sorted(totals, key=lambda total: total["id"]) == wanted


def ids(weir, pipeline):
    return {row["id"] for row in read_lines(weir.folder / f"totals-{pipeline}.jsonl")}


def test_a_sound_pipeline_reaches_everyone_and_one_step_takes_it_all_back(weir):
    _, url = start_example(weir, SOUND)
    with orders_flowing(url):
        report = ramp(weir, plan(weir, 20, 100, **PIPELINES), expect=0)
    assert [(stage["percent"], stage["verdict"]) for stage in report["stages"]] == [
        (20, "pass"),
        (100, "pass"),
    ]
    assert all(
        report["stages"][0]["new"][figure] > 0 for figure in ("records", "p99_ms", "cpu_us_per_record")
    )
    assert evaluate(weir, "order-totals", "--key", "anyone")["variant"] == "new"
    weir.run("flag", "rollback", "order-totals")
    assert is_rolled_back(weir)


def test_a_costly_pipeline_is_rolled_back(weir):
    _, url = start_example(weir, "{id, total: (reduce range(20000) as $n (.price; . + $n))}")
    with orders_flowing(url):
        report = ramp(weir, plan(weir, 20, **PIPELINES, limits={"cpu": 3}), expect=3)
    assert failures(report) == ["cpu"] and is_rolled_back(weir)


@pytest.mark.parametrize(
    ("more", "failure"), [({}, "errors"), ({"limits": {"errors": "100%"}, "guard": {"errors": 0}}, "guard")]
)
def test_variants_within_one_pipeline(weir, more, failure):
    url = f"http://127.0.0.1:{free_port()}/"
    flag = {"name": "order-totals", "key": ".customer", "default": "old"}
    steps = [{"flag": flag}, {"map": 'if $variant == "new" then .price - .discount end'}]
    weir.start("run", weir.pipeline(url, "out.jsonl", steps)).wait_until_ready()
    with orders_flowing(url):
        report = ramp(weir, plan(weir, 30, length="1m", **more), expect=3)
    assert failures(report) == [failure] and is_rolled_back(weir)


def test_no_traffic_is_no_pass(weir):
    start_example(weir)
    report = ramp(weir, plan(weir, 10, **PIPELINES, length="100ms", patience="100ms"), expect=3)
    assert report["verdict"] == "inconclusive" and is_rolled_back(weir)


def test_a_signal_rolls_back_and_a_change_by_someone_else_stands(weir):
    start_example(weir)
    path = plan(weir, 10, 50, **PIPELINES, length="1m")
    ramping = weir.start("flag", "ramp", path)
    ramping.wait_for_log("10% get new")
    assert ramping.stop() == 1 and is_rolled_back(weir)

    ramping = weir.start("flag", "ramp", path)
    ramping.wait_for_log("10% get new")
    weir.run("flag", "set", "order-totals", "--percent", "20", "--reason", "by hand")
    assert ramping.wait() == 1 and "someone else has changed the flag (by hand)" in ramping.stdout
    assert history(weir, "order-totals")[-1]["reason"] == "by hand"
    assert "20% already" in weir.run("flag", "ramp", path, expect=2).stderr


def test_variants_that_only_prometheus_knows(weir, web, prometheus):
    def metrics(_):
        records = int(time.monotonic() * 1000)
        lines = [f'records{{job_version="{version}"}} {records}' for version in ("old", "new")]
        lines += ['p99{job_version="old"} 0.2', 'p99{job_version="new"} 0.9']
        return 200, "".join(f"{line}\n" for line in lines).encode()

    server = prometheus(web(metrics).server_port)
    wait_until(lambda: server.query("p99"), "the first scrape", timeout=120)

    def side(version):
        queries = {name: f'{name}{{job_version="{version}"}}' for name in ("records", "p99")}
        return {"prometheus": server.url, "queries": queries | {"errors": "errors or vector(0)"}}

    report = ramp(
        weir, plan(weir, 10, old=side("old"), new=side("new"), limits={"p99_floor": "1ms"}), expect=3
    )
    assert failures(report) == ["p99"] and is_rolled_back(weir)
    assert [report["stages"][0][version]["p99_ms"] for version in ("old", "new")] == [200, 900]


@pytest.mark.parametrize(
    ("percents", "more", "message"),
    [
        ([50, 10], {}, "higher percentage"),
        ([100], {}, "below 100%"),
        ([10], {"limits": {"cpu": 2}}, "needs a `pipeline`"),
        ([10], {"limits": {"errors": 5}}, "as a percentage"),
        ([10], {"new": {"prometheus": "http://127.0.0.1:9"}}, "`queries`"),
    ],
)
def test_a_faulty_plan_is_refused(weir, percents, more, message):
    assert message in weir.run("check", plan(weir, *percents, **more), expect=2).stderr


def test_init_writes_a_valid_plan(weir):
    weir.run("init", "ramp", "plan.yaml")
    assert weir.run("check", "plan.yaml").stdout == "plan.yaml: a valid ramp\n"
