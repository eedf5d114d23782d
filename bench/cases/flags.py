"""Flags have no peer in the program's class, so they are held against fixed limits."""

import subprocess
import time
from pathlib import Path

from bench import datasets
from bench.harness import Bench, Contender, benchmark, check_equal
from bench.measure import Sample
from tests.support.flags import bucket
from tests.support.http_client import request
from tests.support.program import PROGRAM, read_lines
from tests.support.waiting import free_port, is_listening, wait_until

STEPS = 10


def set_flag(bench: Bench, *arguments: str) -> None:
    command = [PROGRAM, "flag", "set", "new-pipeline", "--variants", "old,new", *arguments]
    subprocess.run(command, env=bench.env, check=True, stdout=subprocess.DEVNULL)


@benchmark("flag-percentage")
def percentage(bench: Bench) -> None:
    """Ten flag steps on one thread. The limit is 100 ns for each evaluation, and covers the whole run."""
    count = bench.scaled(1_000_000)
    set_flag(bench, "--percent", "50")
    step = {"flag": {"name": "new-pipeline", "key": ".customer", "default": "old"}}
    for title, form in [("short", "c{}"), ("uuid", "{:08x}-7d2c-4e1b-9a53-0c6f8b2d41e7")]:
        keys = [form.format(number) for number in range(count)]

        def write(path: Path, keys: list[str] = keys) -> None:
            datasets.write_lines(path, (f'{{"customer":"{key}"}}\n' for key in keys))

        source, output = datasets.cached(f"customers-{title}-{count}.jsonl", write), bench.path("weir.jsonl")
        pipeline = bench.pipeline(source, output, [*[step] * STEPS, {"map": "$variant"}])
        weir = bench.weir("run", "--threads", "1", pipeline, output=output)
        bench.compare(f"evaluations, {title} keys", count * STEPS, [weir], max_seconds=count * STEPS * 100e-9)
        wanted = [bucket(f"new-pipeline{key}", new=50, old=50) for key in keys[::100]]
        check_equal(title, [("weir", read_lines(output)[::100]), ("flagd's formula", wanted)])


@benchmark("flag-change")
def change(bench: Bench) -> None:
    """The slowest of 20 changes, from the start of `weir flag set` until another process answers with it."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/ofrep/v1/evaluate/flags/new-pipeline"

    def seconds_to(variant: str) -> float:
        started = time.monotonic()
        set_flag(bench, "--default", variant)
        wait_until(lambda: request(url, "{}").json().get("variant") == variant, "the change")
        return time.monotonic() - started

    def slowest() -> Sample:
        return Sample(max(map(seconds_to, ["new", "old"] * 10)), 0, 0)

    command = [PROGRAM, "flag", "serve", str(port), "--log-level", "warning"]
    with subprocess.Popen(command, env=bench.env) as server:
        try:
            wait_until(lambda: is_listening(port), "the server")
            bench.compare("a change takes effect", 1, [Contender("weir flag set", slowest)], max_seconds=0.25)
        finally:
            server.terminate()
