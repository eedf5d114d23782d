import json
import xml.etree.ElementTree as ET

import pytest


def case(inputs, outputs, name="case", **more):
    return {"name": name, "input": inputs, "expect": outputs, **more}


def bodies(*values):
    return [{"body": value} for value in values]


def findings(weir, test, steps=(), to="-"):
    """The lines that tell why one case fails."""
    result = weir.run("test", weir.pipeline("-", to, steps, tests=[test]), expect=None)
    lines = [line.strip() for line in result.stdout.splitlines() if line.startswith(" " * 8)]
    assert result.returncode == (3 if lines else 0), result.stderr
    return lines


def test_opens_no_source_or_store_and_writes_nothing(weir):
    steps = [{"name": "people", "lookup": {"from": "http://127.0.0.1:9/{key}", "key": ".id", "into": "who"}}]
    sinks = [
        {"url": "kafka://127.0.0.1:9/known", "name": "known", "when": ".who", "key": ".who.name"},
        {"url": "all.jsonl", "name": "all"},
    ]
    test = case(
        [*bodies({"id": 1}, {"id": 2}), {"json": "{"}],
        [
            {"sink": "known", "key": "Ada"},
            {"sink": "all", "body": {"id": 1, "who": {"name": "Ada"}}},
            {"sink": "all", "body": {"id": 2, "who": None}},
        ],
        lookups={"people": {1: {"name": "Ada"}}},
        dead_letters=[{"input": 3, "component": "source"}],
    )
    path = weir.pipeline("missing.jsonl", sinks, steps, dead_letters="letters.jsonl", tests=[test])
    assert weir.run("test", path).stdout.endswith("1 test: 1 passed, 0 failed\n")
    assert list(weir.folder.iterdir()) == [path]


def test_differences_are_given_by_path(weir):
    actual = {"same": 1.0, "n": 228930314431312345, "list": [1, 2], "a b": {"t": "1"}, "extra": None}
    expected = {"a b": {"t": 1}, "list": [1, 3, 4], "n": 228930314431312346, "same": 1, "lost": False}
    assert findings(weir, case(bodies(actual), bodies(expected))) == [
        'record 1 at .body."a b".t: expected 1, got "1"',
        "record 1 at .body.extra: expected nothing, got null",
        "record 1 at .body.list[1]: expected 3, got 2",
        "record 1 at .body.list[2]: expected 4, got nothing",
        "record 1 at .body.lost: expected false, got nothing",
        "record 1 at .body.n: expected 228930314431312346, got 228930314431312345",
    ]


def test_computed_numbers_equal_their_text_and_long_values_show_where_they_differ(weir):
    assert findings(weir, case(bodies(0.1), bodies(0.30000000000000004)), [{"map": ". + 0.2"}]) == []
    [line] = findings(weir, case(bodies("é" * 900 + "left"), bodies("é" * 900 + "right")))
    assert 'éright", got ...é' in line
    assert len(line) < 200


def test_one_record_too_few_or_too_many_is_one_finding(weir):
    assert findings(weir, case(bodies(1, 2, 3), bodies(1, 2, 3)), [{"filter": ". != 1"}]) == [
        'record 1: expected {"body":1}, got nothing'
    ]
    assert findings(weir, case(bodies(1, 2, 3), bodies(1, 3))) == [
        'record 2: expected nothing, got {"body":2}'
    ]


def test_keys_headers_meta_and_tombstones(weir):
    steps = [{"set": {"headers": {"Seen": '"\\($key) \\($headers.h) \\($meta.offset)"'}}}]
    inputs = [{"body": None, "key": 7, "headers": {"h": "x"}, "meta": {"offset": 5}}, {"tombstone": True}]
    right = [
        {"body": None, "key": "7", "headers": {"seen": "7 x 5", "other": None}},
        {"tombstone": True, "key": None},
    ]
    assert findings(weir, case(inputs, right), steps) == []
    wrong = [{"tombstone": True, "key": None, "headers": {"h": "y"}}, {"body": None}]
    assert findings(weir, case(inputs, wrong), steps) == [
        'record 1 at .headers.h: expected "y", got "x"',
        'record 1 at .key: expected null, got "7"',
        "record 1 at .tombstone: expected true, got nothing",
        "record 2 at .body: expected null, got nothing",
    ]


def test_dead_letters_must_be_expected(weir):
    steps = [{"map": 'error("too large")'}]
    [line] = findings(weir, case(bodies(1), []), steps)
    assert line.startswith('dead letter 1: expected nothing, got {"input":1,"component":"map"')
    assert findings(weir, case(bodies(1), [], dead_letters=[{"reason": "large"}]), steps) == []
    [line] = findings(weir, case(bodies(1), [], dead_letters=[{"reason": "small"}]), steps)
    assert line.startswith('dead letter 1 at .reason: expected "small"')


def test_a_lookup_without_a_table_fails_the_case(weir, web):
    server = web()
    steps = [{"lookup": {"from": server.url + "/{key}", "key": ".", "into": "."}}]
    [line] = findings(weir, case(bodies(1), bodies(None)), steps)
    assert 'no table under "lookups"' in line
    assert server.requests == []


def test_each_case_starts_with_empty_steps(weir):
    tests = [case(bodies(1, 1, 2), bodies([1, 2]), name) for name in ("first", "second")]
    weir.run("test", weir.pipeline("-", "-", [{"dedupe": "."}, {"window": {"for": "1h"}}], tests=tests))


def test_json_junit_and_only(weir):
    name = 'a <b> & "c"'
    path = weir.pipeline(
        "-", "-", tests=[case(bodies(1), bodies(1), "good"), case(bodies("<"), bodies(2), name)]
    )
    result = json.loads(weir.run("test", path, "--json", "--junit", "out/junit.xml", expect=3).stdout)
    assert (result["verdict"], result["passed"], result["failed"]) == ("fail", 1, 1)
    assert [(d["path"], d["kind"]) for d in result["tests"][1]["differences"]] == [(".body", "type")]

    suite = ET.parse(weir.folder / "out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(test.get("name"), test.findtext("failure")) for test in suite] == [
        ("good", None),
        (name, 'record 1 at .body: expected 2, got "<"\n'),
    ]
    weir.run("test", path, "--only", "good")
    assert "no test has" in weir.run("test", path, "--only", "none", expect=2).stderr
    assert "would write over" in weir.run("test", "--junit", path, path, expect=2).stderr


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ([], "there are no tests"),
        ([{"name": "a", "input": bodies(1)}], 'needs "expect"'),
        ([case([], [])], "at least one input"),
        ([case([{"key": "k"}], [])], 'needs one of "body"'),
        ([case([{"id": 1}], [])], 'unknown option "id"'),
        ([case(bodies(1), bodies(1))], "where this record goes: file, file-2"),
        ([case(bodies(1), [{"sink": "b"}])], 'no sink named "b"'),
        ([case(bodies(1), [], lookups={"a": {}})], "no lookup step"),
        ([case(bodies(1), [])] * 2, "two tests are named"),
    ],
)
def test_refuses(weir, tests, message):
    assert (
        message in weir.run("test", weir.pipeline("-", ["a.jsonl", "b.jsonl"], tests=tests), expect=2).stderr
    )
