import pytest

from tests.support.program import read_lines, write_lines
from tests.support.steps import config_error, through

SHOW = {"map": "{body: ., key: $key, headers: $headers}"}


def test_sets_key_and_headers_and_leaves_the_body(weir):
    step = {"set": {"key": ".id", "headers": {"kind": ".type", "fixed": '"yes"', "size": ".n"}}}
    record = {"id": 228930314431312345, "type": "é", "n": [1]}
    assert through(weir, [step, SHOW], [record]) == [
        {"body": record, "key": "228930314431312345", "headers": {"kind": "é", "fixed": "yes", "size": "[1]"}}
    ]


def test_null_removes_and_names_match_in_any_case(weir):
    first = {"set": {"key": '"k"', "headers": {"A": '"1"', "B": '"2"', "C": '"3"'}}}
    second = {"set": {"key": "null", "headers": {"a": '$headers.A + "0"', "b": "null"}}}
    assert through(weir, [first, second, SHOW], [1]) == [
        {"body": 1, "key": None, "headers": {"C": "3", "a": "10"}}
    ]


def test_variables_outlive_a_map_and_reach_the_sinks(weir):
    write_lines(weir.folder / "in.jsonl", [{"id": i, "tags": {"vip": i == 2}} for i in (1, 2)])
    steps = [
        {"set": {"variables": {"tags": ".tags", "n": ".id"}}},
        {"map": ".id"},
        {"set": {"variables": {"n": "$n * 10"}}},
        {"map": "[., $n]"},
    ]
    weir.run(
        "run", weir.pipeline("in.jsonl", ["all.jsonl", {"url": "vip.jsonl", "when": "$tags.vip"}], steps)
    )
    assert read_lines(weir.folder / "all.jsonl") == [[1, 10], [2, 20]]
    assert read_lines(weir.folder / "vip.jsonl") == [[2, 20]]


def test_a_failing_expression_costs_one_record(weir):
    records = [{"ids": [1]}, {"ids": [2, 3]}, {"ids": [4]}]
    assert through(weir, [{"set": {"key": ".ids[]"}}, {"map": "$key"}], records, expect=3) == ["1", "4"]
    [letter] = weir.dead_letters()
    assert (letter["component"], letter["position"]) == ("set", 2)
    assert "yields 2 values" in letter["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"headers": {"load-test-id": "null"}}, "no step may set or remove it"),
        ({"headers": {"Load-Test-ID": '"run"'}}, "no step may set or remove it"),
        ({"variables": {"key": "."}}, "$key has a meaning already"),
        ({"variables": {"my-name": "."}}, "cannot name a variable"),
        ({"variables": {"a": "$a"}}, "$a"),
        ({}, 'needs "key", "headers" or "variables"'),
    ],
)
def test_refuses(weir, options, message):
    assert message in config_error(weir, [{"set": options}])
