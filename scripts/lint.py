"""Runs clang-format, clang-tidy, ruff, shellcheck, Biome and tsc. Started by `./dev lint`, from the root."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT_INCLUDE = re.compile(rb'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def project_files(selection: list[Path]) -> list[Path]:
    """The files in `selection` that git tracks or would track; all of them if it is empty."""
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *selection)
    return sorted({ROOT / name for name in names.split("\0") if (ROOT / name).is_file()})


def is_shell_script(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix == ".sh" or re.match(rb"#!.*\b(ba)?sh\b", file.readline(80)) is not None


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    names = [name.decode() for name in PROJECT_INCLUDE.findall(path.read_bytes())]
    candidates = [folder / name for name in names for folder in (ROOT / "src", path.parent)]
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def with_includes(source: Path) -> set[Path]:
    """`source` and every project header that it includes, directly or not."""
    found, pending = set(), [source]
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            pending += direct_includes(path)
    return found


class Tidy:
    """clang-tidy, with a cache of clean results that every checkout on the machine shares."""

    def __init__(self, build: Path, toolchain: Path) -> None:
        entries = json.loads((build / "compile_commands.json").read_text())
        self.commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
        target = "x86_64-conda-linux-gnu"
        self.toolchain_flags = [
            f"--target={target}",
            f"--sysroot={toolchain / target / 'sysroot'}",
            f"--gcc-install-dir={max((toolchain / 'lib/gcc' / target).iterdir())}",
            "-w",  # warnings are the compiler's job
        ]
        self.settings = output_of("clang-tidy", "--version").split("Host CPU")[0]
        self.settings += (ROOT / ".clang-tidy").read_text()
        self.cache = Path(os.environ["WEIR_CACHE"]) / "clang-tidy"
        self.cache.mkdir(parents=True, exist_ok=True)

    def sources_for(self, files: list[Path]) -> list[Path]:
        """The sources among `files`, and for each header that none of them includes, one that does."""
        sources = [path for path in files if path in self.commands]
        covered = set().union(*map(with_includes, sources))
        for header in (path for path in files if path.suffix == ".hpp" and path not in covered):
            users = (source for source in self.commands if header in with_includes(source))
            if user := next(users, None):
                sources.append(user)
        return sorted(set(sources))

    def flags(self, source: Path) -> list[str]:
        command = self.commands[source]
        # The rest of a command names its files, or sets options that only GCC has.
        kept = [
            flag for flag in command[1 : command.index("-o")] if not flag.startswith(("-f", "-W", "--param"))
        ]
        return kept + self.toolchain_flags

    def marker(self, source: Path) -> Path:
        """The file whose presence says that `source`, as it now stands, was found clean."""
        digest = hashlib.sha256(f"{self.settings}{self.flags(source)}".replace(str(ROOT), "").encode())
        for path in sorted(with_includes(source)):
            digest.update(f"\0{path.relative_to(ROOT)}\0".encode() + path.read_bytes())
        return self.cache / digest.hexdigest()

    def check(self, source: Path) -> bool:
        marker = self.marker(source)
        if marker.exists():
            return True
        command = ["clang-tidy", "--quiet", source, "--", *self.flags(source)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        marker.touch()
        return True

    def check_all(self, files: list[Path]) -> bool:
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            return all(list(pool.map(self.check, self.sources_for(files))))


def passes(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files]).returncode == 0


def console_passes(files: list[Path], fix: bool) -> bool:
    """Types cross files, so the console is checked as a whole."""
    if not any(path.is_relative_to(ROOT / "console") for path in files):
        return True
    return (
        subprocess.run([ROOT / "scripts/console.sh", "lint", *(["--write"] if fix else [])]).returncode == 0
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder of compile_commands.json")
    parser.add_argument("--toolchain", type=Path, required=True, help="the environment that holds GCC")
    parser.add_argument("--fix", action="store_true", help="format the files first")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="files or folders; default: all")
    arguments = parser.parse_args()
    for path in arguments.files:
        if not path.exists():
            parser.error(f"{path} does not exist")

    files = project_files(arguments.files)
    cpp = [path for path in files if path.suffix in (".cpp", ".hpp")]
    python = [path for path in files if path.suffix == ".py"]
    if arguments.fix:
        passes(["clang-format", "-i"], cpp)
        passes(["ruff", "check", "--quiet", "--fix-only"], python)
        passes(["ruff", "format", "--quiet"], python)

    results = {
        "clang-format": passes(["clang-format", "--dry-run", "--Werror"], cpp),
        "ruff check": passes(["ruff", "check", "--quiet"], python),
        "ruff format": passes(["ruff", "format", "--quiet", "--diff"], python),
        "shellcheck": passes(["shellcheck", "--external-sources"], list(filter(is_shell_script, files))),
        "Biome or tsc": console_passes(files, arguments.fix),
        "clang-tidy": Tidy(arguments.build, arguments.toolchain).check_all(cpp),
    }
    failed = [name for name, passed in results.items() if not passed]
    print(f"lint: {', '.join(failed)} found faults" if failed else "lint: clean", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
