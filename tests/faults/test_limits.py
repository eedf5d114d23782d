"""Input that is far past a limit is refused with the limit's name, in little memory and time."""

import contextlib
import gzip
import io
import json
import resource
import socket
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.faults.capped import MIB, run_capped
from tests.support.http_client import request
from tests.support.program import PROGRAM
from tests.support.waiting import free_port, wait_until


def bomb(start, filler, end, mebibytes=512):
    """A small gzip file of a huge text."""
    middle = gzip.compress(filler * (MIB // len(filler)))
    return gzip.compress(start) + middle * mebibytes + gzip.compress(end)


def parquet(column, **options):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": column}), file, compression="zstd", store_schema=False, **options)
    return file.getvalue()


RECORD = "limit of 64 MiB"
NESTING = "1000"
# For each: the file's name, what makes it, what the error says, and the records that still come through.
FILES = {
    "a line": ("a.jsonl.gz", lambda: bomb(b'1\n"', b"x", b'"\n2\n'), RECORD, b"1\n2\n"),
    "a line of text": ("a.txt.gz", lambda: bomb(b"", b"x", b"\nb\n"), RECORD, b'"b"\n'),
    "a line of pairs": ("a.kv.gz", lambda: bomb(b"", b"a:1|", b"\nb:2\n"), RECORD, b'{"b":"2"}\n'),
    "an element": ("a.json.gz", lambda: bomb(b'[1,"', b"x", b'",2]'), RECORD, b"1\n2\n"),
    "a document": ("a.gz", lambda: bomb(b"[\n", b" 1,\n", b"1]"), RECORD, b""),
    "a whole file": ("a.bin.gz", lambda: bomb(b"", b"x", b""), RECORD, b""),
    "an open quote": ("a.csv.gz", lambda: bomb(b'a,b\n1,"', b"x\n", b""), RECORD, b""),
    "a header": ("a.csv.gz", lambda: bomb(b"", b"a,", b"\n1\n"), "limit of 4 MiB", b""),
    "cells": ("a.csv.gz", lambda: bomb(b"a\n1\n", b"1,", b"\n2\n", 40), "fields", b'{"a":"1"}\n{"a":"2"}\n'),
    "arrays": ("a.jsonl", lambda: b"[" * MIB + b"]" * MIB + b"\n2\n", NESTING, b"2\n"),
    "objects": ("a.json", lambda: b'{"a":' * MIB + b"1" + b"}" * MIB + b"\n2\n", NESTING, b"2\n"),
}


def check_refusal(table, name, cost, reason):
    assert cost.status != 0
    assert reason in cost.stderr, cost.stderr[:2000]
    assert len(cost.stderr) < 5000
    table(
        "Refusals",
        {"Past the limit": name, "CPU s": f"{cost.cpu_seconds:.2f}", "MiB": cost.peak_bytes // MIB},
    )


@pytest.mark.quick
@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit(weir, table, name):
    file, make, reason, rest = FILES[name]
    (weir.folder / file).write_bytes(make())
    cost = run_capped(weir, "map", ".", file, most_bytes=400 * MIB, most_seconds=20)
    check_refusal(table, name, cost, reason)
    assert cost.stdout == rest


PROGRAMS = {
    "a loop": ("last(repeat(1))", "limit"),
    "recursion": ("def f: [f]; f", "recurs"),
    "an array": ("[range(1e9)]", "limit"),
    "a string": ('"x" * 1e9', "limit"),
    "an index": (".[1e8] = 1", "limit"),
    "a shared tree": ("reduce range(60) as $i (1; [., .])", "limit"),
    "backtracking": ('"a" * 60 + "!" | test("^(a|aa)+\\\\1$")', "limit"),
    "a program's nesting": ("[" * 100_000, NESTING),
}


@pytest.mark.quick
@pytest.mark.parametrize("name", PROGRAMS)
def test_an_expression_past_a_limit(weir, table, name):
    program, reason = PROGRAMS[name]
    (weir.folder / "a.jsonl").write_text("null\n")
    cost = run_capped(weir, "map", program, "a.jsonl", most_bytes=600 * MIB, most_seconds=20)
    check_refusal(table, name, cost, reason)


SETTINGS = {
    "YAML aliases": "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
    "YAML aliases of a long text": "a: &a " + "x" * MIB + "\nb: [" + "*a," * 100_000 + "]",
    "YAML nesting": "a: " + "[" * 100_000,
}


@pytest.mark.quick
@pytest.mark.parametrize("name", SETTINGS)
def test_a_pipeline_file_past_a_limit(weir, table, name):
    (weir.folder / "a.yaml").write_text(SETTINGS[name])
    check_refusal(
        table, name, run_capped(weir, "check", "a.yaml", most_bytes=400 * MIB, most_seconds=20), "a.yaml"
    )


@pytest.mark.quick
def test_a_parquet_dictionary_is_not_expanded_all_at_once(weir):
    values = pa.DictionaryArray.from_arrays([0] * 4000, [b"x" * 200_000])
    (weir.folder / "a.parquet").write_bytes(parquet(values))
    cost = run_capped(weir, "map", "1", "a.parquet", most_bytes=400 * MIB, most_seconds=20)
    assert cost.stdout == b"1\n" * 4000


@pytest.mark.quick
def test_many_open_parquet_files_share_one_bound(weir):
    lines = b"".join(b'{"part":%d,"text":"%s"}\n' % (n, b"x" * 8000) for n in range(100))
    (weir.folder / "a.jsonl.gz").write_bytes(gzip.compress(lines) * 800)
    sink = {"url": "out/", "path": '"\\(.part).parquet"'}
    cost = run_capped(weir, "run", weir.pipeline("a.jsonl.gz", sink), most_bytes=400 * MIB, most_seconds=60)
    assert cost.status == 0, cost.stderr
    for n in range(100):
        assert (
            pq.read_table(weir.folder / f"out/{n}.parquet", columns=["part"])["part"].to_pylist() == [n] * 800
        )


def test_a_parquet_page_past_the_limit(weir, table):
    values = pa.array([b"x" * MIB] * 1100)
    (weir.folder / "a.parquet").write_bytes(
        parquet(values, use_dictionary=False, data_page_size=2000 * MIB, write_batch_size=2000)
    )
    cost = run_capped(weir, "map", "1", "a.parquet", most_bytes=400 * MIB, most_seconds=20)
    check_refusal(table, "a Parquet page", cost, "limit of 1 GiB")


@pytest.mark.quick
def test_a_fan_out_keeps_no_output_that_is_delivered(weir):
    (weir.folder / "a.jsonl").write_text("100\n" * 10_000)
    file = weir.pipeline("a.jsonl", "/dev/null", [{"map": 'range(.) | "x" * 1000'}])
    assert run_capped(weir, "run", file, most_bytes=300 * MIB, most_seconds=20).status == 0


class Listener:
    def __init__(self, weir, program=(PROGRAM,), **options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        file = weir.pipeline({"url": self.url} | options, "/dev/null")
        self.running = weir.start("run", file, program=program).wait_until_ready()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)


@pytest.mark.quick
def test_requests_past_a_limit(weir):
    listener = Listener(weir)
    zstd = subprocess.run(
        "head -c 512M /dev/zero | zstd -1", shell=True, capture_output=True, check=True
    ).stdout
    for encoding, body in [("gzip", bomb(b"", b" ", b"", 8000)), ("zstd", zstd * 100)]:
        response = request(listener.url, body, headers={"Content-Encoding": encoding})
        assert (response.status, "16 MiB" in response.json()["error"].replace("16MiB", "16 MiB")) == (
            413,
            True,
        )
    with listener.connect() as connection:  # the answer comes before the body
        connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: 1000000000000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert request(listener.url, "[" * MIB).status == 400
    assert request(listener.url, "1").status == 200
    assert listener.running.peak_bytes() < 200 * MIB


@pytest.mark.quick
def test_connections_past_the_limit(weir):
    """Also with the soft limit on open files that a login shell or a service usually has."""
    most = 1200
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    listener = Listener(weir, ["prlimit", "--nofile=1024:", PROGRAM], max_connections=most)
    with contextlib.ExitStack() as stack:
        for _ in range(most):
            stack.enter_context(listener.connect())
        response = request(listener.url, "1")
        assert (response.status, "1,200 connections" in json.dumps(response.json())) == (503, True)
    wait_until(lambda: request(listener.url, "1").status == 200, "room for a connection")
    assert listener.running.peak_bytes() < 200 * MIB


@pytest.mark.quick
def test_an_otlp_request_with_too_many_records(weir):
    def nested(body):
        return (
            b"\x12"
            + bytes([len(body) >> shift & 127 | 128 for shift in (0, 7, 14)] + [len(body) >> 21])
            + body
        )

    port = free_port()
    running = weir.start("run", weir.pipeline(f"otlp://127.0.0.1:{port}", "/dev/null")).wait_until_ready()
    body = b"\x0a" + nested(nested(b"\x12\x00" * 8_000_000))[1:]  # empty log lines
    response = request(
        f"http://127.0.0.1:{port}/v1/logs", body, headers={"Content-Type": "application/x-protobuf"}
    )
    assert running.peak_bytes() < 600 * MIB
    assert (response.status, b"limit of 500,000" in response.body) == (400, True)
