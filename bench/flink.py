"""Flink as a peer: one JVM that stays warm and runs a job of bench/FlinkMappings.java when asked."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Bench, Contender
from bench.jvm import warm_jvm


@contextlib.contextmanager
def warm_flink(bench: Bench, mapping: str, source: Path, target: float) -> Iterator[Contender]:
    # Flink reads each text file on one thread, so it gets a part for each core.
    cores, parts, output = os.process_cpu_count(), bench.path("flink-input"), bench.path("flink-output")
    parts.mkdir()
    subprocess.run(["split", f"--number=l/{cores}", source, parts / "part-"], check=True)

    jars = next(Path(os.environ["WEIR_PEERS"]).glob("lib/python3*/site-packages/pyflink/lib")) / "*"
    options = ["--add-opens=java.base/java.util=ALL-UNNAMED"]
    with warm_jvm(bench, "FlinkMappings", jars, [mapping, parts, output, cores], options) as run:
        yield Contender("Flink", lambda: run(""), output=output, target=target)
