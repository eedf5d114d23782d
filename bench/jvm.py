"""A peer's JVM that stays warm, and runs its job when asked."""

import contextlib
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench.harness import Bench
from bench.measure import Sample, watch_process

BROKER_OPTIONS = ["-Xms4g", "-Xmx4g", "-Xmn3g", "-XX:+AlwaysPreTouch", "-XX:+UseParallelGC"]


@contextlib.contextmanager
def warm_jvm(
    bench: Bench, job: str, jars: str | Path, arguments: Sequence[object], options: Sequence[str] = ()
) -> Iterator[Callable[[str], Sample]]:
    """Starts the class `job` of this folder. It answers each line with the milliseconds that its run took."""
    classes, sources = bench.path("classes"), Path(__file__).parent
    compiler = ["javac", "-proc:none", "-nowarn", "-cp", jars, "-sourcepath", sources, "-d", classes]
    subprocess.run([*compiler, sources / f"{job}.java"], check=True)
    java = ["java", "-Xmx2g", "-XX:+UseParallelGC", *options, "-cp", f"{jars}:{classes}"]
    command = [*java, job, *map(str, arguments)]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:

        def run(request: str) -> Sample:
            answers: list[str] = []
            sample = watch_process(jvm.pid, lambda: answers.append(ask(jvm, request)))
            sample.seconds = int(answers[0]) / 1000  # the job alone, without what it takes to start it
            return sample

        yield run


def ask(jvm: subprocess.Popen[str], request: str) -> str:
    print(request, file=jvm.stdin, flush=True)
    if not (answer := jvm.stdout.readline()):
        raise RuntimeError("the peer's job failed")
    return answer
