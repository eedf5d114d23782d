import datetime
import json

import bson
import pytest

from tests.conformance.records import as_lines
from tests.support.program import parse_lines


@pytest.fixture
def collection(mongodb):
    return mongodb.collection()


@pytest.fixture
def endpoint(mongodb, collection):
    return {"url": mongodb.url(), "collection": collection.name}


def test_every_type_survives_a_copy(weir, mongodb, collection, endpoint):
    document = {
        "_id": bson.ObjectId(),
        "dates": [datetime.datetime(2026, 1, 31, 12, 30, 0, 5000), datetime.datetime(1950, 1, 1)],
        "numbers": [1, 2**40, 0.1, float("inf"), bson.Decimal128("0.1234567890123456789012")],
        "binary": [b"\x00\xff", bson.Binary(b"0123456789abcdef", 4)],
        "other": [bson.Timestamp(5, 6), bson.Regex("^a", "i"), None, True, {"": {}}, []],
    }
    collection.insert_one(document)
    target = mongodb.collection()
    for _ in range(2):
        weir.run("run", weir.pipeline(endpoint, endpoint | {"collection": target.name}))
        assert list(target.find()) == [document]
    expected = [str(document["_id"]), {"$date": "2026-01-31T12:30:00.005Z"}]
    assert weir.map("$key, .dates[0]", json.dumps(endpoint)) == expected


def test_an_upsert_replaces_the_whole_document_and_a_numeric_key_stays_a_number(weir, collection, endpoint):
    for record in ({"id": 7, "a": 1}, {"id": 7, "b": 2}):
        weir.run("run", weir.pipeline("-", endpoint | {"key": ".id"}), stdin=as_lines([record]))
    assert list(collection.find()) == [{"_id": 7, "id": 7, "b": 2}]


def test_records_without_a_key_are_all_kept(weir, collection, endpoint):
    weir.run("run", weir.pipeline("-", endpoint), stdin='{"a":1}\n{"a":1}\n')
    assert collection.count_documents({"a": 1}) == 2


def test_data_is_never_an_operator_and_nothing_is_rounded(weir, collection, endpoint):
    collection.insert_one({"_id": "a", "kept": True})
    bad = [{"_id": {"$ne": None}}, {"_id": "a", "$unset": {"kept": 1}}, {"n": 10**40 + 1}, {"a\0": 1}, 5]
    bad += [{"_id": [1]}, {"at": {"$date": "soon"}}, {"big": "x" * 17_000_000}]
    weir.run("run", weir.pipeline("-", endpoint), stdin=as_lines([*bad, {"_id": "b"}]), expect=3)
    assert list(collection.find()) == [{"_id": "a", "kept": True}, {"_id": "b"}]
    assert len(weir.dead_letters()) == len(bad)


def test_another_unique_index_rejects_only_the_duplicate(weir, collection, endpoint):
    collection.create_index("mail", unique=True)
    records = [{"_id": 1, "mail": "a"}, {"_id": 2, "mail": "a"}, {"_id": 3, "mail": "b"}]
    weir.run("run", weir.pipeline("-", endpoint), stdin=as_lines(records), expect=3)
    assert collection.distinct("_id") == [1, 3]


def test_a_source_takes_a_filter(weir, collection, endpoint):
    collection.insert_many({"_id": n} for n in range(5))
    assert weir.map("._id", json.dumps(endpoint | {"filter": '{"_id": {"$gt": 2}}'})) == [3, 4]


def test_a_missing_collection_is_named(weir, endpoint):
    result = weir.run("run", weir.pipeline(endpoint | {"collection": "absent"}, "-"), expect=1)
    assert 'there is no collection "absent"' in result.stderr


def test_a_lookup_finds_ids_of_any_type_and_nested_fields(weir, collection, endpoint):
    ids = [bson.ObjectId(), 7, "x"]
    collection.insert_many({"_id": id, "n": n, "codes": [{"sku": f"s{n}"}]} for n, id in enumerate(ids))
    for options, keys in [({}, [str(ids[0]), 7, "x"]), ({"key_field": "codes.sku"}, ["s0", "s1", "s2"])]:
        steps = [{"lookup": {"from": endpoint | options, "key": ".", "into": "."}}, {"map": ".n"}]
        result = weir.run("run", weir.pipeline("-", "-", steps), stdin=as_lines(keys))
        assert parse_lines(result.stdout) == [0, 1, 2]


@pytest.mark.parametrize(
    ("server", "concern"), [("mongodb", {"j": True}), ("replica_set", {"w": "majority"})]
)
def test_a_write_waits_until_it_would_survive_a_crash(weir, request, server, concern):
    mongodb = request.getfixturevalue(server)
    collection = mongodb.collection()
    sink = {"url": mongodb.url(), "collection": collection.name}
    mongodb.database.command("profile", 2)
    weir.run("run", weir.pipeline("-", sink), stdin='{"a":1}')
    mongodb.database.command("profile", 0)
    write = mongodb.database["system.profile"].find_one({"ns": collection.full_name, "op": {"$ne": "query"}})
    assert concern.items() <= write["writeConcern"].items()


def write_through_a_failure(weir, mongodb, code, expect):
    collection = mongodb.collection()
    failure = {"failCommands": ["insert", "update"], "errorCode": code, "appName": collection.name}
    admin = mongodb.database.client.admin
    admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=failure)
    sink = {"url": f"{mongodb.url()}?appName={collection.name}", "collection": collection.name}
    result = weir.run("run", weir.pipeline("-", sink), stdin='{"_id":1}', expect=expect)
    assert "failCommand" in result.stderr
    assert weir.dead_letters() == []
    return list(collection.find())


PASSING_ERRORS = {
    "Unauthorized": 13,
    "LockTimeout": 24,
    "MaxTimeMSExpired": 50,
    "ShutdownInProgress": 91,
    "WriteConflict": 112,
    "FailedToSatisfyReadPreference": 133,
    "QueryPlanKilled": 175,
    "NotWritablePrimary": 10107,
    "Interrupted": 11601,
    "OutOfDiskSpace": 14031,
}


@pytest.mark.parametrize("name", PASSING_ERRORS)
def test_a_write_is_tried_again_after_an_error_that_passes(weir, mongodb, name):
    assert write_through_a_failure(weir, mongodb, PASSING_ERRORS[name], expect=0) == [{"_id": 1}]


def test_a_command_that_the_server_will_never_take_ends_the_run(weir, mongodb):
    assert write_through_a_failure(weir, mongodb, 59, expect=1) == []


def test_writes_without_an_answer_are_refused(weir, mongodb, endpoint):
    unanswered = weir.pipeline("-", endpoint | {"url": mongodb.url() + "?w=0"})
    assert "w=0" in weir.run("check", unanswered, expect=2).stderr
