import json
import re

import pytest

from tests.support.flags import bucket, old_or_new, write_flags
from tests.support.http_client import request
from tests.support.program import read_lines
from tests.support.proxy import Proxy
from tests.support.steps import Live, config_error, through
from tests.support.waiting import free_port, wait_until


def steps(**options):
    return [{"flag": {"name": "v2", "key": ".id", "default": "safe", **options}}, {"map": "$variant"}]


def next_variant(live):
    count = len(live.outputs)
    live.send({"id": 1})
    return live.wait_for(count + 1)[-1]


def test_keys_fall_in_flagds_buckets_and_a_raise_moves_them_one_way(weir):
    keys = [*range(1000), *(f"kunde-ä{number}" for number in range(1000))]
    earlier = set()
    for percent in (0, 0.5, 10, 33.33, 90, 100):
        weir.run("flag", "set", "v2", "--variants", "old,new", "--percent", percent)
        variants = through(weir, steps(), [{"id": key} for key in keys])
        share = round(percent * 100)
        assert variants == [bucket(f"v2{key}", new=share, old=10_000 - share) for key in keys]
        chosen = {key for key, variant in zip(keys, variants, strict=True) if variant == "new"}
        assert earlier <= chosen and abs(len(chosen) - percent * 20) < 60
        earlier = chosen


@pytest.mark.parametrize(
    "flags",
    [{}, {"v2": old_or_new() | {"state": "DISABLED"}}, {"v2": old_or_new("newer")}],
    ids=["missing", "disabled", "faulty"],
)
def test_without_a_value_the_steps_own_default_applies(weir, flags):
    assert through(weir, steps(file=write_flags(weir, flags).name), [{"id": 1}]) == ["safe"]


def test_a_step_must_name_its_default(weir):
    assert "default" in config_error(weir, [{"flag": {"name": "v2", "key": ".id"}}])


def test_a_tombstone_follows_its_key_and_is_never_routed_blindly(weir):
    file = write_flags(weir, {"v2": old_or_new({"fractional": [["new", 1]]})}).name
    tombstone = {"key": "acme", "tombstone": True}
    marked = [steps(file=file, key="$key")[0], {"set": {"headers": {"variant": "$variant"}}}]
    case = {"name": "by key", "input": tombstone, "expect": tombstone | {"headers": {"variant": "new"}}}
    weir.run("test", weir.pipeline("-", "-", marked, tests=[case]))
    case = {"name": "by field", "input": tombstone, "expect": [], "dead_letters": {"reason": "use $key"}}
    weir.run("test", weir.pipeline("-", "-", steps(file=file), tests=[case]))


def test_rules_read_the_record_or_the_context(weir):
    file = write_flags(weir, {"v2": old_or_new({"if": [{"==": [{"var": "plan"}, "pro"]}, "new"]})}).name
    records = [{"plan": "pro"}, {"user": {"plan": "pro"}}]
    assert through(weir, steps(file=file), records) == ["new", "old"]
    assert through(weir, steps(file=file, context=".user"), records) == ["old", "new"]


def test_a_file_is_followed_and_a_broken_edit_changes_nothing(weir):
    path = write_flags(weir, {"v2": old_or_new("new")})
    live = Live(weir, steps(file=path.name))
    path.write_text('{"flags": {')
    live.running.wait_for_log("the last known flags hold")
    assert next_variant(live) == "new"
    write_flags(weir, {"v2": old_or_new()})
    wait_until(lambda: next_variant(live) == "old", "the change")


def test_the_store_is_followed_through_outages(weir, postgres):
    database = postgres.database()
    direct = ["--state", postgres.url(database)]
    weir.run("flag", "set", "v2", "--variants", "old,new", "--percent", "100", *direct)
    with Proxy(postgres.port) as proxy:
        proxy.cut()
        weir.env["WEIR_STATE"] = postgres.url(database, proxy.port)
        live = Live(weir, steps())
        assert next_variant(live) == "safe"
        proxy.restore()
        wait_until(lambda: next_variant(live) == "new", "the flag")
        proxy.cut()
        live.running.wait_for_log("the last known flags hold")
        weir.run("flag", "set", "v2", "--percent", "0", *direct)
        assert next_variant(live) == "new"
        proxy.restore()
        wait_until(lambda: next_variant(live) == "old", "the change")


def test_errors_are_put_down_to_their_variant(weir):
    weir.run("flag", "set", "v2", "--variants", "old,new", "--percent", "50")
    port, events = free_port(), f"http://127.0.0.1:{free_port()}/"
    failing = {"map": 'if $variant == "new" and .id % 2 == 0 then error else . end'}
    pipeline = weir.pipeline(events, "out.jsonl", [{"filter": ".id % 5 > 0"}, steps()[0], failing])
    weir.start("run", "--metrics", port, pipeline).wait_until_ready()
    request(events, "\n".join(json.dumps({"id": number}) for number in range(200)))
    new = [number for number in range(200) if number % 5 and bucket(f"v2{number}", new=1, old=1) == "new"]
    metrics = request(f"http://127.0.0.1:{port}/metrics").body.decode()
    found = re.findall(
        r'^weir_flag_(\w+_total|\w+_count)\{.*variant="(new|old)".*\} (\d+)', metrics, re.MULTILINE
    )
    assert {(name, variant): int(count) for name, variant, count in found} == {
        ("records_total", "new"): len(new),
        ("records_total", "old"): 160 - len(new),
        ("latency_seconds_count", "new"): len(new),
        ("latency_seconds_count", "old"): 160 - len(new),
        ("errors_total", "new"): sum(number % 2 == 0 for number in new),
        ("errors_total", "old"): 0,
    }


def test_copies_for_comparison_travel_in_a_test_lane(weir):
    weir.run("flag", "set", "v2", "--variants", "old,new,both", "--variant", "both", "--key", "1")
    events = f"http://127.0.0.1:{free_port()}/"
    router = weir.pipeline(
        events,
        [
            {"url": "old.jsonl", "when": '$variant == "old"'},
            {"url": "channel://new", "when": '$variant == "new"'},
        ],
        [{"map": ".n += 1"}, steps(default="old", compare={"run": "trial"})[0], {"dedupe": ".n"}],
        test_lane=True,
    )
    new = weir.pipeline("channel://new", "new.jsonl", [{"map": ".n *= 10"}], file="new.yaml", test_lane=True)
    running = weir.start("run", router, new)
    running.wait_for_log("pipeline: ready")

    def send(*numbers):
        assert request(events, "\n".join(json.dumps({"id": id, "n": n}) for id, n in numbers)).status < 300

    def copies():
        return [row["n"] for path in weir.folder.glob("new_test/trial/*") for row in read_lines(path)]

    send((1, 0))
    running.wait_for_log('discarding records of test run "trial"')
    weir.run("lane", "open", "trial")
    send((1, 1), (2, 2))
    wait_until(copies, "the copy")
    weir.run("kill")
    send((1, 3))
    assert running.stop() == 0
    assert copies() == [20]
    assert [row["n"] for row in read_lines(weir.folder / "old.jsonl")] == [1, 2, 3, 4]
    assert read_lines(weir.folder / "new.jsonl") == []
