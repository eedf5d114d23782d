import collections
import random

import pytest

from tests.support.program import write_lines
from tests.support.steps import Live, config_error, through

SHOW = {"map": "[$window.key, $window.closed_by, map(.n)]"}


def test_closes_by_count_and_then_at_the_end_oldest_first(weir):
    records = [{"k": key, "n": n} for n, key in enumerate(["a", 1, "a", "1", None, "a", 1])]
    assert through(weir, [{"window": {"key": ".k", "count": 2}}, SHOW], records) == [
        ["a", "count", [0, 2]],
        [1, "count", [1, 6]],
        ["1", "end", [3]],
        [None, "end", [4]],
        ["a", "end", [5]],
    ]


def test_a_file_gives_whole_groups_however_long_it_takes_to_read(weir):
    rng = random.Random(2)
    records = [{"k": f"u{rng.randrange(3000)}", "n": n} for n in range(80_000)]
    groups = collections.defaultdict(list)
    for record in records:
        groups[record["k"]].append(record["n"])
    steps = [{"window": {"key": ".k", "for": "1ms"}}, {"map": "[$key, map(.n)]"}]
    assert through(weir, steps, records) == [list(group) for group in groups.items()]


def test_keeps_digits_and_the_first_records_headers_and_variables(weir):
    (weir.folder / "in.jsonl").write_text('{"n":123456789012345678901234567890}\n{"n": 0.10}\n')
    steps = [
        {"set": {"headers": {"line": "$meta.line"}, "variables": {"first": "{line: $meta.line}"}}},
        {"window": {"count": 5}},
        {"map": "[map(.n), $headers.line, $first, $key]"},
    ]
    output = weir.run("run", weir.pipeline("in.jsonl", "-", steps)).stdout
    assert output == '[[123456789012345678901234567890,0.10],"1",{"line":1},null]\n'


def test_periods_of_the_records_own_time_do_not_depend_on_a_files_order(weir):
    times = [61_000, -1, 600_000, 0, "1970-01-01T00:01:59.999Z", 59_999]
    steps = [{"window": {"for": "1m", "time": ".t"}}, {"map": "[$window.start, $window.end, map(.n)]"}]
    assert sorted(through(weir, steps, [{"t": time, "n": n} for n, time in enumerate(times)])) == [
        [-60_000, 0, [1]],
        [0, 60_000, [3, 5]],
        [60_000, 120_000, [0, 4]],
        [600_000, 660_000, [2]],
    ]


def test_the_byte_budget_closes_windows_early_and_loses_nothing(weir):
    write_lines(weir.folder / "in.jsonl", [{"k": n % 10, "n": n} for n in range(20_000)])
    steps = [{"window": {"key": ".k", "for": "1h", "max_bytes": "64KB"}}, SHOW]
    result = weir.run("run", weir.pipeline("in.jsonl", "-", steps))
    assert "closes windows early" in result.stderr
    windows = weir.map(".", stdin=result.stdout)
    assert {reason for _, reason, _ in windows} == {"max_bytes", "end"}
    for key in range(10):
        assert [n for k, _, numbers in windows if k == key for n in numbers] == list(range(key, 20_000, 10))


def test_a_file_larger_than_the_budget_gives_whole_periods_if_it_is_in_order(weir):
    steps = [
        {"window": {"for": "100ms", "time": ".n", "lateness": "10ms", "max_bytes": "64KB"}},
        {"map": "length"},
    ]
    records = [{"n": n} for n in range(20_000)]
    write_lines(weir.folder / "in.jsonl", records)
    result = weir.run("run", weir.pipeline("in.jsonl", "-", steps))
    assert (result.stdout.split(), "warning" in result.stderr) == (["100"] * 200, False)

    write_lines(weir.folder / "in.jsonl", [*records, {"n": 5}])
    result = weir.run("run", weir.pipeline("in.jsonl", "-", steps))
    assert result.stdout.split() == ["100"] * 200 + ["1"]
    assert "in.jsonl line 20001, which gets another output" in result.stderr


def test_a_bad_key_costs_one_record_and_a_rejected_window_is_one_letter(weir):
    steps = [{"window": {"key": ".k", "count": 2}}, {"map": "map(.n) | add"}]
    records = [{"k": 1, "n": 1}, 7, {"k": 2, "n": 1}, {"k": 1, "n": 2}, {"k": 2, "n": "x"}]
    assert through(weir, steps, records, expect=3) == [3]
    assert {letter["component"]: letter["body"] for letter in weir.dead_letters()} == {
        "window": "7",
        "map": '[{"k":2,"n":1},{"k":2,"n":"x"}]',
    }


@pytest.mark.parametrize(
    ("options", "reason"), [({"for": "100ms"}, "time"), ({"count": 9, "max_age": "100ms"}, "max_age")]
)
def test_the_clock_closes_a_window_with_no_further_input(weir, options, reason):
    live = Live(weir, [{"window": options}, SHOW])
    live.send({"n": 1}, {"n": 2})
    assert live.wait_for(1) == [[None, reason, [1, 2]]]


def test_a_later_record_closes_a_period_and_a_drain_closes_the_rest(weir):
    live = Live(weir, [{"window": {"for": "1m", "time": ".n", "lateness": "10s"}}, SHOW])
    live.send(*({"n": n} for n in [1, 69_999, 2, 70_000, 3, 4]))
    assert live.wait_for(1) == [[None, "time", [1, 2]]]
    assert live.running.stop() == 0
    assert live.outputs[1:] == [[None, "end", [69_999, 70_000]], [None, "end", [3, 4]]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": ".k"}, 'needs "for", "count" or both'),
        ({"count": 2, "time": ".t"}, 'needs "for"'),
        ({"count": 0}, "at least 1"),
        ({"for": "1s", "lateness": "1s"}, 'only with "time"'),
    ],
)
def test_refuses(weir, options, message):
    assert message in config_error(weir, [{"window": options}])
