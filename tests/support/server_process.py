"""Runs a server for as long as a `with` statement lasts."""

import contextlib
import functools
import os
import signal
import subprocess

from tests.support.waiting import wait_until


@functools.cache
def unprivileged():
    """What goes before the command of a server that refuses to run as root.

    In a user namespace it is `nobody` to itself, and can still read what was installed in root's home.
    """
    return ["unshare", "--user", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []


@contextlib.contextmanager
def server_process(command, log, is_ready, stop=signal.SIGKILL):
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=log.parent)
    try:
        wait_until(lambda: process.poll() is not None or is_ready(), f"the server of {log}", timeout=120)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.send_signal(stop)
        process.wait()


@contextlib.contextmanager
def restartable_process(command, log, is_ready, stop=signal.SIGKILL):
    """Gives a function that ends the server as a crash does, and starts it again with any more arguments."""
    with contextlib.ExitStack() as running:

        def restart(*more):
            running.close()
            running.enter_context(server_process([*command, *more], log, is_ready, stop))

        restart()
        yield restart
