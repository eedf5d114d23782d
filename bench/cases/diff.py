"""Comparing records by key, and replaying events to two pipelines."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import yaml

from bench import datasets
from bench.harness import Bench, benchmark
from tests.support.program import PROGRAM

COUNTS = ["compared", "changed", "missing", "extra"]


def altered_lines(source: Path, noisy: bool) -> Iterator[str]:
    """The clicks shuffled, with a few changed, dropped and added. If `noisy`, every `ts` differs."""
    lines = source.read_text().splitlines(keepends=True)
    random.Random(3).shuffle(lines)
    for number, original in enumerate(lines):
        line = original.replace('"ts":1', '"ts":2') if noisy else original
        if number % 1000 == 0:
            yield line.replace('"device":"', '"device":"new-')
        elif number % 10_000 == 1:
            yield line.replace('{"id":"', '{"id":"x', 1)
        else:
            yield line


def beside_duckdb(bench: Bench, title: str, count: int, noisy: bool) -> None:
    left = datasets.clicks(count)
    name = f"clicks-{count}-{'noisy' if noisy else 'altered'}.jsonl"
    right = datasets.cached(name, lambda path: datasets.write_lines(path, altered_lines(left, noisy)))
    ours, theirs = bench.path("weir.json"), bench.path("duckdb.json")
    read = "read_json('{}', format = 'newline_delimited', columns = " + "{})"
    columns = ["type", '"user"', "context", "amount", *([] if noisy else ["ts"])]
    differs = " OR ".join(f"a.{column} IS DISTINCT FROM b.{column}" for column in columns)
    sql = f"""COPY (SELECT count(*) FILTER (a.id = b.id) compared,
                           count(*) FILTER (a.id = b.id AND ({differs})) changed,
                           count(*) FILTER (b.id IS NULL) missing, count(*) FILTER (a.id IS NULL) extra
                    FROM {read.format(left, datasets.CLICKS_COLUMNS)} a
                    FULL JOIN {read.format(right, datasets.CLICKS_COLUMNS)} b ON a.id = b.id)
              TO '{theirs}' (FORMAT json)"""

    def counts(path: Path) -> list[int]:
        result = json.loads(path.read_text())
        return [result[name] for name in COUNTS]

    # Finding differences is exit status 3.
    command = ["sh", "-c", '"$@"; [ $? = 3 ]', "sh", PROGRAM, "diff", left, right, "--key", ".id", "--json"]
    command += ["--ignore", ".ts"] if noisy else []
    weir = bench.command("weir diff", command, stdout=ours, output=lambda: counts(ours))
    bench.compare(title, count, [weir], [bench.duckdb(sql, output=lambda: counts(theirs), target=2)])


@benchmark("diff")
def diff(bench: Bench) -> None:
    """A million pairs of clicks in different orders, beside DuckDB's full join."""
    beside_duckdb(bench, "diff", bench.scaled(1_000_000), noisy=False)


@benchmark("diff-noisy")
def diff_noisy(bench: Bench) -> None:
    """The same with an ignored field that differs in every pair."""
    beside_duckdb(bench, "diff, ignoring a field", bench.scaled(1_000_000), noisy=True)


@benchmark("mirror")
def mirror(bench: Bench) -> None:
    """Clicks replayed to two pipeline files whose outputs have a timestamp."""
    count = bench.scaled(1_000_000)
    steps = [{"map": "{id, user: .user.id, type, amount: (.amount // 0), at: now}"}]
    side = {"pipeline": str(bench.pipeline("unread.jsonl", "unwritten.jsonl", steps))}
    plan = bench.path("plan.yaml")
    plan.write_text(
        yaml.safe_dump({"events": str(datasets.clicks(count)), "primary": side, "candidate": side})
    )
    bench.compare("mirror", count, [bench.weir("mirror", plan)], max_peak_mb=200)
