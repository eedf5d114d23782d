"""Plays the part of a load generator."""

import json

from tests.support.http_client import request
from tests.support.program import read_lines
from tests.support.waiting import free_port

STAMPS = ("load-test-id", "src-timestamp", "load-test-seq")
STAMP_COLUMNS = "load_test_id TEXT, src_timestamp FLOAT, load_test_seq TEXT"


def stamps(run, seq, time_ms=None):
    return dict(zip(STAMPS, (run, str(time_ms or 1_800_000_000_000 + seq), str(seq)), strict=True))


def with_stamps_as_headers(rows):
    """Rows of a SQL twin."""
    return [
        row | stamps(row["load_test_id"], row["load_test_seq"], int(row["src_timestamp"])) for row in rows
    ]


def twin_lines(folder):
    """The records of the JSON lines files in one run's folder."""
    return [record for path in sorted(folder.glob("*")) for record in read_lines(path)]


def purge(weir, run, *files):
    """Closes a run and purges it. Returns the result."""
    weir.run("lane", "close", run)
    return json.loads(weir.run("lane", "purge", run, *files, "--json").stdout)


class Served:
    """A running pipeline that takes events over HTTP, and has a test lane."""

    def __init__(self, weir, to, steps=(), arguments=(), **more):
        self.url = f"http://127.0.0.1:{free_port()}/"
        self.file = weir.pipeline(self.url, to, steps, **{"test_lane": True} | more)
        self.process = weir.start("run", self.file, *arguments).wait_until_ready()

    def post(self, record, headers=None):
        """The status, which comes once the record is delivered."""
        return request(self.url, json.dumps(record), headers=headers).status

    def send(self, run, records):
        """Posts test records, numbered from 0, and returns each together with its stamps."""
        for seq, record in enumerate(records):
            assert self.post(record, stamps(run, seq)) == 200, self.process.stderr
        return [record | stamps(run, seq) for seq, record in enumerate(records)]
