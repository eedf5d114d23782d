"""What S3 adds to files; tests/conformance covers outages and credentials."""

import gzip
import io
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from tests.servers.web import in_turn
from tests.support.certificates import Authority
from tests.support.program import parse_lines, read_lines
from tests.support.waiting import wait_until


def read(weir, endpoint, program="."):
    return weir.map(program, json.dumps(endpoint))


def test_a_prefix_is_read_in_order_across_pages(weir, s3):
    prefix = s3.prefix()
    with ThreadPoolExecutor(4) as pool:  # they are listed first, and fill the first page
        list(pool.map(lambda n: s3.put(f"{prefix}in/.hidden-{n}", b""), range(1000)))
    for n in range(0, 1051, 50):
        s3.put(f"{prefix}in/{n}.jsonl", b"%d\n" % n)
    s3.put(f"{prefix}in_test/other.jsonl", b"-1\n")
    assert read(weir, s3.endpoint(prefix + "in")) == list(range(0, 1051, 50))


def test_objects_are_read_by_their_names(weir, s3):
    prefix = s3.prefix()
    s3.put(prefix + "a b+é.csv.gz", gzip.compress(b"n\n1\n"))
    s3.put(prefix + "b.json", b'[{"n":2}]')
    assert read(weir, s3.endpoint(prefix)) == [{"n": "1"}, {"n": 2}]
    assert (
        read(weir, s3.endpoint(prefix + "*.json")) == read(weir, s3.endpoint(prefix + "b.json")) == [{"n": 2}]
    )
    assert "no such file" in weir.run("map", ".", json.dumps(s3.endpoint(prefix + "c")), expect=None).stderr


def test_a_large_object_goes_up_in_parts_and_comes_back_in_ranges(weir, s3):
    key = s3.prefix() + "large.jsonl"
    text = "".join(f'{{"n":{n},"s":"{"x" * 1000}"}}\n' for n in range(20_000))
    weir.run("run", weir.pipeline("-", s3.endpoint(key)), stdin=text)
    assert s3.get(key) == text.encode()
    assert read(weir, s3.endpoint(key), ".n") == list(range(20_000))


def test_parquet_is_written_and_read(weir, s3):
    key, rows = s3.prefix() + "rows.parquet", [{"n": n, "s": str(n)} for n in range(5000)]
    weir.run("run", weir.pipeline("-", s3.endpoint(key)), stdin="".join(map(json.dumps, rows)))
    assert pq.read_table(io.BytesIO(s3.get(key))).to_pylist() == rows == read(weir, s3.endpoint(key))


def test_objects_roll_by_time_and_a_watcher_finds_them(weir, s3):
    prefix = s3.prefix()
    source = s3.endpoint(prefix, watch=True, poll_every="50ms")
    weir.start("run", weir.pipeline(source, "out.jsonl", file="watcher.yaml"))
    pipeline = weir.pipeline({"url": "-", "follow": True}, s3.endpoint(prefix, roll_every="50ms"))
    writer = weir.start("run", pipeline, stdin=subprocess.PIPE)
    for count in (1, 2):
        writer.feed(f"{count}\n")
        wait_until(lambda count=count: len(read_lines(weir.folder / "out.jsonl")) == count, "an object")
    assert [parse_lines(s3.get(key).decode()) for key in s3.keys(prefix)] == [[1], [2]]


def test_writing_into_the_prefix_that_is_read_is_refused(weir):
    assert "input" in weir.run("run", weir.pipeline("s3://b/in/", "s3://b/in/out/"), expect=2).stderr


def test_the_authorities_that_the_system_names_are_trusted(weir, web):
    authority = Authority(weir.folder)
    server = web(lambda _: (200, b"", {"ETag": '"1"'}), authority.issue("s3"))
    pipeline = weir.pipeline("-", {"url": "s3://bucket/out.jsonl", "endpoint": server.url})
    weir.run("run", pipeline, stdin="1\n", env={"SSL_CERT_FILE": str(authority.certificate)}, timeout=60)
    assert [request.body for request in server.requests if request.method == "PUT"] == [b"1\n"]


@pytest.mark.parametrize(
    ("status", "code", "passes"),
    [
        (503, "SlowDown", True),
        (500, "InternalError", True),
        (429, "TooManyRequests", True),
        (408, "Timeout", True),
        (409, "OperationAborted", True),
        (400, "RequestTimeout", True),
        (400, "IncompleteBody", True),
        (400, "ExpiredToken", True),
        (400, "InvalidArgument", False),
    ],
)
def test_an_upload_is_tried_again_only_after_an_error_that_passes(weir, web, status, code, passes):
    error = f"<Error><Code>{code}</Code><Message>no</Message></Error>".encode()
    answer = in_turn((status, error), (200, b"", {"ETag": '"1"'}))
    server = web(lambda request: answer(request) if request.method == "PUT" else 404)
    pipeline = weir.pipeline("-", {"url": "s3://bucket/out.jsonl", "endpoint": server.url})
    assert code in weir.run("run", pipeline, stdin="1\n", expect=0 if passes else 1).stderr
    assert [request.body for request in server.requests if request.method == "PUT"] == [b"1\n"] * (1 + passes)


def test_an_archived_object_is_not_waited_for(weir, aws):
    bucket = aws.bucket()
    aws.s3.put_object(Bucket=bucket, Key="a.jsonl", Body=b"1\n", StorageClass="GLACIER")
    source = json.dumps({"url": f"s3://{bucket}/a.jsonl", "endpoint": aws.url})
    assert "restore it" in weir.run("map", ".", source, expect=1).stderr
