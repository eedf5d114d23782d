"""Flink as a peer: one JVM that stays warm and runs a job of bench/FlinkMappings.java when asked."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Bench, Contender
from bench.measure import Sample, watch_process


@contextlib.contextmanager
def warm_flink(bench: Bench, mapping: str, source: Path, target: float) -> Iterator[Contender]:
    # Flink reads each text file on one thread, so it gets a part for each core.
    cores, parts, output = os.process_cpu_count(), bench.path("flink-input"), bench.path("flink-output")
    parts.mkdir()
    subprocess.run(["split", f"--number=l/{cores}", source, parts / "part-"], check=True)

    jars = next(Path(os.environ["WEIR_PEERS"]).glob("lib/python3*/site-packages/pyflink/lib")) / "*"
    classes = bench.path("classes")
    job = Path(__file__).with_name("FlinkMappings.java")
    subprocess.run(["javac", "-proc:none", "-nowarn", "-cp", jars, "-d", classes, job], check=True)
    java = ["java", "-Xmx2g", "-XX:+UseParallelGC", "--add-opens=java.base/java.util=ALL-UNNAMED"]
    command = [*java, "-cp", f"{jars}:{classes}", job.stem, mapping, parts, output, str(cores)]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:

        def run() -> Sample:
            answers: list[str] = []
            sample = watch_process(jvm.pid, lambda: answers.append(ask(jvm)))
            sample.seconds = int(answers[0]) / 1000  # the job alone, without starting its cluster
            return sample

        yield Contender("Flink", run, output=output, target=target)


def ask(jvm: subprocess.Popen[str]) -> str:
    print(file=jvm.stdin, flush=True)
    if not (answer := jvm.stdout.readline()):
        raise RuntimeError("the Flink job failed")
    return answer
