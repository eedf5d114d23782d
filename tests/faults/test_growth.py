"""Below the limits, ten times the input costs about ten times as much, or less."""

import gzip
import json

import pytest

from tests.faults.capped import MIB, run_capped


def lines(count):
    return "".join(f'{{"id":{n},"user":{{"name":"user {n}"}},"tags":["a","b"]}}\n' for n in range(count))


def rows(count):
    return "id,name\n" + "".join(f'{n},"user, {n}"\n' for n in range(count))


def members(count):
    return json.dumps({f"key{n}": n for n in range(count)})


def elements(count):
    return json.dumps([(n * 7919) % count for n in range(count)])


def text(count):
    return json.dumps("é word\n" * count)


# For each: the file's name, what makes it from a size, the usual size, and the program.
STREAMS = {
    "JSON lines": ("a.jsonl", lines, 300_000, ".user"),
    "JSON lines in gzip": ("a.jsonl.gz", lines, 300_000, ".user"),
    "a JSON array": ("a.json", lambda n: "[" + lines(n).replace("\n", ",") + "1]", 300_000, "type"),
    "CSV rows": ("a.csv", rows, 500_000, ".name"),
    "key-value lines": ("a.kv", lambda n: "id:1|name=ann|beta\n" * n, 500_000, ".name"),
    "fan-out": ("a.jsonl", lambda n: "1000\n" * n, 1000, "range(.) | {n: .}"),
}
RECORDS = {
    "members, one edited": ("a.jsonl", members, 100_000, ".key1 = 0"),
    "members, all rewritten": ("a.jsonl", members, 30_000, "with_entries(.value += 1)"),
    "members, merged": ("a.jsonl", members, 30_000, ". * . + . == ."),
    "members, deleted one by one": ("a.jsonl", members, 20_000, "reduce keys[] as $k (.; del(.[$k]))"),
    "members, deleted at once": ("a.jsonl", members, 30_000, "del(.[])"),
    "members of one name": ("a.jsonl", lambda n: "{" + '"a":1,' * n + '"a":2}', 200_000, "keys"),
    "members, walked": ("a.jsonl", members, 30_000, "walk(.) | [paths] | length"),
    "members, streamed": ("a.jsonl", members, 20_000, "fromstream(tostream)"),
    "elements, sorted and grouped": ("a.jsonl", elements, 50_000, "unique | group_by(. % 100)"),
    "elements, updated": ("a.jsonl", elements, 50_000, ".[] |= . + 1"),
    "elements, subtracted": ("a.jsonl", elements, 50_000, ". - ."),
    "elements, indexed": ("a.jsonl", elements, 30_000, "INDEX(.)"),
    "elements, appended": ("a.jsonl", elements, 50_000, "reduce .[] as $n ([]; . + [$n])"),
    "elements, joined": ("a.jsonl", elements, 50_000, 'map(tostring) | add, join(",")'),
    "text, replaced by a regex": ("a.jsonl", text, 20_000, 'gsub("o"; "0")'),
    "text, matched": ("a.jsonl", text, 10_000, '[match("w"; "g").offset] | length'),
    "text, split and searched": ("a.jsonl", text, 50_000, 'split("\\n"), indices("w") | length'),
    "a pretty-printed document": (
        "a",
        lambda n: json.dumps({"a": list(range(n))}, indent=1),
        200_000,
        "length",
    ),
    "a quoted cell": ("a.csv", lambda n: 'a,b\n1,"' + 'x""\n' * n + '"\n', 1_000_000, ".b | length"),
    "CSV columns of one name": ("a.csv", lambda n: "a," * n + "a\n" + ("1," * n + "1\n") * 500, 1500, "."),
    "key-value pairs": ("a.kv", lambda n: "|".join(f"k{i}:1" for i in range(n)), 100_000, "length"),
}


@pytest.mark.parametrize("name", STREAMS | RECORDS)
def test_ten_times_the_input(weir, table, name):
    file, make, usual, program = (STREAMS | RECORDS)[name]

    def cost_at(size):
        data = make(size).encode()
        (weir.folder / file).write_bytes(gzip.compress(data, 1) if file.endswith(".gz") else data)
        costs = [
            run_capped(weir, "map", program, file, most_bytes=1024 * MIB, most_seconds=20) for _ in range(2)
        ]
        (weir.folder / file).unlink()
        assert costs[0].status == 0, costs[0].stderr
        return min(costs, key=lambda cost: cost.cpu_seconds)

    small, large = cost_at(usual), cost_at(10 * usual)
    table(
        "Growth",
        {
            "Work": name,
            "Size": f"{usual:,}",
            "CPU s": f"{small.cpu_seconds:.2f}",
            "At 10x": f"{large.cpu_seconds:.2f}",
            "MiB": small.peak_bytes // MIB,
            "At 10x, MiB": large.peak_bytes // MIB,
        },
    )
    assert large.cpu_seconds < 25 * small.cpu_seconds  # a square would be 100, and caches explain some
    assert large.peak_bytes < (128 * MIB if name in STREAMS else 12 * small.peak_bytes)
