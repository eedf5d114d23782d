import csv
import json

import pytest

from tests.support.http_client import request
from tests.support.loading import load, plan, send
from tests.support.program import read_lines, write_lines
from tests.support.waiting import free_port, wait_until


def bodies(path):
    return [entry["body"] for entry in read_lines(path)]


def test_the_sample_is_uniform_in_order_and_repeatable(weir):
    write_lines(weir.folder / "in.jsonl", range(100_000))
    result = weir.run("record", "in.jsonl", "a.jsonl", "-n", 2000, "--seed", 1, "--json")
    assert json.loads(result.stdout) == {"read": 100_000, "written": 2000, "rejected": 0}
    sample = bodies(weir.folder / "a.jsonl")
    assert sample == sorted(set(sample))
    tenths = [sum(n // 10_000 == tenth for n in sample) for tenth in range(10)]
    assert all(150 < count < 250 for count in tenths), tenths
    weir.run("record", "in.jsonl", "b.jsonl", "-n", 2000, "--seed", 1)
    assert bodies(weir.folder / "b.jsonl") == sample


def test_a_record_that_cannot_be_masked_is_left_out(weir):
    (weir.folder / "in.jsonl").write_text('{"email":"a@b.c","n":228930314431312345}\n["d@e.f"]\n{"email\n')
    weir.run("record", "in.jsonl", "out.jsonl", "--map", '.email = "hidden"', expect=3)
    assert bodies(weir.folder / "out.jsonl") == [{"email": "hidden", "n": 228930314431312345}]


@pytest.mark.parametrize("sample", ["sample.jsonl", "sample.csv"])
def test_a_topics_sample_is_sent_again_with_its_keys_and_headers(weir, kafka, sample):
    topic, group = kafka.topic(), kafka.name("group")
    headers = [("trace", b"1"), ("trace", b"\xff"), ("none", None)]
    kafka.produce(
        topic,
        [
            {"key": b"007", "value": b'{"a":"x,\\"y"}', "headers": [*headers, ("Authorization", b"secret")]},
            {"key": b"gone", "value": None},
            {"value": b"null"},
            {"value": b"1", "headers": [("load-test-id", b"earlier")]},
        ],
    )
    weir.run("record", json.dumps({"url": kafka.url(topic), "group": group, "commit": True}), sample)
    assert kafka.committed(group, topic) == {}
    assert "secret" not in (weir.folder / sample).read_text()
    if sample.endswith("csv"):
        assert next(csv.reader((weir.folder / sample).open())) == ["key", "headers", "body"]

    load(weir, plan(weir, [send(kafka.url(topic), rate=30, seconds=0.1, events=sample)]))
    sent = [(m.key(), m.value(), m.headers()[:-3]) for m in kafka.read(topic + "_test")[1:]]
    assert sent == [(b"007", b'{"a":"x,\\"y"}', headers), (b"gone", None, []), (None, b"null", [])]


def test_a_listeners_request_log_is_sampled_without_credentials(weir):
    url = f"http://127.0.0.1:{free_port()}/events"
    running = weir.start("run", weir.pipeline({"url": url, "request_log": "log.jsonl"}, "out.jsonl"))
    running.wait_until_ready()
    request(url + "?page=2&token=hush", b'{"id":1}', "PUT", {"Cookie": "hush", "X-Shop": "7"})
    assert running.stop() == 0
    assert "hush" not in (weir.folder / "log.jsonl").read_text()
    with (weir.folder / "log.jsonl").open("a") as log:  # as another server might write it
        entry = {
            "method": "GET",
            "path": "/p?api_key=hush&q=1",
            "headers": {"X-Api-Key": "hush"},
            "status": 200,
        }
        log.write(json.dumps(entry) + "\n")

    weir.run("record", "log.jsonl", "sample.jsonl")
    first, second = read_lines(weir.folder / "sample.jsonl")
    assert (first["method"], first["path"], first["query"]) == ("PUT", "/events", {"page": "2"})
    assert (first["headers"]["x-shop"], first["body"]) == ("7", {"id": 1})
    assert second == {"method": "GET", "path": "/p", "query": {"q": "1"}, "key": None, "headers": {}}


def test_every_replaces_the_sample_until_a_signal_comes(weir):
    write_lines(weir.folder / "in.jsonl", [1])
    (weir.folder / "job.yaml").write_text("{from: in.jsonl, to: out.jsonl, every: 100ms}")
    running = weir.start("record", "job.yaml")
    wait_until(lambda: bodies(weir.folder / "out.jsonl") == [1], "the first sample")
    write_lines(weir.folder / "in.jsonl", [2, 3])
    wait_until(lambda: bodies(weir.folder / "out.jsonl") == [2, 3], "a later sample")
    assert running.stop() == 0


def test_an_endless_source_is_sampled_until_a_signal_comes(weir):
    url = f"http://127.0.0.1:{free_port()}/events"
    running = weir.start("record", url, "out.jsonl").wait_until_ready()
    request(url, b"5")
    assert running.stop() == 0
    assert bodies(weir.folder / "out.jsonl") == [5]


def test_a_sample_goes_to_s3(weir, s3):
    key = s3.prefix() + "sample.jsonl"
    weir.run("record", write_lines(weir.folder / "in.jsonl", [1]), json.dumps(s3.endpoint(key)))
    assert json.loads(s3.get(key)) == {"key": None, "headers": {}, "body": 1}


def test_neither_the_source_nor_an_earlier_sample_is_spoiled(weir):
    write_lines(weir.folder / "in.jsonl", [1])
    assert "write over its source" in weir.run("record", "in.jsonl", "in.jsonl", expect=2).stderr
    (weir.folder / "empty.jsonl").touch()
    assert "no record" in weir.run("record", "empty.jsonl", "in.jsonl", expect=1).stderr
    assert read_lines(weir.folder / "in.jsonl") == [1]


def test_init_writes_a_job_that_works(weir):
    weir.run("init", "record")
    assert "a valid record" in weir.run("check", "record.yaml").stdout
    weir.run("record", "record.yaml")
    assert {body["email"] for body in bodies(weir.folder / "sample.jsonl")} == {"someone@example.com"}
