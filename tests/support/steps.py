"""Runs a few records through some steps."""

import json
import subprocess

from tests.support.program import parse_lines, write_lines
from tests.support.waiting import wait_until


def through(weir, steps, records, expect=0):
    """The outputs of a finite run."""
    source = write_lines(weir.folder / "in.jsonl", records)
    return parse_lines(weir.run("run", weir.pipeline(source.name, "-", steps), expect=expect).stdout)


def config_error(weir, steps):
    return weir.run("run", weir.pipeline("-", "-", steps), expect=2).stderr


class Live:
    """An endless run that reads standard input."""

    def __init__(self, weir, steps):
        pipeline = weir.pipeline({"url": "-", "follow": True}, "-", steps)
        self.running = weir.start("run", pipeline, stdin=subprocess.PIPE).wait_until_ready()

    def send(self, *records):
        self.running.process.stdin.write("".join(json.dumps(record) + "\n" for record in records).encode())
        self.running.process.stdin.flush()

    @property
    def outputs(self):
        return parse_lines(self.running.stdout.rpartition("\n")[0])

    def wait_for(self, count):
        wait_until(lambda: len(self.outputs) >= count, f"{count} outputs")
        return self.outputs
