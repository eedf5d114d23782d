import sqlite3
import subprocess

from tests.support.program import parse_lines, read_lines
from tests.support.waiting import wait_until


def start_pipeline(weir):
    steps = [{"set": {"key": ".n", "headers": {"authorization": '"Bearer x"'}}}, {"map": "{twice: (.n * 2)}"}]
    pipeline = weir.pipeline({"url": "-", "follow": True}, "out.jsonl", steps)
    running = weir.start("run", pipeline, stdin=subprocess.PIPE).wait_until_ready()
    wait_until(lambda: weir.run("tap", "--for", "1ms", expect=None).returncode == 0, "the pipeline's lease")
    return running


def send(running, numbers):
    running.process.stdin.write(b"".join(b'{"n":%d}\n' % n for n in numbers))
    running.process.stdin.flush()


def test_shows_what_leaves_a_step_and_leaves_nothing_behind(weir):
    running = start_pipeline(weir)
    last = weir.start("tap", "--count", 2)
    first = weir.start("tap", "pipeline.yaml", "set", "--envelope", "-n", 1)
    last.wait_for_log("tapping pipeline after map")
    first.wait_for_log("tapping pipeline after set")
    send(running, [1, 2])
    assert (last.wait(), first.wait()) == (0, 0)
    assert parse_lines(last.stdout) == [{"twice": 2}, {"twice": 4}]
    assert parse_lines(first.stdout) == [
        {"origin": "standard input line 1", "key": "1", "headers": {"authorization": "***"}, "body": {"n": 1}}
    ]
    assert running.stop() == 0
    with sqlite3.connect(weir.state) as store:
        assert store.execute("SELECT count(*) FROM weir_tap_messages").fetchall() == [(0,)]


def test_takes_only_a_sample_and_the_pipeline_loses_nothing(weir):
    running = start_pipeline(weir)
    tap = weir.start("tap", "--rate", 5)
    tap.wait_for_log("tapping")
    send(running, range(50_000))
    wait_until(lambda: len(read_lines(weir.folder / "out.jsonl")) == 50_000 and tap.stdout, "the records")
    assert tap.stop() == 0
    assert 0 < len(parse_lines(tap.stdout)) < 500


def test_says_what_can_be_tapped(weir):
    assert "no pipeline is running" in weir.run("tap", expect=1).stderr
    start_pipeline(weir)
    assert "it can be tapped at source, set, map" in weir.run("tap", "pipeline", "mpa", expect=2).stderr
    assert "running with" in weir.run("tap", "other", expect=2).stderr
