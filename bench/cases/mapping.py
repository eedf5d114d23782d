"""jq over JSON lines, through `weir map` and `weir run`."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import datasets
from bench.flink import warm_flink
from bench.harness import Bench, Contender, benchmark

MAX_PEAK_MB = 200


@dataclass
class Dataset:
    name: str
    generate: Callable[[int], Path]
    count: int
    columns: str


@dataclass
class Mapping:
    title: str
    dataset: Dataset
    jq: str
    sql: str  # over `input`


CATALOG = Dataset("catalog", datasets.catalog, datasets.CATALOG_COUNT, datasets.CATALOG_COLUMNS)
CLICKS = Dataset("clicks", datasets.clicks, datasets.CLICKS_COUNT, datasets.CLICKS_COLUMNS)

SUMMARY = Mapping(
    "catalog",
    CATALOG,
    """select(.stock > 0 or .updatedAt > 1735689600000)
       | {i: .id, n: .name, b: .brand.name, c: .category.path[-1], p: ([.variants[].price.sale] | min),
          s: [.variants[] | select(.stock > 0) | .size], m: .images[0].url, u: .updatedAt}""",
    """SELECT id i, name n, brand.name b, category.path[-1] c, list_min([v.price.sale FOR v IN variants]) p,
              [v.size FOR v IN variants IF v.stock > 0] s, images[1].url m, updatedAt u
       FROM input WHERE stock > 0 OR updatedAt > 1735689600000""",
)
FLATTEN = Mapping(
    "clicks",
    CLICKS,
    'select(.type != "heartbeat") | {user: .user.id, type, amount: (.amount // 0), page: .context.page, ts}',
    """SELECT "user".id "user", type, coalesce(amount, 0) amount, context.page page, ts
       FROM input WHERE type != 'heartbeat'""",
)
EDIT = Mapping(
    "catalog, one field edited", CATALOG, ".stock += 1", "SELECT * REPLACE (stock + 1 AS stock) FROM input"
)
FAN_OUT = Mapping(
    "catalog, one record for each variant",
    CATALOG,
    ".id as $id | .variants[] | {id: $id, sku, sale: .price.sale, merchant: .merchant.name}",
    """SELECT id, v.sku sku, v.price.sale sale, v.merchant.name merchant
       FROM (SELECT id, unnest(variants) v FROM input)""",
)
TEXT = Mapping(
    "clicks, a regex and a date",
    CLICKS,
    """{product: (.context.page | capture("^/product/(?<n>[0-9]+)$").n | tonumber),
        at: (.ts / 1000 | floor | todate), who: "\\(.user.country | ascii_downcase)-\\(.user.id)"}""",
    """SELECT regexp_extract(context.page, '^/product/([0-9]+)$', 1)::BIGINT product,
              strftime(epoch_ms(ts), '%Y-%m-%dT%H:%M:%SZ') "at", lower("user".country) || '-' || "user".id who
       FROM input""",
)


def both_commands(bench: Bench, program: str, source: Path) -> list[Contender]:
    mapped, delivered = bench.path("map.jsonl"), bench.path("run.jsonl")
    return [
        bench.weir("map", program, source, stdout=mapped, output=mapped),
        bench.weir("run", bench.pipeline(source, delivered, [{"map": program}]), output=delivered),
    ]


def beside_duckdb(bench: Bench, mapping: Mapping, share: float = 1, target: float | None = 2) -> None:
    count = bench.scaled(round(mapping.dataset.count * share))
    source, output = mapping.dataset.generate(count), bench.path("duckdb.jsonl")
    read = f"read_json('{source}', format = 'newline_delimited', columns = {mapping.dataset.columns})"
    sql = f"COPY (WITH input AS (FROM {read}) {mapping.sql}) TO '{output}' (FORMAT json)"
    peer = bench.duckdb(sql, output=output, target=target)
    bench.compare(mapping.title, count, both_commands(bench, mapping.jq, source), [peer], MAX_PEAK_MB)


def beside_flink(bench: Bench, mapping: Mapping) -> None:
    count = bench.scaled(mapping.dataset.count)
    source = mapping.dataset.generate(count)
    with warm_flink(bench, mapping.dataset.name, source, target=10) as flink:
        bench.compare(mapping.title, count, both_commands(bench, mapping.jq, source), [flink])


@benchmark("catalog")
def catalog(bench: Bench) -> None:
    """Summaries of 2.7 KB product documents, beside DuckDB."""
    beside_duckdb(bench, SUMMARY)


@benchmark("clicks")
def clicks(bench: Bench) -> None:
    """Small events filtered and flattened, beside DuckDB."""
    beside_duckdb(bench, FLATTEN)


@benchmark("flink-catalog")
def flink_catalog(bench: Bench) -> None:
    """The catalog mapping beside Flink in a warm JVM."""
    beside_flink(bench, SUMMARY)


@benchmark("flink-clicks")
def flink_clicks(bench: Bench) -> None:
    """The clicks mapping beside Flink in a warm JVM."""
    beside_flink(bench, FLATTEN)


@benchmark("mapping-small")
def small(bench: Bench) -> None:
    """A hundredth of catalog and clicks, where starting up counts, beside DuckDB."""
    for mapping in (SUMMARY, FLATTEN):
        beside_duckdb(bench, mapping, share=0.01, target=None)


@benchmark("mapping-edit")
def edit(bench: Bench) -> None:
    """Whole documents with one field changed, beside DuckDB."""
    beside_duckdb(bench, EDIT)


@benchmark("mapping-fan-out")
def fan_out(bench: Bench) -> None:
    """Several records from each document, beside DuckDB."""
    beside_duckdb(bench, FAN_OUT)


@benchmark("mapping-text")
def text(bench: Bench) -> None:
    """A regex, a date and an interpolation for each event, beside DuckDB."""
    beside_duckdb(bench, TEXT)


@benchmark("one-record")
def one_record(bench: Bench) -> None:
    """`weir map` on one record, beside jq."""
    source, ours, theirs = datasets.clicks(1), bench.path("weir.jsonl"), bench.path("jq.jsonl")
    program = "{user: .user.id, type}"
    bench.compare(
        "one record",
        1,
        [bench.weir("map", program, stdin=source, stdout=ours, output=ours)],
        [bench.command("jq", ["jq", "-c", program], stdin=source, stdout=theirs, output=theirs)],
        max_seconds=0.08,
    )


@benchmark("memory")
def memory(bench: Bench) -> None:
    """Peak memory on four times the catalog and clicks inputs."""
    copies, source = 4, bench.path("input.jsonl")
    for mapping in (SUMMARY, FLATTEN):
        count = bench.scaled(mapping.dataset.count)
        with source.open("wb") as file:
            subprocess.run(["cat", *[mapping.dataset.generate(count)] * copies], stdout=file, check=True)
        ours = both_commands(bench, mapping.jq, source)
        bench.compare(f"{mapping.title}, {copies} times", count * copies, ours, max_peak_mb=MAX_PEAK_MB)
