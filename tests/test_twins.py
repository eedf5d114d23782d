"""What is particular to the twin of each store."""

import json

from confluent_kafka.admin import ConfigResource

from tests.support.lanes import Served, purge, stamps
from tests.support.sqlite import Sqlite
from tests.support.waiting import wait_until


def planned_command(weir, sink):
    return json.loads(weir.run("lane", "plan", weir.pipeline("-", sink), "--json").stdout)["twins"][1][
        "command"
    ]


def test_kafka_twins_have_productions_shape_and_a_group_for_each_run(weir, kafka):
    source, target = kafka.topic(3), kafka.topic(2, cleanup_policy="compact")
    group = kafka.name("group")
    file = weir.pipeline({"url": kafka.url(source), "group": group}, kafka.url(target), test_lane=True)
    assert f"--topic {source}_test --partitions 3" in weir.run("lane", "plan", file).stdout
    for _ in range(2):
        weir.start("run", file).wait_until_ready()
    weir.run("lane", "open", "r1")
    assert (len(kafka.ends(f"{source}_test")), len(kafka.ends(f"{target}_test"))) == (3, 2)
    [answer] = kafka.admin.describe_configs([ConfigResource("topic", f"{target}_test")]).values()
    settings = {name: entry.value for name, entry in answer.result().items()}
    assert (settings["cleanup.policy"], settings["retention.ms"]) == ("delete", "86400000")

    def message(key, headers):
        return {"key": key, "value": "{}", "headers": headers}

    kafka.produce(f"{source}_test", [message("bare", {}), message("other", stamps("r0", 0))])
    kafka.produce(
        source, [message("stray", stamps("r1", 1)), message("closed", stamps("r0", 2)), message("real", {})]
    )
    wait_until(lambda: kafka.count(target) >= 1 and kafka.count(f"{target}_test") >= 2, "the records")
    weir.run("lane", "close", "r1")
    assert {m.key() for m in kafka.messages(target)} == {b"real"}
    tested = {m.key(): dict(m.headers())["load-test-id"] for m in kafka.messages(f"{target}_test")}
    assert tested == {b"bare": b"r1", b"stray": b"r1"}
    assert kafka.committed(group, f"{source}_test") == {}

    weir.run("lane", "purge", "r1")
    assert kafka.read(f"{source}_test") == kafka.read(f"{target}_test") == []


def test_computed_topics_need_a_named_twin_outside_their_prefix(weir, kafka):
    prefix = kafka.name("events")
    sink = {"url": kafka.url(""), "topic": f'"{prefix}-\\(.type)"'}
    for twin, cause in [({}, "name one topic"), ({"twin": f"{prefix}-test"}, "is a production address")]:
        served = Served(weir, sink | twin)
        assert cause in weir.run("lane", "open", expect=1).stderr
        served.process.stop()
    twin = kafka.topic()
    served = Served(weir, sink | {"twin": twin})
    weir.run("lane", "open", "r1")
    served.send("r1", [{"type": "a"}])
    assert "retention" in purge(weir, "r1")["twins"][0]["left"]
    assert kafka.count(twin) == 1


def test_a_postgres_twin_has_its_own_sequences(weir, postgres):
    table = postgres.table("id serial PRIMARY KEY, rank int GENERATED ALWAYS AS IDENTITY, n int")
    served = Served(weir, {"url": postgres.url(), "table": f"public.{table}"})
    weir.run("lane", "open", "r1")
    served.send("r1", [{"n": 1}, {"n": 2}])
    assert served.post({"n": 3}) == 200
    assert postgres.sql(f"SELECT * FROM {table}") == [{"id": 1, "rank": 1, "n": 3}]
    assert postgres.sql(f"SELECT id FROM {table}_test ORDER BY id") == [{"id": 1}, {"id": 2}]


def test_an_administrator_creates_the_twin_that_weir_may_not(weir, postgres):
    table = postgres.table("id text PRIMARY KEY")
    postgres.sql(f"CREATE ROLE {table} LOGIN PASSWORD 'only-writes'; GRANT ALL ON {table} TO {table}")
    sink = {"url": f"postgres://{table}:only-writes@127.0.0.1:{postgres.port}/postgres", "table": table}
    served = Served(weir, sink)
    assert "`weir lane plan` prints" in weir.run("lane", "open", expect=1).stderr
    assert served.post({"id": "real"}) == 200
    served.process.stop()

    postgres.sql(f"{planned_command(weir, sink)} GRANT ALL ON {table}_test TO {table}")
    postgres.sql(f"INSERT INTO {table}_test (id) VALUES ('by hand')")
    served = Served(weir, sink | {"twin": f"{table}_test"})
    weir.run("lane", "open", "r1")
    served.send("r1", [{"id": "test"}])
    [result] = purge(weir, "r1")["twins"]
    assert (result["removed"], result["left"][:5]) == (1, "1 row")
    assert postgres.sql(f"SELECT id FROM {table}_test") == [{"id": "by hand"}]


def test_a_named_table_must_be_another_one_with_the_stamps_columns(weir, postgres):
    table, bare = postgres.table("id text"), postgres.table("id text")
    for twin, cause in [(f"public.{table.upper()}", "production's table itself"), (bare, "ADD load_test_id")]:
        served = Served(weir, {"url": postgres.url(), "table": table, "twin": twin})
        assert cause in weir.run("lane", "open", expect=1).stderr
        served.process.stop()


def test_a_sqlite_twin_has_the_checks_and_indexes_but_no_foreign_key(weir):
    database = Sqlite(weir.folder / "shop.db")
    database.sql("CREATE TABLE users (id INT PRIMARY KEY)")
    database.sql(
        """CREATE TABLE "my (orders)" (sku TEXT, n INT CHECK (n > 0), seller INT,
           buyer INT REFERENCES users (id) ON DELETE SET NULL,
           CONSTRAINT sold FOREIGN KEY (seller) REFERENCES "users" DEFERRABLE INITIALLY DEFERRED) STRICT"""
    )
    database.sql('CREATE UNIQUE INDEX by_sku ON "my (orders)" (sku)')
    served = Served(weir, {"url": database.url(), "table": "my (orders)", "key": ".sku"})
    weir.run("lane", "open", "r1")
    served.send("r1", [{"sku": "a", "n": 1, "buyer": 9, "seller": 9}, {"sku": "a", "n": 2}])
    assert served.post({"sku": "b", "n": 0}, stamps("r1", 2)) == 400
    assert database.sql('SELECT n, load_test_seq FROM "my (orders)_test"') == [{"n": 2, "load_test_seq": "1"}]
    assert database.sql("SELECT * FROM pragma_foreign_key_list('my (orders)_test')") == []


def test_a_mongodb_twin_has_the_validator_and_indexes(weir, mongodb):
    collection = mongodb.collection(validator={"n": {"$type": "number"}})
    collection.create_index([("n", -1), ("sku", 1)], unique=True)
    Served(weir, {"url": mongodb.url(), "collection": collection.name})
    weir.run("lane", "open")
    twin = mongodb.database[f"{collection.name}_test"]
    assert (twin.options(), twin.index_information()) == (
        collection.options(),
        collection.index_information(),
    )


def test_an_index_twin_has_the_settings_but_no_alias_and_patterns_skip_it(weir, opensearch):
    template = {"index_patterns": ["lanes-*"], "template": {"aliases": {"lanes": {}}}}
    opensearch.call("PUT", "_index_template/lanes", template)
    index = opensearch.index("lanes-1", {"n": {"type": "short"}}, number_of_shards=2)
    served = Served(weir, opensearch.url(index))
    weir.run("lane", "open", "r1")
    served.send("r1", [{"n": 1}])
    assert served.post({"n": 2}) == 200
    [twin] = opensearch.call("GET", f"{index}_test").values()
    assert (twin["aliases"], twin["settings"]["index"]["number_of_shards"]) == ({}, "2")
    assert twin["mappings"]["properties"]["n"] == {"type": "short"}
    assert weir.map(".n", opensearch.url("lanes-*")) == [2]


def test_redis_scans_and_purges_tell_test_keys_from_real_ones_that_look_alike(weir, valkey):
    database = valkey.database()
    client = valkey.client(database)
    real = {b"test_results:1": b"1", b"test_r1:real": b"2", b"test_r1": b"3"}
    client.mset(real)
    served = Served(weir, {"url": valkey.url(database), "key": ".[0]", "format": "text", "ttl": "1h"})
    weir.run("lane", "open", "r1")
    assert served.post(["k"], stamps("r1", 0)) == 200
    assert 0 < client.ttl("test_r1:k") <= 3600
    assert sorted(weir.map(".", valkey.url(database))) == [1, 2, 3]
    [result] = purge(weir, "r1")["twins"]
    assert (result["removed"], result["left"][:5]) == (1, "1 key")
    assert {key: client.get(key) for key in client.keys("*")} == real
