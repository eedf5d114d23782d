"""The catalog example, its bulk reads, and a converter's test lane."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.datasets import catalog_lines
from tests.support.converters import FOLLOWING, Collection, RedisTarget, Table, drop_slots, follow, slots
from tests.support.examples import example
from tests.support.http_client import request as post
from tests.support.lanes import stamps
from tests.support.loading import counts, load, plan, send
from tests.support.program import parse_lines
from tests.support.waiting import free_port, wait_until


@pytest.fixture
def target(request, weir, postgres):
    yield RedisTarget(request)
    drop_slots(weir, postgres)


def test_the_example_is_a_fifth_of_its_source_and_serves_bulk_reads(weir, postgres, target):
    table, port = postgres.table("id text PRIMARY KEY, document jsonb NOT NULL"), free_port()
    lines = list(catalog_lines(1000))
    postgres.sql(f"INSERT INTO {table} SELECT d->>'id', d FROM unnest(%s::jsonb[]) d", [lines])
    env = {"POSTGRES": postgres.url(), "TABLE": table, "REDIS": target.sink["url"], "PORT": str(port)}
    running = weir.start("run", *example(weir, "catalog-converter"), env=env)
    running.wait_for_log(FOLLOWING)
    running.wait_for_log("bulk-reads: ready")

    in_stock = {str(product["id"]): product for product in map(json.loads, lines) if product["stock"] > 0}
    assert target.read().keys() == in_stock.keys()
    memory = sum(target.client.memory_usage(key, samples=0) for key in target.client.keys("*"))
    assert memory < 0.2 * sum(
        len(json.dumps(p, separators=",:", ensure_ascii=False)) for p in in_stock.values()
    )

    def names(ids):
        answer = post(f"http://127.0.0.1:{port}/products", json.dumps({"ids": ids})).json()
        return [product and product["name"] for product in answer]

    asked = [[*list(in_stock)[start : start + 20], "none"] for start in range(0, 400, 10)]
    with ThreadPoolExecutor(8) as senders:
        answers = list(senders.map(names, asked))
    assert answers == [[in_stock.get(key, {}).get("name") for key in ids] for ids in asked]


def test_a_reply_has_a_line_for_each_result_or_says_what_was_wrong(weir):
    url = f"http://127.0.0.1:{free_port()}/"
    weir.start(
        "run", weir.pipeline({"url": url, "reply": True}, [], [{"map": "range(.n)"}])
    ).wait_until_ready()
    assert parse_lines(post(url, '{"n":3}').body.decode()) == [0, 1, 2]
    assert post(url, '{"n":0}').json() is None
    refused = post(url, '{"n":"x"}')
    assert (refused.status, refused.json()["errors"][0]["component"]) == (400, "map")


def test_a_load_test_writes_rows_to_the_twin_table_and_sees_them_in_the_twin_target(weir, postgres, target):
    table = Table(postgres, 3)
    follow(weir, table.source(), target.sink, test_lane=True)
    before = {name: target.client.dump(name) for name in target.client.keys("*")}, table.sql("TABLE @")
    rows = send(
        {"url": postgres.url(), "table": table.name},
        map='{id: $seq, name: "test", price: 5, stock: ($seq % 4)}',
    )
    watch = {"from": target.sink["url"], "expect": ".stock > 0"}
    report = load(weir, plan(weir, [rows], [watch]))
    assert (report["sent"], *counts(report["watch"][0])) == (200, 150, 0, 0)
    assert table.sql("SELECT count(*) FROM @_test WHERE id BETWEEN 1 AND 200") == [{"count": 200}]
    assert json.loads(target.client.get(f"test_{report['run']}:p:1"))["n"] == "test"
    weir.run("lane", "purge", report["run"])
    assert (
        {name: target.client.dump(name) for name in target.client.keys("*")},
        table.sql("TABLE @"),
    ) == before
    assert table.sql("TABLE @_test") == []
    wait_until(lambda: len(slots(postgres)) == 1, "the test lane's slot to go")


@pytest.mark.parametrize("database", ["postgres", "mongodb"])
def test_a_test_run_goes_from_the_twin_table_to_the_twin_target_alone(
    weir, request, postgres, target, database
):
    is_postgres = database == "postgres"
    source = Table(postgres, 3) if is_postgres else Collection(request.getfixturevalue("replica_set"), 3)
    follow(weir, source.source(), target.sink, test_lane=True)
    before = {name: target.client.dump(name) for name in target.client.keys("*")}
    run = weir.run("lane", "open").stdout.strip()
    if is_postgres:
        source.sql(f"INSERT INTO @_test VALUES (1, 'test', 5, 1, '{run}', 1800000000000, '0')")
    else:
        twin = source.mongodb.database[f"{source.collection.name}_test"]
        twin.insert_one({"_id": 1, "name": "test", "price": 5, "stock": 1} | stamps(run, 0))
    seen = wait_until(lambda: target.client.get(f"test_{run}:p:1"), "the test row")
    assert json.loads(seen).items() >= {"n": "test", "p": 5, "load-test-id": run}.items()

    real = [name for name in target.client.keys("*") if not name.startswith(b"test_")]
    assert {name: target.client.dump(name) for name in real} == before
    assert target.read() == source.expected()
    weir.run("lane", "close", run)
    wait_until(lambda: len(slots(postgres)) == is_postgres, "the test lane's slot to go")
