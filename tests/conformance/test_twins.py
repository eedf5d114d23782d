"""What every connector's twin promises."""

import json

import pytest

from tests.conformance.adapter import Can
from tests.conformance.records import by_id, numbered
from tests.support.lanes import STAMPS, Served, purge, stamps, twin_lines
from tests.support.waiting import wait_until

needs = pytest.mark.needs


def stamped(records):
    fields = ("id", "n", "text", *STAMPS)
    return sorted(({name: record[name] for name in fields} for record in records), key=lambda r: r["id"])


def test_test_records_reach_only_the_twin_with_their_stamps_and_a_purge_removes_them(weir, store):
    served = Served(weir, store.sink() | store.twin_options())
    weir.run("lane", "open", "r1")
    assert served.post(numbered(1)[0]) == 200
    sent = served.send("r1", [record | {"text": "test"} for record in numbered(3)])
    assert stamped(store.stored_in_twin("r1")) == sent
    assert by_id(store.stored()) == numbered(1)

    [result] = purge(weir, "r1")["twins"]
    if Can.PURGE in store.can:
        assert (result["removed"] > 0, result["left"]) == (True, None)
        assert store.stored_in_twin("r1") == []
    assert by_id(store.stored()) == numbered(1)


@needs(Can.MAKE_TWIN)
def test_what_has_the_twins_name_already_is_refused_unless_it_is_named(weir, store):
    file = weir.pipeline("-", store.sink())
    [_, planned] = json.loads(weir.run("lane", "plan", file, "--json").stdout)["twins"]
    assert planned["state"] == "missing"
    assert "_test" in planned["command"]

    name = store.make_twin()
    weir.run("lane", "plan", file, expect=3)
    served = Served(weir, store.sink())
    assert "may hold real data" in weir.run("lane", "open", "r1", expect=1).stderr
    assert served.post(numbered(1)[0], stamps("r1", 0)) == 409
    assert served.post(numbered(1)[0]) == 200
    assert served.process.stop() == 0

    served = Served(weir, store.sink() | {"twin": name})
    weir.run("lane", "open", "r2")
    sent = served.send("r2", numbered(2, start=1))
    assert stamped(store.stored_in_twin("r2")) == sent
    [result] = purge(weir, "r2")["twins"]
    assert len(store.stored_in_twin("r2")) == (2 if result["left"] else 0)
    weir.run("lane", "plan", served.file)
    assert by_id(store.stored()) == numbered(1)


@needs(Can.READ)
def test_a_twin_source_follows_its_run_and_gives_the_stamps_as_headers(weir, store, web):
    store.seed(numbered(1))
    writer = Served(weir, store.sink() | store.twin_options())
    weir.run("lane", "open", "earlier")
    writer.send("earlier", numbered(1, start=50))
    weir.run("lane", "close", "earlier")

    # Production cannot deliver its one record, which keeps a finite pipeline and its test lane running.
    down, seen = web(lambda _: 503), web()
    to = {"url": down.url, "twin": seen.url}
    reader = weir.pipeline(store.source() | store.twin_options(), to, file="reader.yaml", test_lane=True)
    weir.start("run", reader)
    wait_until(lambda: down.requests, "the reader")
    weir.run("lane", "open", "r1")
    for count, record in enumerate(numbered(2, start=1), 1):
        assert writer.post(record, stamps("r1", count)) == 200
        wait_until(lambda count=count: len(seen.requests) >= count, "the record")
    weir.run("lane", "close", "r1")

    assert by_id(request.json() for request in seen.requests) == numbered(2, start=1)
    assert not any("load" in name for request in seen.requests for name in request.json())
    assert [{name: r.headers[name] for name in STAMPS} for r in seen.requests] == [
        stamps("r1", n) for n in (1, 2)
    ]


@needs(Can.LOOK_UP)
def test_a_lookup_reads_its_runs_twin_and_then_production(weir, store):
    store.seed(numbered(3))
    writer = Served(weir, store.sink() | store.twin_options())
    lookup = {"from": store.lookup() | store.twin_options(), "key": ".", "into": "."}
    reader = Served(weir, "out.jsonl", [{"lookup": lookup}, {"map": "{found: .}"}], file="reader.yaml")
    for run, record in zip(["earlier", "r1"], numbered(2), strict=True):
        weir.run("lane", "open", run)
        writer.send(run, [record | {"text": "test"}])
        if run == "earlier":
            weir.run("lane", "close", run)

    for record in numbered(3):
        assert reader.post(record["id"], stamps("r1", 0)) == 200
    found = [line["found"] for line in twin_lines(weir.folder / "out_test/r1")]
    assert [record["text"] for record in found] == ["text 0", "test", "text 2"]
    assert not any("load" in name or "stamp" in name for record in found for name in record)
    assert by_id(store.stored()) == numbered(3)
