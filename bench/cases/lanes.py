"""How quickly the kill switch acts, and what a test lane costs production."""

import contextlib
import time
from collections.abc import Iterator

from bench import datasets
from bench.harness import Bench, benchmark
from tests.support.lanes import Served
from tests.support.program import Weir, write_lines


@contextlib.contextmanager
def program(bench: Bench) -> Iterator[Weir]:
    """Runs weir with the benchmark's state store."""
    weir = Weir(bench.folder)
    try:
        yield weir
    finally:
        with contextlib.redirect_stdout(None):
            weir.kill_all()


@benchmark("kill")
def kill(bench: Bench) -> None:
    """From starting `weir kill` until three processes have confirmed, two of them busy with a fan-out."""
    with program(bench) as weir:
        for name in "ab":
            steps = [{"map": "{n: range(10000)}"}, {"map": "range(1000)"}, {"filter": "false"}]
            file = weir.pipeline(
                {"url": "in/", "follow": True}, f"{name}/", steps, f"{name}.yaml", test_lane=True
            )
            weir.start("run", file, "--threads", 1).wait_until_ready()
        Served(weir, "out.jsonl")

        def flood() -> None:
            run = weir.run("lane", "open").stdout.strip()
            (bench.folder / "in_test" / run).mkdir()
            write_lines(bench.folder / "in_test" / run / "events.jsonl", [{}] * 1000)
            time.sleep(1)

        bench.compare("kill", 1, [bench.weir("kill", before=flood)], max_seconds=0.25)


@benchmark("idle-lane")
def idle_lane(bench: Bench) -> None:
    """A mapping of clicks with an open test run that sends nothing, beside one with no test lane."""
    count = bench.scaled(datasets.CLICKS_COUNT)
    source, steps = datasets.clicks(count), [{"map": "{id, type, user: .user.id}"}]
    link = bench.path("clicks.jsonl")  # so that its twin is made here
    link.symlink_to(source)
    Weir(bench.folder).run("lane", "open")
    ours, plain = bench.path("ours.jsonl"), bench.path("plain.jsonl")
    with_lane = bench.pipeline(link, ours, steps, name="lane", test_lane=True)
    bench.compare(
        "idle test lane",
        count,
        [bench.weir("run", with_lane, name="with an idle lane", output=ours)],
        [bench.weir("run", bench.pipeline(link, plain, steps), name="without", output=plain, target=0.95)],
    )
