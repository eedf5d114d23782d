"""Times weir beside its peers, on the same input in the same run."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from bench import cases, report
from bench.harness import BENCHMARKS, Bench, Comparison, OutputsDiffer


def selected(names: list[str]) -> list[str]:
    """Each name stands for itself, or failing that for the benchmarks that start with it and a dash."""
    chosen = []
    for name in names:
        matches = [name] if name in BENCHMARKS else [key for key in BENCHMARKS if key.startswith(f"{name}-")]
        if not matches:
            sys.exit(f"there is no benchmark {name}; --list names them")
        chosen += matches
    return list(dict.fromkeys(chosen or BENCHMARKS))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="benchmarks or their prefixes; default: all")
    parser.add_argument("--list", action="store_true", help="name the benchmarks")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each contender (default: 5)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every input")
    parser.add_argument("--json", type=Path, default=Path("build/bench.json"), help="where the results go")
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.scale <= 0:
        parser.error("--runs and --scale must be above zero")

    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    if arguments.list:
        for name in selected(arguments.names):
            print(f"{name:24}{BENCHMARKS[name].__doc__}")
        return 0

    results: list[Comparison] = []

    def publish(comparison: Comparison) -> None:
        results.append(comparison)
        print(report.table(comparison), flush=True)
        report.write_json(results, arguments.json)

    status = 0
    for name in selected(arguments.names):
        with tempfile.TemporaryDirectory(prefix="weir-bench-", dir="/dev/shm") as folder:
            try:
                BENCHMARKS[name](Bench(Path(folder), arguments.runs, arguments.scale, publish))
            except OutputsDiffer as difference:
                print(f"{name}: {difference}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
