"""How quickly the kill switch acts, and what a test lane, metrics and waiting cost production."""

import contextlib
import functools
import http.client
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench import datasets
from bench.harness import Bench, Contender, benchmark
from bench.measure import watch_process
from tests.servers.kafka import running_kafka
from tests.support.http_client import request
from tests.support.lanes import Served
from tests.support.program import Weir, write_lines
from tests.support.waiting import free_port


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


@contextlib.contextmanager
def scraping(port: int) -> Iterator[None]:
    """Asks for the metrics ten times a second, whenever they are served."""
    done = threading.Event()

    def scrape() -> None:
        while not done.wait(0.1):
            with contextlib.suppress(OSError, http.client.HTTPException):
                request(f"http://127.0.0.1:{port}/metrics")

    with ThreadPoolExecutor(1) as pool:
        scraper = pool.submit(scrape)
        try:
            yield
        finally:
            done.set()
            scraper.result()


@benchmark("idle-lane")
def idle_lane(bench: Bench) -> None:
    """Clicks mapped with metrics scraped and a silent test run open, beside `weir map`, which has neither."""
    copies, count = 4, bench.scaled(datasets.CLICKS_COUNT)
    source, program = bench.path("clicks"), 'select(.type == "purchase") | {id, user: .user.id}'
    source.mkdir()
    for copy in range(copies):
        (source / f"{copy}.jsonl").symlink_to(datasets.clicks(count))
    Weir(bench.folder).run("lane", "open")
    ours, plain, port = bench.path("ours.jsonl"), bench.path("plain.jsonl"), free_port()
    pipeline = bench.pipeline(source, ours, [{"map": program}], test_lane=True)
    with scraping(port):
        bench.compare(
            "metrics and an idle test lane",
            copies * count,
            [bench.weir("run", pipeline, "--metrics", str(port), output=ours)],
            [bench.weir("map", program, source, stdout=plain, output=plain, target=0.97)],
        )


@benchmark("idle")
def idle(bench: Bench) -> None:
    """What a pipeline with a test lane takes of a core while nothing arrives, for each kind of waiting."""
    bench.path("inbox").mkdir()
    bench.path("log.jsonl").touch()
    with running_kafka(bench.folder) as kafka, program(bench) as weir:
        ends = {
            "HTTP": (f"http://127.0.0.1:{free_port()}/", "out.jsonl"),
            "a followed file": ({"url": "log.jsonl", "follow": True}, "out.jsonl"),
            "a watched folder": ({"url": "inbox/", "follow": True}, "out.jsonl"),
            "Kafka to Kafka": (kafka.url(kafka.topic(4)), kafka.url(kafka.topic(4))),
        }
        for name, (source, sink) in ends.items():
            running = weir.start("run", weir.pipeline(source, sink, test_lane=True)).wait_until_ready()
            waiting = functools.partial(watch_process, running.process.pid, lambda: time.sleep(5))
            bench.compare(
                f"idle, {name}", 1, [Contender("weir run", waiting, warm_up_runs=0)], max_core_share=0.01
            )
            running.stop()
