import dataclasses
import itertools
import signal
from pathlib import Path

from bench import datasets
from bench.harness import Bench, Contender, benchmark
from bench.measure import Sample, run_command, watch_process
from bench.web import requests_made, run_wrk, running_nginx, wrk_command
from tests.support.program import PROGRAM
from tests.support.server_process import server_process
from tests.support.waiting import free_port, is_listening

SECONDS = 2


def request_body(bench: Bench, events: int) -> Path:
    with datasets.clicks(1000).open("rb") as clicks:
        bench.path("body.jsonl").write_bytes(b"".join(itertools.islice(clicks, events)))
    return bench.path("body.jsonl")


def under_wrk(url: str, pid: int, body: Path, events: int) -> Sample:
    made = []
    sample = watch_process(pid, lambda: made.append(run_wrk(url, body, 64, SECONDS)))
    return dataclasses.replace(sample, records=made[0] * events)


def compare_sources(bench: Bench, title: str, events: int, target: float | None) -> None:
    port, body, output = free_port(), request_body(bench, events), bench.path("out.jsonl")
    url = f"http://127.0.0.1:{port}/events"
    state = f"XDG_STATE_HOME={bench.path('state')}"
    command = ["env", state, PROGRAM, "run", bench.pipeline(url, output, [{"map": ".ts"}])]

    def run_weir() -> Sample:
        output.unlink(missing_ok=True)
        with server_process(
            command, bench.path("weir.log"), lambda: is_listening(port), signal.SIGTERM
        ) as weir:
            sample = under_wrk(url, weir.pid, body, events)
        assert output.read_bytes().count(b"\n") >= sample.records, "an event was answered but not written"
        return sample

    with running_nginx(bench.folder) as (nginx_url, pid):
        nginx = Contender(
            "nginx", lambda: under_wrk(nginx_url, pid, body, events), target=target, warm_up_runs=0
        )
        bench.compare(title, events, [Contender("weir run", run_weir, warm_up_runs=0)], [nginx])


@benchmark("http-source")
def http_source(bench: Bench) -> None:
    """Clicks posted by wrk on 64 connections and written to a file, beside nginx returning 200."""
    compare_sources(bench, "http-source, one event a request", 1, target=0.7)
    compare_sources(bench, "http-source, 1,000 events a request", 1000, target=None)


def compare_sinks(
    bench: Bench, url: str, count: int, connections: int, events: int, target: float | None
) -> None:
    report, body = bench.path("wrk.txt"), request_body(bench, events)

    def run_peer() -> Sample:
        sample = run_command(wrk_command(url, body, connections, SECONDS), stdout=report)
        return dataclasses.replace(sample, records=requests_made(report.read_text()) * events)

    sink = {"url": url, "in_flight": connections, "batch_size": events}
    bench.compare(
        f"http-sink, in_flight {connections}, batch_size {events}",
        count,
        [bench.weir("run", bench.pipeline(datasets.clicks(count), sink))],
        [Contender("wrk", run_peer, target=target, warm_up_runs=0)],
    )


@benchmark("http-sink")
def http_sink(bench: Bench) -> None:
    """Clicks from a file posted to nginx, beside wrk posting one body again and again."""
    with running_nginx(bench.folder) as (url, _):
        compare_sinks(bench, url, bench.scaled(100_000), connections=1, events=1, target=0.7)
        compare_sinks(bench, url, bench.scaled(200_000), connections=16, events=1, target=0.7)
        compare_sinks(bench, url, bench.scaled(3_000_000), connections=2, events=1000, target=None)
