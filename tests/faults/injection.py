"""The faults. Each may set the scene, yields to let the trial begin, and then strikes and heals.

Each waits for proof that it has fired, and fails without it.
"""

import contextlib
import email.utils
import errno
import signal
import struct
import subprocess
import time
from pathlib import Path

from tests.faults.access import ClusterAccess, PostgresAccess
from tests.faults.sinks import HttpSink
from tests.support.http_client import request


def _struck(trial, side):
    return {"source": trial.source, "sink": trial.sink}[side].access


def sigkill(trial):
    yield
    for _ in range(4):
        trial.end(trial.instances[0], signal.SIGKILL)
        trial.start()
        trial.flow()


def sigkill_while_writes_wait(trial):
    yield
    trial.sink.access.proxy.cut()
    trial.until(lambda: trial.errors(component="first") >= 4, "writes to fail for a while")
    trial.end(trial.instances[0], signal.SIGKILL)
    trial.sink.access.proxy.restore()
    trial.start()


def _preload(trial):
    """Returns what steers preloaded.cpp."""
    controls = trial.weir.folder / "controls"
    controls.write_bytes(bytes(8))
    trial.env = {"LD_PRELOAD": str(trial.fixture("preloaded")), "WEIR_FAULT_CONTROLS": str(controls)}

    def steer(days_ahead=0, dies_in_next_append=False):
        with controls.open("r+b") as file:
            file.write(struct.pack("ii", days_ahead, dies_in_next_append))

    return steer


def sigkill_within_a_write(trial):
    steer = _preload(trial)
    yield
    for _ in range(3):
        steer(dies_in_next_append=True)
        assert trial.instances.pop().wait() == -signal.SIGKILL
        trial.summaries.append(None)
        trial.start()
        trial.flow()


def pause_past_the_session(trial):
    yield
    paused = trial.instances[0]
    trial.start()
    trial.until(lambda: trial.source.owners() == 2, "two owners")
    paused.process.send_signal(signal.SIGSTOP)
    trial.instances.remove(paused)
    try:
        trial.until(lambda: trial.source.owners() == 1, "the group to drop the paused instance")
        trial.flow()
    finally:
        trial.instances.append(paused)
        paused.process.send_signal(signal.SIGCONT)
    trial.until(lambda: trial.source.owners() == 2, "the paused instance to come back")


def joining_and_leaving(trial):
    yield
    for ending in [None, None, signal.SIGTERM, signal.SIGKILL]:
        if ending:
            trial.end(trial.random.choice(trial.instances), ending)
        else:
            trial.start()
        trial.until(lambda: trial.source.owners() == len(trial.instances), "the partitions to be shared anew")
        trial.flow()


def server_restart(trial, side):
    yield
    access = _struck(trial, side)
    for _ in range(access.restarts):
        connections = access.proxy.connections
        access.restart()
        trial.until(lambda before=connections: access.proxy.connections > before, "weir to connect again")
        trial.flow()


def leader_lost(trial):
    trial.kafka = ClusterAccess(trial.fixture("cluster"))
    yield

    def partitions(topic):
        return trial.kafka.server.admin.list_topics(topic, timeout=60).topics[topic].partitions.values()

    def leaders(topic):
        return [partition.leader for partition in partitions(topic)]

    for topic in (trial.sink.topic, trial.source.topic):
        leader = trial.random.choice(leaders(topic))
        trial.kafka.nodes[leader - 1].kill()
        trial.until(lambda t=topic, old=leader: not {old, -1} & set(leaders(t)), "new leaders")
        trial.flow()
        trial.kafka.nodes[leader - 1].start()
        for name in (trial.sink.topic, trial.source.topic, "__consumer_offsets"):
            trial.until(
                lambda t=name: all(len(p.isrs) == 3 for p in partitions(t)), "the replica to catch up"
            )


def cut_connections(trial, side):
    yield
    proxy = _struck(trial, side).proxy
    for _ in range(3):
        proxy.cut()
        proxy.restore_after_a_retry()
        trial.flow()


def lost_replies(trial, side):
    if side == "sink":
        trial.sink_options = {"timeout": "1500ms"}
    yield
    proxy = _struck(trial, side).proxy
    for _ in range(2):
        lost, errors = proxy.lost_bytes, trial.errors(component="first")
        proxy.lose_replies()
        trial.until(lambda before=lost: proxy.lost_bytes > before, "a reply to be lost")
        if side == "sink":
            trial.until(lambda before=errors: trial.errors(component="first") > before, "a write to time out")
        else:
            trial.send_more(200)
        proxy.cut()
        proxy.restore_after_a_retry()
        trial.flow()


def one_of_two_sinks_down(trial):
    """The source meanwhile takes far more than weir may hold."""
    trial.sinks["second"] = HttpSink(trial)
    yield
    proxy = trial.sinks["second"].access.proxy
    proxy.cut()
    trial.until(lambda: trial.errors(component="second"), "the second sink to fail")
    start = trial.traffic.acknowledged + 1000
    trial.records.padded = range(start, start + 8000)
    trial.send_more(9100)
    proxy.restore_after_a_retry()


def refused_credentials(trial, side):
    yield
    access = _struck(trial, side)
    with access.refusing():
        trial.until(lambda: trial.has_logged(access.refusal), "weir to report the refusal")


def state_store_down(trial):
    trial.state = PostgresAccess(trial, trial.fixture("postgres"))
    yield
    trial.state.proxy.cut()
    trial.until(lambda: trial.errors(component="dead_letters"), "a dead letter to wait")
    trial.state.proxy.restore_after_a_retry()


def dead_letter_sink_down(trial):
    """weir is killed while letters wait."""
    trial.letters = HttpSink(trial)
    yield
    trial.letters.access.proxy.cut()
    trial.until(lambda: trial.errors(component="dead_letters") >= 4, "a dead letter to wait")
    trial.end(trial.instances[0], signal.SIGKILL)
    trial.start()
    trial.letters.access.proxy.restore_after_a_retry()


def _mount_small_disk(trial):
    """A tmpfs that exists only in a mount namespace, which weir then enters."""
    script = 'mount -t tmpfs -o size=16m small "$0" && echo && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, trial.disk]
    holder = trial.stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    )
    assert holder.stdout.readline(), "this machine allows no user namespaces"
    trial.program = [
        "nsenter",
        f"--target={holder.pid}",
        "--user",
        "--mount",
        "--preserve-credentials",
        *trial.program,
    ]
    trial.disk = Path(f"/proc/{holder.pid}/root{trial.disk}")


@contextlib.contextmanager
def _filled(folder):
    with (folder / "filler").open("wb", buffering=0) as filler:
        try:
            for _ in range(17):
                filler.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC
    yield
    (folder / "filler").unlink()


def full_disk(trial):
    _mount_small_disk(trial)
    yield
    with _filled(trial.disk):
        trial.until(lambda: trial.errors(component="first"), "a write to fail")
        assert trial.has_logged("No space left on device")
        time.sleep(trial.random.uniform(0.2, 0.6))


def full_disk_under_the_state_store(trial):
    trial.env["WEIR_STATE"], trial.letters = str(trial.disk / "state.db"), HttpSink(trial)
    _mount_small_disk(trial)
    yield
    with _filled(trial.disk):
        trial.until(lambda: trial.has_logged("disk is full"), "the state store to fail")
        time.sleep(trial.random.uniform(0.5, 1.5))


def clock_jump(trial):
    """Only weir's wall clock moves: two days ahead, two days behind, and back."""
    steer = _preload(trial)
    yield

    def days_ahead():
        date = request(trial.instances[0].metrics_url).headers["Date"]
        return round((email.utils.parsedate_to_datetime(date).timestamp() - time.time()) / 86_400)

    for days in (2, -2, 0):
        steer(days_ahead=days)
        trial.until(lambda days=days: days_ahead() == days, "weir to tell the wrong time")
        time.sleep(trial.random.uniform(1, 2))
