"""What every sink promises."""

import json
import signal
import subprocess
import time
import urllib.error
import urllib.request
from decimal import Decimal

import pytest

from tests.conformance.adapter import Can
from tests.conformance.records import AWKWARD, as_lines, by_id, distinct, numbered
from tests.support.waiting import free_port, wait_until

needs = pytest.mark.needs


def write(weir, store, records, expect=0, **options):
    text = records if isinstance(records, str) else as_lines(records)
    return weir.run("run", weir.pipeline("-", store.sink() | options), stdin=text, expect=expect)


def test_round_trip(weir, store):
    write(weir, store, numbered(store.most_records))
    assert by_id(store.stored()) == numbered(store.most_records)


def test_text_stays_text_in_values_and_keys(weir, store):
    records = [{"id": f"k{text[:20]}", "n": n, "text": text} for n, text in enumerate(AWKWARD)]
    for _ in range(2 if Can.UPSERT in store.can else 1):  # an update can take another path than an insert
        write(weir, store, records)
        assert by_id(store.stored()) == by_id(records)


def test_numbers_stay_exact(weir, store):
    numbers = ["228930314431312345", "0.1234567890123456789012", "123456789012345678901234567890", "-0.5"]
    lines = (f'{{"id":"k{i}","n":{2**63 - 1 - i},"text":"","exact":{x}}}\n' for i, x in enumerate(numbers))
    write(weir, store, "".join(lines))
    stored = [(record["n"], Decimal(record["exact"])) for record in by_id(store.stored())]
    assert stored == [(2**63 - 1 - i, Decimal(number)) for i, number in enumerate(numbers)]


@pytest.mark.parametrize("limits", [{}, {"batch_size": 70}], ids=["default", "small-batches"])
def test_each_key_keeps_its_order(weir, store, limits):
    records = [{"id": f"k{n % 17}", "n": n, "text": "x" * 100} for n in range(store.most_records)]
    if limits and Can.UPSERT in store.can:
        limits = limits | {"in_flight": 3}
    write(weir, store, records, **limits)
    assert by_id(store.stored()) == (distinct(records) if Can.UPSERT in store.can else by_id(records))


@needs(Can.UPSERT)
def test_writing_again_updates_and_never_duplicates(weir, store):
    changed = [record | {"text": "changed"} for record in numbered(200, start=100)]
    for records in (numbered(200), changed, changed):
        write(weir, store, records)
    assert by_id(store.stored()) == numbered(100) + changed


@needs(Can.UPSERT)
@pytest.mark.parametrize("in_flight", [1, 4])
def test_a_tombstone_deletes(weir, store, kafka, in_flight):
    a, b, c, d = numbered(4)
    write(weir, store, [a, b])
    changes = [(a, None), (c, c), (c, None), (b, None), (b, b | {"n": 7}), (d, None)]
    changes += [(record, body) for record in numbered(30, start=4) for body in (record, None)]
    topic = kafka.topic()
    kafka.produce(topic, [{"key": of["id"], "value": body and json.dumps(body)} for of, body in changes])
    sink = store.sink() | {"in_flight": in_flight, "batch_size": 1 if in_flight > 1 else 100}
    weir.run("run", weir.pipeline({"url": kafka.url(topic), "until": "end"}, sink))
    assert by_id(store.stored()) == [b | {"n": 7}]


@needs(Can.REFUSE)
def test_one_bad_row_is_rejected_alone(weir, store):
    records = numbered(min(500, store.most_records))
    write(weir, store, [*records[:123], store.bad_record, *records[123:]], expect=3)
    assert by_id(store.stored()) == records
    [letter] = weir.dead_letters()
    assert json.loads(letter["body"]) == store.bad_record
    assert letter["reason"]


@needs(Can.REFUSE | Can.UPSERT)
def test_a_rejected_update_leaves_the_one_before_it(weir, store):
    good = numbered(1)[0] | {"id": store.bad_record["id"] or "k"}
    write(weir, store, [good, store.bad_record], expect=3)
    assert by_id(store.stored()) == [good]


def test_rate_is_an_upper_limit(weir, store):
    start = time.monotonic()
    write(weir, store, numbered(60), rate=100, batch_size=10)
    assert time.monotonic() - start > 0.45
    assert by_id(store.stored()) == numbered(60)


@needs(Can.BE_CUT_OFF)
def test_an_outage_loses_nothing(weir, store, proxy):
    proxy.cut()
    running = weir.start("run", weir.pipeline("-", store.sink()), stdin=subprocess.PIPE)
    running.feed(as_lines(numbered(100)))
    proxy.restore_after_a_retry()
    wait_until(lambda: len(store.stored()) >= 100, "the first records")
    proxy.cut()  # this time with a connection open
    running.feed(as_lines(numbered(100, start=100)))
    running.process.stdin.close()
    proxy.restore_after_a_retry()
    assert running.wait() == 0
    assert distinct(store.stored()) == numbered(200)
    assert weir.dead_letters() == []


@needs(Can.BE_CUT_OFF)
def test_a_store_that_hangs_cannot_keep_weir_from_stopping(weir, store, proxy):
    proxy.freeze()
    pipeline = weir.pipeline("-", store.sink() | {"timeout": "1h"})
    running = weir.start("run", "--drain-timeout", "200ms", pipeline, stdin=subprocess.PIPE)
    running.feed(as_lines(numbered(10)))
    wait_until(lambda: proxy.connections > 0, "a connection")
    assert running.stop(timeout=8) == 1


@needs(Can.LOG_IN)
def test_refused_credentials_block_and_stay_secret(weir, store):
    store.password = "not-the-password"
    running = weir.start("run", weir.pipeline("-", store.sink()), stdin=subprocess.PIPE)
    running.feed(as_lines(numbered(3)))
    running.wait_for_log("retrying")
    assert running.stop(signal.SIGKILL) == -signal.SIGKILL
    assert store.password not in running.stderr + running.stdout
    assert weir.dead_letters() == []


def test_a_test_record_is_never_written(weir, store):
    url = f"http://127.0.0.1:{free_port()}/events"
    running = weir.start("run", weir.pipeline(url, store.sink())).wait_until_ready()
    test, real = numbered(2)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="409"):
        opener.open(urllib.request.Request(url, json.dumps(test).encode(), {"load-test-id": "run-1"}))
    opener.open(urllib.request.Request(url, json.dumps(real).encode())).close()
    assert running.stop() == 0
    assert by_id(store.stored()) == [real]
