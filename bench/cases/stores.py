"""Each store's sink and source, beside the store's own bulk tool.

The tools get their input in the form that suits them best, made beforehand; weir always gets JSON lines.
"""

import csv
import json
import os
import random
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench import datasets
from bench.harness import Bench, benchmark
from tests.servers.mongodb import running_mongodb
from tests.servers.postgres import running_postgres
from tests.servers.valkey import PASSWORD, running_valkey
from tests.support.sqlite import Sqlite

TARGET = 0.5
SMALL = 10_000
COLUMNS = "id text PRIMARY KEY, customer bigint, status text, amount double precision, note text"
SQL_CHECK = "SELECT count(*) a, sum(customer) b, sum(length(note)) c, max(amount) d FROM orders"


def orders(count: int) -> Iterator[dict[str, Any]]:
    rng = random.Random(3)
    for number in range(count):
        yield {
            "id": f"order-{number:09}",
            "customer": rng.randrange(10**6),
            "status": rng.choice(["placed", "paid", "shipped"]),
            "amount": rng.randrange(100, 10**5) / 100,
            "note": " ".join(rng.choices(datasets.WORDS + datasets.RARE_WORDS, k=8)),
        }


def compact(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def set_command(record: dict[str, Any]) -> str:
    words = ["SET", record["id"], compact(record)]
    return "*3\r\n" + "".join(f"${len(word.encode())}\r\n{word}\r\n" for word in words)


def orders_file(count: int, form: str) -> Path:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            if form == "csv":
                csv.writer(file).writerows(record.values() for record in orders(count))
            elif form == "resp":
                file.writelines(map(set_command, orders(count)))
            else:
                extra = (lambda record: {"_id": record["id"]}) if form == "mongo.jsonl" else (lambda _: {})
                file.writelines(compact(extra(record) | record) + "\n" for record in orders(count))

    return datasets.cached(f"orders-{count}.{form}", write)


def peer(name: str) -> Path:
    return Path(os.environ["WEIR_PEERS"]) / "bin" / name


def exported(path: Path) -> str:
    """A checksum of orders as CSV or JSON lines."""
    names = "{id: 'TEXT', customer: 'BIGINT', status: 'TEXT', amount: 'DOUBLE', note: 'TEXT'}"
    options = "header = false, quote = '\"', escape = '\"'" if path.suffix == ".csv" else "format = 'nd'"
    reader = f"read_{'csv' if path.suffix == '.csv' else 'json'}('{path}', columns = {names}, {options})"
    query = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM {reader}"
    return subprocess.run(
        ["duckdb", "-csv", "-noheader", "-c", query], check=True, capture_output=True, text=True
    ).stdout


@dataclass
class Tool:
    """A peer's command, and the form of the file that it reads from or writes to a standard stream."""

    name: str
    command: list[Any]
    form: str


@dataclass
class Store:
    endpoint: dict[str, Any]
    clear: Callable[[], object]
    checksum: Callable[[], object]
    load: Tool
    update: Tool
    export: Tool


def compare_store(bench: Bench, name: str, store: Store, large: int) -> None:
    for count in (SMALL, bench.scaled(large)):
        pipeline = bench.pipeline(orders_file(count, "jsonl"), store.endpoint | {"key": ".id"})
        for title, tool, before in [("new keys", store.load, store.clear), ("updates", store.update, None)]:
            checks = {"before": before, "output": store.checksum}
            given = orders_file(count, tool.form)
            theirs = bench.command(tool.name, tool.command, stdin=given, target=TARGET, **checks)
            bench.compare(f"{name} sink, {title}", count, [bench.weir("run", pipeline, **checks)], [theirs])

        tool, ours, output = store.export, bench.path("weir.jsonl"), bench.path(f"peer.{store.export.form}")
        reader = bench.weir("run", bench.pipeline(store.endpoint, ours), output=partial(exported, ours))
        theirs = bench.command(
            tool.name, tool.command, stdout=output, output=partial(exported, output), target=TARGET
        )
        bench.compare(f"{name} source", count, [reader], [theirs], max_peak_mb=200)


UPSERT = """INSERT INTO orders SELECT * FROM staged WHERE true ON CONFLICT (id) DO UPDATE
    SET customer = excluded.customer, status = excluded.status,
        amount = excluded.amount, note = excluded.note"""


@benchmark("store-postgres")
def postgres(bench: Bench) -> None:
    """The PostgreSQL sink and source beside psql's \\copy."""
    with running_postgres(bench.folder) as server:
        server.sql(f"CREATE TABLE orders ({COLUMNS})")

        def psql(*commands: str) -> Tool:
            arguments = [f"--command={command}" for command in commands]
            return Tool("psql \\copy", ["psql", "-qX", "-vON_ERROR_STOP=1", server.url(), *arguments], "csv")

        store = Store(
            {"url": server.url(), "table": "orders"},
            lambda: server.sql("TRUNCATE orders"),
            lambda: server.sql(SQL_CHECK),
            psql("\\copy orders FROM pstdin CSV"),
            psql("CREATE TEMP TABLE staged (LIKE orders)", "\\copy staged FROM pstdin CSV", UPSERT),
            psql("\\copy orders TO pstdout CSV"),
        )
        compare_store(bench, "PostgreSQL", store, 500_000)


@benchmark("store-sqlite")
def sqlite(bench: Bench) -> None:
    """The SQLite sink and source beside sqlite3's .import and its CSV output."""
    database = Sqlite(bench.path("orders.db"))
    database.sql(f"CREATE TABLE orders ({COLUMNS})")

    def sqlite3(*commands: str) -> Tool:
        return Tool("sqlite3", [peer("sqlite3"), "-bail", "-csv", database.path, *commands], "csv")

    store = Store(
        {"url": database.url(), "table": "orders"},
        lambda: database.sql("DELETE FROM orders"),
        lambda: database.sql(SQL_CHECK),
        sqlite3(".import /dev/stdin orders"),
        sqlite3(
            f"CREATE TEMP TABLE staged ({COLUMNS.replace('PRIMARY KEY', '')})",
            ".import /dev/stdin staged",
            UPSERT,
        ),
        sqlite3("SELECT * FROM orders"),
    )
    compare_store(bench, "SQLite", store, 1_000_000)


@benchmark("store-valkey")
def valkey(bench: Bench) -> None:
    """The Redis sink beside valkey-cli --pipe, and the source beside its --scan feeding MGET."""
    with running_valkey(bench.folder) as server:
        client = server.client()
        cli = f"valkey-cli -h 127.0.0.1 -p {server.port} -a {PASSWORD} --no-auth-warning"
        pipe = Tool("valkey-cli --pipe", [*cli.split(), "--pipe"], "resp")
        scan = f"{cli} --scan --count 4096 | xargs {cli} --raw MGET"
        store = Store(
            {"url": server.url()},
            client.flushall,
            lambda: (client.dbsize(), client.mget(record["id"] for record in orders(1000))),
            pipe,
            pipe,
            Tool("valkey-cli --scan", ["sh", "-c", scan], "jsonl"),
        )
        compare_store(bench, "Valkey", store, 500_000)


@benchmark("store-mongodb")
def mongodb(bench: Bench) -> None:
    """The MongoDB sink and source beside mongoimport and mongoexport."""
    with running_mongodb(bench.folder) as server:
        collection, where = (
            server.database.orders,
            ["--quiet", f"--uri={server.url()}", "--collection=orders"],
        )
        load = [peer("mongoimport"), *where, f"--numInsertionWorkers={os.process_cpu_count()}"]
        sums = {"_id": 0, "count": {"$sum": 1}, "customers": {"$sum": "$customer"}, "last": {"$max": "$_id"}}
        store = Store(
            {"url": server.url(), "collection": "orders"},
            collection.drop,
            lambda: list(collection.aggregate([{"$group": sums}])),
            Tool("mongoimport", load, "mongo.jsonl"),
            Tool("mongoimport", [*load, "--mode=upsert"], "mongo.jsonl"),
            Tool("mongoexport", [peer("mongoexport"), *where], "jsonl"),
        )
        compare_store(bench, "MongoDB", store, 200_000)
