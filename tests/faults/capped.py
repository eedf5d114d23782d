"""Runs weir under caps on memory and CPU time.

Memory is watched from outside. A limit on address space would not do, as weir reserves far more than it uses.
"""

import contextlib
import os
import resource
import time
from dataclasses import dataclass

MIB = 1 << 20


@dataclass
class Cost:
    status: int
    cpu_seconds: float
    peak_bytes: int
    stdout: bytes
    stderr: str


def run_capped(weir, *arguments, most_bytes, most_seconds):
    running = weir.start(*arguments)
    process, peak = running.process, 0
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (most_seconds, most_seconds))
    deadline = time.monotonic() + 60 + 10 * most_seconds
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with contextlib.suppress(IndexError):  # it has just ended
            peak = running.peak_bytes()
        assert peak <= most_bytes, f"it took over {most_bytes // MIB} MiB"
        assert time.monotonic() < deadline, "it hangs"
        time.sleep(0.002)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    seconds = ended[2].ru_utime + ended[2].ru_stime
    assert process.returncode >= 0, f"signal {-process.returncode} after {seconds:.1f} s: {running.stderr}"
    with running.stdout_path.open("rb") as output:
        cost = Cost(process.returncode, seconds, peak, output.read(MIB), running.stderr)
    running.stdout_path.unlink()
    return cost
