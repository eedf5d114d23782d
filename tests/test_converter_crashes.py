"""Random writes go on while weir is killed at every stage and the database is restarted."""

import contextlib
import random
import signal
import threading

import psycopg
import pymongo
import pytest

from tests.servers.mongodb import running_mongodb
from tests.servers.postgres import running_postgres
from tests.support.converters import FOLLOWING, STEPS, Collection, RedisTarget, Table, await_equal
from tests.support.waiting import wait_until

ROWS = 2000


class Churn:
    """Calls `write` with a seeded generator until the `with` statement ends."""

    def __init__(self, write):
        self.writes = 0
        self._write = write
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def more(self, count):
        wanted = self.writes + count
        wait_until(lambda: self.writes >= wanted, "more writes", timeout=120)

    def _run(self):
        chance = random.Random(1)
        while not self._stop.wait(0.002):
            # A key that is taken, or a server that is restarting.
            with contextlib.suppress(psycopg.Error, pymongo.errors.PyMongoError):
                self._write(chance, *(chance.randrange(1, ROWS + 100) for _ in range(2)))
                self.writes += 1


def survive(weir, source, target, write, truncate, restart):
    def start(**more):
        return weir.start("run", weir.pipeline(source.source(**more), target.sink, STEPS))

    with Churn(write) as churn:
        running = start(snapshot_rate=100)
        wait_until(target.read, "the snapshot to begin", timeout=60)
        running.stop(signal.SIGKILL)
        assert FOLLOWING not in running.stderr
        churn.more(50)

        running = start()
        wait_until(lambda: len(target.read()) > ROWS * 0.6, "the hand-over", timeout=60)
        running.stop(signal.SIGKILL)

        running = start().wait_until_ready()
        churn.more(100)
    await_equal(target.read, source.expected())

    with Churn(write) as churn:
        churn.more(50)
        running.stop(signal.SIGKILL)
        truncate()
        churn.more(50)
        running = start().wait_until_ready()
        churn.more(50)
        restart()
        churn.more(100)
    await_equal(target.read, source.expected())
    assert running.stop() == 0
    assert weir.dead_letters() == []
    weir.run("verify", "pipeline.yaml")


def test_postgres(weir, request, tmp_path_factory):
    with running_postgres(tmp_path_factory.mktemp("postgres")) as postgres:
        table = Table(postgres, ROWS)
        connections = [postgres.connect()]

        def write(chance, one, other):
            if connections[-1].closed:
                connections.append(postgres.connect())
            statements = [
                f"INSERT INTO @ VALUES ({one}, 'new', {other}, 1) ON CONFLICT DO NOTHING",
                f"UPDATE @ SET price = {other}, stock = {other % 4} WHERE id BETWEEN {one} AND {one + 2}",
                f"UPDATE @ SET id = {other} WHERE id = {one}",
                f"DELETE FROM @ WHERE id = {one}",
            ]
            connections[-1].execute(";".join(chance.choices(statements, k=2)).replace("@", table.name))

        survive(weir, table, RedisTarget(request), write, lambda: table.sql("TRUNCATE @"), postgres.restart)

        postgres.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active")
        postgres.restart("--wal_level=replica")
        assert "ALTER SYSTEM SET wal_level = logical;" in weir.run("run", "pipeline.yaml", expect=1).stderr


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_mongodb(weir, request, tmp_path_factory):
    with running_mongodb(tmp_path_factory.mktemp("mongodb"), replica_set=True) as mongodb:
        source = Collection(mongodb, ROWS)
        documents = source.collection

        def write(chance, one, other):
            action = chance.randrange(4)
            if action == 0:
                documents.replace_one({"_id": one}, {"name": "new", "price": other, "stock": 1}, upsert=True)
            elif action == 1:
                documents.update_one({"_id": one}, {"$set": {"price": other, "stock": other % 4}})
            elif (old := documents.find_one_and_delete({"_id": one})) and action == 2:
                documents.insert_one(old | {"_id": other})

        survive(weir, source, RedisTarget(request), write, documents.drop, mongodb.restart)
