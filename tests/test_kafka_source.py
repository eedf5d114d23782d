import json
import signal
import time

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.support.program import parse_lines, read_lines
from tests.support.waiting import free_port, wait_until


def numbers(*span):
    return [str(number) for number in range(*span)]


def finite(kafka, topic, **options):
    return json.dumps({"url": kafka.url(topic), "until": "end", **options})


def endless(kafka, topic, group, **options):
    return {"url": kafka.url(topic), "group": group, "commit_interval": "50ms", **options}


def groups(kafka):
    return {group.group_id for group in kafka.admin.list_consumer_groups().result().valid}


def test_expressions_see_the_key_headers_and_place(weir, kafka):
    topic = kafka.topic(2)
    headers = [("a", b"1"), ("none", None), ("a", b"2")]
    first = {"value": '{"id":228930314431312345}', "key": "k", "headers": headers, "timestamp": 1234}
    kafka.produce(topic, [first | {"partition": 1}, {"value": "null", "timestamp": 5, "partition": 1}])
    meta = {"topic": topic, "partition": 1}
    assert weir.map("[., $key, $headers, $meta]", finite(kafka, topic)) == [
        [{"id": 228930314431312345}, "k", {"a": "2", "none": None}, meta | {"offset": 0, "timestamp": 1234}],
        [None, None, {}, meta | {"offset": 1, "timestamp": 5}],
    ]


def test_several_topics_and_an_empty_one(weir, kafka):
    first, second, empty = kafka.topic(3), kafka.topic(), kafka.topic(2)
    kafka.produce(first, [{"value": n, "key": n} for n in numbers(50)])
    kafka.produce(second, numbers(50, 60))
    assert sorted(weir.map(".", finite(kafka, f"{first},{second},{empty}"))) == list(range(60))
    assert weir.map(".", finite(kafka, empty)) == []


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_batches_are_written_and_read(weir, kafka, codec):
    topic = kafka.topic(max_message_bytes=1000)  # too small for the body unless it is compressed
    body = json.dumps("a" * 5000)
    weir.run("run", weir.pipeline("-", {"url": kafka.url(topic), "compression": codec}), stdin=body)
    assert weir.map("length", finite(kafka, topic)) == [5000]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_no_header_is_overlooked(weir, kafka, codec):
    topic, counts = kafka.topic(), [0, 1, 0, 63, 64, 128, 0] * 3
    producer = kafka.producer(**{"compression.codec": codec})
    for count, body in zip(counts, [None] * 7 + [b""] * 7 + [b"\0body"] * 7, strict=True):
        producer.produce(topic, body, headers=[(f"h{n}", b"") for n in range(count)])
    producer.flush()
    source = {"url": kafka.url(topic), "until": "end", "format": "raw"}
    copy = kafka.topic()
    weir.run("run", weir.pipeline(source, {"url": kafka.url(copy), "format": "raw"}))
    assert [len(message.headers() or []) for message in kafka.read(copy)] == counts


def test_map_joins_no_group_and_moves_no_offset(weir, kafka):
    topic, group = kafka.topic(), kafka.name("group")
    kafka.produce(topic, numbers(5))
    before = groups(kafka)
    running = weir.start("map", ".", kafka.url(topic))
    wait_until(lambda: len(running.stdout.split()) == 5, "the records")
    running.stop()
    assert groups(kafka) == before

    offsets = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, 3)])
    kafka.admin.alter_consumer_group_offsets([offsets])[group].result()
    assert weir.map(".", finite(kafka, topic, group=group)) == [3, 4]
    assert kafka.committed(group, topic) == {0: 3}
    assert weir.map(".", finite(kafka, topic, group=group, commit=True)) == [3, 4]
    assert kafka.committed(group, topic) == {0: 5}


def test_a_reader_without_a_group_finds_new_partitions(weir, kafka):
    topic = kafka.topic()
    source = {"url": kafka.url(topic), "commit": False, "start": "end"}
    running = weir.start("run", weir.pipeline(source, "-")).wait_until_ready()
    kafka.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    wait_until(lambda: kafka.is_served(topic, 2), "the new partition")
    kafka.produce(topic, [{"value": "7", "partition": 1}])
    wait_until(lambda: running.stdout == "7\n", "the record")


def test_start_and_until_take_times(weir, kafka):
    topic, now = kafka.topic(), int(time.time() * 1000)
    stamps = [1_600_000_000_000, 1_700_000_000_000, now - 3_600_000, now]
    kafka.produce(topic, [{"value": str(i), "timestamp": stamp} for i, stamp in enumerate(stamps)])
    assert weir.map(".", finite(kafka, topic, start="2h")) == [2, 3]
    assert weir.map(".", finite(kafka, topic, start="2021-01-01T00:00:00Z", until="30m")) == [1, 2]
    assert weir.map(".", finite(kafka, topic, start="2200-01-01T00:00:00Z")) == []
    assert weir.map(".", finite(kafka, topic, start="1m", until="2h")) == []


def test_a_finite_read_ends_although_its_last_offsets_are_gaps(weir, kafka):
    topic, group = kafka.topic(), kafka.name("group")
    producer = kafka.producer(**{"transactional.id": group})
    producer.init_transactions(30)
    for body, end in [("1", producer.commit_transaction), ("2", producer.abort_transaction)]:
        producer.begin_transaction()
        producer.produce(topic, body)
        producer.flush()
        end(30)
    wait_until(lambda: kafka.count(topic) == 4, "the transactions' markers")
    assert weir.map(".", finite(kafka, topic, group=group, commit=True)) == [1]
    assert kafka.committed(group, topic) == {0: 4}


@pytest.mark.parametrize(
    "properties", [{}, {"group.protocol": "consumer"}, {"partition.assignment.strategy": "range"}], ids=str
)
def test_term_commits_and_the_next_run_resumes(weir, kafka, properties):
    topic, name, output = kafka.topic(), kafka.name("pipeline"), weir.folder / "out.jsonl"
    source = {"url": kafka.url(topic), "commit_interval": "1h", "properties": properties}
    pipeline = weir.pipeline(source, output.name, name=name)
    for total in (10, 20):
        kafka.produce(topic, numbers(total - 10, total))
        running = weir.start("run", pipeline)
        wait_until(lambda total=total: len(read_lines(output)) >= total, "the records")
        assert running.stop() == 0
        assert kafka.committed(name, topic) == {0: total}
        assert kafka.members(name) == []
    assert read_lines(output) == list(range(20))


def test_starting_at_the_end_skips_nothing_that_comes_while_weir_is_down(weir, kafka):
    topic, group = kafka.topic(), kafka.name("group")
    kafka.produce(topic, numbers(3))
    pipeline = weir.pipeline(endless(kafka, topic, group, start="end"), "-")
    assert weir.start("run", pipeline).wait_until_ready().stop() == 0
    kafka.produce(topic, numbers(3, 5))
    running = weir.start("run", pipeline)
    wait_until(lambda: parse_lines(running.stdout) == [3, 4], "the later records")


def test_a_partition_added_while_weir_is_down_is_read_from_its_beginning(weir, kafka):
    topic, another, group = kafka.topic(), kafka.topic(), kafka.name("group")
    first = weir.start("run", weir.pipeline(endless(kafka, topic, group, start="end"), "-"))
    assert first.wait_until_ready().stop() == 0
    kafka.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    wait_until(lambda: kafka.is_served(topic, 2), "the new partition")
    kafka.produce(topic, [{"value": "7", "partition": 1}])
    kafka.produce(another, ["8"])  # new to the group, so `start` holds for it
    both = endless(kafka, f"{topic},{another}", group, start="end", until="end")
    assert weir.run("run", weir.pipeline(both, "-")).stdout == "7\n"


def test_a_finite_run_commits_only_after_the_rename(weir, kafka):
    topic, group, output = kafka.topic(), kafka.name("group"), weir.folder / "out.jsonl"
    kafka.produce(topic, numbers(100))
    output.write_text('"old"\n')
    source = endless(kafka, topic, group, until="end")
    slow = weir.start(
        "run", weir.pipeline(source, [{"url": output.name, "rate": 10}, "-"]), "--drain-timeout", "100ms"
    )
    wait_until(lambda: len(slow.stdout.split()) == 100, "the other sink")
    time.sleep(0.3)  # several commit intervals
    assert slow.stop() == 1
    assert (kafka.committed(group, topic), read_lines(output)) == ({}, ["old"])

    weir.run("run", weir.pipeline(source, output.name))
    assert (kafka.committed(group, topic), read_lines(output)) == ({0: 100}, list(range(100)))


def test_a_finite_run_does_not_move_the_offsets_of_a_running_group(weir, kafka):
    topic, group = kafka.topic(), kafka.name("group")
    kafka.produce(topic, numbers(3))
    stuck = weir.pipeline(endless(kafka, topic, group), f"kafka://127.0.0.1:{free_port()}/out")
    weir.start("run", stuck).wait_until_ready()
    result = weir.run("map", ".", finite(kafka, topic, group=group, commit=True), expect=1)
    assert f"group {group} has running members" in result.stderr
    assert kafka.committed(group, topic) == {}


@pytest.mark.parametrize("options", [{}, {"until": "end"}], ids=["endless", "finite"])
@pytest.mark.parametrize("offset", [2, 50], ids=["deleted", "past the end"])
def test_a_lost_offset_stops_the_pipeline(weir, kafka, options, offset):
    topic, group = kafka.topic(), kafka.name("group")
    kafka.produce(topic, numbers(10))
    offsets = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, offset)])
    kafka.admin.alter_consumer_group_offsets([offsets])[group].result()
    for deletion in kafka.admin.delete_records([TopicPartition(topic, 0, 6)]).values():
        deletion.result()
    result = weir.run("run", weir.pipeline(endless(kafka, topic, group, **options), "-"), expect=1)
    assert f"{topic}/0 no longer has offset {offset}" in result.stderr
    assert (result.stdout, kafka.committed(group, topic)) == ("", {0: offset})
    assert weir.map(".", finite(kafka, topic)) == [6, 7, 8, 9]


def test_a_missing_topic_is_reported_and_awaited(weir, kafka):
    topic = kafka.name("later")
    running = weir.start("run", weir.pipeline(endless(kafka, topic, kafka.name("group")), "-"))
    running.wait_for_log(f"topic {topic} does not exist")
    kafka.produce(kafka.topic(name=topic), ["1"])
    wait_until(lambda: running.stdout == "1\n", "the record")


def test_a_broker_that_is_down_is_reported_and_does_not_block_term(weir):
    address = f"127.0.0.1:{free_port()}"
    running = weir.start("run", weir.pipeline(f"kafka://{address}/orders", "-"))
    running.wait_for_log("no broker answers")
    assert "Connection refused" in running.stderr
    assert running.stop(signal.SIGTERM) == 0
    assert len(running.stderr.splitlines()) < 10


def test_a_body_that_is_not_json_costs_one_record(weir, kafka):
    topic, group = kafka.topic(), kafka.name("group")
    kafka.produce(topic, ["1", {"value": '{"a": "open', "key": "k"}, "", '{\n"a": 2\n}', "3 4", "5"])
    result = weir.run("run", weir.pipeline(endless(kafka, topic, group, until="end"), "-"), expect=3)
    assert parse_lines(result.stdout) == [1, {"a": 2}, 5]
    letters = weir.dead_letters()
    assert [(letter["origin"], letter["position"]) for letter in letters] == [
        (f"{topic}/0", n) for n in (1, 2, 4)
    ]
    assert letters[0]["key"] == "k"
    assert kafka.committed(group, topic) == {0: 6}


def test_a_test_record_reaches_no_production_sink_and_holds_no_offset(weir, kafka):
    topic, output, group = kafka.topic(), kafka.topic(), kafka.name("group")
    marked = [{"value": '"test"', "headers": [("load-test-id", run)]} for run in (b"run-1", b"", None)]
    kafka.produce(topic, ["1", marked[0], "2", *marked])
    running = weir.start("run", weir.pipeline(endless(kafka, topic, group), kafka.url(output)))
    wait_until(lambda: kafka.committed(group, topic) == {0: 6}, "the commit")
    assert running.stop() == 0
    assert [message.value() for message in kafka.read(output)] == [b"1", b"2"]
