"""Drives the built program."""

import itertools
import json
import os
import signal
import subprocess
from pathlib import Path

import yaml

from tests.support.waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("WEIR_PROGRAM", ROOT / "build/release/weir"))


def parse_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def read_lines(path):
    """The records of a JSON lines file, without a last line that is still being written."""
    data = Path(path).read_bytes() if Path(path).exists() else b""
    return parse_lines(data[: data.rfind(b"\n") + 1].decode())


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


class Running:
    """A weir process in the background. Its output goes to files, so it never blocks on a pipe."""

    def __init__(self, command, output, **options):
        self.stdout_path = output.with_suffix(".out")
        self.stderr_path = output.with_suffix(".err")
        with self.stdout_path.open("wb") as out, self.stderr_path.open("wb") as err:
            self.process = subprocess.Popen(command, stdout=out, stderr=err, **options)

    @property
    def stdout(self):
        return self.stdout_path.read_text(errors="replace")

    @property
    def stderr(self):
        return self.stderr_path.read_text(errors="replace")

    def peak_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    def feed(self, text):
        """Writes to its standard input, which must be a pipe."""
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def wait_for_log(self, text, timeout=60):
        wait_until(lambda: text in self.stderr or self.process.poll() is not None, repr(text), timeout)
        assert text in self.stderr, self.stderr

    def wait_until_ready(self, timeout=60):
        self.wait_for_log(": ready", timeout)
        return self

    def wait(self, timeout=60):
        return self.process.wait(timeout)

    def stop(self, number=signal.SIGTERM, timeout=60):
        self.process.send_signal(number)
        return self.wait(timeout)


class Weir:
    """Runs weir in one folder, with a state store of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state" / "weir" / "state.db"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
        self.env["XDG_STATE_HOME"] = str(folder / "state")
        self._started = []
        self._numbers = itertools.count(1)

    def pipeline(self, source, to, steps=(), file="pipeline.yaml", **more):
        """Writes a pipeline file and returns its path."""
        path = self.folder / file
        document = {"name": path.stem, "from": source, "steps": list(steps), "to": to, **more}
        path.write_text(yaml.safe_dump(document, sort_keys=False))
        return path

    def run(self, *arguments, stdin="", expect=0, env=None, timeout=120):
        """Runs to the end. `expect` is the exit status, or None for any. Bytes in give bytes out."""
        result = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=isinstance(stdin, str),
            cwd=self.folder,
            env=self.env | (env or {}),
            timeout=timeout,
        )
        assert expect is None or result.returncode == expect, f"exit {result.returncode}: {result.stderr}"
        return result

    def map(self, program, *arguments, **options):
        return parse_lines(self.run("map", program, *arguments, **options).stdout)

    def dead_letters(self, *arguments):
        return parse_lines(self.run("dead-letters", "list", *arguments).stdout)

    def start(self, *arguments, env=None, stdin=subprocess.DEVNULL, program=(PROGRAM,)):
        running = Running(
            [*program, *map(str, arguments)],
            self.folder / f"weir-{next(self._numbers)}",
            stdin=stdin,
            cwd=self.folder,
            env=self.env | (env or {}),
        )
        self._started.append(running)
        return running

    def kill_all(self):
        for running in self._started:
            running.stop(signal.SIGKILL)
            print(running.stderr[-4000:])  # shown if the test failed
