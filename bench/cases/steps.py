"""The steps on clicks, beside the same work in DuckDB. Each runs on a small input and a large one."""

import json
from pathlib import Path
from typing import Any

from bench import datasets
from bench.harness import Bench, benchmark

USERS = 200_000


def beside_duckdb(bench: Bench, title: str, steps: list[dict[str, Any]], sql: str) -> None:
    ours, theirs = bench.path("weir.jsonl"), bench.path("duckdb.jsonl")
    for count in (bench.scaled(datasets.CLICKS_COUNT // 100), bench.scaled(datasets.CLICKS_COUNT)):
        source = datasets.clicks(count)
        read = f"read_json('{source}', format = 'newline_delimited', columns = {datasets.CLICKS_COLUMNS})"
        query = f"COPY (WITH clicks AS (FROM {read}) {sql}) TO '{theirs}' (FORMAT json)"
        weir = bench.weir("run", bench.pipeline(source, ours, steps), output=ours)
        bench.compare(title, count, [weir], [bench.duckdb(query, output=theirs, target=0.5)])


@benchmark("step-set")
def set_step(bench: Bench) -> None:
    """A key, a header and a variable for each click."""
    assignments = {"key": ".user.id", "headers": {"type": ".type"}, "variables": {"page": ".context.page"}}
    steps = [{"set": assignments}, {"map": "{key: $key, type: $headers.type, page: $page}"}]
    beside_duckdb(bench, "set", steps, 'SELECT "user".id "key", type, context.page page FROM clicks')


@benchmark("step-dedupe")
def dedupe(bench: Bench) -> None:
    """The first click of each session; nine in ten are first."""
    steps = [{"dedupe": ".context.session"}, {"map": "{session: .context.session, id}"}]
    sql = 'SELECT context.session "session", arg_min(id, ts) id FROM clicks GROUP BY 1'
    beside_duckdb(bench, "dedupe", steps, sql)


@benchmark("step-window")
def window(bench: Bench) -> None:
    """Totals for each minute, by country (few large windows) and by user (many small ones)."""
    total = "{key: $key, start: $window.start, clicks: length, last: (map(.ts) | max)}"
    for field in ("country", "id"):
        steps = [{"window": {"key": f".user.{field}", "time": ".ts", "for": "1m"}}, {"map": total}]
        sql = f"""SELECT "user".{field} "key", ts - ts % 60000 "start", count(*) clicks, max(ts) "last"
                  FROM clicks GROUP BY 1, 2"""
        beside_duckdb(bench, f"window by user.{field}", steps, sql)


def write_users(path: Path) -> None:
    users = ({"id": f"u{n}", "name": f"User {n}", "plan": ("free", "pro")[n % 7 == 0]} for n in range(USERS))
    datasets.write_lines(path, (json.dumps(user) + "\n" for user in users))


@benchmark("step-lookup")
def lookup(bench: Bench) -> None:
    """Each click joined with its user, from a file of 200,000."""
    users = datasets.cached("users.jsonl", write_users)
    steps = [
        {"lookup": {"from": {"url": users, "index": ".id"}, "key": ".user.id", "into": "user"}},
        {"map": "{id, name: .user.name, plan: .user.plan}"},
    ]
    columns = "{id: 'VARCHAR', name: 'VARCHAR', plan: 'VARCHAR'}"
    sql = f"""SELECT clicks.id, name, plan FROM clicks
              LEFT JOIN read_json('{users}', columns = {columns}) users
              ON users.id = clicks."user".id"""
    beside_duckdb(bench, "lookup", steps, sql)
