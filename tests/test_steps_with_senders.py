"""The keyed steps behind sources that wait to hear what became of their records."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.http_client import request
from tests.support.program import read_lines
from tests.support.waiting import free_port, wait_until


def test_senders_are_answered_with_the_fate_of_their_window_and_of_their_original(weir):
    url = f"http://127.0.0.1:{free_port()}/"
    steps = [{"dedupe": ".id"}, {"window": {"count": 2}}, {"map": "map(.n) | add"}]
    weir.start("run", weir.pipeline(url, "out.jsonl", steps)).wait_until_ready()

    def post(*records):
        return request(
            url, "\n".join(map(json.dumps, records)), headers={"Content-Type": "application/x-ndjson"}
        ).status

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(post, [{"id": 1, "n": 1}, {"id": 2, "n": "bad"}])) == [400, 400]
        assert list(pool.map(post, [{"id": 1, "n": 1}, {"id": 2, "n": 2}])) == [200, 200]
    assert post({"id": 1, "n": 1}) == 200
    assert read_lines(weir.folder / "out.jsonl") == [3]


def test_an_open_window_is_rebuilt_by_replay_after_a_kill(weir, kafka):
    topic, group = kafka.topic(), kafka.name("windows")
    quick = {"session.timeout.ms": 1000, "heartbeat.interval.ms": 100}
    source = {"url": kafka.url(topic), "group": group, "commit_interval": "20ms", "properties": quick}
    pipeline = weir.pipeline(source, "out.jsonl", [{"window": {"count": 2}}])
    running = weir.start("run", pipeline)
    kafka.produce(topic, ["1", "2"])
    wait_until(lambda: kafka.committed(group, topic) == {0: 2}, "the first window's offset")
    kafka.produce(topic, ["3", "4", "5"])
    wait_until(lambda: len(read_lines(weir.folder / "out.jsonl")) == 2, "the second window")
    running.stop(9)
    assert kafka.committed(group, topic)[0] <= 4

    kafka.produce(topic, ["6"])
    weir.start("run", pipeline)
    wait_until(lambda: [5, 6] in read_lines(weir.folder / "out.jsonl"), "the window that was open")


def test_a_tombstone_follows_its_keys_window_and_is_never_a_duplicate(weir, kafka):
    source, target = kafka.topic(), kafka.topic()
    messages = [("a", "1"), ("b", "2"), ("a", None), ("a", None), ("a", "3")]
    kafka.produce(source, [{"key": key, "value": value} for key, value in messages])
    steps = [
        {"set": {"key": "$key", "variables": {"n": ". + 1"}}},
        {"dedupe": "[$key, .]"},
        {"window": {"key": "$key", "count": 9}},
    ]
    weir.run("run", weir.pipeline({"url": kafka.url(source), "until": "end"}, kafka.url(target), steps))
    assert [(message.key(), message.value()) for message in kafka.read(target)] == [
        (b"a", b"[1]"),
        (b"a", None),
        (b"a", None),
        (b"b", b"[2]"),
        (b"a", b"[3]"),
    ]
