"""Sources and targets of converters, each with an independent client."""

import json
import sqlite3

from tests.support.waiting import wait_until

STEPS = [{"filter": ".stock > 0"}, {"map": "{n: .name, p: .price}"}]
FOLLOWING = "following changes"


def mapped(rows):
    """What `STEPS` make of documents, by key."""
    return {str(key): {"n": row["name"], "p": row["price"]} for key, row in rows.items() if row["stock"] > 0}


def await_equal(read, expected):
    try:
        wait_until(lambda: read() == expected, "the target to equal the mapped source", timeout=60)
    except AssertionError:
        assert read() == expected


class Table:
    def __init__(self, postgres, rows=0):
        self.postgres = postgres
        self.name = postgres.table("id int PRIMARY KEY, name text, price int, stock int")
        self.sql(f"INSERT INTO @ SELECT n, 'item ' || n, n, 1 FROM generate_series(1, {rows}) n")

    def sql(self, text):
        return self.postgres.sql(text.replace("@", self.name))

    def source(self, group="v1", **more):
        return {"url": self.postgres.url(), "changes": f"public.{self.name}", "group": group, **more}

    def expected(self):
        return mapped({row["id"]: row for row in self.sql("SELECT * FROM @")})


class Collection:
    def __init__(self, mongodb, rows=0):
        self.mongodb, self.collection = mongodb, mongodb.collection()
        for_rows = [{"_id": n, "name": f"item {n}", "price": n, "stock": 1} for n in range(1, rows + 1)]
        if for_rows:
            self.collection.insert_many(for_rows)

    def source(self, group="v1", **more):
        return {"url": self.mongodb.url(), "changes": self.collection.name, "group": group, **more}

    def expected(self):
        return mapped({document["_id"]: document for document in self.collection.find()})


class RedisTarget:
    def __init__(self, request):
        valkey = request.getfixturevalue("valkey")
        number = valkey.database()
        self.client = valkey.client(number)
        self.sink = {"url": valkey.url(number), "key": '"p:\\($key)"'}

    def read(self):
        keys = self.client.keys("p:*")
        values = self.client.mget(keys)
        return {key[2:].decode(): json.loads(value) for key, value in zip(keys, values, strict=True) if value}

    def put(self, key, document):
        self.client.set(f"p:{key}", json.dumps(document))

    def remove(self, key):
        self.client.delete(f"p:{key}")


class PostgresTarget:
    def __init__(self, request):
        postgres = request.getfixturevalue("postgres")
        self.table = postgres.table("id int PRIMARY KEY, n text, p int")
        self.sql = postgres.sql
        self.sink = {"url": postgres.url(), "table": self.table}

    def read(self):
        return {str(row.pop("id")): row for row in self.sql(f"SELECT * FROM {self.table}")}

    def put(self, key, document):
        self.remove(key)
        self.sql(f"INSERT INTO {self.table} VALUES ({key}, '{document['n']}', {document['p']})")

    def remove(self, key):
        self.sql(f"DELETE FROM {self.table} WHERE id = {key}")


class SqliteTarget(PostgresTarget):
    def __init__(self, request):
        path = request.getfixturevalue("tmp_path") / "target.db"
        self.connection = sqlite3.connect(path, timeout=60, autocommit=True)
        request.addfinalizer(self.connection.close)
        self.connection.row_factory = sqlite3.Row
        self.table = "products"
        self.sql("CREATE TABLE products (id int PRIMARY KEY, n text, p int)")
        self.sink = {"url": f"sqlite:{path}", "table": self.table}

    def sql(self, text):
        return [dict(row) for row in self.connection.execute(text)]


class MongoTarget:
    def __init__(self, request):
        mongodb = request.getfixturevalue("mongodb")
        self.collection = mongodb.collection()
        self.sink = {"url": mongodb.url(), "collection": self.collection.name}

    def read(self):
        return {document.pop("_id"): document for document in self.collection.find({}, {"_weir": False})}

    def put(self, key, document):
        self.collection.update_one({"_id": str(key)}, {"$set": document}, upsert=True)

    def remove(self, key):
        self.collection.delete_one({"_id": str(key)})


class OpenSearchTarget:
    def __init__(self, request):
        self.server = request.getfixturevalue("opensearch")
        self.index = self.server.index()
        self.sink = {"url": self.server.url(self.index)}

    def read(self):
        return self.server.documents(self.index)

    def put(self, key, document):
        self.server.put(self.index, {str(key): document})

    def remove(self, key):
        self.server.call("DELETE", f"{self.index}/_doc/{key}?refresh=true")


TARGETS = {
    "redis": RedisTarget,
    "postgres": PostgresTarget,
    "sqlite": SqliteTarget,
    "mongodb": MongoTarget,
    "opensearch": OpenSearchTarget,
}


def follow(weir, source, sink, steps=STEPS, **more):
    """Starts a converter, and waits until its snapshot has been delivered."""
    running = weir.start("run", weir.pipeline(source, sink, steps, **more))
    running.wait_for_log(FOLLOWING)
    return running


def slots(postgres):
    return postgres.sql("SELECT *, confirmed_flush_lsn::text AS confirmed FROM pg_replication_slots")


def drop_slots(weir, postgres):
    weir.kill_all()
    idle = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active"
    wait_until(lambda: not any(slot["active"] for slot in slots(postgres)), "the readers to leave")
    postgres.sql(idle)
