"""What Debezium emits again after a crash, with the `source` block of each of its connectors."""

import itertools
import json

import pytest

from tests.support.converters import RedisTarget

SECOND = 1_767_225_600_000
SERVER = "3e11fa47-71ca-11e1-9e33-c80aa9429562"


def vitess(n, shard="-80"):
    other = {"keyspace": "shop", "shard": "80-", "gtid": f"MySQL56/{SERVER}:1-{9000 - 10 * n}"}
    own = {"keyspace": "shop", "shard": shard, "gtid": f"MySQL56/{SERVER}:1-38:40,1{SERVER[1:]}:1-{n}"}
    return {"connector": "vitess", "keyspace": "shop", "shard": shard, "vgtid": json.dumps([other, own])}


def lsns(connector, commit, change, **more):
    return {"connector": connector, "commit_lsn": commit, "change_lsn": change, **more}


# The block of the nth change. All of them are made in one second, and n grows by a digit, in hex too.
SOURCES = {
    "postgresql": lambda n: {"connector": "postgresql", "txId": 555, "lsn": 24023128 + n, "xmin": None},
    "mysql": lambda n: {"connector": "mysql", "file": f"mysql-bin.{n // 4:06}", "pos": 4 + n % 4, "row": 0},
    "mariadb": lambda n: {"connector": "mariadb", "file": "bin.000002", "pos": -42, "gtid": f"0-1-{n}"},
    "mongodb": lambda n: {"connector": "mongodb", "rs": "rs0", "collection": "products", "ord": n},
    "sqlserver": lambda n: lsns(
        "sqlserver",
        f"00000027:00000ac0:{n // 4:04x}",
        f"00000027:00000758:{n // 2 % 2:04x}",
        event_serial_no=1 + n % 2,
    ),
    "db2": lambda n: lsns("db2", "00000000:0000150f:0000000000048fca", f"00000000:00000000:{n:016x}"),
    "informix": lambda n: lsns("informix", str(n // 2 * 2 + 1), str(n), txId="157", begin_lsn="1"),
    "oracle": lambda n: {
        "connector": "oracle",
        "scn": str(n // 4 * 3),
        "commit_scn": "2122185",
        "rs_id": f" 0x0000a1.0002f4c1.{n // 2:04x} ",
        "ssn": n % 2,
    },
    "xstream": lambda n: {"connector": "oracle", "scn": str(n), "rs_id": None, "lcr_position": "0000a1"},
    "ibmi": lambda n: {"connector": "ibmi", "receiver": "RECV008", "sequence": str(n)},
    "vitess": vitess,
    "spanner": lambda n: {"connector": "spanner", "ts_us": SECOND * 1000 + n // 2, "sequence": str(n % 2)},
    "nanoseconds": lambda n: {"connector": "cockroachdb", "ts_ns": SECOND * 1_000_000 + n},
    "milliseconds": lambda n: {"connector": "unheard-of", "ts_ms": SECOND + n},
}


@pytest.fixture
def target(request):
    return RedisTarget(request)


@pytest.fixture
def emit(weir, kafka, target):
    """Converts events of (op, key, n, source), and gives the n that each key of the target then has."""
    topic, clock = kafka.topic(), itertools.count(SECOND + 5000)
    path = weir.pipeline({"url": kafka.url(topic), "format": "debezium", "until": "end"}, target.sink)

    def message(op, key, n, source):
        after = json.dumps({"n": n}) if source["connector"] == "mongodb" else {"n": n}
        source = {"ts_ms": SECOND, "snapshot": "false"} | source
        event = {"op": op, "after": None if op in "dt" else after, "source": source, "ts_ms": next(clock)}
        return {"key": json.dumps({"id": key}), "value": json.dumps(event)}

    def convert(events, expect=0):
        kafka.produce(topic, [message(*event) for event in events])
        weir.run("run", path, expect=expect)
        return {key: document["n"] for key, document in target.read().items()}

    return convert


def test_no_connectors_repeats_bring_back_an_old_or_deleted_document(emit):
    numbers = range(8, 18)
    # Each number is the last change of one key, which is an update, and of another, which is a delete.
    keys = [(name, last, op) for name in SOURCES for last in numbers for op in "ud"]

    def changes(which):
        return [
            (op if n == last else "u", f"{name} {last} {op}", n, SOURCES[name](n))
            for name, last, op in keys
            for n in numbers
            if which(n, last)
        ]

    latest = {f"{name} {last} u": last for name, last, op in keys if op == "u"}
    assert emit(changes(lambda n, last: n <= last)) == latest
    assert emit(changes(lambda n, last: n < last)) == latest
    assert emit(changes(lambda n, last: n == last) + changes(lambda n, last: n == 8 < last)) == latest


def test_a_new_change_is_never_taken_for_a_repeat(emit):
    mysql, postgresql = SOURCES["mysql"], SOURCES["postgresql"]
    pairs = {
        "a restored log": (postgresql(9), postgresql(1) | {"ts_ms": SECOND + 1}),
        "a clock set back": (postgresql(1), postgresql(9) | {"ts_ms": SECOND - 1}),
        "a compressed transaction": (mysql(8) | {"row": 5}, mysql(8)),
        "a statement that waited": (SOURCES["mariadb"](8), SOURCES["mariadb"](9) | {"ts_ms": SECOND - 1000}),
        "one transaction": (SOURCES["mongodb"](8), SOURCES["mongodb"](8)),
        "a split shard": (vitess(500), vitess(1, "-40")),
        "a merged shard": (vitess(500, "-40"), vitess(1)),
        "a snapshot as inserts": (postgresql(9) | {"snapshot": "last"}, postgresql(1)),
    }
    emit([("c", key, 1, first) for key, (first, _) in pairs.items()])
    assert emit([("u", key, 2, second) for key, (_, second) in pairs.items()]) == dict.fromkeys(pairs, 2)


def test_neither_a_snapshot_nor_a_truncate_lets_repeats_through(emit):
    place = SOURCES["oracle"]
    snapshot = {"connector": "oracle", "snapshot": "incremental"}
    emit(
        [
            ("t", "", 0, place(9)),
            ("c", "a", 11, place(11)),
            ("c", "b", 11, place(11)),
            ("r", "b", 12, snapshot),
        ]
    )
    assert emit([("r", "a", 12, snapshot)]) == {"a": 12, "b": 12}
    repeats = [("c", "overtaken", 8, place(8)), ("c", "a", 10, place(10)), ("c", "b", 10, place(10))]
    assert emit(repeats) == {"a": 12, "b": 12}


def test_events_that_hold_part_of_a_row_are_refused(weir, emit):
    cassandra = {"connector": "cassandra", "file": "CommitLog-6-123456.log", "pos": 54}
    spanner = {"connector": "spanner", "change_stream_name": "all"}
    events = [
        ("i", "a", 1, cassandra),
        ("u", "a", 2, cassandra),
        ("c", "b", 3, spanner | {"value_capture_type": "OLD_AND_NEW_VALUES"}),
        ("u", "b", 4, spanner | {"value_capture_type": "OLD_AND_NEW_VALUES"}),
        ("u", "c", 5, spanner | {"value_capture_type": "NEW_ROW_AND_OLD_VALUES"}),
    ]
    assert emit(events, expect=3) == {"b": 3, "c": 5}
    first, second, third = (letter["reason"] for letter in weir.dead_letters())
    assert "Cassandra" in first and first == second
    assert "ALTER CHANGE STREAM all" in third


def test_positions_keep_the_form_in_which_targets_have_stored_them(emit, target):
    emit([("c", name, 9, SOURCES[name](9)) for name in ("postgresql", "mysql", "mongodb")])
    [stamps] = target.client.keys("weir:converter:*:stamps")
    places = {b"p:postgresql": 24023137, b"p:mysql": (2 << 40) | 5, b"p:mongodb": (SECOND // 1000 << 32) | 9}
    stored = {key: stamp[53:].decode() for key, stamp in target.client.hgetall(stamps).items()}
    assert stored == {key: f"{SECOND}{place:020}1" for key, place in places.items()}
