"""What every source that reads once through, and every lookup, promises."""

from decimal import Decimal

import pytest

from tests.conformance.adapter import Can, parse_exactly
from tests.conformance.records import AWKWARD, as_lines, by_id, numbered
from tests.support.program import parse_lines

needs = pytest.mark.needs


@needs(Can.READ)
@pytest.mark.parametrize("count", [0, 12_000])
def test_reads_each_record_once(weir, store, count):
    if count:
        store.seed(numbered(count))
    else:
        weir.run("run", weir.pipeline("-", store.sink()))
    assert by_id(parse_lines(weir.run("run", weir.pipeline(store.source(), "-")).stdout)) == numbered(count)


@needs(Can.READ)
def test_reads_back_exactly_what_it_wrote(weir, store):
    records = [{"id": f"k{n:02}", "n": -(2**63) + n, "text": text} for n, text in enumerate(AWKWARD)]
    exact = '{"id":"z","n":0,"text":"","exact":123456789012345678901234567890.5}\n'
    weir.run("run", weir.pipeline("-", store.sink()), stdin=as_lines(records) + exact)
    output = weir.run("run", weir.pipeline(store.source(), "-")).stdout
    *plain, last = by_id(parse_exactly(line) for line in output.split("\n") if line)
    assert plain == records
    assert Decimal(last["exact"]) == parse_exactly(exact)["exact"]


@needs(Can.READ | Can.BE_CUT_OFF)
def test_a_source_waits_for_its_store(weir, store, proxy):
    store.seed(numbered(10))
    proxy.cut()
    running = weir.start("run", weir.pipeline(store.source(), "-"))
    proxy.restore_after_a_retry()
    assert running.wait() == 0
    assert by_id(parse_lines(running.stdout)) == numbered(10)


@needs(Can.READ | Can.BE_CUT_OFF)
def test_a_read_that_is_cut_resumes_or_fails_but_never_ends_short(weir, store, proxy):
    store.seed(numbered(12_000))
    proxy.cut_after(200_000)
    running = weir.start("run", weir.pipeline(store.source(), "-"))
    if Can.RESUME in store.can:
        proxy.restore_after_a_retry()
        assert running.wait() == 0
        assert by_id(parse_lines(running.stdout)) == numbered(12_000)
    else:
        assert running.wait() == 1


@needs(Can.LOOK_UP)
def test_looks_up_hits_and_misses(weir, store):
    records = numbered(1500) + [{"id": text, "n": 0, "text": "awkward"} for text in AWKWARD[1:-1]]
    store.seed(records)
    keys = [record["id"] for record in records] + ["missing", '{"$ne": null}', "k000001"]
    steps = [{"lookup": {"from": store.lookup(), "key": ".", "into": "."}}, {"map": ".id"}]
    output = weir.run("run", weir.pipeline("-", "-", steps), stdin=as_lines(keys)).stdout
    assert parse_lines(output) == [*keys[:-3], None, None, "k000001"]
