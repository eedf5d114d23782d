import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import datasets
from bench.harness import Bench, Contender, benchmark
from bench.measure import watch_process
from tests.servers.opensearch import OpenSearch, running_opensearch

INDEX = "clicks"


def bulk_bodies(clicks: Path) -> list[bytes]:
    """Made ahead of time, so the plain client only sends."""
    lines = (b'{"index":{}}\n' + line for line in clicks.read_bytes().splitlines(keepends=True))
    return [b"".join(some) for some in itertools.batched(lines, 5000, strict=False)]


def send_bulks(server: OpenSearch, bodies: list[bytes]) -> None:
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(
            lambda body: server.call("POST", f"{INDEX}/_bulk?filter_path=errors", body), bodies
        ):
            assert not result["errors"]


def scroll_to(server: OpenSearch, output: Path) -> None:
    page = server.call("POST", f"{INDEX}/_search?scroll=1m", {"size": 5000, "sort": ["_doc"]})
    with output.open("w") as lines:
        while page["hits"]["hits"]:
            lines.writelines(json.dumps(hit["_source"]) + "\n" for hit in page["hits"]["hits"])
            page = server.call("POST", "_search/scroll?scroll=1m", {"scroll_id": page["_scroll_id"]})


def compare_both_ways(bench: Bench, server: OpenSearch, count: int) -> None:
    clicks = datasets.clicks(count)
    bodies = bulk_bodies(clicks)

    def empty_index() -> None:
        server.call("DELETE", f"{INDEX}?ignore_unavailable=true")
        server.index(INDEX)

    writer = {"before": empty_index, "output": lambda: server.count(INDEX)}
    bulk = Contender(
        "plain _bulk",
        lambda: watch_process(os.getpid(), lambda: send_bulks(server, bodies)),
        target=0.5,
        **writer,
    )
    sink = bench.weir("run", bench.pipeline(clicks, server.url(INDEX)), **writer)
    bench.compare(f"opensearch sink, {count:,} clicks", count, [sink], [bulk])

    ours, theirs = bench.path("weir.jsonl"), bench.path("scroll.jsonl")
    scroll = Contender(
        "plain scroll",
        lambda: watch_process(os.getpid(), lambda: scroll_to(server, theirs)),
        theirs,
        target=0.5,
    )
    source = bench.weir("map", ".", server.url(INDEX), stdout=ours, output=ours)
    bench.compare(f"opensearch source, {count:,} clicks", count, [source], [scroll])


@benchmark("opensearch")
def opensearch(bench: Bench) -> None:
    """Clicks into and out of OpenSearch, beside plain _bulk and scroll clients."""
    with running_opensearch(["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"]) as server:
        for count in (200_000, 10_000):  # the large one first, which warms the JVM
            compare_both_ways(bench, server, bench.scaled(count))
