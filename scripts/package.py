"""Makes the archive and the conda package from what is built. Started by `./dev package`."""

import argparse
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

CONSOLE = Path(__file__).resolve().parents[1] / "console"
OLDEST_GLIBC = "2.34"  # that of the toolchain's sysroot
# Libraries have their environment's path built in, and read settings and plug-ins there. In the archive it
# becomes one that only root can make.
USUAL_HOME = b"/opt/weir"
# Loaded by name, so `ldd` does not see them: Kerberos for Kafka, and the authorities of last resort.
UNLINKED_FILES = ["lib/sasl2/libgssapiv2.so", "ssl/cacert.pem", "ssl/cert.pem"]
# Within a major version, so the conda package can take their security fixes.
STABLE_INTERFACE = ["libcurl", "libgcc", "libpq", "libsqlite", "libstdcxx", "openssl"]
COMPILED_IN = ["cli11", "fast_float", "libboost-headers"]


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    unpacked: Path

    def pin(self) -> str:
        if self.name not in STABLE_INTERFACE:
            return f"{self.name} =={self.version}"
        return f"{self.name} >={self.version},<{int(self.version.split('.')[0]) + 1}"


class Toolchain:
    """The conda environment that weir was built in."""

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.packages: dict[str, Package] = {}
        self._owners: dict[Path, Package] = {}
        for path in (prefix / "conda-meta").glob("*.json"):
            record = json.loads(path.read_text())
            package = Package(
                record["name"], record["version"], record["license"], Path(record["link"]["source"])
            )
            self.packages[package.name] = package
            self._owners |= {prefix.resolve() / name: package for name in record["files"]}

    def owners(self, files: Iterable[Path]) -> set[Package]:
        return {self._owners[file.resolve()] for file in files}

    def libraries_of(self, binaries: Iterable[Path]) -> set[Path]:
        """All that these load, directly or not, but for the system's C library."""
        found = map(Path, re.findall(r"=> (/.*) \(0x", output_of("ldd", *binaries)))
        return {self.prefix / "lib" / path.name for path in found if path.is_relative_to(self.prefix)}

    def linked_by(self, binaries: Iterable[Path]) -> set[Path]:
        readelf = self.prefix / "bin/x86_64-conda-linux-gnu-readelf"
        names = re.findall(r"\(NEEDED\).*\[(.*)]", output_of(readelf, "--dynamic", *binaries))
        return {path for name in names if (path := self.prefix / "lib" / name).exists()}

    def copy_relocated(self, source: Path, target: Path) -> None:
        """As conda does it: each C string that holds the prefix keeps its length, with zeros at its end."""
        prefix = bytes(self.prefix)

        def relocate(string: re.Match[bytes]) -> bytes:
            return string[0].replace(prefix, USUAL_HOME).ljust(len(string[0]), b"\0")

        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(re.sub(re.escape(prefix) + rb"[^\0]*", relocate, source.read_bytes()))


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def add_licences(tree: Path, packages: Iterable[Package]) -> None:
    folder = tree / "share/weir/licences"
    folder.mkdir(exist_ok=True)
    with (folder / "README.txt").open("a") as index:
        for package in sorted(packages, key=lambda package: package.name):
            index.write(f"{package.name} {package.version}, as conda-forge builds it: {package.licence}\n")
            if not package.unpacked.exists():
                raise SystemExit(
                    f"{package.unpacked} is gone; remove the build environment, to install it again"
                )
            for texts in (package.unpacked / "info/licenses", package.unpacked / "share/licenses"):
                if texts.exists():
                    shutil.copytree(texts, folder / package.name, dirs_exist_ok=True)


def add_console_licences(tree: Path) -> None:
    folder = tree / "share/weir/licences"
    with (folder / "README.txt").open("a") as index:
        for path, package in json.loads((CONSOLE / "package-lock.json").read_text())["packages"].items():
            if path and not package.get("dev"):
                name = path.removeprefix("node_modules/")
                index.write(f"{name} {package['version']}, in the console: {package['license']}\n")
                (folder / name).mkdir(parents=True)
                shutil.copy(CONSOLE / path / "LICENSE", folder / name)


def make_conda_package(tree: Path, version: str, needs: set[Package], output: Path) -> None:
    recipe = {
        "package": {"name": "weir", "version": version},
        "build": {
            "script": f'cp -a "{tree}/." "$PREFIX"',
            "dynamic_linking": {"binary_relocation": False},
        },
        "requirements": {"run": [f"__glibc >={OLDEST_GLIBC}", *sorted(package.pin() for package in needs)]},
        "about": {"summary": "Runs event pipelines, and lets you test them in production."},
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "recipe.yaml").write_text(json.dumps(recipe))
        command = ["rattler-build", "build", "--quiet", "--test", "skip", "--no-include-recipe"]
        subprocess.run(
            [*command, "--package-format", "conda:9", "--recipe", path, "--output-dir", output], check=True
        )
    shutil.rmtree(output / "bld")
    (output / "rattler-build-log.txt").unlink()
    for package in output.glob("*/*.conda"):
        package.chmod(0o644)


def make_archive(tree: Path, path: Path) -> None:
    def owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry.replace(uid=0, gid=0, uname="root", gname="root", mode=mode, deep=False)

    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, tree.name, filter=owned_by_root)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="CMake's folder")
    parser.add_argument("--toolchain", type=Path, required=True, help="the environment that holds GCC")
    parser.add_argument("--output", type=Path, required=True, help="a folder to replace")
    arguments = parser.parse_args()
    toolchain, output = Toolchain(arguments.toolchain), arguments.output
    version = output_of(arguments.build / "weir", "--version").split()[1]
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)

    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder) / f"weir-{version}"
        output_of(toolchain.prefix / "bin/cmake", "--install", arguments.build, "--prefix", tree)
        programs = list((tree / "libexec/weir").iterdir())
        for program in programs:
            toolchain.copy_relocated(program, program)
        add_licences(tree, [toolchain.packages[name] for name in COMPILED_IN])
        add_console_licences(tree)
        make_conda_package(tree, version, toolchain.owners(toolchain.linked_by(programs)), output / "conda")

        files = {toolchain.prefix / name for name in UNLINKED_FILES}
        binaries = [arguments.build / program.name for program in programs]
        files |= toolchain.libraries_of(binaries + [file for file in files if file.suffix == ".so"])
        for file in files:
            toolchain.copy_relocated(file, tree / file.relative_to(toolchain.prefix))
        add_licences(tree, toolchain.owners(files))
        make_archive(tree, output / f"weir-{version}-linux-x86_64.tar.gz")
    print(*output.glob("*.tar.gz"), *output.glob("conda/*/*.conda"), sep="\n")


if __name__ == "__main__":
    main()
