"""What one run costs."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Sample:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    records: int | None = None  # for a run of fixed length, which does as many as it can
    p99_seconds: float | None = None  # for a run that measures each record's latency


def wait_until_idle(longest_seconds: float = 3) -> None:
    """A JVM goes on compiling and collecting after its turn, and a server goes on deleting."""

    def busy_ticks() -> int:
        user, nice, system = Path("/proc/stat").read_text().split(maxsplit=4)[1:4]
        return int(user) + int(nice) + int(system)

    deadline = time.monotonic() + longest_seconds
    while time.monotonic() < deadline:
        before = busy_ticks()
        time.sleep(0.1)
        if busy_ticks() - before <= 1:
            return


@contextlib.contextmanager
def memory_at_hand(folder: Path, size: int, seconds: float) -> Iterator[None]:
    """Takes memory beforehand, and frees it evenly over `seconds`, for a server whose files grow meanwhile.

    A virtual machine hands free memory back to its host. Getting it again stalls a broker for tens of
    milliseconds at a time, which would be taken for weir's latency.
    """
    with tempfile.TemporaryFile(dir=folder) as ballast:
        os.posix_fallocate(ballast.fileno(), 0, size)
        wait_until_idle()
        ended, start = threading.Event(), time.monotonic()

        def release() -> None:
            while not ended.wait(0.01):
                ballast.truncate(int(size * max(0, 1 - (time.monotonic() - start) / seconds)))

        releasing = threading.Thread(target=release)
        releasing.start()
        try:
            yield
        finally:
            ended.set()
            releasing.join()


def run_command(
    command: Sequence[str | Path], stdin: Path | None = None, stdout: Path | None = None, **options: Any
) -> Sample:
    """Runs a command to its end, which must be a success. `options` are those of `subprocess.run`."""
    with (
        tempfile.NamedTemporaryFile("r") as report,
        open(stdin or os.devnull, "rb") as source,
        open(stdout or os.devnull, "wb") as target,
    ):
        launcher = [sys.executable, "-I", "-S", Path(__file__).with_name("launcher.py"), report.name]
        result = subprocess.run(
            [*launcher, *map(str, command)], stdin=source, stdout=target, stderr=subprocess.PIPE, **options
        )
        if result.returncode != 0:
            raise RuntimeError(f"{command[0]} failed: {result.stderr[-2000:].decode(errors='replace')}")
        seconds, cpu_seconds, peak_bytes = report.read().split()
    return Sample(float(seconds), float(cpu_seconds), int(peak_bytes))


def cpu_seconds_of(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def watch_process(pid: int, work: Callable[[], object]) -> Sample:
    """What a process that keeps running, such as a server or a warm JVM, spends while `work` is done."""
    cpu_before, start = cpu_seconds_of(pid), time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return Sample(seconds, cpu_seconds_of(pid) - cpu_before, int(peak_kib) * 1024)
