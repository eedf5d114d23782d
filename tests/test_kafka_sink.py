import json
import subprocess
import zlib

import pytest

from tests.support.examples import example
from tests.support.program import write_lines
from tests.support.waiting import free_port, wait_until


def bodies(kafka, topic):
    return [json.loads(message.value()) for message in kafka.read(topic)]


def send(weir, records, sink, expect=0):
    write_lines(weir.folder / "in.jsonl", records)
    return weir.run("run", weir.pipeline("in.jsonl", sink), expect=expect)


def copy(weir, kafka, messages, steps=(), **options):
    """Runs messages from one topic to another, and returns what both hold."""
    source, target = kafka.topic(), kafka.topic()
    kafka.produce(source, messages)
    reading = {"url": kafka.url(source), "until": "end", **options}
    weir.run("run", weir.pipeline(reading, {"url": kafka.url(target), **options}, steps))
    return [
        [(m.key(), m.value(), m.headers(), m.timestamp()) for m in kafka.read(t)] for t in (source, target)
    ]


def test_raw_messages_arrive_unchanged(weir, kafka):
    headers = [("a", b"1"), ("null", None), ("empty", b""), ("a", b"\xff\x00"), ("", b"x")]
    values = [None, b"", b"null", bytes(range(256)), b"two\nlines", b"x" * 900_000]
    messages = [{"value": value, "key": key} for value in values for key in (None, b"", b"\xfe\x00")]
    read, written = copy(
        weir, kafka, [*messages, {"value": "h", "headers": headers, "timestamp": 77}], format="raw"
    )
    assert written == read
    assert [message[:2] for message in written[:-1]] == [(m["key"], m["value"]) for m in messages]
    assert written[-1][2:] == (headers, (1, 77))


def test_a_mapping_keeps_digits_envelopes_and_tombstones(weir, kafka):
    exact = b"[228930314431312345,0.1234567890123456789012,123456789012345678901234567890]"
    values = [b'{"a":' + exact + b"}", None, b"null"]
    messages = [{"value": value, "key": "k", "headers": [("h", b"v")], "timestamp": 9} for value in values]
    _, written = copy(weir, kafka, messages, [{"map": ".a"}])
    assert written == [(b"k", value, [("h", b"v")], (1, 9)) for value in (exact, None, b"null")]


def test_keys_choose_the_partitions_that_java_chooses(weir, kafka):
    # The hashes are those in the tests of Kafka's own murmur2.
    hashes = {
        "21": -973932308,
        "foobar": -790332482,
        "a-little-bit-long-string": -985981536,
        "abc": 479470107,
    }
    topic = kafka.topic(7)
    send(weir, [{"id": key} for key in hashes], {"url": kafka.url(topic), "key": ".id"})
    found = {message.key().decode(): message.partition() for message in kafka.read(topic)}
    assert found == {key: (value & 0x7FFFFFFF) % 7 for key, value in hashes.items()}
    assert found != {key: zlib.crc32(key.encode()) % 7 for key in hashes}  # librdkafka's default


def test_a_computed_topic_stays_within_its_prefix(weir, kafka):
    prefix = kafka.name("events")
    first, second, other = kafka.topic(name=f"{prefix}.a"), kafka.topic(name=f"{prefix}.b"), kafka.topic()
    names = [first, second, other, f"{prefix}/../x", f"{first}\0", prefix + "x" * 250, None, first]
    send(weir, [{"to": name} for name in names], {"url": kafka.url(prefix), "topic": ".to"}, expect=3)
    assert [kafka.count(topic) for topic in (first, second, other)] == [2, 1, 0]
    assert [letter["position"] for letter in weir.dead_letters()] == [3, 4, 5, 6, 7]

    leaving = f'"{prefix}.\\(.to)" | ltrimstr("{prefix}.")'
    send(weir, [{"to": other}], {"url": kafka.url(""), "topic": leaving}, expect=3)
    send(weir, [{"to": "b"}], {"url": kafka.url(""), "topic": f'"{prefix}.\\(.to)"'})
    assert [kafka.count(topic) for topic in (second, other)] == [2, 0]


@pytest.mark.parametrize("limit", [5000, 1_048_588])
def test_a_message_that_is_too_large_is_rejected_alone(weir, kafka, limit):
    topic = kafka.topic(max_message_bytes=limit)
    records = [{"n": n, "pad": "x" * (limit if n in (0, 400, 401) else 100)} for n in range(1000)]
    send(weir, records, kafka.url(topic), expect=3)
    assert [body["n"] for body in bodies(kafka, topic)] == [n for n in range(1000) if n not in (0, 400, 401)]
    assert ["too large" in letter["reason"] for letter in weir.dead_letters()] == [True] * 3


def test_a_topic_that_allows_large_messages_gets_them(weir, kafka):
    topic = kafka.topic(max_message_bytes=8 << 20)
    send(weir, ["x" * (5 << 20), 1], kafka.url(topic))
    assert weir.map("length", json.dumps({"url": kafka.url(topic), "until": "end"})) == [5 << 20, 1]


def test_a_compacted_topic_rejects_only_the_row_without_a_key(weir, kafka):
    topic = kafka.topic(cleanup_policy="compact")
    records = [{"id": None if n == 20 else n} for n in range(50)]
    send(weir, records, {"url": kafka.url(topic), "key": ".id"}, expect=3)
    assert bodies(kafka, topic) == records[:20] + records[21:]
    [letter] = weir.dead_letters()
    assert "compacted" in letter["reason"]


def test_a_missing_topic_blocks_until_it_exists(weir, kafka):
    topic = kafka.name("later")
    write_lines(weir.folder / "in.jsonl", range(100))
    running = weir.start("run", weir.pipeline("in.jsonl", kafka.url(topic)))
    running.wait_for_log(f"topic {topic} does not exist")
    kafka.topic(name=topic)
    assert running.wait() == 0
    assert bodies(kafka, topic) == list(range(100))


def test_order_survives_writes_that_time_out(weir, kafka):
    topic = kafka.topic()
    pipeline = weir.pipeline("-", {"url": kafka.url(topic), "timeout": "500ms"})
    running = weir.start("run", pipeline, stdin=subprocess.PIPE)

    def feed(*span):
        running.process.stdin.write("".join(f"{n}\n" for n in range(*span)).encode())
        running.process.stdin.flush()

    feed(100)
    wait_until(lambda: kafka.count(topic) >= 100, "the first records")
    with kafka.frozen():
        feed(100, 5000)
        running.wait_for_log("was not confirmed within")
        feed(5000, 6000)
    running.process.stdin.close()
    assert running.wait() == 0
    assert list(dict.fromkeys(bodies(kafka, topic))) == list(range(6000))


def test_with_the_sink_down_term_exits_1_and_commits_nothing_unsent(weir, kafka):
    topic, working, group = kafka.topic(), kafka.topic(), kafka.name("group")
    down = f"kafka://127.0.0.1:{free_port()}/out"
    source = {"url": kafka.url(topic), "group": group, "commit_interval": "50ms"}
    sinks = [{"url": kafka.url(working), "when": ". != 2"}, {"url": down, "when": ". == 2"}]
    running = weir.start("run", weir.pipeline(source, sinks), "--drain-timeout", "500ms")
    kafka.produce(topic, ["0", "1"])
    wait_until(lambda: kafka.committed(group, topic) == {0: 2}, "the first commit")
    kafka.produce(topic, ["2"])
    running.wait_for_log("no broker answers")
    kafka.produce(topic, ["3"])  # a later success, in a batch of its own
    wait_until(lambda: kafka.count(working) == 3, "the later record")
    assert running.stop() == 1
    assert kafka.committed(group, topic) == {0: 2}
    assert weir.dead_letters() == []


def test_term_does_not_wait_for_a_frozen_broker_past_the_deadline(weir, kafka):
    source, target, group = kafka.topic(), kafka.topic(), kafka.name("group")
    kafka.produce(source, map(str, range(1000)))
    pipeline = weir.pipeline(
        {"url": kafka.url(source), "group": group}, {"url": kafka.url(target), "rate": 200}
    )
    running = weir.start("run", pipeline, "--drain-timeout", "500ms")
    wait_until(lambda: kafka.count(target) > 0, "the first records")
    with kafka.frozen():
        assert running.stop(timeout=8) == 1
    assert kafka.committed(group, source).get(0, 0) <= kafka.count(target) < 1000


def test_the_example(weir, kafka):
    products, summaries = kafka.topic(name="products"), kafka.topic(name="summaries")
    lamp = {"id": "p1", "name": "Lamp", "stock": 2, "variants": [{"price": 30}, {"price": 25}]}
    kafka.produce(products, map(json.dumps, [lamp | {"stock": 0}, lamp]))
    weir.start("run", *example(weir, "kafka"), env={"KAFKA": kafka.address})
    [message] = wait_until(lambda: kafka.read(summaries), "the summary")
    assert (message.key(), json.loads(message.value())) == (b"p1", {"id": "p1", "name": "Lamp", "price": 25})
