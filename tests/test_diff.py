"""`weir diff`, and with it the comparison that `weir mirror` shares."""

import json
import random
import sqlite3
import xml.etree.ElementTree as ET

import pytest

from tests.support.comparing import counts, groups
from tests.support.program import write_lines


def diff(weir, left, right, *arguments, key=".id", **options):
    """Each side is a list of records, or text."""
    for name, side in (("a.jsonl", left), ("b.jsonl", right)):
        path = weir.folder / name
        path.write_text(side) if isinstance(side, str) else write_lines(path, side)
    result = weir.run(
        "diff", "a.jsonl", "b.jsonl", "--key", key, "--json", *arguments, expect=None, **options
    )
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["verdict"] == "pass" else 3)
    return report


def test_the_order_of_records_and_of_keys_never_matters(weir):
    report = diff(
        weir,
        '{"id":1,"a":{"x":1,"y":"é"}}\n{"id":2,"n":1.50}\n',
        '{"n": 15e-1, "id": 2}\r\n\n{"a":{"y":"\\u00e9","x":1},"id":1}',
    )
    assert (report["verdict"], report["compared"], report["differences"]) == ("pass", 2, [])


@pytest.mark.parametrize("memory", ["256MiB", "64KB"])
def test_one_defect_in_ten_thousand_counts_in_memory_and_on_disk(weir, memory):
    left = [{"id": n, "total": n, "note": "x" * (40_000 if n % 100 == 0 else n % 50)} for n in range(30_000)]
    right = [record | {"total": -1} if record["id"] % 10_000 == 7 else record for record in left[2:]]
    right += [{"id": "new"}, left[5]]
    random.Random(1).shuffle(right)
    report = diff(weir, left, right, "--memory", memory)
    assert counts(report) == {"changed": 3, "missing": 2, "extra": 1, "duplicated": 1}
    assert report["compared"] == 29_998
    assert report["examples"]["missing"] == ["0", "1"]
    (group,) = report["differences"]
    assert (group["path"], group["kind"], group["count"]) == (".total", "changed", 3)
    assert group["examples"][0] == {"key": "7", "path": ".total", "expected": 7, "actual": -1}


def test_differences_are_grouped_by_path_and_kind(weir):
    report = diff(
        weir,
        [{"id": n, "items": [{"p": 1}, {"p": 2}], "a b": 1, "gone": None, "n": 1} for n in range(2)],
        [{"id": n, "items": [{"p": 3}, {"p": 4}, 5], "a b": 2, "new": None, "n": "1"} for n in range(2)],
    )
    assert groups(report) == {
        (".items[].p", "changed"): 2,
        (".items[]", "extra"): 2,
        ('."a b"', "changed"): 2,
        (".gone", "missing"): 2,
        (".new", "extra"): 2,
        (".n", "type"): 2,
    }


def test_integers_compare_exactly(weir):
    line = '{{"id":1,"big":{},"huge":{}}}\n'
    left, right = line.format(228930314431312345, 10**30), line.format(228930314431312344, 10**30 + 1)
    assert set(groups(diff(weir, left, right))) == {(".big", "changed"), (".huge", "changed")}
    assert set(groups(diff(weir, left, right, "--tolerance", ".big=0.5", "--ignore", ".huge"))) == {
        (".big", "changed")
    }


def test_tolerance_and_array_order_are_set_for_each_path(weir):
    left = {
        "id": 1,
        "a": 1.0,
        "b": 1.0,
        "c": 200,
        "d": 200,
        "tags": [1, 1, 2],
        "list": [1, 2],
        "bag": [1, 1, 2],
    }
    right = {
        "id": 1,
        "a": 1.01,
        "b": 1.01,
        "c": 202,
        "d": 203,
        "tags": [2, 1, 1],
        "list": [2, 1],
        "bag": [2, 2, 1],
    }
    rules = [
        "--tolerance=.a=0.01",
        "--tolerance=.c=1%",
        "--tolerance=.d=1%",
        "--unordered=.tags",
        "--unordered=.bag",
    ]
    assert {path for path, _ in groups(diff(weir, [left], [right], *rules))} == {
        ".b",
        ".d",
        ".list[]",
        ".bag[]",
    }


def test_rules_hold_inside_unordered_and_keyed_arrays(weir):
    left = [{"at": 1, "sku": "a", "n": 1}, {"at": 2, "sku": "b", "n": 2}, {"at": 3, "sku": "c", "n": 3}]
    right = [{"at": 4, "sku": "c", "n": 3}, {"at": 5, "sku": "b", "n": 9}, {"at": 6, "sku": "a", "n": 1}]
    for rule in ("--unordered=.items", "--keyed=.items=.sku"):
        report = diff(
            weir, [{"id": 1, "items": left}], [{"id": 1, "items": right}], rule, "--ignore=.items[].at"
        )
        assert groups(report) == {(".items[].n", "changed"): 1}


def test_it_shows_what_was_suppressed_and_rules_never_used(weir):
    rules = ["--ignore", ".meta.*", "--ignore", ".typo"]
    report = diff(weir, [{"id": 1, "meta": {"at": 1}}], [{"id": 1, "meta": {"at": 2, "host": "b"}}], *rules)
    assert report["verdict"] == "pass"
    assert [(rule["path"], rule["suppressed"]) for rule in report["rules"]] == [(".meta.*", 2), (".typo", 0)]
    text = weir.run("diff", "a.jsonl", "b.jsonl", "--key", ".id", *rules).stdout
    assert "rule .meta.* (ignore): suppressed 2 differences" in text
    assert "rule .typo (ignore): never used" in text


def test_records_that_share_a_key_pair_with_their_equals(weir):
    records = [{"id": 1, "n": n} for n in range(5)]
    assert diff(weir, records, records[::-1])["verdict"] == "pass"
    assert counts(diff(weir, records, records[1:])) == {"missing": 1}


def test_nothing_to_compare_is_inconclusive(weir):
    assert diff(weir, "", "")["verdict"] == "inconclusive"


def test_a_record_that_cannot_be_read_or_has_no_key_is_named_and_fails(weir):
    report = diff(weir, '{"id":1}\n{"id":\n', '{"id":1}\n{"ID":2}\n')
    assert (report["verdict"], report["compared"], report["unreadable"]) == ("fail", 1, 2)
    details = " ".join(report["checks"][-1]["details"])
    assert "a.jsonl line 2" in details
    assert "b.jsonl line 2: it has no key" in details


def test_a_csv_file_against_a_table(weir):
    (weir.folder / "a.csv").write_text("id,price\n1,2.5\n2,3\n")
    with sqlite3.connect(weir.folder / "b.db") as database:
        database.executescript("CREATE TABLE t (id, price); INSERT INTO t VALUES (2, 4), (1, 2.5)")
    sides = ["a.csv", "{url: 'sqlite:b.db', table: t}"]
    result = weir.run(
        "diff", *sides, "--key", ".id", "--map", "map_values(tonumber)", "--junit", "r.xml", expect=3
    )
    assert "2: expected 3, got 4" in result.stdout
    failed = [case.get("name") for case in ET.parse(weir.folder / "r.xml").iter("testcase") if len(case)]
    assert failed == [".price changed"]


def test_two_topics_by_their_keys_with_a_tombstone(weir, kafka):
    old, new = kafka.topic(3), kafka.topic(2)
    kafka.produce(old, [{"key": "a", "value": "1"}, {"key": "b", "value": "null"}])
    kafka.produce(new, [{"key": "b", "value": None}, {"key": "a", "value": "1"}])
    result = weir.run("diff", kafka.url(old), kafka.url(new), "--key", "$key", "--json", expect=3)
    assert groups(json.loads(result.stdout)) == {(".", "missing"): 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.jsonl", "absent.jsonl"], "absent.jsonl"),
        (["a.jsonl", "{url: a.jsonl, follow: true}"], "has no end"),
        (["-", "-"], "only one side"),
        (["a.jsonl", "a.jsonl", "--ignore", "total"], "is not a path"),
        (["a.jsonl", "a.jsonl", "--tolerance", ".a=much"], "is not a tolerance"),
    ],
)
def test_refuses(weir, arguments, message):
    write_lines(weir.folder / "a.jsonl", [{"id": 1}])
    assert message in weir.run("diff", *arguments, "--key", ".id", expect=2).stderr


def test_no_room_to_spill_names_the_remedy(weir):
    write_lines(weir.folder / "a.jsonl", [{"id": n} for n in range(1000)])
    arguments = ["a.jsonl", "a.jsonl", "--key", ".id", "--memory", "1KB"]
    assert "set TMPDIR" in weir.run("diff", *arguments, env={"TMPDIR": "absent"}, expect=1).stderr


def test_the_shortcut_for_excused_scalars_finds_what_the_full_comparison_does(weir):
    """A rule with a key turns the shortcut off."""
    rng = random.Random(7)
    scalars = ["1", "12", "1.0", "1.04", "-0", "0", '"a"', '"\\u0061"', '"a,\\"}"', "null", "[]", "[1]", "{}"]
    shape = '{{"id":{},"at":{},"a\\u0074s":{},"in":[{{"at":{},"p":{}}},{}],"p":{}}}'
    pairs = []
    for number in range(3000):
        values = rng.choices(scalars, k=6)
        changed = [rng.choice(scalars) if rng.random() < 0.25 else value for value in values]
        pairs.append((shape.format(number, *values), shape.format(number, *changed)))
    rules = ["--ignore", ".at", "--ignore", ".ats", "--ignore", ".in[1]", "--tolerance", ".in[].p=5%"]

    def differences(*more):
        result = weir.run("diff", "a.jsonl", "b.jsonl", "--key", ".id", "--json", *rules, *more, expect=3)
        report = json.loads(result.stdout)
        return counts(report), groups(report), [rule["suppressed"] for rule in report["rules"][:4]]

    for name, lines in zip(["a.jsonl", "b.jsonl"], zip(*pairs, strict=True), strict=True):
        (weir.folder / name).write_text("\n".join(lines))
    assert differences() == differences("--keyed", ".none=.id")
