"""Runs a command, and writes its seconds, CPU seconds and peak memory to a file.

Linux counts a parent's memory into its child's peak, so the parent must be a process as small as this.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
with open(report, "w") as file:
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
