"""What changes do to a target, and `weir verify`."""

import itertools
import json
import re

import pytest
from confluent_kafka import TopicPartition

from tests.support.converters import STEPS, TARGETS, RedisTarget, Table, await_equal, drop_slots, follow
from tests.support.http_client import request as http_request
from tests.support.program import read_lines
from tests.support.waiting import free_port, wait_until

FOREIGN = {"n": "written by another", "p": 0}


@pytest.fixture(autouse=True)
def no_slots_left(weir, postgres):
    yield
    drop_slots(weir, postgres)


@pytest.fixture(params=TARGETS)
def target(request):
    return TARGETS[request.param](request)


@pytest.fixture
def redis(request):
    return RedisTarget(request)


def verify(weir, *arguments, expect):
    result = weir.run("verify", "pipeline.yaml", "--json", "--settle=10ms", *arguments, expect=expect)
    return json.loads(result.stdout)


def test_changes_a_truncate_a_sweep_and_a_repair_touch_only_its_own(weir, postgres, target):
    table = Table(postgres, 5)
    running = follow(weir, table.source(), target.sink)
    assert target.read() == table.expected()
    target.put(999, FOREIGN)

    table.sql("TRUNCATE @; INSERT INTO @ SELECT n, 'new', n, 1 FROM generate_series(3, 50) n")
    table.sql(
        "UPDATE @ SET stock = 0 WHERE id = 3; UPDATE @ SET id = 60 WHERE id = 4; DELETE FROM @ WHERE id = 5"
    )
    await_equal(target.read, table.expected() | {"999": FOREIGN})
    assert running.stop() == 0

    table.sql("DELETE FROM @ WHERE id = 6")
    rebuilt = follow(weir, table.source("v2"), target.sink)
    assert target.read() == table.expected() | {"999": FOREIGN}
    assert "swept 1 document" in rebuilt.stderr
    rebuilt.stop()

    target.remove(7)
    target.put(8, FOREIGN)
    table.sql("DELETE FROM @ WHERE id = 9")
    found = verify(weir, expect=3)
    assert [found[name] for name in ("compared", "missing", "extra", "different")] == [44, 1, 2, 1]
    assert verify(weir, "--repair", expect=3)["repaired"] == 3
    assert target.read() == table.expected() | {"999": FOREIGN}
    target.remove(999)
    assert verify(weir, expect=0)["verdict"] == "pass"


def test_older_versions_through_kafka_bring_nothing_back(weir, kafka, target):
    topic = kafka.topic()

    def deliver(*changes):
        kafka.produce(
            topic,
            [
                {
                    "key": key,
                    "value": body and json.dumps(body),
                    "headers": [("weir-version", f"0.{v}"), *more],
                }
                for key, v, body, *more in changes
            ],
        )
        weir.run("run", weir.pipeline({"url": kafka.url(topic), "until": "end"}, target.sink))

    old, new = {"n": "old", "p": 1}, {"n": "new", "p": 2}
    deliver(("1", 20, new), ("2", 20, None), ("3", 5, old), ("4", 12, new))
    deliver(("1", 15, old), ("2", 15, old), ("4", 11, None))
    assert target.read() == {"1": new, "3": old, "4": new}
    deliver(("weir-clear", 10, {"truncate": True}, ("weir-clear", "truncate")), ("5", 9, old))
    assert target.read() == {"1": new, "4": new}


def test_older_versions_bring_nothing_back_in_a_twin(weir, kafka, redis):
    topic = kafka.topic()
    source = {"url": kafka.url(topic), "group": kafka.name("group")}
    weir.start("run", weir.pipeline(source, redis.sink, test_lane=True)).wait_until_ready()
    weir.run("lane", "open", "r1")
    changes = [
        ("1", 20, '{"n":"new"}'),
        ("2", 20, None),
        ("1", 15, '{"n":"old"}'),
        ("2", 15, "{}"),
        ("3", 1, "{}"),
    ]
    messages = [
        {"key": key, "value": body, "headers": [("weir-version", f"0.{v}")]} for key, v, body in changes
    ]
    kafka.produce(f"{topic}_test", messages)
    wait_until(lambda: redis.client.get("test_r1:p:3"), "the last change")
    assert sorted(redis.client.keys("*")) == [b"test_r1:p:1", b"test_r1:p:3"]
    assert json.loads(redis.client.get("test_r1:p:1"))["n"] == "new"


def test_through_kafka_a_new_group_wins_for_good_and_goes_back_to_no_old_version(weir, kafka, target):
    topic, old, new = kafka.topic(), kafka.name("v1"), kafka.name("v2")

    def change(version, name):
        headers = [("weir-version", f"0.{version}")]
        kafka.produce(topic, [{"key": "1", "value": json.dumps({"n": name}), "headers": headers}])

    def convert(group, price, steps=(), expect=0):
        source = {"url": kafka.url(topic), "group": group, "until": "end"}
        result = weir.run(
            "run", weir.pipeline(source, target.sink, [*steps, {"map": f".p = {price}"}]), expect=expect
        )
        return target.read()["1"], "a later group" in result.stderr

    change(1, "first")
    change(2, "second")
    assert convert(old, 1) == ({"n": "second", "p": 1}, False)
    only_the_first = [{"map": 'if .n == "second" then error("no") end'}]
    assert convert(kafka.name("replay"), 3, only_the_first, expect=3) == ({"n": "second", "p": 1}, False)
    assert convert(new, 2) == ({"n": "second", "p": 2}, False)
    change(3, "third")
    assert convert(old, 1) == ({"n": "second", "p": 2}, True)
    assert convert(new, 2) == ({"n": "third", "p": 2}, False)


def test_a_readers_rebuild_sweeps_through_kafka_once_every_converter_has_it(weir, postgres, kafka, redis):
    table, topic, group = Table(postgres, 100), kafka.topic(4), kafka.name("v1")
    follow(weir, table.source(), kafka.url(topic), [], file="reader.yaml").stop()
    assert kafka.count(topic) == 100
    # Slow, so that one member gets the sweep while the other is still in the snapshot.
    sink = redis.sink | {"rate": 100}
    path = weir.pipeline({"url": kafka.url(topic), "group": group, "commit_interval": "50ms"}, sink, STEPS)
    converters = [weir.start("run", path) for _ in range(2)]
    wait_until(lambda: [len(own) for own in kafka.members(group)] == [2, 2], "both converters", timeout=60)
    await_equal(redis.read, table.expected())
    redis.put(999, FOREIGN)
    table.sql("DELETE FROM @ WHERE id <= 3")
    follow(weir, table.source("v2"), kafka.url(topic), [], file="reader.yaml")
    wait_until(lambda: any("swept 3 documents" in one.stderr for one in converters), "the sweep", timeout=60)
    assert redis.read() == table.expected() | {"999": FOREIGN}
    wait_until(lambda: sum(kafka.committed(group, topic).values()) == 198, "the commits")


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_topics_tail_is_no_snapshot_to_sweep_by(weir, postgres, kafka, redis, is_whole):
    table, topic = Table(postgres, 10), kafka.topic()

    def convert(group):
        source = {
            "url": kafka.url(topic),
            "group": kafka.name(group),
            "until": "end",
            "commit_interval": "50ms",
        }
        return weir.run("run", weir.pipeline(source, redis.sink | {"sweep_limit": 100}, STEPS)).stderr

    follow(weir, table.source(), kafka.url(topic), [], file="reader.yaml").stop()
    convert("v1")
    table.sql("DELETE FROM @ WHERE id = 1")
    follow(weir, table.source("v2"), kafka.url(topic), [], file="reader.yaml").stop()
    for deleted in kafka.admin.delete_records([TopicPartition(topic, 0, 10 if is_whole else 11)]).values():
        deleted.result()
    assert ("swept 1 document" if is_whole else "not sweeping") in convert("v2")
    assert len(redis.read()) == (9 if is_whole else 10)


def test_debeziums_repeats_change_nothing_and_its_topic_is_verified_and_repaired(weir, kafka, target):
    topic, emitted = kafka.topic(), itertools.count(1)
    source = {"url": kafka.url(topic), "format": "debezium", "until": "end"}

    def emit(*events):
        for op, key, lsn in events:
            event = {
                "op": op,
                "after": {"n": "x", "p": lsn},
                "source": {"lsn": lsn, "ts_ms": 5},
                "ts_ms": next(emitted),
            }
            kafka.produce(topic, [{"key": str(key), "value": json.dumps(event)}])
        weir.run("run", weir.pipeline(source, target.sink))
        return {key: document["p"] for key, document in target.read().items()}

    # A transaction that began before the snapshot has a lower place in the log.
    assert emit(("r", 1, 15), ("u", 1, 10)) == {"1": 10}
    history = [
        ("t", 0, 20),
        ("c", 1, 21),
        ("c", 2, 22),
        ("c", 3, 23),
        ("u", 1, 24),
        ("d", 2, 25),
        ("c", 4, 26),
    ]
    assert emit(*history) == {"1": 24, "3": 23, "4": 26}
    assert emit(*history[:3]) == {"1": 24, "3": 23, "4": 26}
    assert emit(*history[3:]) == {"1": 24, "3": 23, "4": 26}

    target.put(999, FOREIGN)
    target.put(1, FOREIGN)
    target.remove(3)
    weir.pipeline(source, target.sink, [{"filter": ".p != 26"}])
    found = verify(weir, "--repair", expect=0)
    assert [found[name] for name in ("missing", "extra", "different", "unchecked", "repaired")] == [
        1,
        1,
        1,
        1,
        3,
    ]
    assert target.read() == {"1": {"n": "x", "p": 24}, "3": {"n": "x", "p": 23}, "999": FOREIGN}
    assert emit(("u", 1, 30), ("u", 4, 31)) == {"1": 30, "3": 23, "4": 31, "999": 0}


def test_a_debezium_converter_is_repaired_from_its_table(weir, postgres, kafka, redis):
    table, topic = Table(postgres, 2), kafka.topic()
    source = {"url": kafka.url(topic), "format": "debezium", "until": "end"}

    def emit(key, name, time):
        event = {"op": "u", "after": {"name": name, "price": 1, "stock": 1}, "ts_ms": time}
        kafka.produce(topic, [{"key": str(key), "value": json.dumps(event)}])
        weir.run("run", weir.pipeline(source, redis.sink, STEPS))

    emit(1, "stale", 1_800_000_000_000)
    emit(3, "gone", 1_800_000_000_000)
    reader = weir.pipeline(table.source(), "-", file="reader.yaml")
    assert verify(weir, "--reader", reader, "--repair", expect=0)["repaired"] == 3
    assert redis.read() == table.expected()
    emit(2, "later", 1_800_000_000_001)
    assert redis.read()["2"]["n"] == "later"


def test_a_large_sweep_stops_to_ask_and_a_repair_answers(weir, postgres, redis):
    table = Table(postgres, 20)
    follow(weir, table.source(), redis.sink).stop()
    table.sql("DELETE FROM @ WHERE id <= 2")
    running = follow(weir, table.source("v2"), redis.sink)
    assert "no longer has 2 of the 20 documents" in running.stderr
    assert len(redis.read()) == 20
    assert verify(weir, "--repair", expect=0)["repaired"] == 2
    assert redis.read() == table.expected()


def test_a_late_dead_letter_does_not_bring_back_a_deleted_document(weir, postgres, redis):
    table = Table(postgres, 3)
    running = follow(weir, table.source(), redis.sink, [{"map": 'error("not yet")'}], name="converter")
    table.sql("DELETE FROM @ WHERE id = 1")
    wait_until(lambda: redis.client.keys("weir:converter:*:deletes"), "the delete")
    running.stop()
    assert verify(weir, expect=3)["rejected"] == 2
    path = weir.pipeline(table.source(), redis.sink, STEPS[1:], name="converter")
    weir.run("dead-letters", "replay", path)
    assert redis.read() == table.expected()


def test_deletes_are_forgotten_after_the_stated_time(weir, postgres, redis):
    table = Table(postgres, 2)
    follow(weir, table.source(), redis.sink | {"remember_deletes": "1s"})
    [stamps] = redis.client.keys("weir:converter:*:stamps")
    table.sql("DELETE FROM @ WHERE id = 1")
    wait_until(
        lambda: table.sql("UPDATE @ SET price = 1") or redis.client.hkeys(stamps) == [b"p:2"], "forgetting"
    )


def test_select_and_when_delete_but_only_where_there_are_keys(weir, postgres, request):
    table, cheap, dear, kept = Table(postgres, 3), *(RedisTarget(request) for _ in range(3))
    sinks = [
        cheap.sink | {"when": ".price < 10"},
        dear.sink | {"when": ".price >= 10"},
        kept.sink | {"ignore_deletes": True},
        {"url": "-", "when": ".id == 2"},
    ]
    running = follow(weir, table.source(), sinks, [{"map": "select(.stock > 0) | {id, price}"}])
    table.sql("UPDATE @ SET stock = 0 WHERE id = 2; DELETE FROM @ WHERE id = 3; UPDATE @ SET price = 10")
    await_equal(dear.read, {"1": {"id": 1, "price": 10}})
    assert running.stop() == 0
    assert cheap.read() == {}
    assert kept.read() == {"1": {"id": 1, "price": 10}, "3": {"id": 3, "price": 3}}
    assert [row for row in read_lines(running.stdout_path) if row] == [{"id": 2, "price": 2}]
    assert weir.dead_letters() == []


def test_one_reader_feeds_many_converters_through_kafka(weir, postgres, kafka, redis):
    table, topic = Table(postgres, 50), kafka.topic(4, cleanup_policy="compact")
    follow(weir, table.source(), kafka.url(topic), [], file="reader.yaml")
    group = kafka.name("v1")
    path = weir.pipeline({"url": kafka.url(topic), "group": group}, redis.sink, STEPS)
    converters = [weir.start("run", path).wait_until_ready() for _ in range(2)]
    wait_until(lambda: [len(own) for own in kafka.members(group)] == [2, 2], "both converters", timeout=60)
    table.sql("TRUNCATE @; INSERT INTO @ SELECT n, 'new', n, n % 3 FROM generate_series(25, 75) n")
    converters[0].stop()
    table.sql("DELETE FROM @ WHERE id < 30")
    await_equal(redis.read, table.expected())
    assert "--reader" in weir.run("verify", path, expect=2).stderr
    assert verify(weir, "--reader", "reader.yaml", expect=0)["compared"] == len(table.expected())

    source = {"url": kafka.url(topic), "group": kafka.name("v2")}
    weir.start("run", weir.pipeline(source, redis.sink, [{"map": ".price"}], file="v2.yaml"))
    table.sql("UPDATE @ SET price = 7")
    wait_until(lambda: sum(kafka.committed(group, topic).values()) == kafka.count(topic), "the old group")
    await_equal(redis.read, {str(n): 7 for n in range(30, 76)})


def test_verify_passes_while_changes_are_in_flight(weir, postgres, redis):
    table = Table(postgres, 200)
    follow(weir, table.source(), redis.sink)
    verifying = weir.start("verify", "pipeline.yaml", "--json")
    with postgres.connect() as writer:
        wait_until(
            lambda: (
                writer.execute(f"UPDATE {table.name} SET price = price + 1 WHERE random() < 0.1")
                and verifying.process.poll() is not None
            ),
            "verify",
            timeout=120,
        )
    assert verifying.wait() == 0, verifying.stdout


def test_latencies_lag_and_bytes_are_measured(weir, postgres, redis):
    table, port = Table(postgres, 1), free_port()
    running = weir.start("run", weir.pipeline(table.source(), redis.sink, STEPS), "--metrics", port)
    running.wait_for_log("following changes")
    table.sql("INSERT INTO @ VALUES (2, 'b', 1, 1), (3, 'c', 1, 1)")

    def metric(name):
        text = http_request(f"http://127.0.0.1:{port}/metrics").body.decode()
        return [float(value) for value in re.findall(rf"^{name}{{.*}} (\S+)$", text, re.MULTILINE)]

    wait_until(lambda: metric("weir_end_to_end_seconds_count") == [2], "the changes")
    assert metric("weir_source_wait_seconds_count") == [2]
    assert sum(metric("weir_latency_seconds_count")) == 3
    assert len(metric("weir_slot_lag_bytes")) == 1
    running.stop()
    assert "read 3 records: 3 delivered" in running.stderr
    written = sum(len(key) + len(redis.client.get(key)) for key in redis.client.keys("p:*"))
    assert re.search(rf"\d+ ?B in, {written} ?B out", running.stderr), running.stderr


@pytest.mark.parametrize("key", [".id", '"p:\\(.id)"', '"\\($key):\\(.shop)"', ".id // $key", "tojson"])
def test_check_refuses_a_key_that_a_delete_could_not_compute(weir, key):
    source = {"url": "postgres://localhost/shop", "changes": "products"}
    result = weir.run("check", weir.pipeline(source, {"url": "redis://localhost", "key": key}), expect=2)
    assert "a delete has no document" in result.stderr


def test_init_writes_a_converter_and_check_warns_of_now(weir):
    weir.run("init", "converter")
    weir.run("test", "converter.yaml")
    assert weir.run("check", "converter.yaml").stderr == ""
    path = weir.folder / "converter.yaml"
    path.write_text(path.read_text().replace(".stock > 0", ".ends > now"))
    assert "schedule `weir verify --repair`" in weir.run("check", path).stderr


def test_a_tombstone_keeps_its_key_where_the_sink_computes_keys(weir, kafka):
    before, after = kafka.topic(), kafka.topic()
    kafka.produce(before, [{"key": "1", "value": '{"id":1}'}, {"key": "1", "value": None}])
    weir.run(
        "run",
        weir.pipeline({"url": kafka.url(before), "until": "end"}, {"url": kafka.url(after), "key": ".id"}),
    )
    assert [(message.key(), message.value()) for message in kafka.read(after)] == [
        (b"1", b'{"id":1}'),
        (b"1", None),
    ]
