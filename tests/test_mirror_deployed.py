"""`weir mirror` with deployed consumers as its sides, most of which are not weir."""

import contextlib
import json
import random
import threading
import uuid

import pytest
from confluent_kafka import Consumer

from tests.support.comparing import counts, groups, mirror, plan
from tests.support.waiting import wait_until

AMEND = '.order = "\\(.id)-\\($run)-\\($side)-\\($pass)"'


def orders(count):
    return [{"id": n, "order": str(n), "type": ["paid", "sent"][n % 2], "price": n} for n in range(count)]


@contextlib.contextmanager
def in_background(*steps):
    """Calls each of `steps` over and over, on a thread of its own."""
    stop = threading.Event()

    def repeat(step):
        while not stop.wait(0.005):
            step()

    threads = [threading.Thread(target=repeat, args=(step,)) for step in steps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


class Member:
    """A member of a production group. With an affinity it also reads the whole of the topic's twin."""

    def __init__(self, kafka, topic, results, handled, affinity=None, rate=2):
        self.results, self.handled, self.affinity, self.rate = results, handled, affinity, rate
        self.received = []
        self.producer = kafka.producer()
        self.consumers = []
        for source, group in [(topic, topic)] + [(f"{topic}_test", f"{topic}-{affinity}")] * bool(affinity):
            self.consumers.append(
                Consumer(kafka.settings | {"group.id": group, "auto.offset.reset": "earliest"})
            )
            self.consumers[-1].subscribe([source])

    def step(self):
        for message in (
            m for consumer in self.consumers for m in consumer.consume(100, 0.01) if not m.error()
        ):
            headers, order = dict(message.headers() or []), json.loads(message.value())
            self.received.append(order)
            if headers.get("affinity", b"").decode() != self.affinity or order["order"] in self.handled:
                continue
            self.handled.add(order["order"])
            total = order["price"] * (self.rate if order["id"] == 9 else 2)
            invoice = json.dumps({"order": order["order"], "total": total, "invoice": str(uuid.uuid4())})
            self.producer.produce(f"{self.results}_test", invoice, headers=list(headers.items()))
        self.producer.flush()


def test_consumers_with_a_duplicate_check_and_a_third_member_that_sees_nothing(weir, kafka):
    topic, results = kafka.topic(3), kafka.topic()
    kafka.topic(3, f"{topic}_test")
    kafka.topic(1, f"{results}_test")
    kafka.produce(topic, [{"key": order["order"], "value": json.dumps(order)} for order in orders(30)])
    handled = {order["order"] for order in orders(30)}
    members = [Member(kafka, topic, results, handled, *how) for how in [("old",), ("new", 3), ()]]
    outcomes = {"from": {"url": kafka.url(results), "twin": f"{results}_test"}}
    send = {"url": kafka.url(topic), "twin": f"{topic}_test"}
    sides = [{"send": send, "affinity": name, "outcomes": outcomes, "wait": "60s"} for name in ("old", "new")]
    with in_background(*(member.step for member in members)):
        wait_until(lambda: sorted(map(len, kafka.members(topic))) == [1, 1, 1], "three members", 120)
        report = mirror(weir, plan(weir, kafka.url(topic), *sides, amend=AMEND))
    for consumer in (consumer for member in members for consumer in member.consumers):
        consumer.close()
    assert (report["compared"], groups(report), counts(report)) == (
        30,
        {(".total", "changed"): 1},
        {"changed": 1},
    )
    assert not any("-" in order["order"] for order in members[2].received)
    assert (kafka.count(topic), kafka.count(results), len(handled)) == (30, 0, 120)


def test_weirs_own_pipelines_take_part_with_an_affinity(weir, kafka):
    topic, results = kafka.topic(3), kafka.topic()
    invoice = 'if .id == 4 then error("no stock") else {{order, total: (.price * {}), at: now}} end'
    rates = {"old": "2", "new": "(if .id == 9 then 3 else 2 end)", "": "5"}
    for affinity, rate in rates.items():
        steps = [{"dedupe": ".order"}, {"map": invoice.format(rate)}]
        source = {"url": kafka.url(topic), "group": topic}
        path = weir.pipeline(
            source, kafka.url(results), steps, file=f"v{affinity}.yaml", test_lane=not affinity
        )
        weir.start("run", path, *(["--affinity", affinity] if affinity else [])).wait_until_ready(120)
    sides = [{"send": kafka.url(topic), "affinity": name, "wait": "60s"} for name in ("old", "new")]
    report = mirror(weir, plan(weir, orders(30), *sides, amend=AMEND))
    assert (report["compared"], groups(report), counts(report)) == (
        30,
        {(".total", "changed"): 1},
        {"changed": 1},
    )
    assert (kafka.count(topic), kafka.count(results), kafka.count(f"{results}_test")) == (0, 0, 0)


def legacy_side(postgres, table, affinity):
    endpoint = {"url": postgres.url(), "table": table}
    outcome = '{id: .order, status, pending: (.status == "new"), error}'
    return {
        "send": endpoint,
        "production": True,
        "affinity": affinity,
        "affinity_field": "machine",
        "switch_on": "touch $WEIR_AFFINITY.on",
        "switch_off": "rm $WEIR_AFFINITY.on",
        "id": ".order",
        "outcomes": {"from": endpoint, "map": outcome},
        "wait": "60s",
    }


def test_a_legacy_consumer_with_events_and_statuses_in_a_table(weir, postgres):
    table = postgres.table('"order" text PRIMARY KEY, id int, status text, error text, machine text')
    postgres.sql(f"INSERT INTO {table} SELECT n, n, 'done' FROM generate_series(1, 15) n")

    def consume():
        for machine in (path.stem for path in weir.folder.glob("*.on")):
            fails = "id = 3" if machine == "old" else "id IN (3, 8)"
            postgres.sql(
                f"""UPDATE {table} SET status = CASE WHEN {fails} THEN 'failed' ELSE 'done' END,
                    error = CASE WHEN {fails} THEN "order" || ' at Job.cs:line ' || ascii(machine) END
                    WHERE status = 'new' AND machine = %s""",
                [machine],
            )

    arguments = [
        {"url": postgres.url(), "table": table},
        *(legacy_side(postgres, table, n) for n in ("old", "new")),
    ]
    amend = AMEND + ' | .status = "new"'
    refused = weir.run("mirror", plan(weir, *arguments, amend=amend), expect=2)
    assert "side_effects: accepted" in refused.stderr
    assert len(postgres.sql(f"SELECT 1 FROM {table}")) == 15

    with in_background(consume):
        report = mirror(weir, plan(weir, *arguments, amend=amend, side_effects="accepted"))
    assert report["verdict"] == "fail", report.get("reason")
    assert (report["compared"], groups(report)) == (15, {("$status", "changed"): 1, ("$error", "extra"): 1})
    assert list(weir.folder.glob("*.on")) == []


def test_affinity_is_switched_off_when_the_run_fails(weir, postgres):
    table = postgres.table('"order" text, id int CHECK (id < 0), status text, error text, machine text')
    sides = [
        legacy_side(postgres, table, name) | {"switch_off": "touch $WEIR_AFFINITY.off"} for name in ("a", "b")
    ]
    report = mirror(weir, plan(weir, [{"order": "1", "id": 1}], *sides, side_effects="accepted"))
    assert (report["verdict"], "refused" in report["reason"]) == ("aborted", True)
    assert sorted(path.name for path in weir.folder.glob("?.o*")) == ["a.off", "a.on"]


def through_a_log(weir, events, handle, wait="60s", **more):
    """A consumer reads the twin of a file, and logs the outcomes that `handle(event, is_new)` yields."""
    log = weir.folder / "consumer.log.jsonl"
    log.touch()
    read = {}

    def step():
        for path in weir.folder.glob("inbox_test/*/*"):
            with path.open("rb") as file:
                file.seek(read.get(path, 0))
                data = file.read()  # at once, or the rest of a half-written line would pass for a line
            lines = data[: data.rfind(b"\n") + 1].splitlines(keepends=True)
            read[path] = read.get(path, 0) + sum(map(len, lines))
            outcomes = [
                json.dumps({"id": event["load-test-seq"]} | outcome) + "\n"
                for event in map(json.loads, lines)
                for outcome in handle(event, event["affinity"] == "new")
            ]
            with log.open("a") as file:
                file.write("".join(outcomes))

    outcomes = {"from": log.name, "direct": True, "map": "."}
    sides = [
        {"send": "inbox.jsonl", "affinity": name, "outcomes": outcomes, "wait": wait, "settle": "1ms"}
        for name in ("old", "new")
    ]
    with in_background(step):
        return mirror(weir, plan(weir, events, *sides, **more))


def test_dropped_repeated_and_stuck_events_are_told_apart(weir):
    def handle(event, is_new):
        done = {"status": "done", "output": {"id": event["id"], "at": str(uuid.uuid4())}}
        return {1: [], 2: [done, done], 3: [{"pending": True}]}.get(event["id"], [done]) if is_new else [done]

    report = through_a_log(weir, orders(6), handle, wait="4s")
    assert counts(report) == {"missing": 1, "duplicated": 1, "timed_out": 1}


def test_an_outcome_that_comes_after_its_turn_is_timed_out(weir):
    held = []

    def handle(event, is_new):
        outcome = {"id": event["load-test-seq"], "status": "done"}
        if is_new and event["id"] == 1:
            held.append(outcome)
            return []
        return [held.pop(), outcome] if is_new and event["id"] == 20 else [outcome]

    assert counts(through_a_log(weir, orders(21), handle, wait="4s")) == {"timed_out": 1}


def verdicts(report):
    measures = ["median", "p99", "throughput", "error_rate"]
    return {
        (entry["type"], name)
        for entry in report["speed"]
        for name in measures
        if entry[name]["verdict"] == "fail"
    }


@pytest.mark.parametrize(
    ("slowing", "failing"),
    [
        (lambda event: 1.2 if event["type"] == "paid" else 1, {("paid", "median"), ("paid", "throughput")}),
        (lambda event: 1.04, set()),
        (lambda event: 8 if event["id"] % 50 == 0 else 1, {("paid", "p99")}),
    ],
    ids=["a fifth slower", "below the limit", "a slow tail"],
)
def test_speed_is_judged_on_recorded_timings(weir, slowing, failing):
    rng = random.Random(5)
    timings = [[rng.lognormvariate(0, 0.1) * (1 + n / 500) for n in range(2000)] for _ in range(2)]

    def handle(event, is_new):
        yield {
            "status": "done",
            "duration_ms": timings[is_new][event["id"]] * (slowing(event) if is_new else 1),
        }

    report = through_a_log(weir, orders(2000), handle, speed=None, learn_noise=False)
    assert counts(report) == {}
    assert verdicts(report) >= failing
    assert not any(kind == "sent" for kind, _ in verdicts(report))
    assert report["verdict"] == ("fail" if failing else "pass")
