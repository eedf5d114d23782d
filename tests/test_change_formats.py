"""The change events of Debezium, and of Couchbase's Kafka connector."""

import base64
import json

import pytest

from tests.servers.kafka import QUICK_START
from tests.support.converters import RedisTarget, drop_slots
from tests.support.debezium import running_debezium
from tests.support.waiting import wait_until

LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


@pytest.fixture
def target(request):
    return RedisTarget(request)


def convert(weir, kafka, topic, target, name, expect=0):
    source = {"url": kafka.url(topic), "format": name, "until": "end"}
    weir.run("run", weir.pipeline(source, target.sink), expect=expect)


def test_what_real_debezium_emits_gives_the_tables_rows(weir, postgres, kafka, target, tmp_path):
    columns = "price numeric(30, 2), free numeric, j jsonb, day date, at timestamp, large text"
    table, topic = postgres.table(f"id bigint PRIMARY KEY, {columns}"), kafka.topic(3)
    values = """-1234567890123456789012345.60, 0.005, '{"a": [1]}', '2026-01-31', '2026-01-31 12:00:00.5'"""
    postgres.sql(
        f"ALTER TABLE {table} ALTER large SET STORAGE EXTERNAL; INSERT INTO {table} VALUES (1, {values})"
    )
    with running_debezium(tmp_path, postgres, kafka, QUICK_START) as debezium:
        debezium.start(table, "debezium", topic, events=12)
        wait_until(lambda: kafka.count(topic) or debezium.process.poll(), "Debezium's snapshot", timeout=300)
        postgres.sql(f"TRUNCATE {table}; SELECT pg_logical_emit_message(true, 'note', 'hello')")
        postgres.sql(f"INSERT INTO {table} SELECT n, {values}, {LARGE} FROM generate_series(2, 4) n")
        postgres.sql(f"DELETE FROM {table} WHERE id = 2")
        postgres.sql(f"UPDATE {table} SET free = 0.005 WHERE id = 3")
        postgres.sql(f"UPDATE {table} SET id = 228930314431312345, large = 'small' WHERE id = 4")
        debezium.wait()
    drop_slots(weir, postgres)
    events = [
        json.loads(message.value())["payload"]["op"] for message in kafka.read(topic) if message.value()
    ]
    assert set(events) == set("rcudtm")

    convert(weir, kafka, topic, target, "debezium", expect=3)
    rows = weir.map(".", json.dumps({"url": postgres.url(), "table": table}))
    assert target.read() == {str(row["id"]): row for row in rows}
    assert b'"price":-1234567890123456789012345.60,' in target.client.get("p:3")
    [letter] = weir.dead_letters()
    assert f"ALTER TABLE {table} REPLICA IDENTITY FULL" in letter["reason"]

    # After a crash it emits them again, with new times, and may stop again before the end.
    for message in kafka.read(topic):
        event = json.loads(message.value() or "{}")
        if (
            event
            and event["payload"]["op"] in "tc"
            and (event["payload"].get("after") or {}).get("id", 0) < 5
        ):
            event["payload"]["ts_ns"] += 10**12
            kafka.produce(topic, [{"key": message.key(), "value": json.dumps(event)}])
    convert(weir, kafka, topic, target, "debezium")
    assert target.read() == {str(row["id"]): row for row in rows}


def test_debezium_without_schemas_and_with_the_old_row(weir, kafka, target):
    topic = kafka.topic()
    missing = {"n": 2, "large": "__debezium_unavailable_value"}
    update = {"op": "u", "before": {"n": 1, "large": "text"}, "after": missing, "ts_ms": 20}
    repeat = {"op": "c", "after": {"n": 1}, "ts_ms": 10}
    events = [update, {"payload": repeat}, {"op": "x"}]
    kafka.produce(topic, [{"key": '{"shop":"a","id":1}', "value": json.dumps(event)} for event in events])
    convert(weir, kafka, topic, target, "debezium", expect=3)
    assert target.read() == {'["a",1]': {"n": 2, "large": "text"}}
    assert ["not a Debezium event" in letter["reason"] for letter in weir.dead_letters()] == [True]


def test_couchbase_documents_and_events(weir, kafka, target):
    def event(kind, key, cas, **more):
        body = {"event": kind, "key": key, "cas": (1 << 63) + cas, "bySeqno": cas, "partition": 7, **more}
        return {"key": key, "value": json.dumps(body)}

    topic = kafka.topic()
    raw = [("a", '{"event":"sale"}'), ("b", "{}"), ("b", None)]
    events = [
        event("mutation", "c", 2, content={"n": 2}),
        event("mutation", "c", 1, content={"n": 1}),
        event("mutation", "d", 3, content=base64.b64encode(b'{"n":3}').decode()),
        *(event("mutation", key, 4, content={}) for key in "ef"),
        event("deletion", "e", 5),
        event("expiration", "f", 5),
    ]
    kafka.produce(topic, [{"key": key, "value": value} for key, value in raw] + events)
    convert(weir, kafka, topic, target, "couchbase")
    assert target.read() == {"a": {"event": "sale"}, "c": {"n": 2}, "d": {"n": 3}}

    target.remove("c")
    assert "1 missing" in weir.run("verify", "pipeline.yaml", "--repair", "--settle=10ms").stdout
    assert target.read()["c"] == {"n": 2}
