"""The catalog example, its bulk reads, and a converter's test lane."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.datasets import catalog_lines
from tests.support.converters import FOLLOWING, Collection, RedisTarget, Table, drop_slots, follow, slots
from tests.support.examples import example
from tests.support.http_client import request as post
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
    memory = sum(target.client.memory_usage(key, samples=0) for key in target.client.keys())
    assert memory < 0.2 * sum(len(json.dumps(p, separators=",:", ensure_ascii=False)) for p in in_stock.values())

    def names(ids):
        answer = post(f"http://127.0.0.1:{port}/products", json.dumps({"ids": ids})).json()
        return [product and product["name"] for product in answer]

    asked = [[*list(in_stock)[start : start + 20], "none"] for start in range(0, 400, 10)]
    with ThreadPoolExecutor(8) as senders:
        answers = list(senders.map(names, asked))
    assert answers == [[in_stock.get(key, {}).get("name") for key in ids] for ids in asked]


def test_a_reply_has_a_line_for_each_result_or_says_what_was_wrong(weir):
    url = f"http://127.0.0.1:{free_port()}/"
    weir.start("run", weir.pipeline({"url": url, "reply": True}, [], [{"map": "range(.n)"}])).wait_until_ready()
    assert parse_lines(post(url, '{"n":3}').body.decode()) == [0, 1, 2]
    assert post(url, '{"n":0}').json() is None
    refused = post(url, '{"n":"x"}')
    assert (refused.status, refused.json()["errors"][0]["component"]) == (400, "map")


@pytest.mark.parametrize("database", ["postgres", "mongodb"])
def test_a_load_test_goes_from_the_twin_table_to_the_twin_target_alone(weir, request, postgres, target, database):
    if database == "postgres":
        source = Table(postgres, 3)
        place, key = {"url": postgres.url(), "table": source.name}, "id"
    else:
        source = Collection(request.getfixturevalue("replica_set"), 3)
        place, key = {"url": source.mongodb.url(), "collection": source.collection.name}, "_id"
    follow(weir, source.source(), target.sink, test_lane=True)
    before = {name: target.client.dump(name) for name in target.client.keys()}
    (weir.folder / "sample.jsonl").write_text('{"name":"test","price":1,"stock":1}\n')
    plan = {
        "name": "changes",
        "send": [{"to": place, "events": "sample.jsonl", "map": f".{key} = $seq", "stages": [{"rate": 40, "for": "500ms"}]}],
        "watch": [{"from": target.sink["url"], "expect": 1}],
        "thresholds": {"lost": 0},
    }
    (weir.folder / "plan.yaml").write_text(json.dumps(plan))
    result = json.loads(weir.run("load", "plan.yaml", "--json", expect=None).stdout)
    assert (result["sent"], result["watch"][0]["received"]) == (20, 20), result

    real = [name for name in target.client.keys() if not name.startswith(b"test_")]
    assert {name: target.client.dump(name) for name in real} == before
    assert target.read() == source.expected()
    wait_until(lambda: len(slots(postgres)) == (database == "postgres"), "the test lane's slot to go")
