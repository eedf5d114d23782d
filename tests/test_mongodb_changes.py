"""MongoDB's change streams as a source."""

import signal
import sqlite3

import pytest

from tests.support.converters import FOLLOWING, Collection, RedisTarget, await_equal, follow
from tests.support.waiting import wait_until

BOOKMARK = "WHERE CAST(name AS text) LIKE 'bookmark%'"


@pytest.fixture
def target(request):
    return RedisTarget(request)


def positions(weir, statement):
    connection = sqlite3.connect(weir.state, timeout=60, autocommit=True)
    rows = connection.execute(statement).fetchall()
    connection.close()
    return rows


def bookmark(weir):
    return positions(weir, f"SELECT CAST(position AS text) FROM weir_positions {BOOKMARK}")[0][0]


def test_a_lone_server_is_refused_with_what_to_run(weir, mongodb):
    result = weir.run("run", weir.pipeline(Collection(mongodb).source(), "-"), expect=1)
    assert "rs.initiate()" in result.stderr


def test_a_snapshot_waits_for_all_that_its_version_claims(weir, replica_set, target):
    source, database = Collection(replica_set, 1), replica_set.database
    database.command("profile", 2)
    follow(weir, source.source(), target.sink)
    database.command("profile", 0)
    reads = database.system.profile.find({"command.find": source.collection.name})
    wait, scan = (read["command"]["readConcern"] for read in reads)
    assert "afterClusterTime" in wait
    assert wait["level"] == scan["level"] == "majority"


def test_a_quiet_collection_keeps_a_fresh_token(weir, replica_set, target):
    follow(weir, Collection(replica_set, 1).source(), target.sink)
    other = replica_set.collection()
    for _ in range(2):
        before = bookmark(weir).split()[4:]
        wait_until(
            lambda old=before: other.insert_one({}) and bookmark(weir).split()[4:] != old, "a new token"
        )


def test_updates_that_are_looked_up_late_and_transactions(weir, replica_set, target):
    source = Collection(replica_set, 3)
    follow(weir, source.source(), target.sink).stop()
    documents = source.collection
    documents.update_many({}, {"$set": {"price": 5}})
    documents.delete_one({"_id": 1})
    documents.update_one({"_id": 2}, {"$set": {"price": 6}})
    with documents.database.client.start_session() as session, session.start_transaction():
        documents.insert_one({"_id": 4, "name": "brief", "price": 1, "stock": 1}, session=session)
        documents.delete_one({"_id": 4}, session=session)
        documents.insert_one({"_id": 5, "name": "last", "price": 1, "stock": 1}, session=session)
    running = weir.start("run", "pipeline.yaml")
    await_equal(target.read, source.expected())
    assert "snapshot" not in running.stderr
    assert weir.dead_letters() == []


def test_lost_history_brings_a_new_snapshot(weir, replica_set, target):
    source = Collection(replica_set, 30)
    follow(weir, source.source(), target.sink).stop()
    source.collection.delete_one({"_id": 1})
    generation, built, _, _, token = bookmark(weir).split()
    from_1970 = f"{generation} {built} 0 0 820000000100000001{token[18:]}"
    positions(
        weir,
        f"UPDATE weir_positions SET position = CAST('{from_1970}' AS blob) {BOOKMARK}",
    )
    assert "no longer has the changes" in follow(weir, source.source(), target.sink).stderr
    assert target.read() == source.expected()


def test_a_collection_that_is_replaced_by_a_rename_is_read_anew(weir, replica_set, target):
    source, successor = Collection(replica_set, 3), Collection(replica_set, 2)
    running = follow(weir, source.source(), target.sink | {"sweep_limit": 100})
    successor.collection.rename(source.collection.name, dropTarget=True)
    wait_until(lambda: running.stderr.count(FOLLOWING) == 2, "a second snapshot")
    assert target.read() == source.expected()


def test_a_dropped_collection_empties_the_target_and_is_followed_when_it_returns(weir, replica_set, target):
    source = Collection(replica_set, 3)
    follow(weir, source.source(), target.sink)
    source.collection.drop()
    await_equal(target.read, {})
    source.collection.insert_one({"_id": 7, "name": "new", "price": 1, "stock": 1})
    await_equal(target.read, source.expected())


def test_a_standby_takes_over(weir, replica_set, target):
    source = Collection(replica_set, 2)
    first = follow(weir, source.source(), target.sink)
    second = weir.start("run", "pipeline.yaml")
    wait_until(lambda: ": ready" in second.stderr, "the standby")
    first.stop(signal.SIGKILL)
    source.collection.delete_one({"_id": 1})
    await_equal(target.read, source.expected())
