"""Every fault, on the sources and sinks that it can reach. docs/guarantees.md shows the table."""

import functools

import pytest

from tests.faults import injection as do
from tests.faults.checker import broken_promises, numbers
from tests.faults.sinks import (
    CsvSink,
    FileSink,
    HttpSink,
    KafkaSink,
    MongoSink,
    OpenSearchSink,
    ParquetFiles,
    PostgresSink,
    RolledFiles,
    S3Sink,
    SqsSink,
    ValkeySink,
)
from tests.faults.sources import (
    FollowedFile,
    HttpSource,
    KafkaSource,
    MongoChanges,
    PostgresChanges,
    SqsSource,
)

QUICK = pytest.mark.quick


def case(fault, source, sink, side=None, marks=()):
    name = "-".join(filter(None, [fault.__name__, side, source.__name__, sink.__name__]))
    title = fault.__name__.replace("_", " ").capitalize().replace("Sigkill", "SIGKILL")
    strike = functools.partial(fault, side=side) if side else fault
    return pytest.param(
        title + (f", at the {side}" if side else ""), strike, source, sink, id=name, marks=marks
    )


CASES = [
    case(do.sigkill, KafkaSource, KafkaSink),
    case(do.sigkill, KafkaSource, S3Sink),
    case(do.sigkill, HttpSource, FileSink, marks=QUICK),
    case(do.sigkill, FollowedFile, PostgresSink),
    case(do.sigkill, PostgresChanges, KafkaSink),
    case(do.sigkill, MongoChanges, FileSink),
    case(do.sigkill, SqsSource, FileSink),
    case(do.sigkill_while_writes_wait, KafkaSource, PostgresSink, marks=QUICK),
    case(do.sigkill_while_writes_wait, FollowedFile, ValkeySink),
    case(do.sigkill_while_writes_wait, PostgresChanges, HttpSink),
    case(do.sigkill_while_writes_wait, MongoChanges, HttpSink),
    case(do.sigkill_while_writes_wait, SqsSource, HttpSink),
    case(do.sigkill_while_writes_wait, HttpSource, SqsSink),
    case(do.sigkill_within_a_write, FollowedFile, CsvSink, marks=QUICK),
    case(do.sigkill_within_a_write, FollowedFile, RolledFiles),
    case(do.pause_past_the_session, KafkaSource, KafkaSink, marks=QUICK),
    case(do.pause_past_the_session, KafkaSource, PostgresSink),
    case(do.joining_and_leaving, KafkaSource, KafkaSink),
    case(do.joining_and_leaving, KafkaSource, PostgresSink),
    case(do.server_restart, KafkaSource, KafkaSink, "source"),
    case(do.server_restart, PostgresChanges, KafkaSink, "source"),
    case(do.server_restart, MongoChanges, FileSink, "source"),
    case(do.server_restart, KafkaSource, PostgresSink, "sink"),
    case(do.server_restart, KafkaSource, MongoSink, "sink"),
    *(case(do.server_restart, HttpSource, sink, "sink") for sink in (ValkeySink, OpenSearchSink, S3Sink)),
    case(do.leader_lost, KafkaSource, KafkaSink),
    case(do.cut_connections, KafkaSource, FileSink, "source"),
    case(do.cut_connections, PostgresChanges, FileSink, "source"),
    case(do.cut_connections, MongoChanges, FileSink, "source"),
    case(do.cut_connections, SqsSource, FileSink, "source"),
    *(
        case(do.cut_connections, HttpSource, sink, "sink")
        for sink in (
            KafkaSink,
            PostgresSink,
            MongoSink,
            ValkeySink,
            OpenSearchSink,
            S3Sink,
            SqsSink,
            HttpSink,
        )
    ),
    case(do.lost_replies, KafkaSource, FileSink, "source"),
    case(do.lost_replies, PostgresChanges, FileSink, "source"),
    case(do.lost_replies, SqsSource, FileSink, "source"),
    case(do.lost_replies, FollowedFile, PostgresSink, "sink", marks=QUICK),
    case(do.lost_replies, KafkaSource, PostgresSink, "sink"),
    case(do.lost_replies, HttpSource, SqsSink, "sink"),
    *(
        case(do.lost_replies, FollowedFile, sink, "sink")
        for sink in (KafkaSink, MongoSink, ValkeySink, OpenSearchSink, S3Sink, HttpSink)
    ),
    case(do.one_of_two_sinks_down, KafkaSource, PostgresSink),
    case(do.one_of_two_sinks_down, FollowedFile, KafkaSink),
    case(do.one_of_two_sinks_down, PostgresChanges, FileSink),
    *(
        case(do.refused_credentials, source, FileSink, "source")
        for source in (KafkaSource, PostgresChanges, MongoChanges)
    ),
    *(
        case(do.refused_credentials, HttpSource, sink, "sink")
        for sink in (KafkaSink, PostgresSink, MongoSink, ValkeySink, HttpSink)
    ),
    case(do.full_disk, KafkaSource, FileSink),
    case(do.full_disk, FollowedFile, ParquetFiles),
    case(do.full_disk, HttpSource, RolledFiles, marks=QUICK),
    case(do.full_disk_under_the_state_store, FollowedFile, PostgresSink),
    case(do.state_store_down, KafkaSource, KafkaSink, marks=QUICK),
    case(do.state_store_down, FollowedFile, FileSink),
    case(do.dead_letter_sink_down, KafkaSource, FileSink),
    case(do.clock_jump, FollowedFile, RolledFiles, marks=QUICK),
    case(do.clock_jump, HttpSource, KafkaSink, marks=QUICK),
    case(do.clock_jump, PostgresChanges, HttpSink),
    case(do.clock_jump, KafkaSource, PostgresSink),
]


@pytest.mark.parametrize(("title", "fault", "source", "sink"), CASES)
def test_the_promises_hold(trial, table, title, fault, source, sink):
    found = trial.run(fault, source, sink)
    broken = broken_promises(found)
    delivered = numbers(found.sinks["first"])
    table(
        "Faults",
        {
            "Fault": title,
            "From": source.title,
            "To": sink.title,
            "Records": f"{found.acknowledged:,}",
            "Repeats": f"{len(delivered) - len(set(delivered)):,}" if sink.tells_order else "",
            "MiB": found.peak_bytes >> 20,
            "Promises": ", ".join(broken) or "kept",
        },
    )
    assert not broken
