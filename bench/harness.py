"""Declares and runs benchmarks. Every module in bench/cases is loaded; one looks like this:

@benchmark("types")
def types(bench: Bench) -> None:
    '''One line for --list.'''
    count = bench.scaled(1_000_000)
    clicks, ours, theirs = datasets.clicks(count), bench.path("weir.jsonl"), bench.path("jq.jsonl")
    bench.compare(
        "types",
        count,
        [bench.weir("map", ".type", clicks, stdout=ours, output=ours)],
        [bench.command("jq", ["jq", ".type", clicks], stdout=theirs, output=theirs, target=10)],
    )
"""

import itertools
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from bench.measure import Sample, run_command, wait_until_idle
from tests.support.program import PROGRAM

BENCHMARKS: dict[str, Callable[["Bench"], None]] = {}


def benchmark(name: str) -> Callable[[Callable[["Bench"], None]], Callable[["Bench"], None]]:
    def register(function: Callable[["Bench"], None]) -> Callable[["Bench"], None]:
        assert name not in BENCHMARKS, f"two benchmarks are called {name}"
        BENCHMARKS[name] = function
        return function

    return register


@dataclass
class Contender:
    name: str
    run: Callable[[], Sample]
    # What must be equal for all contenders after their last run: a JSON lines file (or a folder of them),
    # whose records may be in any order, or a function that reads the result back. A path is removed before
    # each run. None is for a ceiling, which does not do the same work.
    output: Path | Callable[[], object] | None = None
    before: Callable[[], object] | None = None  # untimed, ahead of each run
    target: float | None = None  # for a peer: weir's rate over this one's must reach it
    per_cpu_second: bool = False  # for a peer: the ratio is of records for each CPU second
    warm_up_runs: int = 1
    samples: list[Sample] = field(default_factory=list)

    def run_once(self) -> Sample:
        # The output goes last: a virtual machine hands memory that stays free back to its host, and
        # whoever takes it next pays for that.
        wait_until_idle()
        if isinstance(self.output, Path):
            shutil.rmtree(self.output) if self.output.is_dir() else self.output.unlink(missing_ok=True)
        if self.before:
            self.before()
            wait_until_idle()
        return self.run()

    def median(self, measure: Callable[[Sample], float]) -> float:
        return statistics.median(map(measure, self.samples))


@dataclass
class Comparison:
    title: str
    records: int
    ours: Sequence[Contender]
    peers: Sequence[Contender]
    max_peak_mb: float | None
    max_seconds: float | None
    max_p99_seconds: float | None
    max_core_share: float | None


class OutputsDiffer(Exception):
    pass


def fingerprints(outputs: list[Path]) -> list[str]:
    """A count and a checksum of each output's records. Order, spacing and `1` against `1.0` do not matter."""
    files = [
        sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path] for path in outputs
    ]
    names = [[str(path) for path in group] for group in files]
    owner = " ".join(f"WHEN list_contains({group}, filename) THEN {i}" for i, group in enumerate(names))
    query = f"""
        SELECT CASE {owner} END, count(*) || ' records, checksum ' || sum(hash(*COLUMNS(* EXCLUDE filename)))
        FROM read_json({list(itertools.chain(*names))}, format = 'newline_delimited', filename = true,
                       union_by_name = true)
        GROUP BY 1"""
    command = ["duckdb", "-list", "-noheader", "-c", query]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    found = dict(line.split("|") for line in lines)
    return [found.get(str(i), "no records") for i in range(len(outputs))]


def check_equal(title: str, results: list[tuple[str, object]]) -> None:
    if any(result != results[0][1] for _, result in results):
        shown = "; ".join(f"{name}: {str(result)[:200]}" for name, result in results)
        raise OutputsDiffer(f"the outputs of {title} differ. {shown}")


@dataclass
class Bench:
    """What a benchmark is given."""

    folder: Path  # on memory-backed storage, and removed afterwards
    runs: int
    scale: float
    publish: Callable[[Comparison], None]

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def path(self, name: str) -> Path:
        return self.folder / name

    @property
    def env(self) -> dict[str, str]:
        """The environment for weir, with a state store of its own."""
        env = {name: value for name, value in os.environ.items() if name != "WEIR_STATE"}
        return env | {"XDG_STATE_HOME": str(self.path("state"))}

    def pipeline(
        self, source: Any, to: Any, steps: Sequence[Any] = (), name: str = "bench", **more: Any
    ) -> Path:
        """Writes a pipeline file and returns its path."""
        document = {"name": name, "from": source, "steps": list(steps), "to": to, **more}
        dumper = type("Dumper", (yaml.SafeDumper,), {})
        dumper.add_multi_representer(Path, lambda self, path: self.represent_str(str(path)))
        path = self.path(f"{name}.yaml")
        path.write_text(yaml.dump(document, Dumper=dumper, sort_keys=False))
        return path

    def command(
        self,
        name: str,
        command: Sequence[str | Path],
        stdin: Path | None = None,
        stdout: Path | None = None,
        **contender: Any,
    ) -> Contender:
        """A contender that is one command. `contender` holds further fields of `Contender`."""
        return Contender(
            name, lambda: run_command(command, stdin, stdout, cwd=self.folder, env=self.env), **contender
        )

    def weir(self, *arguments: str | Path, name: str | None = None, **more: Any) -> Contender:
        return self.command(name or f"weir {arguments[0]}", [PROGRAM, *arguments], **more)

    def duckdb(self, sql: str, **more: Any) -> Contender:
        settings = f"SET threads = {os.process_cpu_count()};"
        return self.command("DuckDB", ["duckdb", "-bail", "-c", settings + sql], **more)

    def compare(
        self,
        title: str,
        records: int,
        ours: Sequence[Contender],
        peers: Sequence[Contender] = (),
        max_peak_mb: float | None = None,
        max_seconds: float | None = None,
        max_p99_seconds: float | None = None,
        max_core_share: float | None = None,
    ) -> None:
        """Runs the contenders in turns, checks their outputs and reports. The limits are for `ours`."""
        everyone = [*ours, *peers]
        for contender in everyone:
            for _ in range(contender.warm_up_runs):
                contender.run_once()
        read_back: list[tuple[str, object]] = []
        for run in range(self.runs):
            for contender in everyone:
                contender.samples.append(contender.run_once())
                # At once, because the next contender may write to the same store.
                if run == self.runs - 1 and callable(contender.output):
                    read_back.append((contender.name, contender.output()))
        check_equal(title, read_back)
        writers = [contender for contender in everyone if isinstance(contender.output, Path)]
        if len(writers) > 1:
            sums = fingerprints([contender.output for contender in writers])
            check_equal(title, list(zip((contender.name for contender in writers), sums, strict=True)))
        self.publish(
            Comparison(title, records, ours, peers, max_peak_mb, max_seconds, max_p99_seconds, max_core_share)
        )
