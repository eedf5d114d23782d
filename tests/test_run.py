"""`weir run` on finite inputs: routing, counts, exit status and signals."""

import json
import os
import pty
import signal
import stat
import subprocess

import pytest

from tests.support.program import PROGRAM, parse_lines, read_lines, write_lines
from tests.support.waiting import wait_until


def numbered(count):
    return [{"n": n} for n in range(count)]


def test_filters_maps_and_fans_out_in_order_on_all_cores(weir):
    write_lines(weir.folder / "in.jsonl", numbered(200_000))
    steps = [{"filter": ".n % 2 == 0"}, {"map": ".n, -.n - 1"}]
    result = weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", steps), "--threads", 4, "--json")
    assert read_lines(weir.folder / "out.jsonl") == [v for n in range(0, 200_000, 2) for v in (n, -n - 1)]
    (summary,) = json.loads(result.stdout)["pipelines"]
    assert (summary["received"], summary["filtered"], summary["delivered"]) == (200_000, 100_000, 200_000)
    assert "read 200,000 records: 200,000 delivered, 100,000 filtered, 0 dead-lettered" in result.stderr


def test_each_sink_gets_what_its_condition_allows_and_the_rest_is_dead_lettered(weir):
    write_lines(weir.folder / "in.jsonl", [{"n": 1}, {"n": 2}, {"n": 6}, {"n": 3}, {"n": "x"}])
    sinks = [
        {"url": "two.jsonl", "name": "two", "when": ".n % 2 == 0"},
        {"url": "three.jsonl", "when": '.n == "x" or .n % 3 == 0'},
    ]
    weir.run("run", weir.pipeline("in.jsonl", sinks), expect=3)
    assert read_lines(weir.folder / "two.jsonl") == [{"n": 2}, {"n": 6}]
    assert read_lines(weir.folder / "three.jsonl") == [{"n": 6}, {"n": 3}, {"n": "x"}]
    assert {(letter["component"], letter["position"]) for letter in weir.dead_letters()} == {
        ("to", 1),
        ("two", 5),
    }


def test_a_failing_pipeline_leaves_the_others_running(weir):
    (weir.folder / "junk.jsonl").write_text("not json\n" * 5000)
    (weir.folder / "old.jsonl").write_text("1\n")
    failing = weir.pipeline("junk.jsonl", "old.jsonl", file="failing.yaml")
    missing = weir.pipeline("nowhere.jsonl", "never.jsonl", file="missing.yaml")
    healthy = weir.pipeline({"url": "-", "follow": True}, "out.jsonl", file="healthy.yaml")
    running = weir.start("run", failing, missing, healthy, stdin=subprocess.PIPE)
    running.wait_for_log("failing: stopped, because over 90% of the last 1,000 records failed")
    running.process.stdin.write(b'{"still":"running"}\n')
    running.process.stdin.flush()
    wait_until(lambda: read_lines(weir.folder / "out.jsonl"), "the healthy pipeline's output")
    assert running.stop() == 1
    assert "nowhere.jsonl" in running.stderr
    assert (weir.folder / "old.jsonl").read_text() == "1\n"
    assert len(weir.dead_letters()) < 1000


def test_term_cuts_a_finite_run_short_and_leaves_the_old_file_whole(weir):
    write_lines(weir.folder / "in.jsonl", numbered(400_000))
    (weir.folder / "out.jsonl").write_text('"old"\n')
    sinks = ["out.jsonl", {"url": "-", "rate": 2000}]
    running = weir.start("run", weir.pipeline("in.jsonl", sinks, buffer="1MB"), "--drain-timeout", "200ms")
    wait_until(lambda: running.stdout, "the first records")
    assert running.stop() == 1
    assert (weir.folder / "out.jsonl").read_text() == '"old"\n'


def test_a_second_signal_gives_up_without_waiting_for_the_deadline(weir):
    write_lines(weir.folder / "in.jsonl", numbered(1000))
    running = weir.start("run", weir.pipeline("in.jsonl", {"url": "-", "rate": 1}), "--drain-timeout", "1h")
    wait_until(lambda: running.stdout, "the first record")
    running.process.send_signal(signal.SIGINT)
    running.wait_for_log("draining")
    assert running.stop(signal.SIGINT) == 1
    assert "nothing unsent was acknowledged" in running.stderr


def test_a_long_finite_run_shows_a_progress_bar_on_a_terminal(weir):
    write_lines(weir.folder / "in.jsonl", numbered(30))
    ours, theirs = pty.openpty()
    command = [PROGRAM, "run", weir.pipeline("in.jsonl", {"url": "out.jsonl", "rate": 20})]
    subprocess.run(command, stderr=theirs, env=weir.env, check=True, timeout=60)
    os.close(theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    assert "█" in shown
    assert "30 delivered" in shown


@pytest.mark.parametrize(
    "runaway", ["last(repeat(1))", "def f: 1 + f; f", "range(1e12)", "reduce range(99) as $i (.; [., .])"]
)
def test_a_runaway_expression_costs_one_record(weir, runaway):
    write_lines(weir.folder / "in.jsonl", [1, 2, 3])
    steps = [{"map": f"if . == 2 then ({runaway}) else . end"}]
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl", steps), expect=3)
    assert read_lines(weir.folder / "out.jsonl") == [1, 3]
    (letter,) = weir.dead_letters()
    assert letter["body"] == "2"
    assert "limit" in letter["reason"]


def test_a_large_fan_out_keeps_its_order(weir):
    write_lines(weir.folder / "in.jsonl", range(300))
    steps = [{"map": "range(. * 4000; (. + 1) * 4000)"}]
    result = weir.run("run", weir.pipeline("in.jsonl", "-", steps, buffer="4MB"))
    assert result.stdout == "".join(f"{n}\n" for n in range(1_200_000))


def test_paths_are_relative_to_the_file_and_variables_are_replaced_inside_values(weir):
    (weir.folder / "sub").mkdir()
    write_lines(weir.folder / "sub/in.jsonl", [{}])
    steps = [{"map": '{a: "${WORD}", b: "${UNSET:-other}", c: "$${WORD}", line: $meta.line}'}]
    pipeline = weir.pipeline("in.jsonl", "-", steps, file="sub/p.yaml")
    result = weir.run("run", pipeline, env={"WORD": "x: [y] # z"})
    assert parse_lines(result.stdout) == [{"a": "x: [y] # z", "b": "other", "c": "${WORD}", "line": 1}]


def test_the_state_store_is_private(weir):
    (weir.folder / "in.jsonl").write_text("oops\n")
    weir.run("run", weir.pipeline("in.jsonl", "out.jsonl"), expect=3)
    assert stat.S_IMODE(weir.state.stat().st_mode) == 0o600
