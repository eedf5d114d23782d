"""A checker that cannot fail would prove nothing."""

import pytest

from tests.faults.building import altered_program
from tests.faults.checker import PROMISES, Evidence, broken_promises, numbers
from tests.faults.injection import sigkill_while_writes_wait
from tests.faults.records import TEST_NUMBERS, Records
from tests.faults.sinks import PostgresSink
from tests.faults.sources import KafkaSource


def flawless():
    records, count = Records("seed"), 1000
    rows = list(filter(None, map(records.output, range(count))))
    letters = [records.record(n) for n in range(count) if records.is_poisoned(n)]
    summary = {
        "received": count,
        "delivered_by_sink": {"first": len(rows)},
        "filtered": count - len(rows) - len(letters),
        "dead_lettered": len(letters),
    }
    return Evidence(records, count, 900, {"first": rows + rows[:10]}, set(), letters, [summary], 1 << 20)


FLAWS = [
    ("nothing_is_lost", lambda found: found.sinks["first"].pop(50)),
    ("nothing_is_lost", lambda found: found.letters.pop()),
    ("nothing_is_invented_or_altered", lambda found: found.sinks["first"][50].update(text="other")),
    ("nothing_is_invented_or_altered", lambda found: found.letters.append(found.records.record(1000))),
    ("first_deliveries_keep_their_order", lambda found: found.sinks["first"].reverse()),
    ("counters_add_up", lambda found: found.summaries[0].update(filtered=0)),
    ("memory_is_bounded", lambda found: setattr(found, "peak_bytes", 1 << 30)),
    ("no_test_record_is_in_production", lambda found: found.letters.append({"n": TEST_NUMBERS})),
    ("fresh_traffic_flows", lambda found: setattr(found, "healed_at", 1000)),
]


@pytest.mark.quick
def test_each_promise_can_be_broken_alone():
    assert {name for name, _ in FLAWS} == {promise.__name__ for promise in PROMISES}
    assert not broken_promises(flawless())
    for name, spoil in FLAWS:
        found = flawless()
        spoil(found)
        assert list(broken_promises(found)) == [name]


def test_a_build_that_commits_too_early_is_caught(trial, table, tmp_path_factory):
    queueing = "inbox_.push_back(std::move(delivery));"
    folder, source = tmp_path_factory.mktemp("altered"), "src/pipeline/sink_writer.cpp"
    trial.program = [altered_program(folder, source, queueing, "delivery.ack.settle(); " + queueing)]
    found = trial.run(sigkill_while_writes_wait, KafkaSource, PostgresSink)
    assert list(broken_promises(found)) == ["nothing_is_lost"]
    lost = found.wanted() - set(numbers(found.sinks["first"]))
    table(
        "The checker",
        {"A build that": "Acknowledges a record when it is queued", "Records found lost": f"{len(lost):,}"},
    )
