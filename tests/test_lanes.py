"""Stamps through steps and formats, the twins of files, and purging."""

import contextlib
import csv
import gzip
import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet
import pytest

from tests.support.examples import example
from tests.support.http_client import request
from tests.support.lanes import STAMPS, Served, purge, stamps, twin_lines
from tests.support.program import read_lines, write_lines
from tests.support.sqlite import Sqlite
from tests.support.waiting import free_port, wait_until


def test_the_example(weir):
    port = free_port()
    weir.start("run", *example(weir, "test-lane"), env={"PORT": str(port)}).wait_until_ready()
    weir.run("lane", "open", "trial")
    answer = request(
        f"http://127.0.0.1:{port}/orders", '{"status":"paid"}', headers={"load-test-id": "trial"}
    )
    assert answer.status == 200
    assert [order["status"] for order in twin_lines(weir.folder / "paid_test/trial")] == ["paid"]


def test_a_window_has_the_stamps_of_all_its_inputs_and_no_production_record(weir):
    steps = [{"set": {"headers": {"load-test-seq": "null"}}}, {"window": {"count": 3}}, {"map": "{n: sort}"}]
    served = Served(weir, "out.jsonl", steps)
    weir.run("lane", "open", "r1")
    with ThreadPoolExecutor(6) as pool:
        replies = [pool.submit(served.post, n, stamps("r1", n, 5000 - n)) for n in range(3)]
        replies += [pool.submit(served.post, n) for n in range(10, 13)]
    assert [reply.result() for reply in replies] == [200] * 6
    [output] = twin_lines(weir.folder / "out_test/r1")
    assert (output["n"], output["src-timestamp"]) == ([0, 1, 2], "4998")
    assert sorted(output["load-test-seq"].split(",")) == ["0", "1", "2"]
    assert read_lines(weir.folder / "out.jsonl") == [{"n": [10, 11, 12]}]


@pytest.mark.parametrize(
    ("options", "body"),
    [
        ({"url": "mid.jsonl"}, [1, {"a": 2}]),
        ({"url": "mid.jsonl.gz"}, {"a": "x"}),
        ({"url": "mid.csv"}, {"a": "x"}),
        ({"url": "mid.tsv", "columns": ["a"], "header": False}, {"a": "x"}),
        ({"url": "mid.csv", "header": False}, {"a": "x"}),
        ({"url": "mid.kv"}, {"a": "x"}),
        ({"url": "mid.txt"}, "a line"),
        ({"url": "mid/", "format": "raw"}, "bytes"),
        ({"url": "mid/", "format": "parquet"}, {"a": "x"}),
    ],
    ids=lambda value: value.get("format", value["url"]) if isinstance(value, dict) and "url" in value else "",
)
def test_stamps_survive_every_format(weir, web, options, body):
    writer = Served(weir, options | ({"roll_every": "50ms"} if "/" in options["url"] else {}))
    seen = web()
    source = options | {"watch": True, "poll_every": "50ms"}
    reader = weir.pipeline(source, {"url": seen.url, "twin": "header"}, file="reader.yaml", test_lane=True)
    weir.start("run", reader).wait_until_ready()
    weir.run("lane", "open", "r1")
    assert writer.post(body, stamps("r1", 7)) == 200
    [got] = wait_until(lambda: [r for r in seen.requests if r.headers["load-test-id"]], "the record")
    assert (got.json(), {name: got.headers[name] for name in STAMPS}) == (body, stamps("r1", 7))


def test_the_twin_of_a_followed_folder_takes_growing_files_and_whole_ones(weir):
    file = weir.pipeline({"url": "in/", "follow": True}, "out.jsonl", test_lane=True)
    weir.start("run", file).wait_until_ready()
    weir.run("lane", "open", "r1")
    folder, out = weir.folder / "in_test/r1", weir.folder / "out_test/r1"
    folder.mkdir()
    (folder / "whole.jsonl.gz").write_bytes(gzip.compress(b'{"n":0}\n'))
    for n in [1, 2]:
        with (folder / "growing.jsonl").open("a") as growing:
            growing.write(f'{{"n":{n}}}\n')
        wait_until(lambda n=n: len(twin_lines(out)) > n, "the records")
    weir.run("lane", "close", "r1")
    assert sorted((line["n"], line["load-test-id"]) for line in twin_lines(out)) == [
        (n, "r1") for n in range(3)
    ]


def test_a_lane_runs_through_channels_and_outlasts_a_reload(weir):
    last = weir.pipeline("channel://orders", "out.jsonl", file="last.yaml", test_lane=True)
    served = Served(weir, "channel://orders", arguments=[last])
    weir.run("lane", "open", "r1")
    sent = served.send("r1", [{"n": 1}])
    assert twin_lines(weir.folder / "out_test/r1") == sent

    weir.pipeline("channel://orders", "out.jsonl", [{"map": ".n += 1"}], file="last.yaml", test_lane=True)
    served.process.process.send_signal(signal.SIGHUP)
    wait_until(lambda: served.process.stderr.count("last: serving test run r1") == 2, "the reload")
    weir.run("lane", "open", "r1")
    served.send("r1", [{"n": 1}])
    assert sorted(line["n"] for line in twin_lines(weir.folder / "out_test/r1")) == [1, 2]
    assert served.process.stop() == 0
    assert read_lines(weir.folder / "out.jsonl") == []


def test_no_test_record_is_refused_or_lost_while_reloads_come(weir):
    last = weir.pipeline("channel://orders", "out.jsonl", file="last.yaml", test_lane=True)
    served = Served(weir, "channel://orders", arguments=[last])
    weir.run("lane", "open", "r1")
    numbers, done = itertools.count(), threading.Event()

    def send():
        statuses = set()
        while not done.is_set():
            seq = next(numbers)
            statuses.add(served.post({"n": seq}, stamps("r1", seq)))
        return statuses

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send) for _ in range(3)]
        try:
            for reloads in range(1, 6):
                served.process.process.send_signal(signal.SIGHUP)
                wait_until(lambda n=reloads: served.process.stderr.count("reloaded") == n, "the reload")
        finally:
            done.set()
    assert set().union(*(sender.result() for sender in senders)) == {200}
    assert sorted(line["n"] for line in twin_lines(weir.folder / "out_test/r1")) == list(range(next(numbers)))


def test_a_starting_process_takes_the_records_of_a_run_that_is_open_already(weir):
    url = f"http://127.0.0.1:{free_port()}/"
    file = weir.pipeline(url, "out.jsonl", test_lane=True)
    later = [weir.pipeline(f"http://127.0.0.1:{free_port()}/", "-", file=f"{n}.yaml") for n in range(20)]
    weir.run("lane", "open", "r1")
    for seq in range(10):
        process, status = weir.start("run", file, *later), None
        while status is None:  # with no pause, to be there as soon as the port is
            assert process.process.poll() is None, process.stderr
            with contextlib.suppress(ConnectionRefusedError):
                status = request(url, str(seq), headers=stamps("r1", seq)).status
        assert status == 200
        process.stop()


def test_a_test_letter_is_replayed_only_into_its_open_lane(weir):
    served = Served(weir, "out.jsonl", [{"map": ".a.b"}])
    for run in ["open", "closed"]:
        weir.run("lane", "open", run)
        assert served.post({"a": 1}, stamps(run, 0)) == 400
    weir.run("lane", "close", "closed")
    assert served.process.stop() == 0
    mended = weir.pipeline(served.url, "out.jsonl", [{"map": "{b: .a}"}], test_lane=True)
    assert "replayed 1 dead letter" in weir.run("dead-letters", "replay", mended).stderr
    assert twin_lines(weir.folder / "out_test/open") == [{"b": 1} | stamps("open", 0)]
    assert [letter["run"] for letter in weir.dead_letters()] == ["closed"]
    assert read_lines(weir.folder / "out.jsonl") == []


def test_stamps_are_columns_even_where_the_columns_are_fixed(weir):
    parquet = {"url": "lake/", "format": "parquet", "schema": {"a": "int64"}, "roll_every": "50ms"}
    served = Served(weir, [{"url": "out.csv", "columns": ["a"]}, parquet])
    weir.run("lane", "open", "r1")
    sent = served.send("r1", [{"a": 1}])
    [table] = (weir.folder / "out_test/r1").glob("*.csv")
    assert list(csv.DictReader(table.read_text().splitlines())) == [sent[0] | {"a": "1"}]
    assert pyarrow.parquet.read_table(weir.folder / "lake_test/r1").to_pylist() == sent


def test_computed_paths_stay_in_the_twin_which_production_sources_skip(weir):
    (weir.folder / "lake/ab_test").mkdir(parents=True)
    write_lines(weir.folder / "lake/ab_test/real.jsonl", [{"k": "experiment"}])
    to = {"url": "lake/out/", "path": '"\\(.k).jsonl"'}
    served = Served(
        weir, to, arguments=[weir.pipeline({"url": "lake/", "watch": True}, "-", file="all.yaml")]
    )
    weir.run("lane", "open", "r1")
    served.send("r1", [{"k": "test"}])
    assert served.post({"k": "../../out/x"}, stamps("r1", 1)) == 400
    assert served.post({"k": "real"}) == 200
    assert (weir.folder / "lake/out_test/r1/test.jsonl").exists()
    for everything in ["lake/", "lake/**/*.jsonl"]:
        assert weir.map(".k", everything) == ["experiment", "real"]
    assert weir.map(".k", "lake/out_test/r1/") == ["test"]


def test_a_twin_that_is_a_production_address_is_refused(weir):
    (weir.folder / "real").mkdir()
    Served(weir, [{"url": "out.jsonl", "twin": "real/"}, "real/"])
    assert "is a production address" in weir.run("lane", "open", expect=1).stderr


def test_twins_that_would_form_a_loop_are_refused(weir):
    file = weir.pipeline({"url": "data/", "watch": True}, "data.jsonl", test_lane=True)
    weir.start("run", file).wait_until_ready()
    assert "also that of the input" in weir.run("lane", "open", expect=1).stderr


def test_an_endpoint_with_no_twin_gets_no_test_records(weir, web):
    service = web()
    served = Served(weir, [service.url, "-", {"url": "out.jsonl", "twin": "none"}, "kept.jsonl"])
    weir.run("lane", "open", "r1")
    sent = served.send("r1", [{"n": 1}])
    assert twin_lines(weir.folder / "kept_test/r1") == sent
    assert (service.requests, served.process.stdout, read_lines(weir.folder / "out.jsonl")) == ([], "", [])
    assert not (weir.folder / "out_test").exists()


@pytest.mark.parametrize(
    ("to", "cause"),
    [
        ({"url": "out.jsonl", "twin": "header"}, "only for HTTP"),
        ({"url": "http://127.0.0.1:1/", "twin": "other"}, "another URL, header or none"),
        ({"url": "kafka://127.0.0.1:1/t", "twin": "redis://127.0.0.1:1"}, "not of the same kind"),
        ({"url": "kafka://127.0.0.1:1/t", "twin": "a b"}, "in its twin"),
    ],
)
def test_a_twin_that_makes_no_sense_is_a_configuration_error(weir, to, cause):
    assert cause in weir.run("check", weir.pipeline("-", to), expect=2).stderr


def test_dead_letters_have_a_twin(weir):
    served = Served(weir, "out.jsonl", [{"map": ".a.b"}], dead_letters="rejected.jsonl")
    weir.run("lane", "open", "r1")
    assert served.post({"a": 1}, stamps("r1", 0)) == 400
    assert [letter["run"] for letter in twin_lines(weir.folder / "rejected_test/r1")] == ["r1"]
    assert read_lines(weir.folder / "rejected.jsonl") == []


def test_a_purge_takes_one_ended_run_with_its_dead_letters(weir):
    served = Served(weir, ["out.jsonl", "out.csv"], [{"map": "{n: (.n + 1)}"}])
    for run in ["r1", "r10"]:
        weir.run("lane", "open", run)
        served.send(run, [{"n": 1}])
        assert served.post({"n": []}, stamps(run, 1)) == 400
    assert served.post({"n": []}) == 400
    assert "is open" in weir.run("lane", "purge", "r1", expect=1).stderr
    assert "no run" in weir.run("lane", "purge", "r2", expect=1).stderr

    assert purge(weir, "r1")["dead_letters"] == 1
    assert [letter.get("run") or "" for letter in weir.dead_letters()] == ["r10", ""]
    assert [path.name for path in (weir.folder / "out_test").glob("r*")] == ["r10"]

    moved = served.file.rename(weir.folder / "moved.yaml")
    weir.run("kill", "--wait", "30s")
    assert "NOT PURGED" in weir.run("lane", "purge", "r10", expect=1).stdout
    weir.run("lane", "purge", "r10", moved)
    assert not (weir.folder / "out_test").exists()

    (weir.folder / "out_test").mkdir()  # no longer weir's
    assert "may hold real data" in weir.run("lane", "open", expect=1).stderr


def test_a_later_run_sweeps_out_the_data_of_old_ones(weir):
    database = Sqlite(weir.folder / "shop.db")
    table = database.table("n INT")
    served = Served(weir, ["out.jsonl", {"url": database.url(), "table": table}])
    for run in ["old", "recent"]:
        weir.run("lane", "open", run)
        served.send(run, [{"n": 1}])
        weir.run("lane", "close", run)
    Sqlite(weir.state).sql("UPDATE weir_runs SET expires_ms = expires_ms - 26 * 3600000 WHERE id = 'old'")
    weir.run("lane", "open", "new")
    assert database.sql(f"SELECT load_test_id FROM {table}_test") == [{"load_test_id": "recent"}]
    assert [path.name for path in (weir.folder / "out_test").glob("[a-z]*")] == ["recent"]
    assert "one open run at a time" in weir.run("lane", "open", "second", expect=1).stderr


@pytest.mark.parametrize("process", ["the pipeline", "another pipeline", "the console"])
def test_a_running_process_removes_expired_data_with_no_later_run(weir, process):
    database = Sqlite(weir.folder / "shop.db")
    table = database.table("n INT")
    served = Served(weir, {"url": database.url(), "table": table})
    for run in ["old", "recent"]:
        (weir.folder / "plan.yaml").write_text(
            "send: {to: inbox/, map: '{}', stages: [{rate: 10, for: 100ms}]}"
        )
        weir.run("load", "plan.yaml", "--run", run, expect=None)
        database.sql(f"INSERT INTO {table}_test (n, load_test_id) VALUES (1, '{run}')")
    Sqlite(weir.state).sql("UPDATE weir_runs SET expires_ms = expires_ms - 26 * 3600000 WHERE id = 'old'")
    served.process.stop()
    command = {
        "the pipeline": ["run", served.file],
        "another pipeline": ["run", weir.pipeline(served.url, "other.jsonl", file="other.yaml")],
        "the console": ["console", "--listen", free_port()],
    }
    weir.start(*command[process]).wait_for_log("removed the expired data of test run old")
    assert database.sql(f"SELECT load_test_id FROM {table}_test") == [{"load_test_id": "recent"}]
    assert [path.name for path in (weir.folder / "inbox_test").glob("[a-z]*")] == ["recent"]
