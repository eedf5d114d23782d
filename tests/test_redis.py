import json

import pytest

from tests.support.examples import example
from tests.support.program import parse_lines


@pytest.fixture
def number(valkey):
    return valkey.database()


def test_keys_expire(weir, valkey, number):
    sink = {"url": valkey.url(number, scheme="valkey"), "key": '"p:\\(.id)"', "ttl": "1h"}
    weir.run("run", weir.pipeline("-", sink), stdin='{"id":1}\n')
    assert valkey.client(number).get("p:1") == b'{"id":1}'
    assert 3000 < valkey.client(number).ttl("p:1") <= 3600


def test_each_record_of_a_batch_has_its_own_computed_key(weir, valkey, number):
    sink = {"url": valkey.url(number), "key": '"p:\\(.id)"'}
    weir.run("run", weir.pipeline("-", sink), stdin='{"id":1}\n{"id":2}\n')
    assert valkey.client(number).mget("p:1", "p:2") == [b'{"id":1}', b'{"id":2}']


def test_a_tombstone_is_refused_if_the_key_needs_its_fields(weir, valkey, number, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [{"key": "1", "value": None}])
    valkey.client(number).mset({"p:1": "1", "p:null": "2"})
    for key, status in [('"p:\\(.id)"', 3), ('"p:\\($key)"', 0)]:
        source = {"url": kafka.url(topic), "until": "end", "commit": False}
        weir.run("run", weir.pipeline(source, {"url": valkey.url(number), "key": key}), expect=status)
    assert valkey.client(number).keys() == [b"p:null"]


def test_binary_keys_and_values_are_copied_as_they_are(weir, valkey, number):
    target, values = valkey.database(), {b"\xff\r\n": b"\x00\xfe", b"": b""}
    valkey.client(number).mset(values)
    source, sink = ({"url": valkey.url(n), "format": "raw"} for n in (number, target))
    weir.run("run", weir.pipeline(source, sink))
    assert valkey.client(target).mget(values) == list(values.values())


def test_a_source_reads_hashes_and_rejects_what_it_cannot_read(weir, valkey, number):
    client = valkey.client(number)
    client.mset({"p:1": "1", "p:text": "not JSON", "other": "2"})
    client.hset("p:hash", mapping={"a": "1"})
    client.rpush("p:list", "x")
    pipeline = weir.pipeline({"url": valkey.url(number), "match": "p:*"}, "-", [{"map": "[$key, .]"}])
    assert dict(parse_lines(weir.run("run", pipeline, expect=3).stdout)) == {"p:1": 1, "p:hash": {"a": "1"}}
    assert sorted(letter["key"] for letter in weir.dead_letters()) == ["p:list", "p:text"]


def test_tls_verifies_the_server(weir, valkey, number):
    valkey.client(number).set("k", "1")
    url, ca = valkey.url(number, valkey.tls_port, scheme="rediss"), {"ca": str(valkey.authority.certificate)}
    assert weir.map(".", json.dumps({"url": url, "tls": ca})) == [1]
    for source in (url, {"url": url.replace("127.0.0.1", "localhost"), "tls": ca}):
        weir.start("run", weir.pipeline(source, "-")).wait_for_log("certificate verify failed")


def test_a_server_out_of_memory_blocks_and_is_retried(weir, valkey, number):
    client = valkey.client(number)
    (weir.folder / "in.jsonl").write_text("1\n")
    client.config_set("maxmemory", 1)
    try:
        running = weir.start("run", weir.pipeline("in.jsonl", {"url": valkey.url(number), "key": "."}))
        running.wait_for_log("OOM")
    finally:
        client.config_set("maxmemory", 0)
    assert running.wait() == 0
    assert client.get("1") == b"1"


def test_a_database_that_does_not_exist_gets_nothing_written_elsewhere(weir, valkey):
    result = weir.run("run", weir.pipeline("-", {"url": valkey.url(9999), "key": "."}), stdin="1\n", expect=1)
    assert "out of range" in result.stderr
    assert valkey.client().keys() == []


def test_the_example_fills_a_cache_from_a_table(weir, valkey, number, postgres):
    database = postgres.database()
    postgres.sql(
        "CREATE TABLE products (id int PRIMARY KEY, name text, price numeric, stock int);"
        "INSERT INTO products VALUES (1, 'lamp', 19.90, 3), (2, 'shelf', 45, 0)",
        database=database,
    )
    env = {"DATABASE": postgres.url(database), "CACHE": valkey.url(number)}
    weir.run("run", *example(weir, "table-to-cache"), env=env)
    assert valkey.client(number).mget("p:1", "p:2") == [b'{"n":"lamp","p":19.90}', None]
