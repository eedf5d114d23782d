"""`weir mirror` with pipeline files as its sides."""

import itertools
import json
import random
import xml.etree.ElementTree as ET

import pytest

from tests.support.comparing import counts, groups, mirror, plan
from tests.support.examples import example
from tests.support.program import write_lines

INVOICE = "{id, total: (.price * 2), at: now, trace: uuid, shard: (uuid | .[:1])}"


def side(weir, name, *steps, to="unwritten.jsonl"):
    steps = [{"map": step} if isinstance(step, str) else step for step in steps]
    return {"pipeline": weir.pipeline("unread.jsonl", to, steps, file=f"{name}.yaml").name}


def compare(weir, events, old, new, **more):
    return mirror(weir, plan(weir, events, side(weir, "old", old), side(weir, "new", new), **more))


def orders(count):
    return [{"id": n, "type": ["paid", "sent"][n % 2], "price": n % 97} for n in range(count)]


@pytest.fixture(scope="module")
def timed_orders(tmp_path_factory):
    """Each has five recorded timings, from a machine that drifts and has spells of luck."""
    rng, events = random.Random(5), orders(100_000)
    for event in events:
        if event["id"] % 500 == 0:
            luck = [rng.lognormvariate(0, 0.05) * (1 + event["id"] / 50_000) for _ in range(5)]
        event["ms"] = [round(spell * rng.lognormvariate(0, 0.3), 3) for spell in luck]
    return str(write_lines(tmp_path_factory.mktemp("orders") / "orders.jsonl", events))


def test_planted_faults_are_found_among_100000_noisy_events(weir, timed_orders):
    fail = 'if .id % 5000 == 11 then error("{} for request \\(uuid) at Billing.java:{}") end'
    old = side(weir, "old", fail.format("no stock", 10), INVOICE) | {"duration_ms": ".ms[0]"}
    new = side(
        weir,
        "new",
        {"filter": ".id != 70000"},
        fail.format('\\(if .id == 55011 then "no price" else "no stock" end)', 99),
        INVOICE + " | if .id % 10000 == 4 then .total += 1 end",
    ) | {"duration_ms": '.ms[1] * if .type == "sent" then 1.2 else 1 end'}
    path = plan(weir, timed_orders, old, new, speed=None)
    report = mirror(weir, path)
    assert (report["verdict"], report["compared"]) == ("fail", 100_000)
    assert counts(report) == {"changed": 11, "missing": 1}
    assert groups(report) == {(".total", "changed"): 10, ("$error", "changed"): 1}
    assert report["differences"][0]["types"] == {"paid": 10}
    assert report["examples"]["missing"] == ["70000"]
    assert {noise["path"] for noise in report["noise"]} == {".at", ".trace", ".shard"}
    speed = {entry["type"]: entry["median"] for entry in report["speed"]}
    assert (speed["sent"]["verdict"], speed["paid"]["verdict"]) == ("fail", "pass")
    assert speed["sent"]["low_percent"] < 20 < speed["sent"]["high_percent"]
    assert not list(weir.folder.glob("unwritten*"))
    assert weir.dead_letters() == []

    side(weir, "new", fail.format("no stock", 7), INVOICE + " | if .id == 4 then .total += 1 end")
    again = mirror(weir, path, "--again", report["run"])
    assert (again["compared"], groups(again)[".total", "changed"]) == (12, 1)
    assert set(groups(again)) == {(".total", "changed")}


def test_twenty_runs_of_a_version_against_itself_report_nothing(weir, timed_orders):
    version = side(weir, "only", INVOICE.replace("now", "now, ms: (now * 1000 | floor), s: (now | floor)"))
    for timings in itertools.permutations(range(5), 2):
        sides = [version | {"duration_ms": f".ms[{number}]"} for number in timings]
        path = plan(weir, timed_orders, *sides, speed=None)
        report = mirror(weir, path)
        assert (report["verdict"], report["speed"][0]["events"]) == ("pass", 100_000), timings
    assert len(json.loads(weir.run("mirror", path, "--jobs", "--json").stdout)["jobs"]) == 10


def test_presence_and_type_of_noise_are_still_compared(weir):
    report = compare(weir, orders(4), "{a: uuid, b: uuid, c: uuid}", "{a: 1, c: uuid}")
    assert groups(report) == {(".a", "type"): 4, (".b", "missing"): 4}


def test_what_varies_only_in_the_new_version_is_no_noise(weir):
    assert groups(compare(weir, orders(4), '{a: "x"}', "{a: uuid}")) == {(".a", "changed"): 4}


def test_noise_in_some_events_hides_no_defect_in_others(weir):
    old = '{a: (if .type == "paid" then uuid else "x" end), b: (if .id == 0 then uuid else "x" end)}'
    report = compare(weir, orders(200), old, f'.id as $id | {old} | .b = "y" | if $id == 7 then .a = "y" end')
    assert groups(report) == {(".a", "changed"): 1, (".b", "changed"): 199}


def test_without_learning_noise_is_a_difference(weir):
    assert counts(compare(weir, orders(50), "{a: uuid}", "{a: uuid}", learn_noise=False)) == {"changed": 50}


def test_amended_values_are_not_changes_but_a_defect_beside_them_is(weir):
    amend = '.order = "\\(.id)-\\($run)-\\($side)-\\($pass)"'
    amend += ' | .n = .id + if $side == "primary" then 100 else 200 end'
    old = 'if .id == 2 then error("bad \\(.order)") else {n, link: "/orders/\\(.order)/pay"} end'
    assert compare(weir, orders(5), old, old, amend=amend)["verdict"] == "pass"
    report = compare(weir, orders(5), old, old.replace("/pay", "/cancel"), amend=amend)
    assert groups(report) == {(".link", "changed"): 4}


def test_missing_extra_and_duplicated_are_counted_apart_from_changed(weir):
    new = "if .id == 0 then empty elif .id == 2 then ., . elif .id == 3 then ., 7"
    new += ' elif .id == 4 then error("no") end'
    report = compare(weir, orders(6), "select(.id != 1)", new)
    assert counts(report) == {"missing": 1, "extra": 1, "duplicated": 1, "changed": 2}
    assert groups(report) == {("$outputs", "extra"): 1, ("$status", "changed"): 1, ("$error", "extra"): 1}


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("at Order.java:12 in Cart@1b6d3586", "at Order.java:140 in Cart@4554617c", True),
        ("10.0.0.1:5432 refused 0x7ffe12, line 3", "10.9.0.77:6432 refused 0xabc, line 31", True),
        ("user id=12 at 2026-01-02T03:04:05Z", "user id=977 at 2026-01-02T03:04:06.5Z", True),
        ("limit of 100000 passed", "limit of 200000 passed", False),
        ("NullPointerException", "IllegalStateException", False),
    ],
)
def test_errors_are_normalised(weir, old, new, same):
    report = compare(weir, orders(1), f'error("{old}")', f'error("{new}")')
    assert groups(report) == ({} if same else {("$error", "changed"): 1})


def test_an_error_with_a_random_word_is_still_compared(weir):
    error = 'error("worker \\(uuid | .[:7]) {}")'
    assert counts(compare(weir, orders(50), error.format("is busy"), error.format("is busy"))) == {}
    assert counts(compare(weir, orders(50), error.format("is busy"), error.format("is gone"))) == {
        "changed": 50
    }


def test_keys_headers_and_sinks_are_compared_and_a_recording_is_restored(weir):
    events = [{"key": "k", "headers": {"tenant": "a"}, "body": {"n": 1}}]
    sinks = [{"url": "a.jsonl", "name": "small", "when": ".n < 5"}, {"url": "b.jsonl", "name": "all"}]
    old = side(weir, "old", {"set": {"headers": {"via": "$headers.tenant"}}}, to=sinks)
    sinks[0]["when"] = ".n < 1"
    new = side(weir, "new", {"set": {"key": '$key + "2"', "headers": {"via": '"b"'}}}, to=sinks)
    report = mirror(weir, plan(weir, events, old, new))
    assert set(groups(report)) == {("$key", "changed"), ("$headers.via", "changed"), ("$outputs", "missing")}
    rules = [{"path": path, "ignore": True} for path in ("$key", "$headers.Via", "$outputs")]
    assert mirror(weir, plan(weir, events, old, new, rules=rules))["verdict"] == "pass"


def test_outputs_may_come_in_any_order_by_rule(weir):
    versions = ["{n: (1, 2)}", "{n: (2, 1)}"]
    assert counts(compare(weir, orders(2), *versions)) == {"changed": 2}
    assert counts(compare(weir, orders(2), *versions, rules=[{"path": "$outputs", "unordered": True}])) == {}


def test_the_sides_share_each_lookups_answer(weir, web):
    numbers = itertools.count()
    server = web(lambda _: (200, {"stock": next(numbers)}))
    lookup = {"lookup": {"from": server.url + "/stock/{key}", "key": ".id", "into": ".found"}}
    report = mirror(weir, plan(weir, orders(30), side(weir, "old", lookup), side(weir, "new", lookup)))
    assert (report["verdict"], report["noise"], len(server.requests)) == ("pass", [], 30)


def test_a_side_runs_in_the_test_lane(weir, web):
    real, twin = web(lambda _: (200, {"in": "production"})), web(lambda _: (200, {"in": "twin"}))
    store = {"url": real.url + "/{key}", "twin": twin.url + "/{key}"}
    lookup = {"lookup": {"from": store, "key": ".id", "into": ".found"}}
    new = side(weir, "new", lookup, '{run: $headers["load-test-id"], found}')
    report = mirror(weir, plan(weir, orders(1), side(weir, "old", '{found: {in: "twin"}}'), new))
    [group] = report["differences"]
    assert (group["path"], group["examples"][0]["actual"]) == (".run", report["run"])
    assert (len(real.requests), len(twin.requests)) == (0, 1)


def test_a_lookup_needs_no_twin_and_creates_none(weir, postgres):
    table = postgres.table("id int PRIMARY KEY, n int")
    postgres.sql(f"INSERT INTO {table} VALUES (0, 7)")
    lookup = {"lookup": {"from": {"url": postgres.url(), "table": table}, "key": ".id", "into": "."}}
    path = plan(weir, orders(1), side(weir, "old", "7"), side(weir, "new", lookup, ".n"))
    assert mirror(weir, path)["verdict"] == "pass"
    assert postgres.sql(f"SELECT to_regclass('{table}_test') AS twin") == [{"twin": None}]


def test_a_side_reads_flags_from_the_state_store(weir):
    weir.run("flag", "set", "fast", "--variants", "new,old")
    flag = {"flag": {"name": "fast", "key": ".id", "default": "old"}}
    path = plan(weir, orders(2), side(weir, "old", '"new"'), side(weir, "new", flag, "$variant"))
    assert mirror(weir, path)["verdict"] == "pass"


def test_a_queues_messages_are_borrowed_and_all_given_back(weir, aws):
    queue, version = aws.queue(), side(weir, "old", ".")
    for order in orders(25):
        queue.send(order)
    path = plan(weir, queue.endpoint(), version, version)
    assert "borrow: true" in weir.run("mirror", path, expect=2).stderr
    report = mirror(weir, plan(weir, queue.endpoint(borrow=True), version, version, limit=25))
    assert (report["compared"], queue.counts()) == (25, (25, 0))

    guarded = aws.queue(RedrivePolicy=json.dumps({"deadLetterTargetArn": queue.arn, "maxReceiveCount": 1}))
    path = plan(weir, guarded.endpoint(borrow=True), version, version)
    assert "redrive policy" in weir.run("mirror", path, expect=2).stderr


def test_steps_keep_their_state_between_turns_and_windows_close_at_the_end(weir):
    old = side(weir, "old", {"dedupe": ".price"}, {"window": {"count": 40}}, "length")
    assert mirror(weir, plan(weir, orders(300), old, old))["verdict"] == "pass"
    new = side(weir, "new", {"dedupe": ".price"}, {"window": {"count": 40}}, "[length, 40] | max")
    (group,) = mirror(weir, plan(weir, orders(300), old, new))["differences"]
    assert (group["count"], group["examples"][0]["expected"]) == (1, 17)


@pytest.mark.parametrize(
    ("choice", "compared"),
    [
        ({"filter": '.type == "paid"', "limit": 30}, [30]),
        ({"types": ["sent"]}, [500]),
        ({"time": ".id * 1000", "since": "1970-01-01T00:01:00Z", "until": "1970-01-01T00:02:00Z"}, [60]),
        ({"sample": 25}, [25]),
        ({"sample": "10%"}, range(60, 140)),
    ],
)
def test_choosing_events(weir, choice, compared):
    assert compare(weir, orders(1000), ".", ".", **choice)["compared"] in compared


def test_a_window_of_a_topic_with_key_value_payloads(weir, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, [{"value": f"id={n}|n=1", "timestamp": 1000 * (n + 1)} for n in range(100)])
    events = {
        "url": kafka.url(topic),
        "format": "kv",
        "since": "1970-01-01T00:00:11Z",
        "until": "1970-01-01T00:00:31Z",
    }
    report = compare(
        weir, events, ".", 'if .id | startswith("12-") then .n = "2" end', amend='.id += "-" + $side'
    )
    assert (report["compared"], report["examples"]["changed"]) == (20, ["12"])


def test_no_events_is_inconclusive_and_unreadable_ones_fail(weir):
    assert compare(weir, orders(3), ".", ".", filter="false")["verdict"] == "inconclusive"
    (weir.folder / "torn.jsonl").write_text('{"id":1}\n{"id"\n')
    report = compare(weir, "torn.jsonl", ".", ".")
    assert (report["verdict"], report["compared"], report["unreadable"]) == ("fail", 1, 1)


def test_too_few_samples_say_nothing_of_speed(weir):
    report = compare(weir, orders(10), ".", ".", speed=None)
    assert (report["verdict"], report["speed"][0]["median"]["verdict"]) == ("pass", "inconclusive")
    assert compare(weir, orders(10), ".", ".", speed={"slowdown": "5%"})["verdict"] == "inconclusive"


def test_the_sample_plan_passes(weir):
    weir.run("init", "mirror", "plan.yaml")
    weir.run("check", "plan.yaml")
    assert "compared 2 events: 0 changed" in weir.run("mirror", "plan.yaml").stdout


def test_the_example_finds_its_defect_and_reports_it_in_each_form(weir):
    example(weir, "mirror")
    text = weir.run("mirror", "plan.yaml", "--junit", "report.xml", expect=3).stdout
    assert "A-3: expected 0, got 4.9" in text
    assert weir.run("report", expect=3).stdout == text
    failed = [case.get("name") for case in ET.parse(weir.folder / "report.xml").iter("testcase") if len(case)]
    assert failed == [".shipping changed"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"candidate": {"url": "http://127.0.0.1:9/orders"}}, "needs a `twin`"),
        ({"candidate": "new.yaml"}, "a side is"),
        ({"candidate": {"send": "in.jsonl"}}, "needs an `affinity`"),
        ({"rules": [{"path": "$status", "ignore": True}]}, "no rule can be made for $status"),
        ({"rules": [{"path": ".a"}]}, "does nothing"),
        ({"since": "1h"}, "gives its events no time"),
        ({"events": "absent.jsonl"}, "absent.jsonl"),
        ({"speed": {"confidence": "100%"}}, "confidence must be"),
    ],
)
def test_refuses(weir, change, message):
    write_lines(weir.folder / "some.jsonl", orders(1))
    version = side(weir, "old", ".")
    path = plan(weir, **{"events": "some.jsonl", "primary": version, "candidate": version} | change)
    assert message in weir.run("mirror", path, expect=2).stderr
